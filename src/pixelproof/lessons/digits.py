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
from scipy.ndimage import center_of_mass, distance_transform_edt, grey_closing, label, median_filter
from skimage.filters import threshold_otsu
from skimage.morphology import convex_hull_image, skeletonize

Bytes = NDArray[np.uint8]
Mask = NDArray[np.bool_]
Stroke = Sequence[Sequence[float]]  # (x, y) points, from 0 to 1 across the pad

WEIGHTS = Path(__file__).with_name("digits.safetensors")
SIDE, BOX = 28, 20
PEN = 1 / 13  # of the pad's side: about MNIST's line, on a digit that fills most of the pad
PHOTO_SIDE = 640  # a photo is read at this size, at which a ballpoint's line survives
_PAD = 224
_STROKE = 0.125  # MNIST's usual stroke width, as a share of the digit's longer side
_SPECK = 0.05  # a separate mark with under this share of the largest one's ink is dirt
_SHEET_SHARE = 0.04  # of the picture, at least
_SHEET_SOLIDITY = 0.88  # of its convex hull, at least
_LEAST_CONTRAST = 30  # grey levels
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
    """The writing in an (H, W, 3) picture as white on black, whichever way round it was.

    Specks are removed, and thin strokes are widened to MNIST's.
    """
    image = Image.fromarray(picture).convert("L")
    image.thumbnail((PHOTO_SIDE, PHOTO_SIDE))
    grey = np.asarray(image)
    if np.ptp(grey) == 0:
        return np.zeros_like(grey)
    grey = _without_desk(grey)
    is_chalk = _has_light_ink(grey)
    if is_chalk:
        grey = 255 - grey
    # Closing wipes out the lines and leaves the page, with whatever shadow lies across it.
    page = grey_closing(grey, size=max(3, min(grey.shape) // 3))
    ink = (page - grey).astype(float)
    if not is_chalk:  # a shadow dims the contrast as much as the paper
        ink /= np.maximum(page, _LEAST_CONTRAST)
    strokes = _without_specks(ink > threshold_otsu(ink))
    return np.asarray(255 * _widened(strokes), np.uint8)


def _without_desk(grey: Bytes) -> Bytes:
    """Only the sheet, if one lies on a darker or lighter ground with writing clear of its edge."""
    is_light = grey > threshold_otsu(grey)
    margin = max(2, min(grey.shape) / 50)
    for side in (is_light, ~is_light):
        regions, _ = label(side)
        largest = regions == np.bincount(regions[side]).argmax()
        sheet = convex_hull_image(largest)
        if not _SHEET_SHARE < sheet.mean() < 0.99 or largest.sum() < _SHEET_SOLIDITY * sheet.sum():
            continue
        depth = distance_transform_edt(sheet)
        inner, rim = depth > 2 * margin, (depth > margin) & (depth <= 2 * margin)
        if not inner.any():
            continue
        paper = np.median(grey[rim])
        writing = np.abs(grey - paper) > _LEAST_CONTRAST
        # A shadow's edge runs through the digit, or has no digit beside it.
        is_clear = (writing & ~side)[rim].mean() < 0.002
        if (
            is_clear
            and writing[inner].any()
            and np.median(np.abs(grey[~sheet] - paper)) > _LEAST_CONTRAST
        ):
            _, nearest = distance_transform_edt(~inner, return_indices=True)
            rows, columns = np.nonzero(inner)
            extended = grey[tuple(nearest)]  # the paper goes on where the desk was
            top, left, bottom, right = rows.min(), columns.min(), rows.max(), columns.max()
            return np.asarray(extended[top : bottom + 1, left : right + 1])
    return grey


def _has_light_ink(grey: Bytes) -> bool:
    """Whether the picture departs further upwards than downwards from its page."""
    small = np.asarray(Image.fromarray(grey).resize((32, 32), Image.Resampling.BOX))
    page = Image.fromarray(median_filter(small, 21, mode="nearest"))
    departures = grey - np.asarray(page.resize(grey.shape[::-1], Image.Resampling.BILINEAR), float)
    return bool((departures**3).sum() > 0)


def _without_specks(strokes: Mask) -> Mask:
    # Marks that nearly touch count as one, since a pen skips.
    marks, _ = label(distance_transform_edt(~strokes) <= max(strokes.shape) / 100)
    ink = np.bincount(marks.ravel(), strokes.ravel())
    return np.asarray(strokes & (ink >= _SPECK * ink.max())[marks])


def _widened(strokes: Mask) -> Mask:
    """Redraw the strokes' centre lines at MNIST's width. Wider strokes stay as they are."""
    if not strokes.any():
        return strokes
    side = 1 + max(np.ptp(axis) for axis in np.nonzero(strokes))
    radius = _STROKE / (1 - _STROKE) * side / 2  # widening also makes the digit larger
    padded = np.pad(strokes, int(radius) + 1)
    return np.asarray(padded | (distance_transform_edt(~skeletonize(padded)) <= radius))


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
