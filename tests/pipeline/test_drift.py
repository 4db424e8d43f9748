"""`drift`, for every task and for stored runs."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from drawings import jittered, marked, save, scene, texture
from PIL import Image, ImageFilter

import pixelproof
from pixelproof.features.sharpness import Sharpness
from pixelproof.options import Options
from pixelproof.pipeline import drift as drifting

STORED = Path(__file__).parents[1] / "stored"


def batch(count=48, places=(0, 0, 0, 1, 1, 1, 2, 2), seed=7):
    """Drawn as `marks` was."""
    rng = np.random.default_rng(seed)
    return [marked(rng, places[number % len(places)]) for number in range(count)]


def dimmed(pixels, share=0.6):
    return (pixels * share).round().astype(np.uint8)


def blurred(pixels):
    return np.array(Image.fromarray(pixels).filter(ImageFilter.GaussianBlur(2)))


def ways(found):
    return {each["measure"]: each["how"] for each in found["measures"] if each["how"]}


def test_unchanged_images_raise_no_alarm(marks_run):
    found = [pixelproof.drift(marks_run, batch(seed=seed)) for seed in range(1, 6)]
    assert [each["drifted"] for each in found] == [False] * 5
    assert (found[0]["groups"], found[0]["unchecked"]) == (48, {})


@pytest.mark.parametrize(
    ("change", "measure", "how"),
    [
        (dimmed, "brightness", "darker"),
        (lambda pixels: dimmed(pixels, 0.02), "brightness", "darker"),
        (np.zeros_like, "brightness", "darker"),  # a dead lamp, which makes all images alike
        (blurred, "sharpness", "more blurred"),
        (lambda pixels: dimmed(pixels, np.array([1, 1, 0.7])), "yellowness", "yellower"),
    ],
)
def test_it_says_how_the_images_changed(marks_run, change, measure, how):
    found = pixelproof.drift(marks_run, [change(each) for each in batch()])
    assert (found["drifted"], ways(found)[measure]) == (True, how)


def test_dimming_is_not_taken_for_blur_or_a_colour_cast(marks_run):
    found = pixelproof.drift(marks_run, [dimmed(each) for each in batch()])
    assert not {"sharpness", "colour", "contrast"} & {*found["changed"]}


def test_another_mix_of_classes_shows_in_the_answers(marks_run):
    found = pixelproof.drift(marks_run, batch(places=[2]))
    assert "The answer 'left' is given for 100%, against 25.0% in training." in found["conclusion"]


def test_a_few_foreign_images_are_found_and_named(marks_run, tmp_path, cli):
    rng = np.random.default_rng(0)
    for number, pixels in enumerate(batch(40)):
        save(pixels, tmp_path / f"new/usual-{number}.png")
    for number in range(10):
        save(np.array(scene(rng).resize((32, 32))), tmp_path / f"new/<b>foreign-{number}.png")
    (tmp_path / "new/broken.png").write_bytes(b"no image")
    command = "drift", marks_run.folder, tmp_path / "new"

    found = json.loads(cli(*command, "--format", "json").stdout)
    shown = cli(*command, "--report", tmp_path / "drift.html")

    assert "content" in found["changed"]
    assert all("foreign" in each["path"] for each in found["most_changed"][:8])
    assert [Path(each["path"]).name for each in found["left_out"]] == ["broken.png"]
    assert (shown.returncode, found["most_changed"][0]["path"] in shown.stdout) == (0, True)
    page = (tmp_path / "drift.html").read_text()
    assert (page.count("<symbol"), "<b>foreign" in page) == (len(found["most_changed"]), False)
    assert "already exists" in cli(*command, "--report", tmp_path / "drift.html").stderr
    cli(*command, "--report", tmp_path / "plain.html", "--no-pictures")
    assert "<symbol" not in (tmp_path / "plain.html").read_text()


def test_a_burst_of_one_object_is_no_alarm(marks_run):
    rng = np.random.default_rng(0)
    darkest = min(batch(), key=np.mean)
    burst = [jittered(rng, darkest) for _ in range(50)]

    alone, mixed = (pixelproof.drift(marks_run, each) for each in (burst, [*burst, *batch(20)]))

    assert (alone["drifted"], alone["groups"], mixed["drifted"]) == (False, 1, False)
    assert "cannot be judged from 50 new images in 1 group" in alone["conclusion"]


def test_names_make_the_images_of_one_subject_count_once(marks_run, tmp_path):
    for number, pixels in enumerate(batch(places=[2])):
        save(pixels, tmp_path / f"ids/patient{number % 2}_{number}.png")
        save(pixels, tmp_path / f"trays/tray-{number % 2}/{number}.png")
        save(pixels, tmp_path / f"mouse1/study2/{number}.png")
        save(pixels, tmp_path / f"patient7/{number}.png")

    def groups(folder, **options):
        return pixelproof.drift(marks_run, tmp_path / folder, **options)["groups"]

    assert (groups("ids"), groups("ids", groups="pixels"), groups("trays")) == (2, 48, 48)
    assert (groups("mouse1/study2"), groups("patient7")) == (48, 1)
    assert groups("trays", groups="folder") == groups("trays", groups=r"tray-(\d)") == 2


def test_bursts_among_the_training_images_count_once_too(train):
    rng = np.random.default_rng(0)
    images = [jittered(rng, each) for each in batch(16, (0, 1)) for _ in range(6)]
    run = train((images, [label for label in "ab" * 8 for _ in range(6)]))

    found = pixelproof.drift(run, batch(100, (0, 1), seed=3))

    assert found["training_groups"] == run.record.split.train_groups
    assert not found["drifted"]


def test_a_blur_of_photos_shows_when_the_training_images_are_gone(tmp_path, train):
    """Even where no model, and no search for groups, looked at more than a thumbnail."""
    rng = np.random.default_rng(0)
    photos = [np.array(scene(rng).resize((512, 384), Image.NEAREST)) for _ in range(50)]
    for number, pixels in enumerate(photos[:30]):
        save(pixels, tmp_path / f"data/{number % 2}/{number}.jpg")
    run = train(tmp_path / "data", split="random")
    shutil.rmtree(tmp_path / "data")

    assert not pixelproof.drift(run, photos[30:])["drifted"]
    assert "sharpness" in pixelproof.drift(run, map(blurred, photos[30:]))["changed"]


def test_sharpness_of_a_wave_is_what_its_frequency_gives():
    wave = 128 + 100 * np.sin(np.arange(400) * 0.5)
    pixels = np.broadcast_to(wave.round().astype(np.uint8)[:, None], (1, 4, 400, 3))
    assert Sharpness((4, 400))(pixels)[0, 0] == pytest.approx(2 * np.sin(0.25), rel=0.01)


@pytest.mark.parametrize(
    ("name", "unchecked"),
    [
        ("format-1", ["sharpness"]),
        ("format-1-network", ["sharpness", "content"]),
        ("format-2-classification", ["sharpness"]),
    ],
)
def test_a_stored_run_checks_what_it_can_and_names_the_rest(name, unchecked):
    images = batch(places=(0, 1))

    same, dark = (pixelproof.drift(STORED / name, e) for e in (images, map(dimmed, images)))

    assert (same["drifted"], ways(dark)["brightness"]) == (False, "darker")
    assert list(same["unchecked"]) == unchecked
    assert "Not checked: sharpness" in same["conclusion"]


def test_of_very_many_images_a_sample_is_measured(marks_run, monkeypatch):
    monkeypatch.setattr(drifting, "MOST_IMAGES", 30)
    found = pixelproof.drift(marks_run, map(dimmed, batch()))
    assert (found["images"], found["training_images"], found["drifted"]) == (30, 30, True)
    assert "Of the 48 images, a random 30" in found["conclusion"]


def test_a_detector_answers_for_only_a_sample_of_many_images(trained, monkeypatch):
    data, run = trained("detection")
    images = sorted(data.rglob("*.png"))[:12]
    monkeypatch.setattr(drifting, "_FEWEST_ANSWERED", 5)
    monkeypatch.setattr(drifting, "_ANSWERED_FOR_EACH_STORED", 0)

    measured = drifting.measure(run, images, Options())
    found = pixelproof.drift(run, images)

    assert {np.isfinite(each).sum() for each in measured.new.answers.values()} == {5}
    assert np.isfinite(measured.new.values["brightness"]).sum() == found["images"] == 12
    assert np.isfinite([each["new"] for each in found["measures"]]).all()
    assert "a random 5 of the images" in found["conclusion"]


def test_one_image_is_too_few_and_none_is_refused(marks_run, tmp_path):
    one = pixelproof.drift(marks_run, [texture(np.random.default_rng(0))])
    assert (one["drifted"], "cannot be judged" in one["conclusion"]) == (False, True)
    (tmp_path / "broken.png").write_bytes(b"no image")
    for nothing, problem in (([], "no images"), (tmp_path, "1 of 1 files cannot be read")):
        with pytest.raises(pixelproof.InputError, match=problem):
            pixelproof.drift(marks_run, nothing)
