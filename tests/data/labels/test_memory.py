from collections import namedtuple
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from catalogues import labels
from PIL import Image

from pixelproof.data import DecodeOptions, decode, read_catalogue, with_groups
from pixelproof.errors import InputError

FILES = {"cat/1.png": "cat", "cat/2.png": "cat", "dog/1.png": "dog"}
Shot = namedtuple("Shot", ["file", "pet"])


@pytest.fixture
def here(tree, monkeypatch):
    monkeypatch.chdir(tree(*FILES))


@pytest.mark.parametrize(
    "data",
    [
        (list(FILES), list(FILES.values())),
        (pd.Series(list(map(Path, FILES))), pd.Categorical(FILES.values())),
        list(FILES.items()),
        FILES,
        [{"image": path, "label": label, "age": 3} for path, label in FILES.items()],
        [Shot(*item) for item in FILES.items()],
        {"path": list(FILES), "pet": list(FILES.values())},
        pd.DataFrame(FILES.items(), columns=["where", "pet"], index=[7, 3, 5]),
        pd.DataFrame({"pet": FILES}),
        pd.DataFrame({"path": list(FILES), "cat": [1, 1, 0], "dog": [False, False, True]}),
    ],
    ids=lambda data: type(data).__name__,
)
def test_forms_that_mean_the_same_keep_their_paths(data, here):
    assert labels(read_catalogue(data)) == FILES


def test_torchvision_data_sets_give_their_files_and_class_names(here):
    from torch.utils.data import Subset
    from torchvision.datasets import ImageFolder

    folder = ImageFolder(".", transform=lambda image: pytest.fail("it was decoded"))

    assert labels(read_catalogue(folder)) == {f"./{path}": label for path, label in FILES.items()}
    assert labels(read_catalogue(Subset(folder, [2]))) == {"./dog/1.png": "dog"}


def test_parts_of_a_data_set_with_class_numbers(photo):
    class Records(list):
        features = {"label": SimpleNamespace(names=["bee", "wasp"])}  # noqa: RUF012

    image = Image.fromarray(photo)
    data = {
        "train": Records({"image": image, "label": n} for n in (1, 0)),
        "test": Records([{"image": image, "label": -1}]),
    }

    found = [(e.path, e.part, e.label) for e in read_catalogue(data).entries]

    assert found == [
        ("test/0", "test", None),
        ("train/0", "train", "wasp"),
        ("train/1", "train", "bee"),
    ]


def test_images_in_memory(photo, encode):
    images = [photo, Image.fromarray(photo), encode(photo), photo]

    entries = read_catalogue((images, [np.int64(10), 2.5, np.nan, pd.NA])).entries

    assert [(e.path, e.label) for e in entries] == [
        ("0", "10"),
        ("1", "2.5"),
        ("2", None),
        ("3", None),
    ]
    for entry in entries:
        np.testing.assert_array_equal(decode(entry.source, DecodeOptions()), photo)
    assert read_catalogue(([photo] * 3, pd.Series([1, None, 0]))).labels == ["1", "0"]
    assert read_catalogue([(photo, "a"), (photo, "b")]).labels == ["a", "b"]
    assert read_catalogue((np.stack([photo] * 2), np.eye(2)[::-1])).labels == ["1", "0"]
    assert read_catalogue(([photo] * 3, [["a", "b"], [], ["b"]])).labels == ["a;b", "(none)", "b"]


def test_what_cannot_be_read_is_refused(photo, here):
    for data, message in [
        (([photo], ["a", "b"]), "1 images and 2 labels"),
        ([photo, photo, photo], "Give DATA as"),
        ([], "no images"),
        (7, "Give DATA as"),
        ([("gone.png", "a")], "find no file"),
    ]:
        with pytest.raises(InputError, match=message):
            read_catalogue(data)
    with pytest.raises(InputError, match="3 images and 2 groups"):
        with_groups(FILES, [1, 2])
    with pytest.raises(InputError, match="given from Python"):
        with_groups("photos", [1, 2])
