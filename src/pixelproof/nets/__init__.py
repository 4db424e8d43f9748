"""Network specs, their arithmetic and their training.

`spec`, `count`, `designs`, `backprop` and `logic`, and what they import, never load torch.
"""
