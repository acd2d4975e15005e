"""Deciding a whole round from an observation and an action, in an environment or in a study."""
