"""Masks, boxes and points, drawn over a picture of any size."""

import colorsys
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor, ImageDraw, ImageFont

from pixelproof.data.labels.shapes.annotations import IGNORE, Legend, MaskRef, Objects

Pixels = NDArray[np.uint8]  # (H, W, 3) sRGB, or (H, W) positions in the classes

# After Okabe and Ito, so that colour-blind readers can tell the first few apart.
_COLOURS = ("#E69F00", "#56B4E9", "#009E73", "#F0E442", "#CC79A7", "#0072B2", "#D55E00")
MISSED, FALSE, CONFUSED, RIGHT = "#0072B2", "#E69F00", "#CC79A7", "#FFFFFF"
_OPACITY = 0.45
_MOST_NAMED = 40  # boxes; more names would hide the picture
_LEAST_NAMED_SIDE = 400


def colours(legend: Legend) -> dict[str, str]:
    """Of each class but the background."""

    def colour(number: int) -> str:
        if number < len(_COLOURS):
            return _COLOURS[number]
        levels = colorsys.hsv_to_rgb(number * 0.618 % 1, 0.9 - number % 2 * 0.4, 0.95)
        return "#" + bytes(round(255 * each) for each in levels).hex()

    names = legend.classes[1:] if legend.has_background else legend.classes
    return {name: colour(number) for number, name in enumerate(names)}


def palette(legend: Legend) -> Pixels:
    """(256, 3) by position in the classes, and black for the background and for "ignore"."""
    table = np.zeros((256, 3), np.uint8)
    for name, colour in colours(legend).items():
        table[legend.classes.index(name)] = ImageColor.getrgb(colour)
    return table


def positions(mask: MaskRef, classes: Sequence[str], shape: Sequence[int]) -> Pixels:
    """The mask at another height and width."""
    values = mask.load(classes)
    if values.shape == tuple(shape[:2]):
        return values
    return np.asarray(
        Image.fromarray(values).resize((shape[1], shape[0]), Image.Resampling.NEAREST)
    )


def draw(picture: Pixels, annotation: MaskRef | Objects, legend: Legend) -> Pixels:
    if isinstance(annotation, MaskRef):
        return tinted(
            picture, positions(annotation, legend.classes, picture.shape), palette(legend)
        )
    by_class = colours(legend)
    own = [by_class.get(label, RIGHT) for label in annotation.labels]
    is_named = len(own) <= _MOST_NAMED and max(picture.shape) >= _LEAST_NAMED_SIDE
    return outlined(picture, annotation, own, with_names=is_named and len(by_class) > 1)


def mask_difference(picture: Pixels, truth: MaskRef, answer: MaskRef, legend: Legend) -> Pixels:
    """On grey: what was missed, what was marked falsely, and what was given the wrong class."""
    true, given = (positions(each, legend.classes, picture.shape) for each in (truth, answer))
    background = 0 if legend.has_background else IGNORE
    kinds = np.select(
        [(true == given) | (true == IGNORE), given == background, true == background], [0, 1, 2], 3
    )
    table = np.array([(0, 0, 0), *map(ImageColor.getrgb, (MISSED, FALSE, CONFUSED))], np.uint8)
    return tinted(greyed(picture), kinds, table, opacity=0.9)


def greyed(picture: Pixels) -> Pixels:
    return np.asarray(Image.fromarray(picture).convert("L").convert("RGB"))


def tinted(picture: Pixels, values: Pixels, table: Pixels, opacity: float = _OPACITY) -> Pixels:
    """Each value in its colour, with a solid edge. A black colour is left clear."""
    layer, edge = table[values], np.zeros(values.shape, bool)
    edge[1:] |= values[1:] != values[:-1]
    edge[:-1] |= values[1:] != values[:-1]
    edge[:, 1:] |= values[:, 1:] != values[:, :-1]
    edge[:, :-1] |= values[:, 1:] != values[:, :-1]
    share = (layer.any(axis=-1) * np.where(edge, 1, np.float32(opacity)))[..., np.newaxis]
    return np.asarray(picture * (1 - share) + layer * share, np.uint8)


def outlined(
    picture: Pixels, objects: Objects, own_colours: Sequence[str], *, with_names: bool = False
) -> Pixels:
    image = Image.fromarray(picture)
    canvas, line = ImageDraw.Draw(image), max(1, round(max(image.size) / 280))
    font = ImageFont.load_default(6 * line + 2)
    boxes = objects.resized(image.size).boxes.tolist()
    for box, label, colour in zip(boxes, objects.labels, own_colours, strict=True):
        if objects.are_points:
            canvas.circle(box[:2], 1 + 1.5 * line, fill=colour, outline="black")
        else:
            canvas.rectangle(box, outline=colour, width=line)
        if with_names:
            corner = box[0] + 2 * line, box[1] + line
            canvas.text(corner, label, colour, font, stroke_width=line, stroke_fill="black")
    return np.asarray(image)
