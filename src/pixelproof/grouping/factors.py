"""Coarse factors, such as the site or the day: too few values to group by, but worth a check."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from pixelproof.grouping.confirming import SIGNIFICANCE, neighbour_test
from pixelproof.grouping.find import Grouping
from pixelproof.grouping.ids import Rank, one_spelling
from pixelproof.grouping.joining import FEWEST_GUESSED, groups_in_a_stratum
from pixelproof.grouping.naming import CAPTURE_DAY, SUBFOLDERS, Naming, possible_namings
from pixelproof.grouping.records import ListedImages
from pixelproof.grouping.sources import fewest_subfolders
from pixelproof.splits.linkage import joined, numbered
from pixelproof.stats.ids import GroupIds, Mask, Strata

_MOST_FACTORS = 3  # each costs a cross-validation
_IMAGES_A_VALUE = 4
_LARGEST_SHARE = 0.95


@dataclass(frozen=True, kw_only=True)
class Factor:
    naming: Naming
    values: GroupIds  # for each of the images that were asked about
    example: str | None  # the name of one of them
    is_clue: bool  # false for one that merely subdivides the labels, and so tells them trivially


def coarse_factors(
    dataset: ListedImages, grouping: Grouping, strata: Strata, rows: Mask
) -> list[Factor]:
    """The few that may matter among these images, the likeliest first."""
    factors: list[Factor] = []
    for factor in sorted(
        _factors(dataset, grouping, strata, rows), key=lambda each: _order(each.naming)
    ):
        if not any(np.array_equal(factor.values, each.values) for each in factors):
            factors.append(factor)
    return factors[:_MOST_FACTORS]


def as_clues(factors: Sequence[Factor]) -> dict[str, GroupIds]:
    return {each.naming.title: each.values for each in factors if each.is_clue}


def _order(naming: Naming) -> tuple[bool, bool]:
    return naming is not SUBFOLDERS, naming.rank is Rank.GUESS


def _factors(
    dataset: ListedImages, grouping: Grouping, strata: Strata, rows: Mask
) -> Iterator[Factor]:
    at, strata = np.flatnonzero(rows).tolist(), np.where(rows, strata, -1)
    grouped_by = {each.option for each in grouping.names.joined}
    crossing = {each.option for each in grouping.names.crossing}
    labels = numbered([dataset.labels[row] for row in at])
    parts = numbered([str(dataset.entries[row].part) for row in at])
    for naming in (*possible_namings(dataset), CAPTURE_DAY):
        if naming.pause or naming.option in grouped_by:
            continue
        names = naming.names(dataset)
        everywhere = numbered([str(name) for name in one_spelling(names)])
        values, is_declared = numbered(everywhere[rows].tolist()), naming.rank is Rank.FACTOR
        spans = _spans_strata(values, strata[rows])
        matters = _is_coarse(values) and not np.array_equal(values, parts)
        if naming is SUBFOLDERS:
            matters = fewest_subfolders(dataset) >= 2
        elif matters and not is_declared:
            is_few = values.max() + 1 < FEWEST_GUESSED and not _restates(values, labels)
            can_hold_out = groups_in_a_stratum(values, strata[rows]) > 1
            matters = is_few and (
                (spans and independence_p_value(values, strata[rows]) < SIGNIFICANCE)
                or (can_hold_out and _shows(everywhere, grouping, strata))
            )
        if matters or naming.option in crossing:
            example = min(filter(None, (names[row] for row in at)), default=None)
            is_clue = spans or is_declared
            yield Factor(naming=naming, values=values, example=example, is_clue=is_clue)


def _is_coarse(values: GroupIds) -> bool:
    sizes = np.bincount(values)
    is_varied = sizes.max() <= _LARGEST_SHARE * len(values)
    return bool(is_varied and sizes.mean() >= _IMAGES_A_VALUE)


def _shows(values: GroupIds, grouping: Grouping, strata: Strata) -> bool:
    """Whether images that share a value are alike, beyond what their groups explain."""
    if grouping.similarity is None:
        return False
    pairs = grouping.similarity.nearest_outside(grouping.relations.groups)
    seen = pairs[(strata[pairs] >= 0).all(axis=1)]
    return neighbour_test(values, seen, strata).p_value < SIGNIFICANCE


def _spans_strata(values: GroupIds, strata: GroupIds) -> bool:
    """Whether most images have a value that occurs in several strata, if there are several."""
    strata_per_value = np.bincount(np.unique([values, strata], axis=1)[0])
    return bool(np.mean(strata_per_value[values] > 1) > 0.5 or not np.ptp(strata))


def _restates(values: GroupIds, labels: GroupIds) -> bool:
    """Whether the value follows from the label, as a coarser class does."""
    repeated = 0 < 2 * labels.max() < len(labels)
    return bool(repeated and joined(values, labels).max() == values.max())


def independence_p_value(values: GroupIds, strata: GroupIds) -> float:
    """Pearson's chi-squared test. Importing scipy.stats for it would slow a small run by 3%."""
    rows, columns = numbered(values.tolist()), numbered(strata.tolist())
    counts = np.zeros((rows.max() + 1, columns.max() + 1))
    np.add.at(counts, (rows, columns), 1)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(rows)
    freedom = rows.max() * columns.max()
    return float(chdtrc(freedom, ((counts - expected) ** 2 / expected).sum())) if freedom else 1.0
