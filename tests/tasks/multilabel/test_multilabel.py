import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import average_precision_score, f1_score
from task_sets import CORNERS, tagged, write_table

import pixelproof
from pixelproof.data import Notation
from pixelproof.options import Options
from pixelproof.splits.parts import split_by_group
from pixelproof.tasks import learning_for
from pixelproof.tasks.multilabel.task import Multilabel
from pixelproof.tasks.table import ScoredTable


def test_each_label_is_calibrated_and_the_metrics_are_those_of_scikit_learn():
    rng, groups = np.random.default_rng(0), np.arange(4000)
    logits = rng.normal([-2, 0, 1], 2, (4000, 3))
    targets = rng.random((4000, 3)) < (chances := 1 / (1 + np.exp(-logits)))
    task, distorted = Multilabel(("a", "b", "c")), (logits * [0.3, 1, 3] + [2, 0, -1]).astype("f4")

    decoded = learning_for(task).calibrate(distorted, targets, groups, Options())(distorted)
    score = task.score(ScoredTable(truth=targets, groups=groups, answers=decoded), in_full=True)

    assert np.abs(decoded["probabilities"] - chances).mean(axis=0).max() < 0.02
    expected = average_precision_score(targets, decoded["probabilities"])
    assert score.metrics["mean_average_precision"].value == pytest.approx(expected)
    expected = f1_score(targets, decoded["present"], average="macro")
    assert score.metrics["f1"].value == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(10))
def test_rare_labels_lie_on_both_sides_of_the_split(seed):
    rng = np.random.default_rng(seed)
    labels = [rng.choice(["a", "b", "a;b", ""]) for _ in range(200)]
    for number, row in enumerate(rng.permutation(200)[:15]):
        labels[row] += f";rare{number % 5}"
    labels = [*map(Notation("tags").parse, labels)]
    task = Multilabel.from_labels(labels, Options(), Notation("tags"))
    targets = task.encode(labels)

    test = split_by_group(task.strata(targets), np.arange(200), [*map(str, rng.random(200))])

    assert targets[test].any(axis=0).all()
    assert targets[~test].any(axis=0).all()


def test_columns_of_0_and_1_train_and_an_image_may_have_no_label(tmp_path):
    rng = np.random.default_rng(0)
    lists = [[name for name in CORNERS if rng.random() < 0.4] for _ in range(80)]
    rows = [(tagged(rng, names), *(int(name in names) for name in CORNERS)) for names in lists]
    data = write_table(tmp_path / "data", rows, ("path", *CORNERS))

    run = pixelproof.train(data, tmp_path / "run", models="pixels")

    bare, both = run.predict([tagged(rng, []), tagged(rng, ["sun", "pine tree"])])
    assert run.evidence["split"]["set_aside"] == {}
    assert (bare.labels, both.labels) == ((), ("pine tree", "sun"))


def test_each_label_has_its_own_heat_map(trained, cli, tmp_path):
    Image.fromarray(tagged(np.random.default_rng(5), ["sea", "sun"])).save(tmp_path / "new.png")

    cli("predict", trained("multilabel")[1].folder, tmp_path / "new.png", "--heatmaps", tmp_path)

    for name in ("sea", "sun"):
        pixels = np.asarray(Image.open(tmp_path / f"new.png.{name}.heatmap.png"), dtype=int)
        orange = pixels[..., 0] - pixels[..., 2]
        place = np.unravel_index(orange.argmax(), orange.shape)
        assert all(0 <= at - start < 8 for at, start in zip(place, CORNERS[name], strict=True))


def test_images_that_can_score_no_label_give_no_verdict(trained):
    rng = np.random.default_rng(3)

    found = pixelproof.evaluate(
        trained("multilabel")[1], ([tagged(rng, ["sea"]) for _ in range(3)], ["sea"] * 3)
    )

    assert (found["interval_held"], "mean_average_precision" in found) == (None, False)
    assert "cannot be measured" in found["conclusion"]
