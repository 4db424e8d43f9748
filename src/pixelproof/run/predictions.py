"""What `predict` gives."""

from collections.abc import Iterable, Sequence
from typing import Any

from pixelproof.run.notebook import MOST_ROWS, rows_caption, table_html


class Predictions(list[Any]):
    """A list of the task's kind of `Prediction`, which can show itself as a table."""

    def __init__(self, predictions: Iterable[Any], columns: Sequence[str]) -> None:
        super().__init__(predictions)
        self._columns = columns

    @property
    def columns(self) -> list[str]:
        return ["path", *self._columns, *(["error"] if any(each.error for each in self) else [])]

    def records(self) -> list[dict[str, Any]]:
        """One dict for each image, as `predict --format json` prints them."""
        columns = self.columns
        return [{name: getattr(each, name) for name in columns} for each in self]

    def table(self, most: int | None = None) -> tuple[list[str], list[list[str]]]:
        """A header and rows for people to read, which say "unknown" first."""
        header = ["path", *next((each.cells() for each in self if not each.error), ["answer"])]
        rows = [
            [
                _place(each),
                *([f"unreadable: {each.error}"] if each.error else each.cells().values()),
            ]
            for each in self[:most]
        ]
        return header, [row + [""] * (len(header) - len(row)) for row in rows]

    def _repr_html_(self) -> str:
        return table_html(rows_caption(len(self), "prediction"), *self.table(MOST_ROWS))


def _place(prediction: Any) -> str:
    path, seconds = prediction.path, prediction.seconds
    return str(path) if seconds is None else f"{path} at {seconds:.1f} s"
