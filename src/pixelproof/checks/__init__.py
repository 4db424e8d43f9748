"""Checks on the data and the chosen model. Each sees the training part alone."""
