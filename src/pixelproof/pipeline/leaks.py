"""Leaks across the split that DATA supplies."""

import numpy as np

from pixelproof.pipeline.dataset import Dataset
from pixelproof.run.audit import Leak
from pixelproof.splits.groups import Relations


def supplied_leaks(dataset: Dataset, relations: Relations) -> list[Leak]:
    """Each supplied test image that has a relative in training, with its closest kind of one."""
    test = dataset.supplied_test
    kinds = {"copy": relations.copies, "repeat": relations.repeats, "group": relations.groups}
    leaks: dict[int, Leak] = {}
    for kind, clusters in kinds.items():
        in_training = {clusters[row]: row for row in np.flatnonzero(~test).tolist()}
        for row in np.flatnonzero(test & np.isin(clusters, clusters[~test])).tolist():
            tested, trained = dataset.paths[row], dataset.paths[in_training[clusters[row]]]
            leaks.setdefault(row, Leak(test=tested, train=trained, kind=kind))
    return list(leaks.values())
