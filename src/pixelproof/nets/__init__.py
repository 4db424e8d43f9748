"""Network specs, their arithmetic and their training.

`spec`, `count`, `notes`, `geometry`, `designs`, `backprop` and `logic` never import torch.
"""
