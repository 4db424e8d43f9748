"""Clips through `train`, `predict`, `evaluate` and `audit`."""

import csv
import io

import numpy as np
import pytest
from drawings import jittered, marked, save, scene
from videos import write_sound, write_video

import pixelproof


def write_clips(folder, seed):
    """Two classes of clips of very different lengths, and two stills in each."""
    rng = np.random.default_rng(seed)
    for place, name in enumerate("ab"):
        for number in range(10):
            still = marked(rng, place)
            frames = [np.roll(jittered(rng, still), n % 3, 0) for n in range(9 + 6 * number)]
            write_video(folder / name / f"{number}.mp4", frames)
        for number in range(2):
            save(marked(rng, place), folder / name / f"still{number}.png")
    return folder


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = write_clips(tmp_path_factory.mktemp("clips"), seed=0)
    write_sound(folder / "a/sound.mp4")
    return folder


@pytest.mark.parametrize("models", ["pixels", "mobilenet", "mlp"])
def test_a_clip_is_one_row_and_predict_gives_the_answer_that_was_tested(models, clips, train):
    run = train(clips, models=models, stress=models == "pixels", epochs=5)

    assert len(run.images) == 25
    assert run.evidence["split"]["set_aside"] == {"no picture in the video, only sound": 1}
    tested = [row for row in run.images if row.part == "test"]
    answers = run.predict([clips / row.path for row in tested])
    assert [each.label for each in answers] == [row.predicted for row in tested]
    expected = [row.probability for row in tested]
    assert [each.probability for each in answers] == pytest.approx(expected, abs=1e-3)


def test_frames_evaluate_and_audit(clips, train, cli, tmp_path):
    run, video = train(clips), clips / "b/9.mp4"

    shown = cli("predict", run.folder, video, clips / "a/still0.png", "--frames", "--format", "csv")

    *frames, still = csv.DictReader(io.StringIO(shown.stdout))
    assert [row["label"] for row in frames] == ["b"] * 8
    assert [float(row["seconds"]) for row in frames] == pytest.approx(
        6.2 * (np.arange(8) + 0.5) / 8, abs=0.1
    )
    assert (still["label"], still["seconds"]) == ("a", "")
    later = pixelproof.evaluate(run, write_clips(tmp_path, seed=1))
    assert (later["images"], later["errors"]) == (24, 0)
    assert [each["images"] for each in pixelproof.audit(clips)["classes"]] == [12, 12]


def test_a_table_names_clips(clips, train, tmp_path):
    rows = [f"{path},{path.parent.name}" for path in clips.glob("*/[0-9].mp4")]
    (tmp_path / "labels.csv").write_text("\n".join(["file,label", *rows]))
    assert " clips wrong" in train(tmp_path / "labels.csv").conclusion


def test_clips_of_one_scene_share_a_group(tmp_path):
    rng = np.random.default_rng(0)
    for number in range(12):
        pixels = np.array(scene(rng))
        for take, lefts in enumerate([range(0, 40, 4), range(30, 70, 4)]):
            frames = [np.ascontiguousarray(pixels[20:196, left : left + 176]) for left in lefts]
            write_video(tmp_path / f"{'ab'[number % 2]}/{2 * number + take}.mp4", frames)

    groups = pixelproof.audit(tmp_path)["groups"]

    group_of = {int(path[2:-4]): at for at, paths in enumerate(groups) for path in paths}
    assert all(group_of[2 * number] == group_of[2 * number + 1] for number in range(12))
    assert len(groups) >= 4
