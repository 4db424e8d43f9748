import numpy as np
import pytest
from drawings import save, write_classes
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score
from task_sets import part

import pixelproof
from pixelproof.tasks.anomaly.nearest import Memory, Shard


def test_the_memory_is_bounded_and_finds_the_nearest_patch():
    rng = np.random.default_rng(0)
    *good, new = rng.normal(size=(3, 500, 12)).astype(np.float32)

    memory = Memory.of([Shard.of(each, 50) for each in good])

    nearest = cdist(memory.whitened(new), memory.stored, "sqeuclidean").min(axis=1)
    assert len(memory.stored) == 100
    np.testing.assert_allclose(memory.distances(new), nearest - nearest.mean() / 2, atol=1e-4)


def test_the_layout_gives_recall_by_kind_and_localisation(trained):
    run = trained("anomaly")[1]
    detection, rows = run.evidence["test_detection"], [r for r in run.images if r.part == "test"]
    expected = roc_auc_score(
        [r.label != "good" for r in rows], [float(r.more["score"]) for r in rows]
    )

    assert (run.record.split.train_images, run.record.split.test_images) == (40, 32)
    assert run.evidence["models"]["pixels"]["test"]["auroc"] == pytest.approx(expected)
    assert {name: each["flagged"] for name, each in detection["kinds"].items()} == {
        "speckle": 6,
        "stripes": 6,
    }
    assert detection["localisation"]["images"] == 12
    assert detection["localisation"]["pixel_auroc"] > 0.9


def test_good_images_alone_give_the_false_alarms_asked_for_and_no_claim(tmp_path, cli):
    rng = np.random.default_rng(0)
    for number in range(250):
        save(part(rng)[0], tmp_path / f"data/{number}.png")

    options = ("--false-alarms", 0.2, "--models", "pixels", "--out", tmp_path / "run")
    done = cli("train", tmp_path / "data", *options)

    run = pixelproof.load(tmp_path / "run")
    flagged = [each.label == "anomaly" for each in run.predict([part(rng)[0] for _ in range(300)])]
    assert 0.1 < np.mean(flagged) < 0.27
    assert "Detection is untested" in done.stdout
    assert "auroc" not in run.evidence["models"]["pixels"]["test"]
    assert "AUROC" not in run.conclusion
    assert run.predict(np.full((32, 32, 3), 255, np.uint8))[0].label == "anomaly"


def test_stress_shows_false_alarms_where_validation_has_no_defects(trained, tmp_path):
    run = pixelproof.train(trained("anomaly")[0], tmp_path / "run", models="pixels", stress=True)

    assert "The score gets worse with brighter light" in run.conclusion
    assert "Specificity" in run.report.read_text().partition("Under changed conditions")[2]
    assert "unknown" not in {each.key for each in run.findings}


def test_defects_in_the_training_part_are_never_learned(tmp_path):
    rng = np.random.default_rng(0)
    pictures = [part(rng, "stripes" if number < 20 else None)[0] for number in range(70)]

    data = (pictures, ["bad"] * 20 + ["fine"] * 50)
    run = pixelproof.train(data, tmp_path / "run", good="fine", models="pixels")

    assert {each.label for each in run.predict(pictures[:20])} == {"anomaly"}


def test_evaluate_takes_new_kinds_and_another_name_for_good(trained):
    rng = np.random.default_rng(7)
    pictures = [part(rng, "stripes" if number < 5 else None)[0] for number in range(15)]

    found = pixelproof.evaluate(trained("anomaly")[1], (pictures, ["dent"] * 5 + ["OK"] * 10))

    assert found["detection"]["good"]["images"] == 10
    assert found["detection"]["kinds"]["dent"]["flagged"] == 5


def test_a_classifier_with_a_rare_class_points_here(tmp_path):
    data = write_classes(tmp_path / "data", {"fine": 50, "cracked": 5})

    run = pixelproof.train(data, tmp_path / "run", models="pixels")

    assert any(each.advice and "`--good fine`" in each.advice.reason for each in run.findings)
