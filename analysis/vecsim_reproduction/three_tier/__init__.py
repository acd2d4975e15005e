"""The QEVA-UCB paper."""
