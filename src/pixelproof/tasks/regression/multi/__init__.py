"""Several numbers for each image. Each column is a regression of its own, in one model."""
