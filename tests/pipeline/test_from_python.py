import numpy as np
import pandas as pd
import pytest
from PIL import Image

import pixelproof


@pytest.fixture(scope="module")
def frame(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("frame"), np.random.default_rng(0)
    rows = []
    for number in range(60):
        kind = number // 3 % 2
        pixels = random.integers(0, 128, (16, 16, 3), np.uint8) + np.uint8(120 * kind)
        Image.fromarray(pixels).save(path := folder / f"{number}.png")
        rows.append({"path": str(path), "label": ("dark", "light")[kind]})
    return pd.DataFrame(rows)


@pytest.fixture(scope="module")
def run(frame, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "run"
    return pixelproof.train(frame[:48], out, models="pixels", groups=np.arange(48) // 3)


def test_a_frame_keeps_its_paths_and_an_array_gives_the_groups(run, frame):
    rows = {row.path: row for row in run.images}

    assert [rows[path].group for path in frame.path[:48]] == [str(n // 3) for n in range(48)]
    assert len({(row.group, row.part) for row in run.images}) == 16


def test_audit_and_evaluate_take_records_and_groups(run, frame):
    records, groups = frame[48:].to_dict("records"), pd.Series(list("aaabbbcccddd"))

    assert sorted(map(len, pixelproof.audit(records, groups=groups)["groups"])) == [3] * 4
    predictions = pd.DataFrame(pixelproof.evaluate(run, frame[48:], groups=groups)["predictions"])
    assert sorted(predictions.path) == sorted(frame.path[48:])


def test_predictions_become_a_frame_in_the_order_of_the_rows(run, frame):
    new = frame[48:][::-1]

    for images in (new, new[["path"]], new.path, new.to_dict("records"), (new.path, new.label)):
        found = run.predict(images).to_pandas()
        assert found[["path", "label"]].values.tolist() == new.values.tolist()
        np.testing.assert_allclose(found.p_dark + found.p_light, 1, atol=1e-3)
    pairs = [(Image.open(path), 0) for path in new.path]
    assert run.predict(pairs).to_pandas().label.tolist() == new.label.tolist()
    lost = run.predict(pd.DataFrame({"path": ["gone.png", new.path[50]]})).to_pandas()
    assert lost.error.isna().tolist() == [False, True]


def test_a_run_gives_embeddings_and_the_nearest_training_images(run, frame):
    paths = [row.path for row in run.training_images]

    np.testing.assert_allclose(run.embed(paths), run.embeddings, atol=0.01)
    for image in (
        paths[3],
        Image.open(paths[3]),
        np.array(Image.open(paths[3])),
        run.embeddings[3],
    ):
        assert run.nearest(image, 2)[0].path == paths[3]
    with pytest.raises(pixelproof.InputError, match="one image"):
        run.nearest(paths[:2])


def test_a_partly_labelled_table_trains_on_its_labelled_rows(frame, tmp_path):
    frame.assign(label=frame.label[:20]).to_csv(tmp_path / "some.csv", index=False)
    said = []

    run = pixelproof.train(
        tmp_path / "some.csv", tmp_path / "run", models="pixels", announce=said.append
    )

    assert "40 images with no label" in said[-1]
    assert "Only the 20 labelled images are used" in said[-1]
    assert [row.reason for row in run.images].count("no label") == 40
    assert (run.classes, run.record.data.unreadable) == (["dark", "light"], {})
