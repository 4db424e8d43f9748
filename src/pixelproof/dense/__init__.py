"""Masks, boxes and points: one small decoder on the frozen patch features of DINOv2."""
