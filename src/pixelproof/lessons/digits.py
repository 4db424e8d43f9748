"""The digit network that ships with pixelproof, and what makes a drawing look like its data.

`digits.safetensors` is `networks/cnn.safetensors` from the run that this command writes:

    pixelproof train mnist --models cnn --split random --epochs 4 --no-pictures

It gets 78 of MNIST's 10,000 test digits wrong. MNIST is by LeCun, Cortes and Burges.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy.ndimage import center_of_mass, grey_closing
from skimage.filters import threshold_otsu

Bytes = NDArray[np.uint8]
Stroke = Sequence[Sequence[float]]  # (x, y) points, from 0 to 1 across the pad

WEIGHTS = Path(__file__).with_name("digits.safetensors")
SIDE, BOX = 28, 20
PEN = 1 / 13  # of the pad's side: about MNIST's line, on a digit that fills most of the pad
_PAD = 224
EXAMPLE: tuple[Stroke, ...] = (
    (
        *((0.31, 0.25), (0.39, 0.19), (0.5, 0.17), (0.6, 0.2), (0.66, 0.28), (0.64, 0.37)),
        *((0.56, 0.44), (0.45, 0.48), (0.57, 0.5), (0.67, 0.56), (0.7, 0.66), (0.66, 0.76)),
        *((0.56, 0.82), (0.44, 0.83), (0.34, 0.8), (0.28, 0.75)),
    ),
)


def draw(strokes: Sequence[Stroke]) -> Bytes:
    """White ink on a black square, from a round pen."""
    pad = Image.new("L", (_PAD, _PAD))
    pen, width = ImageDraw.Draw(pad), round(PEN * _PAD)
    for stroke in strokes:
        points = [(x * _PAD, y * _PAD) for x, y in np.clip(stroke, 0, 1).tolist()]
        pen.line(points, fill=255, width=width)
        for point in points:
            pen.circle(point, width / 2, fill=255)
    return np.asarray(pad)


def ink_of(picture: Bytes) -> Bytes:
    """The writing in an (H, W, 3) picture as white on black, whichever way round it was."""
    image = Image.fromarray(picture).convert("L")
    image.thumbnail((_PAD, _PAD))
    grey = np.asarray(image)
    if np.ptp(grey) == 0:
        return np.zeros_like(grey)
    if np.median(grey) <= threshold_otsu(grey):  # most of it is the page, so the page is dark
        grey = 255 - grey
    # Closing wipes out the lines and leaves the page, with whatever shadow lies across it.
    ink = grey_closing(grey, size=max(3, min(grey.shape) // 3)) - grey
    kept = np.where(ink > threshold_otsu(ink), ink, 0)
    return np.round(255.0 * kept / max(kept.max(), 1)).astype(np.uint8)


def like_mnist(ink: Bytes) -> Bytes:
    """Fit white-on-black (H, W) ink in a 20-pixel box, its centre of mass amid 28 x 28.

    >>> corner = np.pad(np.full((40, 10), 255, np.uint8), ((0, 160), (190, 0)))
    >>> Image.fromarray(like_mnist(corner)).getbbox()
    (12, 4, 17, 24)
    """
    field, image = Image.new("L", (SIDE, SIDE)), Image.fromarray(ink)
    if (bounds := image.getbbox()) is not None:
        digit = image.crop(bounds)
        width, height = (max(1, round(side * BOX / max(digit.size))) for side in digit.size)
        digit = digit.resize((width, height), Image.Resampling.LANCZOS)
        if digit.getbbox() is not None:  # a few specks can fade to nothing
            row, column = center_of_mass(np.asarray(digit))
            field.paste(digit, (round(SIDE / 2 - column), round(SIDE / 2 - row)))
    return np.asarray(field)
