"""Matplotlib figures: results in, a `Figure` out."""
