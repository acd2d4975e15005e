"""How a node's CPU serves the work that reaches it."""
