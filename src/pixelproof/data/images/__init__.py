"""Pixels from bytes."""
