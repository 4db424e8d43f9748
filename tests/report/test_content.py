"""What the report chooses to say, and how it keeps to its limits."""

import base64
import io
import json
import re
from copy import deepcopy

import numpy as np
import pytest
from PIL import Image
from report.conftest import MARKUP

from pixelproof.data import DecodeOptions, as_source
from pixelproof.report.advice import advise
from pixelproof.report.page.content import Answer, Exhibits
from pixelproof.report.page.matrix import confusion_matrix
from pixelproof.report.page.pictures import signed_map
from pixelproof.report.page.render import run_page
from pixelproof.run.predictions import Prediction, Predictions


@pytest.fixture
def flawless(run):
    evidence = deepcopy(run.evidence)
    evidence |= {"leaks": [], "suspects": [], "shortcuts": [], "learning_curve": []}
    for each in evidence["per_class"]:
        each["validation"]["found"] = each["validation"]["images"]
    evidence["calibration"]["coverage"][-1]["accuracy"] = 1.0
    score = evidence["models"]["pixels"]["test"]
    score |= {"groups": 1000, "balanced_accuracy": 1.0, "balanced_accuracy_interval": [0.99, 1.0]}
    evidence["random_split"] = evidence["models"]["pixels"]["validation"] = deepcopy(score)
    return evidence


def test_a_flawless_run_still_has_three_next_steps(flawless):
    actions = [each.action for each in advise(flawless)]
    assert len(set(actions)) == 3
    assert actions[0] == "Try it on another day's images"


def point(score, groups=100):
    return {"groups": groups, "score": {"balanced_accuracy": score}}


@pytest.mark.parametrize(
    ("flaw", "expected"),
    [
        ({"leaks": [["a", "b"]] * 7}, "among 7 training images"),
        ({"conflicts": [["a", "b"]] * 2}, "Settle 2 pictures"),
        ({"suspects": [{"probability": 0.99}, {"probability": 0.5}]}, "Check 1 label."),
        ({"learning_curve": [point(0.9, 50), point(0.97)]}, "added 7.0 points"),
        ({"learning_curve": [point(0.97, 50), point(0.975)]}, "another day's images"),
        ({"learning_curve": [point(0.9, 95), point(0.97)]}, "another day's images"),
        ({"shortcuts": [{"clue": "image size", "chance": 0.5} | point(0.8)]}, "scores 80.0%"),
        (
            {
                "stress": [
                    {"condition": "blur", "change": {"difference": -0.2, "interval": [-1, -0.1]}}
                ]
            },
            "Guard against blur. It lowered the score by 20.0 points",
        ),
    ],
)
def test_the_first_step_follows_the_evidence(flawless, flaw, expected):
    first = advise(flawless | flaw)[0]
    assert expected in f"{first.action}. {first.reason}"


def test_a_model_that_does_not_beat_dummy_is_warned_of_before_all_else(run):
    evidence = deepcopy(run.evidence)
    lead = evidence["models"]["dummy"]["chosen_ahead_by"]
    lead["test"] = {"difference": 0.1, "interval": [-0.1, 0.3]}
    assert advise(evidence)[0].action == "Do not rely on this model yet"

    lead["test"] = {"difference": lead["validation"]["difference"], "interval": [-0.1, 1]}
    assert advise(evidence)[0].action != "Do not rely on this model yet"  # merely a small test


def test_a_map_is_orange_towards_the_wrong_answer_blue_against_it_and_clear_at_zero():
    address = signed_map(np.array([[2.0, 0.0, -1.0]], dtype=np.float32))
    (row,) = np.array(Image.open(io.BytesIO(base64.b64decode(address.split(",")[1]))))
    towards, neither, against = row.tolist()
    assert towards[0] > towards[2]
    assert against[2] > against[0]
    assert (neither[3], against[3]) == (0, towards[3] // 2)


def test_the_regions_of_a_mistake_favour_the_wrong_answer(run):
    found = re.findall(r"Regions give (\S+) of a lead of ([\d.]+)", run.report.read_text())
    assert len(found) == 3
    # Pixels split whole, so only the classes' constants, which are small here, are missing.
    assert all(float(part) == pytest.approx(float(lead), rel=0.3) for part, lead in found)


def test_a_large_matrix_starts_with_the_most_confused_classes():
    classes = [f"c{number}" for number in range(100)]
    answers = [Answer(name, name, name, 0.9) for name in classes]
    answers += [Answer(f"x{n}", "c71", "c40", n / 20) for n in range(20)]
    matrix = confusion_matrix([*answers, Answer("y", "c3", "c9", 0.5)], classes)

    assert matrix.classes[:4] == ["c71", "c40", "c3", "c9"]
    assert sorted(matrix.classes) == sorted(classes)
    assert [each.path for each in matrix.cells["c71", "c40"].listed] == [
        f"x{n}" for n in range(19, 7, -1)
    ]


def test_a_huge_run_stays_under_ten_megabytes_and_says_what_it_left_out(run):
    rng = np.random.default_rng(0)
    classes = [f"a class with a long name, number {number}" for number in range(300)]
    answers = [
        Answer(f"{'folder/' * 15}{number}.jpg", classes[label], classes[predicted], 0.9)
        for number, (label, predicted) in enumerate(rng.integers(0, 300, (100_000, 2)).tolist())
    ]
    noise = as_source(255 * rng.integers(0, 2, (128, 128, 3), dtype=np.uint8))  # the worst for JPEG
    paths = [each.path for each in answers]
    suspect = {"suggested": classes[0], "probability": 0.9, "part": "train"}
    evidence = run.evidence | {
        "classes": classes,
        "per_class": [run.evidence["per_class"][0] | {"name": name} for name in classes],
        "suspects": [suspect | {"path": path} for path in paths[:1000]],
        "conflicts": [paths[start : start + 20] for start in range(0, 5000, 20)],
    }
    exhibits = Exhibits(
        title="huge",
        labels={each.path: each.label for each in answers},
        sources=dict.fromkeys(paths, noise),
        decoding=DecodeOptions(),
        classes=classes,
        answers=answers,
        set_aside=[{"path": path, "reason": "empty file"} for path in paths[:5000]],
    )
    page = run_page(evidence, exhibits)

    assert 5e6 < len(page.encode()) < 10e6
    for total in ("300", "1,000", "5,000"):
        assert f"The first 200 of {total} are shown" in page
    assert "180 classes are left out" in page
    cells = json.loads(re.search(r'id="data">(.*?)</script>', page)[1])["cells"]
    assert 0 < max(map(len, cells.values())) <= 12


def test_a_notebook_shows_the_scores_with_names_as_text(run):
    shown = run._repr_html_()
    score = run.evidence["models"]["pixels"]["common_validation"]["balanced_accuracy"]
    assert f"pixels (chosen)</td><td style='text-align: left'>{score:.1%}" in shown
    assert MARKUP in run.conclusion
    assert "<img" not in shown


def test_a_notebook_shows_the_first_predictions_with_names_as_text():
    rows = [
        Prediction(path=f"<b>{n}", label="cat", probability=1.0, known=n > 0) for n in range(30)
    ]
    html = Predictions(rows)._repr_html_()

    assert "30 predictions; the first 20" in html
    assert (html.count("&lt;b&gt;"), html.count("&gt;99.9%"), html.count("unknown")) == (20, 20, 1)
