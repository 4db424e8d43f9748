"""The workbench: the whole job in the browser, from unlabelled images to a model at work."""
