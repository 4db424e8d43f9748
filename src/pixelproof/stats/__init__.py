"""Scores, intervals and paired tests. Arrays in, arrays out."""
