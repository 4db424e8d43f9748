"""The photo sets as plain train/CLASS and test/CLASS folders, which every peer can read."""

import csv
import shutil

from harness import scratch, train

SETS = ("food", "grocery-apples", "trashnet")
_TEST_FOLDERS = {"food": "valid", "grocery-apples": "test"}


def lay_out(photos, name, target):
    """Copy a set to `target`. One that brings no split is split by group."""
    with scratch() as folder:
        run = train(photos / name, folder, models="dummy,pixels", test=False)
        with (run.folder / "images.csv").open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file))
    for row in rows:
        supplied = row["path"].startswith(f"{_TEST_FOLDERS.get(name)}/")
        part = "test" if supplied or row["part"] == "test" else "train"
        copy = target / part / row["label"].replace("/", "-") / row["path"].replace("/", "-")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(photos / name / row["path"], copy)
