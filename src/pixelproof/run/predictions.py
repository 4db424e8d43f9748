"""What `predict` gives."""

from dataclasses import dataclass, field

from pixelproof.run.notebook import MOST_ROWS, rows_caption, table_html
from pixelproof.stats.wording import chance_text


@dataclass(frozen=True, kw_only=True)
class Prediction:
    """The answer for one image. One that cannot be read has only its `path` and an `error`."""

    path: str
    label: str | None = None  # the likeliest class, known or not
    probability: float | None = None
    known: bool | None = None  # False where the image resembles no training image
    flagged: bool | None = None  # for a run that was trained with a class to catch
    probabilities: dict[str, float] = field(default_factory=dict, repr=False)
    error: str | None = None


class Predictions(list[Prediction]):
    """A list that can show itself as a table."""

    def table(self, most: int | None = None) -> tuple[list[str], list[list[str]]]:
        """A header and rows for people to read, which say "unknown" first."""
        flags = any(each.flagged is not None for each in self)
        header = ["path", "label", "probability", *(["flagged"] if flags else [])]
        return header, [_cells(each)[: len(header)] for each in self[:most]]

    def _repr_html_(self) -> str:
        return table_html(rows_caption(len(self), "prediction"), *self.table(MOST_ROWS))


def _cells(prediction: Prediction) -> list[str]:
    if prediction.probability is None:
        return [prediction.path, f"unreadable: {prediction.error}", "", ""]
    label = f"{prediction.label}" if prediction.known else f"unknown (nearest: {prediction.label})"
    flag = "yes" if prediction.flagged else "no"
    return [prediction.path, label, chance_text(prediction.probability), flag]
