import numpy as np
import pytest
from sklearn.datasets import load_digits

import pixelproof
from pixelproof.folders import backbone_folder
from pixelproof.pipeline.demo import digit_image


def test_the_demo_knows_new_digits_and_its_score_holds_on_them(tmp_path, monkeypatch, cli):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))

    printed = cli("demo", "--out", tmp_path / "run").stdout

    run, digits = pixelproof.load(tmp_path / "run"), load_digits()
    assert "unknown" not in printed
    rows = [line.split() for line in printed.splitlines() if line.startswith("a-")]
    right = sum(name == f"a-{label}.png" for name, label, _ in rows)
    assert (len(rows), right >= 8) == (10, True)
    assert f"{right} of 10 are right" in printed

    # Ten digits can pass by luck, so all that the run has never seen are asked too.
    used = {pixelproof.read_image(path)[..., 0].tobytes() for path in tmp_path.rglob("digits/*/*")}
    images = list(map(digit_image, digits.images))
    unseen = [row for row, image in enumerate(images) if image.tobytes() not in used]
    assert len(unseen) == 1797 - 600
    answers = run.predict([images[row] for row in unseen])
    assert np.mean([not each.known for each in answers]) == pytest.approx(0.03, abs=0.02)
    low, high = run.evidence["models"][run.evidence["chosen"]]["test"]["accuracy_interval"]
    assert low < np.mean([int(each.label) for each in answers] == digits.target[unseen]) < high


def test_the_demo_of_objects_counts_and_measures_new_cells(tmp_path, monkeypatch, cli):
    monkeypatch.setenv("PIXELPROOF_BACKBONES", str(backbone_folder()))  # converted already
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path)

    printed = cli("demo", "objects", "--out", tmp_path / "run").stdout

    rows = [line.split() for line in printed.splitlines() if line.startswith("0")]
    count, true_count, area, true_area = np.array([row[2:] for row in rows], float).T
    assert [row[1] for row in rows] == ["round", "sickle"] * 3
    assert np.abs(count - true_count).sum() <= 0.1 * true_count.sum()
    np.testing.assert_allclose(area, true_area, rtol=0.15)
    assert len(list((tmp_path / "run/overlays").iterdir())) == 3
