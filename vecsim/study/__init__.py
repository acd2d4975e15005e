"""Many runs: the points of a sweep times policies times replications, on cores or a cluster."""
