"""The data frame that `split` gives."""

import numpy as np

from pixelproof.errors import InputError
from pixelproof.splits.folds import NEVER_HELD_OUT
from pixelproof.stats.ids import Rows

try:
    import pandas
except ImportError as error:
    raise InputError("split gives a pandas DataFrame. Install it: pip install pandas") from error


class SplitFrame(pandas.DataFrame):  # type: ignore[misc]
    @property
    def _constructor(self) -> type["SplitFrame"]:  # so that a selection of rows has `cv` too
        return SplitFrame

    @property
    def cv(self) -> list[tuple[Rows, Rows]]:
        """For each fold, the positions of the rows to learn from and of those to hold out."""
        if (self["part"] != "train").any():
            raise InputError(
                "A search ends by fitting all its rows, so the test rows must not be among them. "
                'Take the training rows first: table[table.part == "train"].cv'
            )
        folds = self["fold"].to_numpy(int)
        held_out = np.setdiff1d(folds, NEVER_HELD_OUT)
        return [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in held_out]
