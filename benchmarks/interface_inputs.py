"""The small and the large inputs of `interfaces.py`, each made when it is first wanted."""

import csv
import random
import shutil
from functools import cache
from itertools import zip_longest

from harness import twelve_megapixels

import pixelproof

IMAGES, CLIPS, PHOTOS = (20, 200), (4, 40), (1, 100)
_TABLES = {"multilabel": "tables/scenes", "regression": "tables/dials"}
_FOLDERS = {
    "classification": "photos/trashnet",
    "anomaly": "photos/solar-cells/train",
    "video": "videos/lung-ultrasound",
}
_LEFT_OUT = ("defect", "covid")  # a detector needs no defect, and four clips fill only two classes
TRAINING_SETS = ("classification", *_TABLES, "anomaly", "video")


class Inputs:
    """Copies in `home`, which is also where the explorer runs."""

    def __init__(self, data, home):
        self.data, self.home = data.absolute(), home
        self.labelled, self.run = cache(self._labelled), cache(self._run)

    def _labelled(self, kind, count, *, new=False):
        """With `new`, images that no training set holds."""
        target = self.home / f"{'new-' * new}{kind}-{count}"
        if kind in _TABLES:
            return _sample_table(self.data / _TABLES[kind], target, count)
        files = _in_turns(self.data / _FOLDERS[kind])
        files = [each for each in files if each.parent.name not in _LEFT_OUT]
        start = max(IMAGES) if new else 0
        for file in files[start : start + count]:
            _copy(file, target / file.parent.name / file.name)
        return target

    def photos(self, count):
        """A folder of new photos without labels."""
        if not (target := self.home / f"photos-{count}").exists():
            for file in self.labelled("classification", count, new=True).glob("*/*"):
                _copy(file, target / file.name)
        return target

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


def _shuffled(items):
    return random.Random(0).sample(items, len(items))


def _copy(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
