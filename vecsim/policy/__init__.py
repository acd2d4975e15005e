"""What a policy sees and returns."""
