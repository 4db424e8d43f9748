"""Whole jobs, as short functions that read like the flow of the data."""
