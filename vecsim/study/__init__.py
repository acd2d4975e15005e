"""Many runs: policies times replications, spread over the cores."""
