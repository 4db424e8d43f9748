"""Coarse factors, such as the site or the day: too few values to group by, but worth a check."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from pixelproof.grouping.confirming import SIGNIFICANCE, neighbour_test
from pixelproof.grouping.find import Grouping
from pixelproof.grouping.ids import Rank, one_spelling
from pixelproof.grouping.joining import FEWEST_GUESSED
from pixelproof.grouping.naming import CAPTURE_DAY, SUBFOLDERS, Naming, possible_namings
from pixelproof.grouping.records import ListedImages
from pixelproof.grouping.sources import fewest_subfolders
from pixelproof.splits.linkage import joined, numbered
from pixelproof.stats.ids import GroupIds, Mask, Strata

_MOST_FACTORS = 3  # each costs a cross-validation
_MOST_NAMED_VALUES = 50  # where the header says that it is a factor
_IMAGES_A_VALUE = 4
_LARGEST_SHARE = 0.95


@dataclass(frozen=True, kw_only=True)
class Factor:
    naming: Naming
    values: GroupIds  # for each of the images that were asked about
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
        everywhere = numbered([str(name) for name in one_spelling(naming.names(dataset))])
        values = numbered(everywhere[rows].tolist())
        spans = _spans_strata(values, strata[rows])
        if naming.option in crossing:
            matters = True
        elif naming is SUBFOLDERS:
            matters = fewest_subfolders(dataset) >= 2
        elif not _is_coarse(values, naming) or np.array_equal(values, parts):
            matters = False
        elif naming.rank is Rank.FACTOR:
            matters = True
        elif _restates(values, labels) or not (spans or _subdivides(values, strata[rows])):
            matters = False
        elif grouping.similarity is None:
            matters = spans and naming.source == "column"
        else:
            pairs = grouping.similarity.nearest_outside(grouping.relations.groups)
            found = neighbour_test(everywhere, pairs[rows[pairs].all(axis=1)], strata)
            with_labels = independence_p_value(values, strata[rows]) if spans else 1
            matters = min(found.p_value, with_labels) < SIGNIFICANCE
        if matters:
            yield Factor(naming=naming, values=values, is_clue=spans or naming.rank is Rank.FACTOR)


def _is_coarse(values: GroupIds, naming: Naming) -> bool:
    sizes = np.bincount(values)
    most = _MOST_NAMED_VALUES if naming.rank is Rank.FACTOR else FEWEST_GUESSED - 1
    is_varied = sizes.max() <= _LARGEST_SHARE * len(values)
    return bool(is_varied and len(sizes) <= min(most, len(values) / _IMAGES_A_VALUE))


def _spans_strata(values: GroupIds, strata: GroupIds) -> bool:
    """Whether most images have a value that occurs in several strata, if there are several."""
    strata_per_value = np.bincount(np.unique([values, strata], axis=1)[0])
    return bool(np.mean(strata_per_value[values] > 1) > 0.5 or not np.ptp(strata))


def _subdivides(values: GroupIds, strata: GroupIds) -> bool:
    """Whether every stratum has several values, so that one can be held out."""
    return bool(np.unique(np.unique([values, strata], axis=1)[1], return_counts=True)[1].min() > 1)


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
