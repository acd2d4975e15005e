"""Nodes: who they are, what they own, and when they are there."""
