"""The DQN+Lagrange paper."""
