"""The HTML report. It draws findings, and decides nothing."""
