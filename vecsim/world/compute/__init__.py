"""CPUs, their schedulers, and other users' load."""
