"""Boxes, points and masks, as labelling tools export them."""
