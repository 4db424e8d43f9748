"""`images.csv`: what became of each image file."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, cast

from pixelproof.data import read_csv, write_csv
from pixelproof.splits.linkage import numbered
from pixelproof.tasks.scoring import Task
from pixelproof.tasks.table import ScoredTable

Part = Literal["train", "test", "excluded"]


@dataclass(frozen=True, kw_only=True)
class ImageRow:
    path: str
    label: str
    group: str
    part: Part
    reason: str = ""  # why it was excluded
    predicted: str = ""  # by a model that never saw its group
    probability: float | None = None  # of `predicted`
    sha256: str = ""
    more: Mapping[str, Any] = field(default_factory=dict, hash=False)  # the task's other columns

    @property
    def columns(self) -> dict[str, Any]:
        """All that the task wrote of its answer."""
        return {"predicted": self.predicted, "probability": self.probability, **self.more}


_COLUMNS = [each.name for each in fields(ImageRow) if each.name != "more"]


def write_rows(path: Path, rows: Sequence[ImageRow]) -> None:
    more = list(next((row.more for row in rows if row.more), ()))
    cells = ([*(getattr(row, name) for name in _COLUMNS), *map(row.more.get, more)] for row in rows)
    with path.open("w", encoding="utf-8", newline="") as stream:
        write_csv(stream, [*_COLUMNS, *more], cells)


def read_rows(path: Path) -> list[ImageRow]:
    """By path, as they were written, even if a spreadsheet has sorted them since."""
    rows = [
        ImageRow(
            path=row["path"],
            label=row["label"],
            group=row["group"],
            part=cast(Part, row["part"]),
            reason=row["reason"],
            predicted=row["predicted"],
            probability=float(row["probability"]) if row["probability"] else None,
            sha256=row["sha256"],
            more={name: cell for name, cell in row.items() if cell and name not in _COLUMNS},
        )
        for row in read_csv(path)
    ]
    return sorted(rows, key=lambda row: row.path)


def scored_table(task: Task, rows: Sequence[ImageRow]) -> ScoredTable:
    """The answers that these rows hold."""
    return ScoredTable(
        truth=task.stored_truth([row.label for row in rows]),
        answers=task.from_columns([row.columns for row in rows]),
        groups=numbered([row.group for row in rows]),
        paths=[row.path for row in rows],
    )


def rows_digest(rows: Iterable[ImageRow]) -> str:
    """Of which image is in which part, so that saving the table again does not change it."""
    parts = sorted((row.sha256, row.part) for row in rows)
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()
