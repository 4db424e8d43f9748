import io
import re
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from explorer.driving import choose, encoded, field, named, notice, open_topic
from explorer.shapes import COLOURS, MISLABELLED, patch, write_patches
from explorer.workbench.steps import button, choose_files, download, drop, rows_of
from playwright.sync_api import expect
from task_sets import WRITERS

import pixelproof
from pixelproof.run.corrections import read_corrections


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
    button(page, "Compare").click()
    expect(named(page, "Pairs")).to_contain_text(re.compile("mondaytuesday63.*no clear difference"))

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
