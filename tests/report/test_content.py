"""What the report chooses to say, and how it keeps to its limits."""

import base64
import io
import json
import re

import numpy as np
import pytest
from PIL import Image
from report.conftest import MARKUP

from pixelproof.data import DecodeOptions, as_source
from pixelproof.report.page.content import Exhibits
from pixelproof.report.page.pictures import signed_map
from pixelproof.report.page.render import run_page
from pixelproof.run.audit import LeftOut
from pixelproof.run.predictions import Predictions
from pixelproof.run.serialisation import evidence_from_json
from pixelproof.tasks.anomaly.heat import shown_heat
from pixelproof.tasks.classification.matrix import ClassAnswer, confusion_matrix
from pixelproof.tasks.classification.result import ClassPrediction
from pixelproof.tasks.table import ScoredTable


def test_a_map_is_orange_towards_the_wrong_answer_blue_against_it_and_clear_at_zero():
    address = signed_map(np.array([[1.0, 0.0, -0.5]], dtype=np.float32))
    (row,) = np.array(Image.open(io.BytesIO(base64.b64decode(address.split(",")[1]))))
    towards, neither, against = row.tolist()
    assert towards[0] > towards[2]
    assert against[2] > against[0]
    assert (neither[3], against[3]) == (0, towards[3] // 2)


def test_a_map_on_a_fixed_scale_stays_faint_below_it():
    def peak(score):
        return shown_heat(np.array([[[2.0], [0.1]]]), score).max()

    assert peak(0.625) == pytest.approx(peak(1.0) / 4)
    assert peak(3.0) == peak(1.0) == 1


def test_the_regions_of_a_mistake_favour_the_wrong_answer(run):
    found = re.findall(r"The map explains (\d+)% of this answer", run.report.read_text())
    assert len(found) == 3
    # Pixels split whole, so only the classes' constants, which are small here, are missing.
    assert all(int(share) > 70 for share in found)


def test_a_large_matrix_starts_with_the_most_confused_classes():
    classes = [f"c{number}" for number in range(100)]
    answers = [ClassAnswer(name, name, name, 0.9) for name in classes]
    answers += [ClassAnswer(f"x{n}", "c71", "c40", n / 20) for n in range(20)]
    matrix = confusion_matrix([*answers, ClassAnswer("y", "c3", "c9", 0.5)], classes)

    assert matrix.classes[:4] == ["c71", "c40", "c3", "c9"]
    assert sorted(matrix.classes) == sorted(classes)
    assert [each.path for each in matrix.cells["c71", "c40"].listed] == [
        f"x{n}" for n in range(19, 7, -1)
    ]


def test_a_huge_run_stays_under_ten_megabytes_and_says_what_it_left_out(run):
    rng = np.random.default_rng(0)
    classes = [f"a class with a long name, number {number}" for number in range(300)]
    paths = [f"{'folder/' * 15}{number}.jpg" for number in range(100_000)]
    labels, answers = rng.integers(0, 300, (2, len(paths)))
    probabilities = np.eye(300, dtype=np.float16)[answers]
    predicted = ScoredTable(
        paths=paths, truth=labels, groups=labels, answers={"probabilities": probabilities}
    )
    noise = as_source(255 * rng.integers(0, 2, (128, 128, 3), dtype=np.uint8))  # the worst for JPEG
    suspect = {"label": classes[1], "suggested": classes[0], "probability": 0.9, "part": "train"}
    evidence = run.evidence | {
        "classes": classes,
        "per_class": [run.evidence["per_class"][0] | {"name": name} for name in classes],
        "suspects": [suspect | {"path": path} for path in paths[:1000]],
        "conflicts": [paths[start : start + 20] for start in range(0, 5000, 20)],
    }
    exhibits = Exhibits(
        title="huge",
        labels={path: classes[label] for path, label in zip(paths, labels, strict=True)},
        sources=dict.fromkeys(paths, noise),
        decoding=DecodeOptions(),
        choices=classes,
        set_aside=[LeftOut(path, "empty file") for path in paths[:5000]],
    )
    record = evidence_from_json(evidence)
    page = run_page(record, record.result.page(predicted, None), exhibits)

    assert 5e6 < len(page.encode()) < 10e6
    for total in ("300", "1,000", "5,000"):
        assert f"The first 200 of {total} are shown" in page
    assert "180 classes are left out" in page
    cells = json.loads(re.search(r'id="data">(.*?)</script>', page)[1])["cells"]
    assert 0 < max(map(len, cells.values())) <= 12


def test_a_notebook_shows_the_scores_with_names_as_text(run):
    shown = run._repr_html_()
    score = run.evidence["models"]["pixels"]["validation"]["balanced_accuracy"]
    assert f"pixels (chosen)</td><td style='text-align: left'>{score:.1%}" in shown
    assert MARKUP in run.conclusion
    assert "<img" not in shown


def test_a_notebook_shows_the_first_predictions_with_names_as_text():
    rows = [
        ClassPrediction(path=f"<b>{n}", label="cat", probability=1.0, known=n > 0)
        for n in range(30)
    ]
    html = Predictions(rows)._repr_html_()

    assert "30 predictions; the first 20" in html
    assert (html.count("&lt;b&gt;"), html.count("&gt;99.9%"), html.count("unknown")) == (20, 20, 1)
