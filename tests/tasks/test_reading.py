"""Which task some labels call for."""

import numpy as np
import pytest
from PIL import Image

from pixelproof.errors import InputError
from pixelproof.options import Options
from pixelproof.tasks import read_for_task

PICTURE = np.zeros((8, 8, 3), np.uint8)
FRUIT = [f"{colour} {kind}" for colour in ("red", "green") for kind in ("apple", "pear", "grape")]
WEATHER = [
    " ".join(
        [sky, "primary", *(name for bit, name in enumerate(["road", "water"]) if n >> bit & 1)]
    )
    for sky in ("clear", "haze")
    for n in range(4)
]


def read(labels, **options):
    return read_for_task(([PICTURE] * len(labels), labels), Options(**options))


@pytest.mark.parametrize(
    ("labels", "task", "mentioned"),
    [
        ([f"{n / 10}" for n in range(90)] * 3, "regression", None),
        ([*(f"{n},5" for n in range(30)), "n/a"], "regression", None),
        ([1200 + 37 * n for n in range(50)], "regression", None),
        ([*range(7)] * 20, "classification", "regression"),
        ([*range(200)] * 3, "classification", "regression"),
        ([0.5, 1.0, 1.5] * 20, "classification", "regression"),
        ([0, 1] * 20, "classification", None),
        (["healthy", "rust", "scab", "rust scab"] * 5, "multilabel", None),
        (["a|b", "b", "c|a"] * 5, "multilabel", None),
        (["['a', 'b c']", "['a']", "['b c']"] * 5, "multilabel", None),
        (["1 4", "4", "1", "2 4", "2"] * 5, "multilabel", None),
        (WEATHER * 3, "multilabel", None),
        (["dog", "hot dog", "sea lion", "lion"] * 5, "classification", None),
        (["tench, Tinca tinca", "goldfish"] * 5, "classification", None),
        (FRUIT * 3, "classification", "multilabel"),
        (["fine"] * 20, "anomaly", None),
    ],
)
def test_the_task_is_inferred_and_a_doubt_names_the_option(labels, task, mentioned):
    found, catalogue = read(labels)

    hints = [note.split("--task ")[1].split()[0] for note in catalogue.notes if "--task" in note]
    assert (found.name, hints) == (task, [mentioned] if mentioned else [])
    assert f"The task is {task}" in catalogue.description
    assert ("classes" in catalogue.description) == (task == "classification")


def test_an_option_of_one_task_chooses_it():
    found, catalogue = read(["OK", "bad", "bad"] * 5, good="ok")

    assert (found.name, "'OK' as the normal class" in catalogue.description) == ("anomaly", True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": "counting"}, "no task named 'counting'"),
        ({"task": "regression"}, "Regression needs numbers"),
        ({"task": "regression", "good": "cat"}, "--good is for anomaly, not regression"),
        ({"task": "multilabel", "catch": ("cat", 0.9)}, "--catch is for classification"),
        ({"task": "anomaly"}, "name one with --good"),
        ({"good": "cow"}, "--good names 'cow'. The classes are 'cat' and 'dog'"),
        ({"false_alarms": 5}, "as in 0.05 for 5%"),
    ],
)
def test_a_task_that_cannot_be_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        read(["cat", "dog"] * 5, **options)


def test_loose_images_beside_a_folder_of_defects_are_the_good_ones(tmp_path):
    (tmp_path / "defects").mkdir()
    for name in ("1.png", "2.png", "defects/1.png", "defects/2.png", "defects/3.png"):
        Image.fromarray(PICTURE).save(tmp_path / name)

    _, catalogue = read_for_task(tmp_path, Options(task="anomaly"))

    assert sorted(catalogue.labels) == ["defects"] * 3 + ["good"] * 2
    assert "'good' as the normal class" in catalogue.description
