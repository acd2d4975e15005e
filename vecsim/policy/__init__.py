"""What a policy sees and returns, and how policies are found."""
