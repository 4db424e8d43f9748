"""The run folder: write, load, predict."""
