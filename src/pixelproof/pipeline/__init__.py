"""Whole jobs, as stages with typed inputs and outputs."""
