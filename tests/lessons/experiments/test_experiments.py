import json
import struct

import numpy as np
import pytest
from PIL import Image

from pixelproof.lessons.experiments import NAMES, Settings, run_experiment
from pixelproof.lessons.experiments.parts import load_parts


def strokes(count, seed):
    """Noise with a bright row (class 3) or column (class 7)."""
    rng = np.random.default_rng(seed)
    images = rng.integers(0, 120, (count, 28, 28), dtype=np.uint8)
    labels = rng.choice(np.uint8([3, 7]), count)
    for image, label in zip(images, labels, strict=True):
        (image.T if label == 7 else image)[rng.integers(8, 20)] = 255
    return images, labels


def write_idx(folder, **parts):
    folder.mkdir(exist_ok=True)
    for prefix, arrays in parts.items():
        for kind, array in zip(("images", "labels"), arrays, strict=True):
            header = struct.pack(f">I{array.ndim}I", 0x800 + array.ndim, *array.shape)
            path = folder / f"{prefix}-{kind}-idx{array.ndim}-ubyte"
            path.write_bytes(header + array.tobytes())
    return folder


@pytest.fixture(scope="module")
def idx_folder(tmp_path_factory):
    return write_idx(tmp_path_factory.mktemp("idx"), train=strokes(200, 0), t10k=strokes(60, 1))


@pytest.mark.parametrize("name", NAMES)
def test_each_experiment_prints_and_saves_the_same_result(cli, idx_folder, tmp_path, name):
    options = ("--data", idx_folder, "--out", tmp_path, "--seeds", 2, "--epochs", 1)

    printed = cli("experiment", name, *options)

    assert printed.returncode == 0, printed.stderr
    saved = json.loads((tmp_path / f"{name}.json").read_text())
    assert saved["conclusion"] in printed.stdout
    for arm in saved["arms"]:
        assert len(arm["errors"]) == 2
        assert f"{min(arm['errors'])} to {max(arm['errors'])}" in printed.stdout
    assert next(tmp_path.glob("*.png")).read_bytes().startswith(b"\x89PNG")


def test_curves_do_not_depend_on_the_test_part_and_the_conclusion_does(idx_folder, tmp_path):
    images, labels = strokes(60, 1)
    swapped = write_idx(tmp_path, train=strokes(200, 0), t10k=(images, 10 - labels))

    results = [
        run_experiment("mlp-vs-cnn", Settings(data=str(data), seeds=1, epochs=12))
        for data in (idx_folder, swapped)
    ]

    for plain, other in zip(*(result.measurements["arms"] for result in results), strict=True):
        assert plain["histories"][0]["epochs"] == other["histories"][0]["epochs"]
        assert plain["errors"][0] == 60 - other["errors"][0]
    assert results[0].conclusion.split(".")[0] != results[1].conclusion.split(".")[0]


def test_shuffling_real_digits_hurts_only_the_cnn(shared_data):
    settings = Settings(data=str(shared_data / "mnist"), seeds=1, epochs=3, images=4000)
    arms = run_experiment("shuffle", settings).measurements["arms"]
    errors = {arm["name"]: arm["errors"][0] for arm in arms}
    assert errors["cnn, shuffled"] > 1.5 * errors["cnn"]
    assert errors["mlp, shuffled"] == pytest.approx(errors["mlp"], rel=0.2)


def test_a_folder_of_images_is_split_with_copies_together(tmp_path):
    for number, (image, label) in enumerate(zip(*strokes(40, 0), strict=True)):
        (tmp_path / str(label)).mkdir(exist_ok=True)
        for copy in "ab":
            Image.fromarray(image).save(tmp_path / str(label) / f"{number}{copy}.png")

    parts = load_parts(str(tmp_path), None)

    seen = [
        {image.numpy().tobytes() for image in part.inputs}
        for part in (parts.training, parts.validation, parts.test)
    ]
    assert all(seen)
    assert sum(map(len, seen)) == len(set.union(*seen)) == 40
    assert (parts.shape, parts.classes) == ((1, 28, 28), ("3", "7"))


def test_a_second_run_keeps_the_first_one_s_files(cli, tmp_path):
    (tmp_path / "xor.json").write_text("mine")
    printed = cli("experiment", "xor", "--out", tmp_path, "--seeds", 1).stdout
    assert "One unit learned AND, OR, NAND, NOR from" in printed
    assert "XOR was learned from 1 of 1" in printed
    assert (tmp_path / "xor.json").read_text() == "mine"
    assert (tmp_path / "xor-2.json").exists()


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["width"], "Choose from mlp-vs-cnn"),
        (["depth", "--seeds", "0"], "1 or more"),
        (["depth", "--data", "absent"], "absent"),
        (["depth", "--device", "abacus"], "no device"),
    ],
)
def test_bad_input_gets_a_message(cli, tmp_path, arguments, expected):
    result = cli("experiment", *arguments, "--out", tmp_path)
    assert result.returncode == 2
    assert expected in result.stderr
