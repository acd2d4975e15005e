"""Road networks: made or read from a file, with places along them and vehicles' ways through them."""
