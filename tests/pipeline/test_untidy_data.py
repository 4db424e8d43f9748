"""Data as people really have it, through the whole of `train` and `predict`."""

import csv
import io
import json
import shutil

import numpy as np
import pytest
import tifffile
from PIL import Image

import pixelproof
from pixelproof.data import read_csv

BROKEN = {"empty.jpg": "empty file", "cut.jpg": "truncated", "page.png": "not an image"}


def outcome(run):
    """Each usable image's part and class, by content, and the predictions for the test part."""
    rows = (row for row in read_csv(run / "images.csv") if row["part"] != "excluded")
    return sorted((row["sha256"], row["part"], row["label"], row["predicted"]) for row in rows)


@pytest.fixture(scope="module")
def clean(shared_data, tmp_path_factory):
    run = tmp_path_factory.mktemp("clean") / "run"
    pixelproof.train(shared_data / "photos/food", out=run, models=["mobilenet"])
    return outcome(run)


@pytest.fixture(scope="module")
def untidy(shared_data, tmp_path_factory):
    """A copy of food with other spellings, mixed suffixes, litter and three broken files."""
    root = tmp_path_factory.mktemp("untidy") / "upload"
    suffixes = [".JPG", ".jpeg", ".png", ""]
    for number, photo in enumerate(sorted(shared_data.glob("photos/food/*/*/*.jpg"))):
        part, label = photo.parts[-3:-1]
        folder = f"Training/{label}" if part == "train" else f"Validation/{label.upper()} "
        copy = root / "my food" / folder / (photo.stem + suffixes[number % 4])
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(photo, copy)
    pizza = root / "my food/Training/pizza"
    for litter in (".DS_Store", "._1.jpg", "Thumbs.db", "../.ipynb_checkpoints/1.jpg"):
        (pizza / litter).parent.mkdir(exist_ok=True)
        shutil.copyfile(photo, pizza / litter)
    shutil.copytree(pizza, root / "__MACOSX/pizza")
    for name, content in zip(BROKEN, (b"", photo.read_bytes()[:9000], b"<html>"), strict=True):
        (pizza / name).write_bytes(content)
    return root


@pytest.mark.parametrize("as_zip", [False, True])
def test_an_untidy_copy_gives_the_clean_result(as_zip, untidy, clean, cli, tmp_path):
    data = shutil.make_archive(tmp_path / "food", "zip", untidy) if as_zip else untidy

    result = cli("train", data, "--models", "mobilenet", "--out", tmp_path / "run")

    assert result.returncode == 0, result.stderr
    assert outcome(tmp_path / "run") == clean
    reasons = {row["path"]: row["reason"] for row in read_csv(tmp_path / "run/images.csv")}
    for name, reason in BROKEN.items():
        assert reason in reasons[f"my food/Training/pizza/{name}"]


def test_a_spreadsheet_table_gives_the_clean_result(shared_data, clean, cli, tmp_path):
    (tmp_path / "photos").symlink_to(shared_data / "photos/food")
    lines = ["Dishes, spring term;;", ";;", "File Name;LABEL;Split"] + [
        f"photos\\{path.parts[-3]}\\{path.parts[-2]}\\{path.stem};{path.parts[-2]};{path.parts[-3]}"
        for path in shared_data.glob("photos/food/*/*/*.jpg")
    ]
    (tmp_path / "food.csv").write_bytes("\r\n".join(lines).encode("utf-8-sig"))

    result = cli("train", tmp_path / "food.csv", "--models", "mobilenet", "--out", tmp_path / "run")

    assert result.returncode == 0, result.stderr
    assert outcome(tmp_path / "run") == clean


def write_field(path, gain, rng):
    """A 12-bit texture with a hot pixel. Only `gain` differs between the classes."""
    coarse = Image.fromarray(rng.uniform(300, 1000, (8, 8)).astype(np.float32))
    field = (np.asarray(coarse.resize((64, 64))) * gain).astype(np.uint16)
    field[tuple(rng.integers(64, size=2))] = 65535
    path.parent.mkdir(parents=True, exist_ok=True)
    tifffile.imwrite(path, field)


def test_12_bit_brightness_is_told_apart_one_image_at_a_time(cli, tmp_path):
    rng, gains = np.random.default_rng(0), {"dim": 1, "=bright": 2}
    for label, gain in gains.items():
        for number in range(25):
            write_field(tmp_path / "data" / label / f"{number}.tif", gain, rng)
    result = cli("train", tmp_path / "data", "--models", "mobilenet", "--out", tmp_path / "run")
    assert result.returncode == 0, result.stderr

    for label, gain in [*gains.items()] * 3:
        write_field(tmp_path / "new.tif", gain, rng)
        result = cli("predict", tmp_path / "run", tmp_path / "new.tif", "--format", "json")
        assert [row["label"] for row in json.loads(result.stdout)] == [label]

    Image.new("L", (64, 64), 200).save(tmp_path / "export.png")
    images = tmp_path / "new.tif", tmp_path / "export.png"
    result = cli("predict", tmp_path / "run", *images, "--format", "csv")
    deep, _ = csv.DictReader(io.StringIO(result.stdout))
    assert (result.returncode, deep["label"]) == (2, "'=bright")
    assert "learned from deeper images" in result.stdout
