"""Real photos, with default settings."""

import numpy as np
import pytest
from PIL import Image

import pixelproof
from pixelproof.features.runtime import open_session


@pytest.fixture(scope="module")
def food(shared_data):
    return shared_data / "photos/food"


@pytest.fixture(scope="module")
def food_run(food, tmp_path_factory):
    return pixelproof.train(food, tmp_path_factory.mktemp("food"))


def test_food_is_learnt_and_its_clean_split_kept(food_run):
    evidence = food_run.evidence

    assert list(evidence["models"])[:4] == ["dummy", "pixels", "mobilenet", "dinov2"]
    assert {"kernel", "patches"} <= evidence["models"].keys()
    assert evidence["models"][evidence["chosen"]]["test"]["images"] == 67
    assert evidence["models"][evidence["chosen"]]["test"]["errors"] <= 3
    assert evidence["split"]["set_aside"] == {}
    assert evidence["unknown"]["test_known"] >= 0.9


def test_the_bare_model_agrees_on_full_size_pixels(food_run, food):
    session = open_session(food_run.folder / "model.onnx")
    tested = [row for row in food_run.images if row.part == "test"]

    def label(row):
        pixels = np.asarray(Image.open(food / row.path).convert("RGB"))
        return food_run.classes[session.run(None, {"images": pixels[None]})[0].argmax()]

    assert sum(label(row) == row.predicted for row in tested) >= 66


def test_a_food_model_does_not_know_waste(food_run, shared_data):
    waste = sorted(shared_data.glob("photos/trashnet/*/*.jpg"))[::50]
    assert sum(each.known for each in food_run.predict(waste)) <= 1


def test_a_wandering_clip_is_one_group(food):
    rng = np.random.default_rng(0)
    frames, labels = [], []
    for number, path in enumerate(sorted(food.glob("valid/*/*.jpg"))[::12]):
        photo = Image.open(path).convert("RGB").resize((400, 400))
        for x, y in np.linspace(0, 200, 24)[:, None] + rng.uniform(-4, 4, (24, 2)):
            frames.append(photo.crop((x, y, x + 200, y + 200)))
            labels.append(f"class {number % 2}")

    assert [len(group) for group in pixelproof.audit((frames, labels))["groups"]] == [24] * 6


def test_classify_names_imagenet_classes(food, cli):
    result = cli("classify", food / "valid/pizza")
    assert result.stdout.count(" pizza ") >= 5
    assert "1,000 labels" in result.stderr
