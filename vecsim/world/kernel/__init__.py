"""The calendar, the SimPy environment on it, random streams, and what all resources have in common."""
