"""Tasks, from their source along a route of stages to their end."""
