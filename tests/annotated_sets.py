"""Small sets of boxes and masks, written as labelling tools write them."""

import json

import numpy as np
from PIL import Image

from pixelproof.data import Layout, read_catalogue

WIDTH, HEIGHT = 40, 20  # not square, so that swapped axes show


def write(root, files):
    """A file's content is an array, a PIL image, text, data for JSON, or None for a photo."""
    random = np.random.default_rng(0)
    for path, content in files.items():
        (file := root / path).parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            content = random.integers(0, 256, (HEIGHT, WIDTH, 3), np.uint8)
        if isinstance(content, np.ndarray):
            content = Image.fromarray(content)
        if isinstance(content, Image.Image):
            content.save(file, **content.info)
        else:
            file.write_text(content if isinstance(content, str) else json.dumps(content))
    return root


def read(root, kind=None, **layout):
    return read_catalogue(root, Layout(**layout), kind=kind)


def stripes(*values, dtype=np.uint8, background=0):
    """A mask with a block of 6 x 10 pixels for each value or colour."""
    mask = np.full((HEIGHT, WIDTH, *np.shape(values[0] if values else 0)), background, dtype)
    for place, value in enumerate(values):
        mask[4:14, 2 + 8 * place : 8 + 8 * place] = value
    return mask


def turned_photo(orientation):
    """Upright it is HEIGHT wide and WIDTH high."""
    image = Image.new("RGB", (WIDTH, HEIGHT))
    image.info["exif"] = exif = Image.Exif()
    exif[0x0112] = orientation
    return image


def coco(images, categories=((1, "cat"),), size=(WIDTH, HEIGHT)):
    """`images` gives each file's annotations, without their ids."""
    return {
        "categories": [{"id": number, "name": name} for number, name in categories],
        "images": [
            {"id": number, "file_name": name, "width": size[0], "height": size[1]}
            for number, name in enumerate(images)
        ],
        "annotations": [
            {"image_id": number, "category_id": categories[-1][0]} | each
            for number, own in enumerate(images.values())
            for each in own
        ],
    }


def voc(*objects, size=(WIDTH, HEIGHT)):
    """Each object is a name, four numbers and perhaps more XML."""
    listed = "".join(
        f"<object><name>{name}</name>{''.join(more)}<bndbox><xmin>{left}</xmin><ymin>{top}</ymin>"
        f"<xmax>{right}</xmax><ymax>{bottom}</ymax></bndbox></object>"
        for name, left, top, right, bottom, *more in objects
    )
    sides = f"<size><width>{size[0]}</width><height>{size[1]}</height></size>"
    return f"<annotation><filename>old name.jpg</filename>{sides}{listed}</annotation>"


def square(left, top, right, bottom):
    return [left, top, right, top, right, bottom, left, bottom]


def objects(catalogue):
    """Each image's objects as (label, left, top, right, bottom), or its problem."""
    return {
        entry.path: entry.problem
        or [
            (label, *np.round(box.astype(float), 2).tolist())
            for label, box in zip(entry.annotation.labels, entry.annotation.boxes, strict=True)
        ]
        for entry in catalogue.entries
    }


def areas(catalogue):
    """Each image's areas without the background, or its problem."""
    legend = catalogue.notation.legend
    shown = legend.classes[legend.has_background :]
    return {
        entry.path: entry.problem
        or {name: area for name, area in entry.annotation.areas.items() if name in shown}
        for entry in catalogue.entries
    }


def flaws(catalogue):
    return {flaw.kind: (flaw.count, *flaw.paths) for flaw in catalogue.flaws}


def parts(catalogue):
    return {entry.path: entry.part for entry in catalogue.entries}
