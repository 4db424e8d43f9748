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
        *known, other = digits.images[digits.target == digit][: _PER_CLASS + 1]
        for number, levels in enumerate(known):
            _save(levels, labelled / str(digit) / f"{number:02}.png")
        _save(other, new / f"a-{digit}.png")
    return labelled, new


def _save(levels: np.ndarray, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    small = Image.fromarray(np.round(255 - levels * 255 / 16).astype(np.uint8))
    small.resize((32, 32), Image.Resampling.BICUBIC).save(path)
