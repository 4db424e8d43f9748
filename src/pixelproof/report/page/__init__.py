"""The HTML report: one file that opens offline and asks nothing of any server."""
