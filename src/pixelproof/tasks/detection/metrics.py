"""Average precision as COCO defines it, with each image's influence on it."""

import numpy as np

from pixelproof.stats.estimates import Floats
from pixelproof.stats.ids import Mask, Rows
from pixelproof.stats.ranking import Ranking
from pixelproof.stats.sampling import Statistic, mean_statistics
from pixelproof.tasks.detection.matching import HIT, IN_CROWD, OVERLAPS
from pixelproof.tasks.table import ScoredTable

_RECALLS = np.linspace(0, 1, 101)


def average_precisions(table: ScoredTable, number: int) -> dict[str, Statistic]:
    """One class's `ap50` and `ap50_95`, or neither where no image has it."""
    true, matches = table.answers["true"][:, number].astype(float), table.answers["matches"]
    if not true.any():
        return {}
    own = [each.classes == number for each in matches]
    scores = np.concatenate([each.scores[rows] for each, rows in zip(matches, own, strict=True)])
    outcomes = np.vstack([each.outcomes[rows] for each, rows in zip(matches, own, strict=True)])
    images = np.arange(len(table)).repeat([rows.sum() for rows in own])
    by_overlap = []
    for at in range(len(OVERLAPS)):
        counted = outcomes[:, at] != IN_CROWD
        hits = outcomes[counted, at] == HIT
        by_overlap.append(_average_precision(hits, scores[counted], images[counted], true))
    return {"ap50": by_overlap[0], **mean_statistics({"ap50_95": each} for each in by_overlap)}


def _average_precision(hits: Mask, scores: Floats, images: Rows, true: Floats) -> Statistic:
    if not hits.any():
        return Statistic(0.0, np.zeros(len(true)), true > 0)
    found = hits[np.argsort(-scores, kind="stable")].cumsum()
    precision = found / np.arange(1, len(found) + 1)
    envelope = np.append(np.maximum.accumulate(precision[::-1])[::-1], 0)
    value = envelope[np.searchsorted(found / true.sum(), _RECALLS)].mean()
    # The influence is that of the plain average precision: the mean one of the hits, times recall.
    among_hits, recall = Ranking(hits, scores).average_precision(), hits.sum() / true.sum()
    on_recall = (np.bincount(images, hits, len(true)) - recall * true) / true.sum()
    on_precision = np.bincount(images, among_hits.influence, len(true))
    return Statistic(float(value), recall * on_precision + among_hits.value * on_recall, true > 0)
