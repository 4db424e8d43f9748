"""Records from folders and tables."""
