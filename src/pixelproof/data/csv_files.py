"""Our own CSV files."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TextIO


def write_csv(stream: TextIO, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    csv.writer(stream, lineterminator="\n").writerows([header, *rows])


def read_csv(path: str | Path) -> list[dict[str, str]]:
    with Path(path).open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))
