"""Help with writing a policy: a file to start from, and worlds that try it."""
