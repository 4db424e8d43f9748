"""The sets of masks and boxes as plain folders, so that every tool gets the same truth."""

import json
import shutil
from pathlib import Path

import numpy as np
from PIL import Image

from pixelproof.data import read_catalogue
from pixelproof.data.labels.shapes.writing import yolo_text


def parts(entries, count=None):
    """The supplied parts, or every third image for the test; with `count`, so few to train on."""
    is_supplied = any(entry.part for entry in entries)
    last = "test" if any(entry.part == "test" for entry in entries) else "val"
    is_test = [e.part == last if is_supplied else n % 3 == 2 for n, e in enumerate(entries)]
    train = [entry for entry, tested in zip(entries, is_test, strict=True) if not tested]
    if count:
        train = [train[at] for at in np.random.default_rng(0).permutation(len(train))[:count]]
    return {
        "train": train,
        "test": [e for e, tested in zip(entries, is_test, strict=True) if tested],
    }


def plain_masks(source, folder, count=None):
    """Write train/ and test/, each with images/ and masks/ of class ids. Gives the classes."""
    catalogue = read_catalogue(source)
    classes = catalogue.notation.legend.classes
    for part, entries in parts(catalogue.entries, count).items():
        for kind in ("images", "masks"):
            (folder / part / kind).mkdir(parents=True)
        for entry in entries:
            name = Path(entry.path)
            shutil.copy(source / name, folder / part / "images")
            mask = Image.fromarray(entry.annotation.load(classes))
            mask.save(folder / part / "masks" / f"{name.stem}.png")
    return classes


def plain_boxes(source, folder, count=None):
    """The same, with labels/ and a data.yaml as YOLO has them."""
    catalogue = read_catalogue(source)
    classes = catalogue.notation.legend.classes
    for part, entries in parts(catalogue.entries, count).items():
        for kind in ("images", "labels"):
            (folder / part / kind).mkdir(parents=True)
        for entry in entries:
            name = Path(entry.path)
            shutil.copy(source / name, folder / part / "images")
            text = yolo_text(entry.annotation, classes)
            (folder / part / "labels" / f"{name.stem}.txt").write_text(text)
    settings = {"train": "train/images", "val": "test/images", "names": classes}
    (folder / "data.yaml").write_text(json.dumps(settings))
