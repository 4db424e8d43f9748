"""Leaks across the split that DATA supplies, as `train` and `audit` both list them."""

from pixelproof.pipeline.dataset import Dataset
from pixelproof.run.audit import Leak
from pixelproof.splits.groups import Relations


def supplied_leaks(dataset: Dataset, relations: Relations) -> list[Leak]:
    paths = dataset.paths
    return [Leak(test=paths[e.test], train=paths[e.train], kind=e.kind) for e in relations.leaks]
