"""Task graphs: each step is a job, and each try at it an attempt, on the one engine."""
