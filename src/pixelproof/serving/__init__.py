"""A saved run at work: on a watched folder, as an HTTP service, or exported."""
