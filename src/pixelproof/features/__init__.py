"""Frozen backbones, their runtime and the feature cache."""
