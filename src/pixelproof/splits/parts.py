"""Which images train, which test, and which are set aside."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from pixelproof.splits.folds import group_stratum_counts
from pixelproof.splits.leaks import LeakedPair
from pixelproof.splits.linkage import members
from pixelproof.stats.ids import GroupIds, Mask, Strata

TEST_SHARE = 0.2
CONFLICT = "conflict: the same file has two labels"
_GROUPS_KEPT_FOR_TRAINING = 2  # fewer cannot be validated
_REASONS = {
    "copy": "copy of a test image",
    "repeat": "repeat of a test image",
    "overlap": "overlaps a test image",
    "group": "in a group with a test image",
}


@dataclass(frozen=True, kw_only=True)
class Parts:
    kind: Literal["by group", "supplied", "anew"]
    train: Mask
    test: Mask
    reasons: dict[int, str] = field(default_factory=dict)  # for each image in neither part

    def without(self, reasons: Mapping[int, str]) -> "Parts":
        """With these rows set aside too."""
        kept = ~np.isin(np.arange(len(self.train)), list(reasons))
        train, test = self.train & kept, self.test & kept
        return replace(self, train=train, test=test, reasons={**self.reasons, **reasons})


def supplied_test(parts: Sequence[str | None]) -> Mask:
    """The test part that DATA supplies: `test`, or else `val`. Empty if nothing else is left."""
    name = "test" if "test" in parts else "val"
    test = np.array([part == name for part in parts])
    return ~test if test.all() else test


def split_by_group(strata: Strata, groups: GroupIds, digests: Sequence[str]) -> Mask:
    """About a fifth of each stratum, in whole groups, taken in the order of their content's hashes.

    So neither names nor seeds move it, and added images move it little.
    """
    numbers, counts = group_stratum_counts(strata, groups)
    sizes = np.maximum(counts.sum(axis=0), 1)
    spare = np.count_nonzero(counts, axis=0) - _GROUPS_KEPT_FOR_TRAINING
    wanting = np.full(len(sizes), TEST_SHARE)
    tested = np.zeros(len(sizes), dtype=bool)
    chosen = np.zeros(len(counts), dtype=bool)

    def take(group: int) -> None:
        present = counts[group] > 0
        if not chosen[group] and (spare[present] > 0).all():
            chosen[group] = tested[present] = True
            spare[present] -= 1
            wanting[:] -= counts[group] / sizes

    order = _hash_order(numbers, digests)
    for group in order:
        share = counts[group] / sizes
        if share @ share < 2 * share @ wanting:  # it brings the strata closer to their fifths
            take(group)
    # A stratum whose every group is far over a fifth still gives its smallest.
    for group in order[np.argsort(counts.sum(axis=1)[order], kind="stable")]:
        if not tested[counts[group] > 0].all():
            take(group)
    return chosen[numbers]


def _hash_order(groups: GroupIds, digests: Sequence[str]) -> NDArray[np.intp]:
    least: dict[int, str] = {}
    for group, digest in zip(groups.tolist(), digests, strict=True):
        least[group] = min(digest, least.get(group, digest))
    # Hashed again, or large groups, which hold the least digests, would come first.
    return np.argsort([hashlib.sha256(least[g].encode()).hexdigest() for g in range(len(least))])


def keep_supplied(strata: Strata, test: Mask, leaks: Sequence[LeakedPair]) -> Parts | None:
    """The supplied split, less the training images that would give the test away.

    None if a stratum would lose over half of its training images. Reads no test label.
    """
    reasons = {each.train: _REASONS[each.kind] for each in reversed(leaks)}
    train = ~test
    train[list(reasons)] = False
    before = np.bincount(strata[~test])
    if (2 * np.bincount(strata[train], minlength=len(before)) < before).any():
        return None
    return Parts(kind="supplied", train=train, test=test, reasons=reasons)


def without_conflicts(parts: Parts, labels: GroupIds, identical: GroupIds) -> Parts:
    """Set aside a file that one part holds under two labels."""
    reasons: dict[int, str] = {}
    for rows in members(identical):
        for part in (parts.train, parts.test):
            inside = rows[part[rows]]
            if len(set(labels[inside])) > 1:
                reasons |= dict.fromkeys(inside.tolist(), CONFLICT)
    return parts.without(reasons)
