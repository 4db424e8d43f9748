"""Masks, and their scoring by overlap and by area."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from pixelproof.data.labels.shapes.annotations import IGNORE, MaskRef
from pixelproof.stats.estimates import Floats
from pixelproof.stats.sampling import Statistic, mean_statistics
from pixelproof.stats.scores import Metric
from pixelproof.stats.wording import percent
from pixelproof.tasks.dense import drawing
from pixelproof.tasks.dense.amounts import Amounts
from pixelproof.tasks.dense.breakdown import SECTION, DenseBreakdown, page_values
from pixelproof.tasks.dense.task import DenseTask
from pixelproof.tasks.page import Drawing, TaskPage
from pixelproof.tasks.table import Disagreement, ScoredTable

_ROWS_AT_ONCE = 512  # of a mask, since counting makes a copy eight times as large
_DISPUTED = 0.25  # how much more than the typical image's a suspect mask's difference is
_FIGURES_NOTE = (
    "IoU (intersection over union) is the area that the true and the predicted mask share, divided "
    "by the area that either covers. Dice is the shared area divided by the mean of their two "
    "areas. The area error is how far off the area in each image is, as a share of the true area."
)


@dataclass(frozen=True)
class Segmentation(DenseTask):
    name = "segmentation"
    kind = "masks"
    own_options = ("pixel_size",)
    metric = Metric(
        key="mean_iou",
        name="mean IoU",
        meaning="is the mean IoU on {}. That is how well the predicted and the true masks overlap, "
        "averaged over the classes.",
    )
    mistaken = "differ from their masks"
    amount = "area"
    figures: ClassVar = {"iou": "IoU", "dice": "Dice", "area_error": "Area error"}

    def measure(self, truth: MaskRef, answer: Mapping[str, Any]) -> dict[str, Any]:
        true, count = truth.load(self.classes), len(self.classes)
        given = drawing.positions(answer["mask"], self.classes, true.shape)
        pairs = np.zeros((IGNORE + 1) ** 2, np.int64)
        for top in range(0, len(true), _ROWS_AT_ONCE):
            rows = slice(top, top + _ROWS_AT_ONCE)
            codes = true[rows].astype(np.intp) * (IGNORE + 1) + given[rows]
            pairs += np.bincount(codes.ravel(), minlength=len(pairs))
        confusion = pairs.reshape(IGNORE + 1, -1)[:count]  # without the pixels that are ignored
        return {
            "true": confusion.sum(axis=1),
            "given": confusion.sum(axis=0)[:count],
            "hit": confusion.diagonal().copy(),
            "text": str(answer["mask"]),
        }

    def class_statistics(self, table: ScoredTable, number: int) -> dict[str, Statistic]:
        found = Amounts.of(table, number).statistics()
        keys = {"iou": "iou", "f1": "dice", "error": "area_error"}
        return {own: found[key] for key, own in keys.items() if key in found}

    def statistics(self, table: ScoredTable) -> dict[str, Statistic]:
        """The means take in every class that is true or predicted somewhere, as is usual."""
        by_class = [self.class_statistics(table, number) for number in range(len(self.classes))]
        found = mean_statistics(
            {"mean_iou": e["iou"], "mean_dice": e["dice"]} for e in by_class if e
        )
        errors = (each for each in by_class[self.foreground] if "area_error" in each)
        return found | mean_statistics({"area_error": each["area_error"]} for each in errors)

    def image_overlaps(self, table: ScoredTable) -> Floats:
        """Each image's IoU, over all the classes but the background."""
        amounts = Amounts.of(table, self.foreground)
        return np.where(amounts.union > 0, amounts.hit / amounts.union.clip(min=1), 1)

    def disagreements(self, table: ScoredTable) -> list[Disagreement]:
        overlaps = self.image_overlaps(table)
        low, typical = np.quantile(overlaps, (0.25, 0.5))
        suspect_below = typical - max(_DISPUTED, 3 * (typical - low))
        return [
            Disagreement(
                row=row,
                suggested=table.answers["text"][row],
                probability=None,
                strength=f"IoU {percent(overlaps[row])}",
                is_suspect=bool(overlaps[row] < suspect_below),
            )
            for row in np.argsort(overlaps, kind="stable")[: (overlaps < 1).sum()].tolist()
        ]

    def breakdown(self, table: ScoredTable) -> DenseBreakdown:
        parts = dict(zip(self.classes, self.class_parts(table), strict=True))
        return DenseBreakdown(classes=self.classes, per_class=parts, figures=self.figures)

    def page(self, table: ScoredTable, images: str) -> TaskPage:
        overlaps, legend = self.image_overlaps(table), self.legend

        def difference(row: int) -> Drawing:
            masks = {"truth": table.truth[row], "answer": table.answers["mask"][row]}
            return Drawing(
                table.paths[row], partial(drawing.mask_difference, **masks, legend=legend)
            )

        marked = np.flatnonzero(Amounts.of(table, self.foreground).union > 0)
        ranked = marked[np.argsort(overlaps[marked], kind="stable")].tolist() or [0]
        rows = {ranked[0]: "worst", ranked[len(ranked) // 2]: "typical", ranked[-1]: "best"}
        drawings: dict[str, Drawing] = {}
        gallery = {}
        for row, rank in rows.items():
            path = table.paths[row]
            views = {
                "Truth": Drawing(path, partial(self.draw, annotation=table.truth[row])),
                "Prediction": Drawing(
                    path, partial(self.draw, annotation=table.answers["mask"][row])
                ),
                "Difference": difference(row),
            }
            drawings |= {f"{name} of the {rank} image": each for name, each in views.items()}
            title = (
                f"{'A' if rank == 'typical' else 'The'} {rank} image: IoU {percent(overlaps[row])}"
            )
            gallery[title] = [(f"{name} of the {rank} image", name) for name in views]
        suspects = (each.row for each in self.disagreements(table) if each.is_suspect)
        drawings |= {table.paths[row]: difference(row) for row in suspects}
        key = {
            "missed": drawing.MISSED,
            "marked falsely": drawing.FALSE,
            "wrong class": drawing.CONFUSED,
        }
        values = page_values(self, self.breakdown(table), table, images) | {
            "figures_note": _FIGURES_NOTE,
            "gallery": gallery,
            "gallery_note": "The differences between truth and prediction are in these colours.",
            "key_colours": key,
        }
        return TaskPage(
            sections=[SECTION],
            values=values,
            drawings=drawings,
            mistakes="dense/templates/gallery.html",
        )
