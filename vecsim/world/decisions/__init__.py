"""What policies and users' processes see, and how their decisions are checked and carried out."""
