"""The photo sets as plain train/CLASS and test/CLASS folders, which every peer can read."""

import csv
import shutil

from harness import scratch, train

RANDOMLY_SPLIT = ("coins", "solar-cells", "commutators")  # so that all learn from the same images
SETS = ("food", "grocery-apples", "trashnet", *RANDOMLY_SPLIT)
_TEST_FOLDERS = {"food": "valid", "grocery-apples": "test"} | dict.fromkeys(RANDOMLY_SPLIT, "test")


def file_name(name, path):
    """The randomly split sets keep their names, which `truth/` refers to."""
    return path.rpartition("/")[2] if name in RANDOMLY_SPLIT else path.replace("/", "-")


def laid_out(photos, name, workspace):
    """A set's copy in `workspace`, which is made once. One with no split is split by group."""
    if (target := workspace / "sets" / name).exists():
        return target
    with scratch() as folder:
        split = "random" if name in RANDOMLY_SPLIT else "related"
        run = train(photos / name, folder, models="dummy,pixels", test=False, split=split)
        with (run.folder / "images.csv").open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file))
    for row in rows:
        supplied = row["path"].startswith(f"{_TEST_FOLDERS.get(name)}/")
        part = "test" if supplied or row["part"] == "test" else "train"
        copy = target / part / row["label"].replace("/", "-") / file_name(name, row["path"])
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(photos / name / row["path"], copy)
    return target
