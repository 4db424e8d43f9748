"""Copies, related groups, the test part and the folds."""
