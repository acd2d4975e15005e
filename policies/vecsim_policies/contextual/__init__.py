"""Contextual UCB, and the fits that it predicts latency with."""
