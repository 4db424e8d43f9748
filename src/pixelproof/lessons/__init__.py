"""Experiments, teaching figures and toys. The main job never imports them."""
