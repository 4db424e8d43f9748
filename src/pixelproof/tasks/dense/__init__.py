"""What segmentation and detection share: answers that say where, and how much."""
