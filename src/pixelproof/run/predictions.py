"""What `predict` gives."""

from collections.abc import Iterable, Sequence
from typing import Any, TextIO

from pixelproof.data import write_csv
from pixelproof.run.notebook import MOST_ROWS, rows_caption, table_html, text_table
from pixelproof.stats.wording import chance_text
from pixelproof.tasks.result import Prediction


class Predictions(list[Any]):
    """A list of the task's kind of `Prediction`, which can show itself as a table."""

    def __init__(self, predictions: Iterable[Any] = (), row_labels: Any = None) -> None:
        super().__init__(predictions)
        self._row_labels = row_labels
        self._as_given = list(self)  # the labels no longer fit once the list is sorted or cut

    def to_pandas(self) -> Any:
        """Give a pandas DataFrame with a row for each image, and a column for each probability.

        It has the index of the data frame or series that `predict` was given, if any.
        """
        import pandas

        rows = [
            {name: value for name, value in each.values().items() if not isinstance(value, dict)}
            for each in self
        ]
        is_aligned = self._row_labels is not None and len(self._row_labels) == len(rows)
        is_aligned = is_aligned and self == self._as_given
        frame = pandas.DataFrame(rows or {"path": []}, self._row_labels if is_aligned else None)
        return frame.dropna(axis="columns", how="all") if rows else frame

    def __str__(self) -> str:
        header, rows = as_table(self[:MOST_ROWS])
        return f"{rows_caption(len(self), 'prediction')}\n{text_table([header, *rows])}"

    def _repr_html_(self) -> str:
        return table_html(rows_caption(len(self), "prediction"), *as_table(self[:MOST_ROWS]))


def as_record(prediction: Prediction, columns: Iterable[str]) -> dict[str, Any]:
    """As `predict --format json` prints it."""
    values = prediction.values()
    return {name: values.get(name) for name in columns}


def write_predictions(
    stream: TextIO, predictions: Iterable[Prediction], columns: Sequence[str]
) -> None:
    """As `predict --format csv` prints them."""
    records = (as_record(each, columns) for each in predictions)
    write_csv(stream, columns, ([_cell(*pair) for pair in each.items()] for each in records))


def _cell(column: str, value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and column == "probability":
        return round(value, 4)
    is_rounded = column.partition("_")[0] in ("value", "low", "high")
    if isinstance(value, float) and not is_rounded:
        return float(f"{value:.7g}")
    return "" if value is None else value


def as_table(
    predictions: Sequence[Prediction], more: Sequence[str] = ()
) -> tuple[list[str], list[list[str]]]:
    """A header and rows for people to read, with `more` columns of probabilities."""
    header = ["path", *next((each.cells() for each in predictions if not each.error), ["answer"])]

    def row(each: Prediction) -> list[str]:
        place = each.path if each.seconds is None else f"{each.path} at {each.seconds:.1f} s"
        if each.error:
            return [place, f"unreadable: {each.error}", *[""] * (len(header) + len(more) - 2)]
        chances = map(chance_text, as_record(each, more).values())
        return [place, *each.cells().values(), *chances]

    return [*header, *more], [row(each) for each in predictions]
