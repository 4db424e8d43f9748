import io
import json
import re
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from explorer.driving import choose, encoded, field, named, notice, open_topic, saved_picture, slide
from explorer.shapes import COLOURS, MISLABELLED, patch, write_patches
from explorer.workbench.steps import button, choose_files, download, drop, rows_of
from PIL import Image, ImageColor
from playwright.sync_api import expect
from task_sets import OPTIONS, WRITERS

import pixelproof
from pixelproof.checks.suspects import Suspect
from pixelproof.run.corrections import Correction, read_corrections
from pixelproof.tasks.dense.drawing import colours


@pytest.fixture
def store(trained, bench):
    """`store(name)` puts a copy of the run among the server's runs."""
    return lambda name: pixelproof.load(
        shutil.copytree(trained.folder, bench.folder / "runs" / name)
    )


def captions(page, gallery):
    return named(page, gallery).first.locator(".thumb:visible figcaption > div")


def photo(name, seed=999):
    return encoded(patch(COLOURS[name], seed))


def test_stored_runs_are_listed_compared_opened_and_exported(go, bench, store, tmp_path):
    run = store("monday")
    store("tuesday")
    (store("broken").folder / "model.onnx").write_text("cut short")
    page = go("runs", run="../elsewhere")
    expect(notice(page)).to_contain_text("There is no run named")
    row = named(page, "Runs").locator("tr", has_text="monday")
    expect(row).to_contain_text(re.compile(r"\d{4}-\d\d-\d\d.*data \(77\)classification\d+"))
    expect(named(page, "Runs").locator("tr", has_text="broken")).to_contain_text("cannot be opened")
    for name in ("monday", "tuesday"):
        page.get_by_role("checkbox", name=f"Compare {name}").click()
    button(page, "Compare", exact=True).click()
    expect(named(page, "Pairs")).to_contain_text(re.compile("mondaytuesday63.*no clear difference"))
    expect(named(page, "Conclusion")).to_contain_text(re.compile("monday.*tuesday"))
    expect(named(page, "Conclusion")).to_be_in_viewport()

    page.get_by_role("link", name="monday").click()
    for finding in run.findings:
        if finding.statement and finding.in_conclusion:
            expect(page.get_by_text(finding.statement).first).to_be_visible()
    expect(named(page, "Model")).to_have_text(str(run.folder / "model.onnx"))
    with zipfile.ZipFile(io.BytesIO(download(page, "Export"))) as archive:
        assert {"model.onnx", "predict.py"} <= set(archive.namelist())
    open_topic(page, "Report")
    report = page.frame_locator("iframe")
    expect(report.locator("h1")).to_be_visible()
    seen = report.locator("h1").evaluate("() => [origin, location, document.referrer].join()")
    assert seen.startswith("null,")
    assert bench.token not in seen
    assert download(page, "Download the report") == run.report.read_bytes()
    report.get_by_role("link", name="Labels and files").click()
    expect(report.locator("#labels")).to_be_in_viewport()
    cards, (first, second, _) = report.locator(".decide"), run.record.suspects
    cards.nth(0).get_by_role("button", name="Relabel").click()
    cards.nth(1).get_by_role("button", name="Drop").click()
    expect(report.locator("#decided")).to_contain_text("2 decisions saved")
    assert list(read_corrections(run.folder / "corrections.csv").values()) == [
        Correction(first.path, "relabel", first.suggested),
        Correction(second.path, "drop"),
    ]
    assert page.pdf().count(b"/Type /Page\n") > 2
    report.locator("h1").evaluate("(h1) => (onbeforeprint = () => (h1.textContent = 'printed'), 0)")
    button(page, "Print").click()
    expect(report.locator("h1")).to_have_text("printed")
    open_topic(page, "Review labels")
    expect(notice(page)).to_contain_text("Suspect 3 of 3")
    page.keyboard.press("k")
    open_topic(page, "Report")
    expect(cards.locator("[aria-pressed=true]")).to_have_text(["Relabel", "Drop", "Keep"])

    open_topic(page, "Mistakes")
    expect(notice(page)).to_contain_text("3 of 65 held-out training images went wrong")
    choose(page, "Labelled", "blue (1)")
    expect(captions(page, "Look-alikes")).to_have_text(["red"] * 6)
    open_topic(page, "Groups")
    expect(captions(page, "Group").first).to_be_visible()
    for seed, name in enumerate([*COLOURS] * 4):
        (tmp_path / name).mkdir(exist_ok=True)
        (tmp_path / name / f"{seed}.png").write_bytes(photo(name, 500 + seed))
    open_topic(page, "Evaluate")
    field(page, "Location").fill(str(tmp_path))
    page.keyboard.press("Enter")
    expect(named(page, "Score")).to_contain_text("12 new images")
    open_topic(page, "Drift")
    page.locator(".picker:visible input").fill(str(tmp_path))
    page.keyboard.press("Enter")
    expect(named(page, "Score")).to_contain_text("training images")
    go("runs")
    for name in ("monday", "tuesday"):
        page.get_by_role("checkbox", name=f"Compare {name}").click()
    button(page, "Compare on new labelled images").click()
    field(page, "Location").fill(str(tmp_path))
    page.keyboard.press("Enter")
    expect(named(page, "Pairs")).to_contain_text("mondaytuesday12")


def test_photos_folders_and_zips_are_predicted(go, store, tmp_path):
    store("predicting")
    page = go("runs", run="predicting", topic="Predict")
    choose_files(page, {"one.png": photo("<b>green")})
    expect(notice(page)).to_contain_text("one.png")
    expect(named(page, "Verdict")).to_have_text("<b>green")
    expect(captions(page, "Nearest")).to_have_count(6)
    drop(page, {"stripes.png": encoded(np.tile(np.repeat(np.uint8([0, 255]), 4), (32, 4)))})
    expect(named(page, "Verdict")).to_contain_text("unknown")
    drop(page, {"cut-short.png": photo("red")[:60]})
    expect(notice(page)).to_contain_text("cut-short.png")
    expect(named(page, "Verdict")).to_have_count(0)

    answers = named(page, "Answers").locator("strong")
    choose_files(page, {"a.png": photo("red"), "b.png": photo("blue"), "c.png": photo("red", 1000)})
    expect(answers).to_have_text(["red", "blue", "red"])
    choose(page, "Sort by", "label")
    expect(answers).to_have_text(["blue", "red", "red"])
    inner = {"1.png": photo("red"), "2.png": b"no image", "deep": {"=3.png": photo("blue")}}
    drop(page, {"new": inner})
    expect(answers).to_have_text(["blue", "red", "unreadable"])
    rows = rows_of(download(page, "Download the CSV"))
    assert [(row["path"], row["label"], bool(row["error"])) for row in rows] == [
        ("new/deep/=3.png", "blue", False),
        ("new/1.png", "red", False),
        ("new/2.png", "", True),
    ]
    answers.first.click()
    expect(named(page, "Verdict")).to_have_text("blue")
    page.go_back()
    expect(answers).to_have_count(3)

    with zipfile.ZipFile(tmp_path / "more.zip", "w") as archive:
        for seed in range(20):
            archive.writestr(f"{seed}.png", photo("red", 700 + seed))
    button(page, "Pick a folder or a zip").click()
    field(page, "Location").fill(str(tmp_path))
    button(page, "more.zip").click()
    expect(answers).to_have_count(18)
    assert len(rows_of(download(page, "Download the CSV"))) == 20


@pytest.mark.parametrize(
    ("task", "answer", "column"),
    [
        ("regression", r"\d", "high"),
        ("multilabel", r"%|none", "p_sea"),
        ("anomaly", "good|anomaly", "score"),
    ],
)
def test_the_other_tasks_have_the_same_pages(go, bench, tmp_path, task, answer, column):
    data = WRITERS[task](tmp_path, np.random.default_rng(0))
    run = pixelproof.train(data, bench.folder / "runs" / task, task=task, models="pixels")
    page = go("runs", run=task)
    expect(named(page, "Score")).to_have_text(run.findings[0].statement)
    for topic, words in (("Mistakes", "held"), ("Review labels", "decisions saved")):
        open_topic(page, topic)
        expect(notice(page)).to_contain_text(words)
    open_topic(page, "Predict")
    expect(named(page, "Verdict")).to_contain_text(re.compile(answer))
    choose_files(page, {"a.png": photo("red"), "b.png": photo("blue")})
    expect(named(page, "Answers").locator("strong")).to_have_count(2)
    assert all(row[column] for row in rows_of(download(page, "Download the CSV")))
    if task == "anomaly":
        expect(notice(page)).to_contain_text("2 files, 2 flagged")
        page.locator(".answer.flagged").first.click()
        slide(page, "Threshold", 1.5)
        expect(page.get_by_text("Threshold: 1.50")).to_be_visible()


@pytest.mark.parametrize("task", ["segmentation", "detection"])
def test_masks_and_boxes_are_drawn_on_every_page(go, bench, tmp_path, task):
    data = WRITERS[task](tmp_path / "data", np.random.default_rng(0))
    if task == "detection":  # boxes round nothing, so that there are mistakes
        name = rows_of((data / "labels.csv").read_bytes())[0]["class"]
        with (data / "labels.csv").open("a") as table:
            table.writelines(f"images/{n:03}.png,{name},{n},0,{n + 4},4\n" for n in range(20))
    run = pixelproof.train(data, bench.folder / "runs" / task, **OPTIONS[task])
    row = run.training_images[0]
    suspect = Suspect(path=row.path, label=row.label, suggested="-", probability=None, part="train")
    evidence = run.evidence | {"suspects": [vars(suspect)]}
    (run.folder / "evidence.json").write_text(json.dumps(evidence))
    drawn = [ImageColor.getrgb(each) for each in colours(run.record.task.legend).values()]

    def expect_drawn(name):
        expect(named(page, name).locator("canvas[data-shape]")).to_be_visible()
        picture = saved_picture(page, name)
        assert any((picture == colour).all(axis=-1).any() for colour in drawn)

    page = go("train", data=data)
    expect(page.locator(".example.drawn img").first).to_be_visible()
    moved = data.rename(tmp_path / "moved")
    go("runs", run=task, topic="Mistakes")
    button(page, "Point to them").click()
    field(page, "Location").fill(str(moved))
    with page.expect_event("load"):
        page.keyboard.press("Enter")
    expect(notice(page)).to_contain_text("held-out training images")
    expect(named(page, "Moved")).to_have_count(0)
    expect(named(page, "Its label")).to_be_visible()
    open_topic(page, "Review labels")
    expect(notice(page)).to_contain_text("Suspect 1 of 1")
    expect_drawn("Suspect")
    page.keyboard.press("r")
    page.keyboard.press("d")
    expect(named(page, "Decisions")).to_contain_text("dropped")

    open_topic(page, "Predict")
    images = sorted(moved.glob("images/*.png"))
    expected = run.predict(images)
    at = max(range(len(images)), key=lambda at: len(str(expected[at].annotation)))
    choose_files(page, {"one.png": images[at].read_bytes()})
    expect(notice(page)).to_contain_text("one.png: the answer is drawn")
    expect_drawn("The answer")
    choose_files(page, {each.name: each.read_bytes() for each in images[:3]})
    expect(named(page, "Answers").locator("strong")).to_have_count(3)
    if task == "segmentation":
        with zipfile.ZipFile(io.BytesIO(download(page, "Download the masks"))) as archive:
            assert np.array_equal(Image.open(archive.open("000.png.mask.png")), expected[0].mask)
    else:
        found = json.loads(download(page, "Download as COCO"))["annotations"]
        assert len(found) == sum(each.count for each in expected[:3]) > 0
        slide(page, "Threshold", 1)
        expect(named(page, "Answers").get_by_text("count 0")).to_have_count(3)
    page.get_by_role("switch", name="Use the webcam").click()
    expect(notice(page)).to_contain_text("The webcam's picture")
    open_topic(page, "Summary")
    with zipfile.ZipFile(io.BytesIO(download(page, "Export"))) as archive:
        assert "model.onnx" in archive.namelist()


def test_a_review_is_undone_finished_and_carried_into_a_new_run(go, bench, tmp_path):
    data = write_patches(tmp_path / "data")
    run = pixelproof.train(data, bench.folder / "runs/reviewed", models="pixels")
    first, second, third = suspects = run.record.suspects
    assert {each.path for each in suspects} == {f"train/{path}" for path in MISLABELLED}
    page = go("runs", run="reviewed")
    open_topic(page, "Review labels")  # which leaves the focus on the tab bar
    expect(notice(page)).to_contain_text("Suspect 1 of 3")
    page.keyboard.press("ArrowRight")
    expect(notice(page)).to_contain_text("Suspect 2 of 3")
    expect(page.get_by_role("tab", name="Evaluate")).not_to_be_focused()
    decisions = named(page, "Decisions").locator("td:last-child")
    for key in ("ArrowLeft", "r", "d"):
        page.keyboard.press(key)
    expect(decisions).to_have_text([f"now {first.suggested}", "dropped", "–"])
    assert len(read_corrections(run.folder / "corrections.csv")) == 2
    page.keyboard.press("u")
    expect(notice(page)).to_contain_text(re.compile("Suspect 2 of 3.*1 decision saved"))
    open_topic(page, "Summary")
    page.keyboard.press("k")  # the keys rest while another topic is open
    open_topic(page, "Review labels")
    page.keyboard.press("d")
    expect(decisions).to_have_text([f"now {first.suggested}", "dropped", "–"])

    theirs = f"path,action,label\n{first.path},keep,\ntrain/red/9.png,drop,\n"
    choose_files(page, {"corrections.csv": theirs.encode()})
    expect(named(page, "Loaded")).to_contain_text(re.compile("Added 1 .*Yours stand for 1"))
    Path(data, second.path).unlink()
    button(page, "Train again").click()
    expect(named(page, "Training")).to_contain_text("Training")
    page.keyboard.press("r")
    expect(notice(page)).to_contain_text("The review is finished")
    expect(page.locator(".run-line")).to_contain_text("reviewed-2")
    rows = {row.path: row for row in pixelproof.load(bench.folder / "runs/reviewed-2").images}
    assert [rows[each.path].label for each in (first, third)] == [first.suggested, third.suggested]
    assert rows["train/red/9.png"].part == "excluded"
    open_topic(page, "Review labels")
    expect(notice(page)).to_contain_text("3 decisions saved.")
