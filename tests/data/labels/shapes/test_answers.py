"""Other tools' boxes and masks, read for a catalogue's images."""

import numpy as np
import pytest
from annotated_sets import coco, read, stripes, voc, write

from pixelproof.data.labels.shapes.answers import read_answers
from pixelproof.errors import InputError

BOX = {"bbox": [4, 2, 8, 12]}
TESTED = ["test/a.jpg", "test/b.jpg"]
RESULT = BOX | {"image_id": 0, "category_id": 7, "score": 0.5}


@pytest.fixture
def boxes(tmp_path):
    """As Roboflow exports them, with ids that start again in each part."""
    files = dict.fromkeys(["train/c.jpg", *TESTED])
    files["train/_a.json"] = coco({"c.jpg": [BOX]}, [(1, "dog")])
    files["test/_a.json"] = coco({"a.jpg": [BOX], "b.jpg": [BOX]}, [(7, "cat")])
    return read(write(tmp_path / "data", files))


@pytest.mark.parametrize(
    ("given", "files"),
    [
        ("predictions.json", {"predictions.json": [RESULT]}),
        ("p.json", {"p.json": coco({"/x/test/a.jpg": [BOX | {"score": 0.5}], "b.jpg": []})}),
        ("p.csv", {"p.csv": "path,xmin,ymin,xmax,ymax,class,confidence\na.jpg,4,2,12,14,cat,0.5"}),
        ("p", {"p/a.txt": "1 .2 .4 .2 .6 .5", "p/c.txt": "", "p/classes.txt": "dog\ncat"}),
    ],
)
def test_each_form_gives_the_same_detections(given, files, boxes, tmp_path):
    answers = read_answers(write(tmp_path, files) / given, boxes, TESTED)

    assert list(answers) == TESTED
    assert answers["test/a.jpg"] == boxes.entries[0].annotation
    assert answers["test/a.jpg"].scores.tolist() == [0.5]
    assert answers["test/b.jpg"].labels == ()


@pytest.mark.parametrize(
    ("given", "files", "message"),
    [
        ("p.json", {"p.json": [RESULT | {"image_id": 9}]}, r"does not hold: \(image id 9\)"),
        ("p.json", {"p.json": coco({"a.jpg": [BOX]})}, "no answer for 1 of 2 images: test/b.jpg"),
        ("p", {"p/a.txt": "1 .2 .4 .2 .6 .5"}, "a classes.txt names"),
        ("p", {"p/notes.md": "none"}, "holds no answers"),
        ("gone", {}, "There is no file or folder"),
    ],
)
def test_answers_that_do_not_fit_are_refused(given, files, message, boxes, tmp_path):
    with pytest.raises(InputError, match=message):
        read_answers(write(tmp_path, files) / given, boxes, TESTED)


def test_bare_results_need_a_truth_in_coco(tmp_path):
    root = write(
        tmp_path, {"d/a.jpg": None, "d/a.xml": voc(("cat", 1, 1, 9, 9)), "p.json": [RESULT]}
    )

    with pytest.raises(InputError, match="by their ids"):
        read_answers(root / "p.json", read(root / "d"), ["a.jpg"])


@pytest.mark.parametrize(
    ("truth", "name", "answer"),
    [
        (stripes(2, 10), "a.png", stripes(2, 10)),
        (stripes(2, 10), "a.png", stripes(1, 2)),
        (stripes(2, 3, background=1), "a.jpg.mask.png", stripes(1, 2)),
        (stripes(1), "a_pred.png", stripes(255)),
        (stripes((255, 0, 0)), "a.png", stripes((255, 0, 0))[::2, ::2]),
    ],
)
def test_masks_hold_the_truths_values_or_positions(truth, name, answer, tmp_path):
    files = {"d/images/a.jpg": None, "d/masks/a.png": truth, f"p/{name}": answer}
    catalogue = read(write(tmp_path, files) / "d")

    answers = read_answers(tmp_path / "p", catalogue, ["images/a.jpg"])

    assert answers == {"images/a.jpg": catalogue.entries[0].annotation}


def test_a_missing_or_misshapen_mask_is_refused(tmp_path):
    files = {f"d/images/{n}.jpg": None for n in "ab"} | {
        f"d/masks/{n}.png": stripes(1) for n in "ab"
    }
    catalogue = read(write(tmp_path, files | {"p/a.png": np.ones((9, 9), np.uint8)}) / "d")

    with pytest.raises(InputError, match="no answer for 1 of 2 images: images/b"):
        read_answers(tmp_path / "p", catalogue, ["images/a.jpg", "images/b.jpg"])
    with pytest.raises(InputError, match="annotated at 9 x 9"):
        read_answers(tmp_path / "p", catalogue, ["images/a.jpg"])
