import base64
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from explorer.driving import choose, encoded, field, named, notice, open_topic, upload
from explorer.shapes import COLOURS, MISLABELLED, patch, write_patches
from PIL import Image
from playwright.sync_api import expect

import pixelproof
from pixelproof.data import as_source
from pixelproof.errors import InputError
from pixelproof.explorer.backend.recordings import Recordings
from pixelproof.explorer.backend.review import Review
from pixelproof.run.corrections import read_corrections
from pixelproof.run.heatmaps import heat_map

DROP = """([content, name]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([Uint8Array.from(atob(content), (c) => c.charCodeAt())], name));
    const drop = new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true });
    document.querySelector(".notice").dispatchEvent(drop);
}"""


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("patches")
    return pixelproof.train(write_patches(folder / "data"), folder / "run", models="pixels")


@pytest.fixture
def run(trained, tmp_path):
    return pixelproof.load(shutil.copytree(trained.folder, tmp_path / "run"))


def captions(page, gallery):
    return named(page, gallery).first.locator(".thumb:visible figcaption > div")


def test_a_run_answers_and_shows_its_mistakes_and_groups(visit, start_explorer, run):
    page = visit("your-run", server=start_explorer(run.folder))
    expect(named(page, "Score")).to_contain_text("pixels scores 100% balanced accuracy")
    upload(page, encoded(patch(COLOURS["blue"], seed=999)))
    expect(named(page, "Verdict")).to_have_text("blue")
    green = encoded(patch(COLOURS["<b>green"], seed=998))
    page.evaluate(DROP, [base64.b64encode(green).decode(), "dropped.png"])
    expect(named(page, "Verdict")).to_have_text("<b>green")
    expect(captions(page, "Nearest")).to_have_count(6)
    expect(notice(page)).to_contain_text(re.compile("[56] have that label"))
    expect(named(page, "Where the evidence lies")).to_contain_text("evidence for '<b>green'")
    stripes = np.tile(np.repeat(np.uint8([0, 255]), 4), (32, 4))
    upload(page, encoded(stripes))
    expect(named(page, "Verdict")).to_have_text("unknown")
    upload(page, green[:60], "cut-short.png")
    expect(page.locator(".upload-problem")).to_contain_text("cut-short.png")

    open_topic(page, "Mistakes")
    expect(notice(page)).to_contain_text("3 of 65 held-out training images went wrong")
    choose(page, "Labelled", "blue (1)")
    expect(page.get_by_text("train/blue/really-red.png was taken for red")).to_be_visible()
    expect(captions(page, "Look-alikes")).to_have_text(["red"] * 6)
    page.keyboard.press("d")
    open_topic(page, "Groups")
    expect(captions(page, "Group")).to_have_count(len(Review(run).groups[0]))
    assert not (run.folder / "corrections.csv").exists()


def test_decisions_survive_a_restart_and_train_a_new_run(visit, start_explorer, run):
    suspects = run.evidence["suspects"]
    assert {each["path"] for each in suspects} == {f"train/{path}" for path in MISLABELLED}
    first = start_explorer(run.folder)
    page = visit("your-run", "Review labels", first)
    decisions = named(page, "Decisions").locator("td:last-child")
    expect(decisions).to_have_text(["–"] * 3)
    for key in "rdk":
        page.keyboard.press(key)
    relabelled = f"now {suspects[0]['suggested']}"
    expect(decisions).to_have_text([relabelled, "dropped", "kept"])
    page.keyboard.press("u")
    expect(notice(page)).to_contain_text("2 decisions saved")
    open_topic(page, "Groups")
    page.keyboard.press("d")  # the keys rest while another topic is open
    open_topic(page, "Mistakes")
    page.goto("about:blank")
    first.process.kill()
    saved = read_corrections(run.folder / "corrections.csv")
    assert [each.action for each in saved.values()] == ["relabel", "drop"]

    page = visit("your-run", "Review labels", start_explorer(run.folder))
    expect(decisions).to_have_text([relabelled, "dropped", "–"])
    expect(notice(page)).to_contain_text("Suspect 3 of 3")
    page.get_by_role("button", name="Train again").click()
    expect(page.locator(".run-line")).to_contain_text("run-2")
    rows = {row.path: row for row in pixelproof.load(run.folder.with_name("run-2")).images}
    assert rows[suspects[0]["path"]].label == suspects[0]["suggested"]
    assert rows[suspects[1]["path"]].part == "excluded"


def test_a_folder_is_picked_and_trained_on_while_other_pages_work(visit, start_explorer, tmp_path):
    write_patches(tmp_path / "patches")
    (tmp_path / "empty").mkdir()
    server = start_explorer(cwd=tmp_path)
    page = visit("your-run", server=server)
    choose(page, "Models", "Pixels only")
    train = page.get_by_role("button", name="Train", exact=True)
    page.get_by_role("button", name="empty").click()
    expect(notice(page)).to_contain_text("holds no folders")
    train.click()
    expect(named(page, "Problem")).to_contain_text("empty")
    page.get_by_role("button", name="Up").click()
    page.get_by_role("button", name="patches").click()
    expect(notice(page)).to_contain_text("2 folders: test, train")
    train.click()
    page.get_by_role("button", name="Stop").click()
    expect(named(page, "Problem")).to_contain_text("stopped")

    train.click()
    expect(named(page, "Training")).to_contain_text("Training")
    other = page.context.new_page()
    other.goto(server.url("your-run"))
    expect(named(page, "Score")).to_contain_text("pixels scores")
    expect(notice(other)).not_to_be_empty()
    assert "run=" not in other.url
    assert [each.name for each in (tmp_path / "runs").iterdir()] == ["patches"]


def test_webcam_recordings_become_groups_and_a_live_model(visit, start_explorer):
    server = start_explorer()
    page = visit("your-run", "Record examples", server)
    name, rows = field(page, "Name a class"), page.locator(".class-row")
    name.fill("../outside")
    name.press("Enter")
    expect(notice(page)).to_contain_text("cannot name a class")
    for number, label in enumerate(("test", "cup")):
        name.fill(label)
        name.press("Enter")
        for take in range(1, 4):
            expect(page.get_by_role("button", name="Train")).to_be_disabled()
            rows.nth(number).get_by_role("button", name="Record").click()
            expect(rows.nth(number).locator("img")).to_have_count(take)
    takes = sorted((server.folder / "recordings").glob("*/*"))
    assert [len(list(take.iterdir())) for take in takes] == [10] * 6

    # The fake camera always films the same thing, so give each class something to tell it by.
    for seed, file in enumerate(sorted(server.folder.glob("recordings/*/*/*.jpg"))):
        Image.fromarray(patch(COLOURS["red" if "cup" in file.parts else "blue"], seed)).save(file)
    choose(page, "Models", "Pixels only")
    page.get_by_role("button", name="Train").click()
    expect(named(page, "Your picture").locator("canvas")).to_have_attribute("data-shape", "240x320")
    expect(named(page, "Verdict")).to_have_text("unknown")
    run = pixelproof.load(server.folder / "runs" / "recordings")
    assert run.classes == ["cup", "test"]
    assert {(row.path.split("/")[1], row.group) for row in run.images} == {
        (take.name, take.name) for take in takes
    }
    open_topic(page, "Record examples")
    expect(page.locator(".takes img")).to_have_count(6)
    page.wait_for_function(
        "() => [...document.querySelectorAll('video')].every((v) => !v.srcObject)"
    )


@pytest.mark.parametrize(
    "name", ["", "..", "a/b", "a\\b", "/tmp", ".hidden", "NUL", "x" * 41, "Cup"]
)
def test_a_class_name_must_be_a_new_plain_folder_name(name, tmp_path):
    recordings = Recordings(tmp_path)
    recordings.add_class("cup")
    with pytest.raises(InputError):
        recordings.add_class(name)


def test_recordings_never_go_into_a_folder_that_exists(tmp_path):
    (tmp_path / "recordings").mkdir()
    recordings = Recordings(tmp_path)
    recordings.start(recordings.add_class("Äpfel 2")).add(encoded(patch(COLOURS["red"], 0)))
    files = [path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.jpg")]
    assert files == ["recordings-2/Äpfel 2/recording-001/001.jpg"]


def test_only_the_images_that_a_run_lists_are_read(run, tmp_path):
    moved = shutil.copytree(run.evidence["data"]["location"], tmp_path / "moved")
    shutil.copy(moved / "train/red/9.png", moved / "train/red/private.png")
    review = Review(run, str(moved))
    assert review.source("train/red/9.png").name == str(moved / "train/red/9.png")
    for path in ("train/red/private.png", "../moved/train/red/9.png"):
        with pytest.raises(InputError, match="not among this run's images"):
            review.source(path)


def test_the_map_finds_the_evidence_with_or_without_the_models_own_regions(run):
    picture = np.full((32, 32, 3), 93, np.uint8)
    picture[:11, 16:] = COLOURS["blue"]
    explanation = run.model.explain(as_source(picture))
    for each in (explanation, replace(explanation, regions=None)):
        regions = heat_map(run.model, run.record.task, each, picture)
        row, column = np.divide(np.unravel_index(regions.argmax(), regions.shape), regions.shape)
        assert row < 1 / 3
        assert column >= 1 / 2
