"""A folder of labelled images in; a classifier out, with a score that holds on new images."""
