"""The explorer's state and jobs, free of any view."""
