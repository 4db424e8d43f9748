"""The test part and the folds, made of whole groups."""
