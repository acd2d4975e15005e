"""What the engine calls to record a run."""
