"""The demo's data: handwritten digits that scikit-learn ships, written as image folders."""

from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.datasets import load_digits

_PER_CLASS = 60


def write_digits(folder: Path) -> tuple[Path, Path]:
    """Gives a folder of labelled digits, and a folder with one more of each, unlabelled."""
    digits = load_digits()
    labelled, new = folder / "digits", folder / "new"
    for digit in range(10):
        other, *rest = digits.images[digits.target == digit]
        # The set is sorted by writer. Its first images alone would teach a few people's hands, and
        # the model would rightly call those of the others unknown.
        for number, row in enumerate(np.linspace(0, len(rest) - 1, _PER_CLASS, dtype=int)):
            _save(rest[row], labelled / str(digit) / f"{number:02}.png")
        _save(other, new / new_name(str(digit)))
    return labelled, new


def new_name(digit: str) -> str:
    """The file name of the unlabelled example of a digit."""
    return f"a-{digit}.png"


def digit_image(levels: np.ndarray) -> Image.Image:
    """(8, 8) amounts of ink from 0 to 16, as a 32 x 32 grey picture of dark ink on white."""
    small = Image.fromarray(np.round(255 - levels * 255 / 16).astype(np.uint8))
    return small.resize((32, 32), Image.Resampling.BICUBIC)


def _save(levels: np.ndarray, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    digit_image(levels).save(path)
