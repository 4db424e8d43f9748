"""A class for each pixel, and so an area for each class."""
