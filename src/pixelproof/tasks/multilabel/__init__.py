"""Any number of labels for each image, each a yes-or-no question of its own."""
