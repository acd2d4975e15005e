"""Where nodes are, who is near whom, and when two part."""
