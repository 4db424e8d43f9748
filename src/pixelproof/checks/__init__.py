"""Checks on the data and the model: suspect labels, shortcuts, changed light."""
