"""A box or a point for each object, and so a count for each class."""
