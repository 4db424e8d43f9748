"""A small data set for each task. Its writer takes a folder and a generator, and gives DATA."""

import csv

import numpy as np
from drawings import save, texture, write_classes

COLOURS = {"red": (250, 20, 20), "blue": (20, 20, 250)}
CORNERS = {"sea": (4, 4), "sun": (4, 20), "pine tree": (20, 4)}


def write_table(folder, rows, header=("path", "label"), delimiter=","):
    """`rows` start with a picture, which is saved beside the table."""
    names = [save(row[0], folder / f"images/{n:03}.png") for n, row in enumerate(rows)]
    with (folder / "labels.csv").open("w", newline="") as stream:
        cells = ([f"images/{name.name}", *row[1:]] for name, row in zip(names, rows, strict=True))
        csv.writer(stream, delimiter=delimiter).writerows([header, *cells])
    return folder


def gauge(rng, share):
    """A texture with a square whose brightness is `share`."""
    pixels = texture(rng)
    pixels[8:20, 8:20] = round(255 * share)
    return pixels


def tagged(rng, names):
    pixels = texture(rng)
    for top, left in map(CORNERS.get, names):
        pixels[top : top + 8, left : left + 8] = 255
    return pixels


def part(rng, defect=None):
    """A texture, and the mask of its defect."""
    pixels, mask = texture(rng), np.zeros((32, 32), np.uint8)
    top, left = rng.integers(2, 22, 2)
    if defect:
        mask[top : top + 8, left : left + 8] = 255
        marks = {
            "speckle": rng.integers(0, 256, (64, 3)),
            "stripes": np.arange(64)[:, None] % 2 * 255,
        }
        pixels[mask > 0] = marks[defect]
    return pixels, mask


def readings(folder, rng, count=100):
    shares = rng.random(count)
    return write_table(
        folder, [(gauge(rng, s), f"{10 * s + rng.normal(0, 0.3):.2f}") for s in shares]
    )


def tags(folder, rng, count=100):
    lists = [[name for name in CORNERS if rng.random() < 0.35] for _ in range(count)]
    return write_table(folder, [(tagged(rng, names), ";".join(names)) for names in lists])


def inspection(folder, rng):
    for number in range(60):
        save(part(rng)[0], folder / f"{'train' if number < 40 else 'test'}/good/{number:03}.png")
    for number, kind in enumerate(["speckle", "stripes"] * 6):
        pixels, mask = part(rng, kind)
        save(pixels, folder / f"test/{kind}/{number:03}.png")
        save(mask, folder / f"ground_truth/{kind}/{number:03}_mask.png")
    return folder


def classes(folder, rng):
    return write_classes(folder, {"left": 20, "right": 20}, seed=int(rng.integers(1000)))


def blobs(rng, side=84):
    """A texture with a red and a blue square or two, which do not touch, and each one's box."""
    pixels, found = texture(rng, side), []
    for corner in rng.permutation(4)[: rng.integers(2, 5)]:
        name, size = ("red", "blue")[len(found) % 2], rng.integers(18, 28)
        left, top = np.array(divmod(corner, 2)) * side // 2 + rng.integers(2, 12, 2)
        pixels[top : top + size, left : left + size] = COLOURS[name]
        found.append((name, left, top, left + size, top + size))
    return pixels, found


def masks(folder, rng, count=20):
    for number in range(count):
        pixels, found = blobs(rng)
        mask = np.zeros(pixels.shape[:2], np.uint8)
        for name, left, top, right, bottom in found:
            mask[top:bottom, left:right] = 1 + list(COLOURS).index(name)
        save(pixels, folder / f"images/{number:03}.png")
        save(mask, folder / f"masks/{number:03}.png")
    return folder


def boxes(folder, rng, count=20):
    rows = [("path", "class", "xmin", "ymin", "xmax", "ymax")]
    for number in range(count):
        pixels, found = blobs(rng)
        save(pixels, folder / f"images/{number:03}.png")
        rows += [(f"images/{number:03}.png", *each) for each in found]
    with (folder / "labels.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows(rows)
    return folder


WRITERS = {
    "classification": classes,
    "multilabel": tags,
    "regression": readings,
    "anomaly": inspection,
    "segmentation": masks,
    "detection": boxes,
}
OPTIONS = {name: {"models": "pixels"} for name in WRITERS} | {
    "segmentation": {"preset": "fast", "pixel_size": "0.5um"},
    "detection": {"preset": "fast"},
}
