"""Scores, intervals and paired tests, and the words for them."""
