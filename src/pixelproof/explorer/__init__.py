"""The web app: views with no arithmetic of their own."""
