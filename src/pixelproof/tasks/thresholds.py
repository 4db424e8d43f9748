"""What each threshold would catch, and what it would cost."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pixelproof.stats.estimates import Estimate, Floats
from pixelproof.stats.ids import GroupIds, Mask
from pixelproof.stats.sampling import proportion
from pixelproof.tasks.page import Section, TaskPage

PROBABILITIES = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)

_SECTION = Section(
    id="thresholds",
    name="Thresholds",
    title="What would another threshold do?",
    template="templates/thresholds.html",
)


@dataclass(frozen=True)
class ThresholdRow:
    threshold: float
    caught: Estimate | None  # of what is to be found
    false_alarms: Estimate | None  # of the rest
    right: Estimate | None  # of what is flagged


def with_thresholds(
    page: TaskPage,
    wanted: Mask,
    scores: Floats,
    groups: GroupIds,
    *,
    subject: str,
    option: str = "T",
    thresholds: Sequence[float] = PROBABILITIES,
    has_negatives: bool = True,
) -> TaskPage:
    """The page with a table of them. Each entry of the arrays is one yes-or-no decision."""

    def share(successes: Mask, among: Mask) -> Estimate | None:
        return proportion(successes[among], groups[among]) if among.any() else None

    rows, negatives = [], ~wanted if has_negatives else np.zeros_like(wanted)
    for threshold in thresholds:
        flagged = scores >= threshold
        shares = share(flagged, wanted), share(flagged, negatives), share(wanted, flagged)
        rows.append(ThresholdRow(threshold, *shares))
        if not flagged.any():  # higher ones would repeat this row
            break
    own = {"threshold_rows": rows, "threshold_subject": subject, "threshold_option": option}
    return replace(page, sections=[*page.sections, _SECTION], values={**page.values, **own})
