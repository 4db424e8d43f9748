"""`images.csv`: what became of each image file."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from operator import attrgetter
from pathlib import Path
from typing import Literal, cast

from pixelproof.data import read_csv, write_csv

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


def write_rows(path: Path, rows: Iterable[ImageRow]) -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        header = [each.name for each in fields(ImageRow)]
        write_csv(stream, header, map(attrgetter(*header), rows))


def read_rows(path: Path) -> list[ImageRow]:
    return [
        ImageRow(
            path=row["path"],
            label=row["label"],
            group=row["group"],
            part=cast(Part, row["part"]),
            reason=row["reason"],
            predicted=row["predicted"],
            probability=float(row["probability"]) if row["probability"] else None,
            sha256=row["sha256"],
        )
        for row in read_csv(path)
    ]
