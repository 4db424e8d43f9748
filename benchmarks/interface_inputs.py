"""The small and the large inputs of `interfaces.py`, each made when it is first wanted."""

import csv
import random
import shutil
from functools import cache
from itertools import zip_longest

from harness import twelve_megapixels

import pixelproof

IMAGES, CLIPS, PHOTOS = (20, 200), (4, 40), (1, 100)
ANNOTATED, NEW_ANNOTATED = (10, 40), (1, 20)  # images with masks, boxes or points
DENSE_SETS = ("segmentation", "detection", "counting")
_TABLES = {"multilabel": "tables/scenes", "regression": "tables/dials"}
_FOLDERS = {
    "classification": "photos/trashnet",
    "anomaly": "photos/solar-cells/train",
    "video": "videos/lung-ultrasound",
}
_BESIDE = {"segmentation": ("masks", ".png"), "detection": ("Annotations", ".xml")}
_LEFT_OUT = ("defect", "covid")  # a detector needs no defect, and four clips fill only two classes
TRAINING_SETS = ("classification", *_TABLES, "anomaly", "video", *DENSE_SETS)


class Inputs:
    """Copies in `home`, which is also where the explorer runs."""

    def __init__(self, data, home):
        self.data, self.home = data.absolute(), home
        self.labelled, self.run = cache(self._labelled), cache(self._run)
        self.dense_run = cache(self._dense_run)

    def _labelled(self, kind, count, *, new=False):
        """With `new`, images that no training set holds."""
        target = self.home / f"{'new-' * new}{kind}-{count}"
        if kind in _TABLES:
            return _sample_table(self.data / _TABLES[kind], target, count)
        if kind in DENSE_SETS:
            start = max(ANNOTATED) if new else 0
            return self._annotated(kind, target, slice(start, start + count))
        files = _in_turns(self.data / _FOLDERS[kind])
        files = [each for each in files if each.parent.name not in _LEFT_OUT]
        start = max(IMAGES) if new else 0
        for file in files[start : start + count]:
            _copy(file, target / file.parent.name / file.name)
        return target

    def _annotated(self, kind, target, chosen):
        """`images/` beside masks of nuclei, boxes round blood cells, or a table of points."""
        pattern = "boxes/blood/JPEGImages/*" if kind == "detection" else "masks/nuclei/*/images/*"
        images = _shuffled(sorted(self.data.glob(pattern)))[chosen]
        for image in images:
            _copy(image, target / "images" / image.name)
            if kind in _BESIDE:
                folder, suffix = _BESIDE[kind]
                name = image.with_suffix(suffix).name
                _copy(image.parents[1] / folder / name, target / folder / name)
        if kind == "counting":
            _sample_points(self.data / "truth/nuclei-points.csv", target, images)
        return target

    def photos(self, count, kind="classification"):
        """A folder of new photos without labels."""
        if kind in DENSE_SETS:
            return self.labelled(kind, count, new=True) / "images"
        if not (target := self.home / f"photos-{count}").exists():
            for file in self.labelled(kind, count, new=True).glob("*/*"):
                _copy(file, target / file.name)
        return target

    def _dense_run(self, kind):
        data = self.labelled(kind, min(ANNOTATED))
        return pixelproof.train(data, self.home / "runs" / kind, preset="fast").folder

    def _run(self, count, models=None):
        """The folder of a classifier, which the explorer lists under the same name."""
        data, name = self.labelled("classification", count), f"{models or 'fast'}-{count}"
        return pixelproof.train(
            data, self.home / "runs" / name, preset="fast", models=models
        ).folder

    def photo(self, megapixels):
        path = self.home / f"{megapixels}-megapixels.jpg"
        if not path.exists():
            small = (self.data / "colour/lake.jpg").read_bytes
            path.write_bytes(twelve_megapixels() if megapixels == 12 else small())
        return path


def _in_turns(folder):
    """The files of each class in a random order, a class at a time, so any prefix is balanced."""
    classes = [_shuffled(sorted(each.iterdir())) for each in sorted(folder.glob("*/"))]
    return [file for turn in zip_longest(*classes) for file in turn if file]


def _sample_table(source, target, count):
    with (source / "labels.csv").open(newline="") as file:
        header, *rows = (row[:2] for row in csv.reader(file))  # without the supplied split
    rows = _shuffled(rows)[:count]
    for path, _ in rows:
        _copy(source / path, target / path)
    with (target / "labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return target


def _sample_points(table, target, images):
    names = {image.name for image in images}
    with table.open(newline="") as file:
        header, *rows = csv.reader(file)
    points = [(path.rpartition("/")[2], x, y) for path, x, y in rows]
    kept = [(f"images/{name}", x, y) for name, x, y in points if name in names]
    with (target / "points.csv").open("w", newline="") as file:
        csv.writer(file).writerows([header, *kept])


def _shuffled(items):
    return random.Random(0).sample(items, len(items))


def _copy(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
