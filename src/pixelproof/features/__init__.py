"""Frozen backbones, their runtimes and the feature cache."""
