"""The report as a reader meets it, in Chromium."""

import shlex
import shutil
from collections import Counter

import numpy as np
import pytest
from drawings import write_classes
from PIL import Image
from report.conftest import CLASSES, FORMULA, MARKUP, SCRIPT_NAME

import pixelproof
from pixelproof.run.corrections import Correction, read_corrections

MISLABELLED = f"train/{MARKUP}/{SCRIPT_NAME}"


def card(page, name):
    return page.locator(".decide", has_text=name)


def download(page, path):
    with page.expect_download() as started:
        page.click("#download")
    assert started.value.suggested_filename == "corrections.csv"
    started.value.save_as(path)
    return path


def test_the_first_screen_holds_the_score_the_conclusion_and_three_steps(run, visit):
    page = visit(run.report, viewport={"width": 1280, "height": 800})
    score = run.evidence["models"]["pixels"]["test"]

    shown = float(page.inner_text(".score").removesuffix("%"))
    assert shown == pytest.approx(100 * score["balanced_accuracy"], abs=0.05)
    assert f"{score['errors']} of 15" in page.inner_text(".headline")
    assert page.text_content(".conclusion").strip() == run.conclusion
    assert page.locator(".advice li").count() == 3
    steps = page.locator(".advice").bounding_box()
    assert steps["y"] + steps["height"] < 800
    assert "fold" not in page.inner_text("#summary")
    targets = page.eval_on_selector_all("a", "links => links.map(a => a.hash)")
    assert all(page.locator(target).count() == 1 for target in set(targets))


def test_the_matrix_counts_the_training_part_and_a_cell_opens_its_images(run, visit):
    page = visit(run.report)
    counts = Counter((row.label, row.predicted) for row in run.images if row.part == "train")
    expected = [str(counts[a, b] or "") for a in run.classes for b in run.classes]
    assert page.locator(".matrix tbody td").all_text_contents() == expected

    plain, markup = run.classes.index("plain"), run.classes.index(MARKUP)
    page.click(f'[data-cell="{plain} {plain}"]')
    assert f"6 of {counts['plain', 'plain']} images" in page.inner_text("#cell")
    page.click(f'[data-cell="{plain} {markup}"]')
    assert page.inner_text("#cell h4") == f"plain taken for {MARKUP}"
    assert sorted(page.locator("#cell .path").all_text_contents()) == ["stray1.png", "stray2.png"]
    assert page.eval_on_selector_all("#cell use", "all => all.map(u => u.getBBox().width > 0)") == [
        True,
        True,
    ]


def test_arrow_keys_move_through_the_matrix(run, visit):
    page = visit(run.report)
    assert page.locator('.matrix [tabindex="0"]').count() == 1
    page.focus('.matrix [tabindex="0"]')
    page.keyboard.press("ArrowRight")
    assert page.inner_text("#cell h4") == "plain named correctly"
    assert page.locator(".matrix [aria-current]:focus").count() == 1


def test_downloaded_corrections_change_the_next_run_and_outlive_it(run, data, visit, tmp_path):
    page = visit(run.report)
    card(page, "<script>").get_by_text("Relabel").click()
    card(page, "stray1").get_by_text("Drop").click()
    for _ in range(2):  # a second press takes a decision back
        card(page, "stray2").get_by_text("Keep").click()
    first = download(page, tmp_path / "first.csv")
    assert f'"\'{FORMULA}"' in first.read_text()  # a spreadsheet will not run it

    again = pixelproof.train(data, tmp_path / "again", models="pixels", corrections=first)
    rows = {row.path: row for row in again.images}
    assert rows[MISLABELLED].label == FORMULA
    assert rows["train/plain/stray1.png"].part == "excluded"
    assert str(tmp_path) not in again.report.read_text()

    page = visit(again.report)
    card(page, "stray2").get_by_text("Relabel").click()
    card(page, "stray2").locator("select").select_option(label=FORMULA)
    assert list(read_corrections(download(page, tmp_path / "second.csv")).values()) == [
        Correction(MISLABELLED, "relabel", FORMULA),
        Correction("train/plain/stray1.png", "drop"),
        Correction("train/plain/stray2.png", "relabel", FORMULA),
    ]


def test_names_stay_text_and_no_folder_of_this_computer_is_named(run, data, visit):
    page = visit(run.report)
    assert page.inner_text("h1") == "<b>bands"
    assert sorted(page.locator(".matrix tbody th").all_text_contents()) == sorted(CLASSES)
    assert page.locator("img").count() == 0
    assert page.locator("script").count() == 2
    text = run.report.read_text()
    assert "\u202e" not in text
    assert data.parent.name not in text
    assert run.folder.name not in text


def test_the_policy_forbids_what_the_page_did_not_bring(run, browser):
    page = browser.new_page()
    page.goto(run.report.as_uri())
    with page.expect_console_message(lambda message: "Content Security Policy" in message.text):
        page.evaluate("document.body.append(Object.assign(new Image(), {src: 'beside.png'}))")
    page.evaluate(
        "document.body.append(Object.assign(document.createElement('script'), {text: 'ran = 1'}))"
    )
    assert page.evaluate("typeof ran") == "undefined"
    page.close()


def test_mistakes_leaks_and_set_aside_files_are_shown(run, visit):
    page = visit(run.report)
    assert page.locator(".mistake .map").count() == page.locator(".mistake").count() == 3
    stray = page.locator(".mistake", has_text="stray1.png")
    assert MARKUP in stray.locator(".alike figcaption").all_text_contents()
    assert "test/" not in page.text_content("#mistakes")
    assert "train/plain/leaked.png" in page.inner_text(".pairs")
    assert "train/plain/broken.png" in page.text_content("#labels")


def test_it_fits_a_phone_follows_the_dark_setting_and_prints_on_white(run, visit):
    page = visit(run.report, viewport={"width": 360, "height": 700}, color_scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    background = "getComputedStyle(document.body).backgroundColor"
    assert page.evaluate(background) != "rgb(255, 255, 255)"
    page.emulate_media(media="print")
    assert page.evaluate(background) == "rgb(255, 255, 255)"
    assert page.locator("#download").is_hidden()


def test_no_pictures_and_the_shown_command_repeats_the_run(data, visit, cli, tmp_path, monkeypatch):
    options = ["--models", "pixels", "--seed", "3", "--no-test", "--no-pictures"]
    done = cli("train", data, "--out", tmp_path / "a", *options)
    assert "report.html" in done.stdout
    first = pixelproof.load(tmp_path / "a")
    assert "data:image" not in first.report.read_text()
    page = visit(first.report)
    assert "stray1.png" in page.inner_text("#cell")

    monkeypatch.chdir(data.parent)
    assert cli(*shlex.split(page.inner_text("pre"))[1:], "--out", tmp_path / "b").returncode == 0
    second = pixelproof.load(tmp_path / "b")
    assert second.evidence["settings"] == first.evidence["settings"]
    assert second.images == first.images


def test_a_network_with_stress_and_a_class_to_catch(visit, tmp_path):
    rng = np.random.default_rng(0)
    images = [rng.integers(0, 150, (16, 16), dtype=np.uint8) + 60 * (n % 2) for n in range(40)]
    run = pixelproof.train(
        (images, ["good", "bad"] * 20),
        tmp_path / "run",
        models="pixels",
        net="conv(5,3) relu globalavg dense(2)",
        epochs=3,
        catch="bad=0.9",
        stress=True,
    )
    page = visit(run.report)
    assert (
        page.locator(".layers tr", has_text="conv(5,3)").locator("td").nth(2).inner_text() == "50"
    )
    assert page.locator(".filters img").count() == 5
    assert page.locator("#networks .first circle").count() == 3
    assert "light ÷ 2" in page.inner_text("#trust")
    assert "Catching bad" in page.inner_text("#classes")


def test_a_supplied_split_that_was_given_up_shows_its_leaks(new_data, tmp_path):
    for part in ("train", "test"):
        shutil.copytree(new_data / "test", tmp_path / "data" / part)
    run = pixelproof.train(tmp_path / "data", tmp_path / "run", models="pixels", test=False)
    assert run.evidence["split"]["kind"] == "anew"
    assert "15 leaks across the supplied split" in run.report.read_text()


def test_a_table_of_absolute_paths_gives_none_away(data, visit, tmp_path):
    rows = [f"{path},plain" for path in (data / "train" / "plain").iterdir()]
    for number in range(12):
        Image.effect_noise((32, 32), 40).save(tmp_path / f"{number}.png")
        rows.append(f"{number}.png,noise")
    (tmp_path / "labels.csv").write_text("\n".join(["path,label", *rows, "/gone/lost.png,noise"]))
    run = pixelproof.train(tmp_path / "labels.csv", tmp_path / "run", models="pixels")

    assert "lost.png" in visit(run.report).text_content("#labels")
    assert not any(name in run.report.read_text() for name in (data.parent.name, "/gone"))


def test_images_named_by_absolute_paths_can_be_corrected(visit, tmp_path):
    *paths, wrong = sorted(write_classes(tmp_path / "images", {"a": 12, "b": 13}).rglob("*.png"))
    rows = [f"{path},{path.parent.name}" for path in paths]
    (table := tmp_path / "table/labels.csv").parent.mkdir()
    table.write_text("\n".join(["path,label", *rows, f"{wrong},a"]))
    pixelproof.audit(table, report=tmp_path / "audit.html")
    page = visit(tmp_path / "audit.html")

    card(page, wrong.name).get_by_text("Drop").click()
    file = download(page, tmp_path / "c.csv")

    run = pixelproof.train(table, tmp_path / "run", models="pixels", corrections=file)
    assert {row.path: row.part for row in run.images}[str(wrong)] == "excluded"
    assert str(tmp_path) not in file.read_text() + run.report.read_text()


def test_audit_writes_its_findings_and_never_overwrites(data, visit, cli, tmp_path):
    path = tmp_path / "audit.html"
    assert cli("audit", data, "--report", path).returncode == 0
    page = visit(path)
    assert "train/plain/leaked.png" in page.inner_text(".pairs")
    assert "train/plain/broken.png" in page.text_content("#labels")
    card(page, "stray1").get_by_text("Drop").click()
    assert list(read_corrections(download(page, tmp_path / "c.csv"))) == ["train/plain/stray1.png"]

    written = path.read_bytes()
    refused = cli("audit", data, "--report", path)
    assert (refused.returncode, path.read_bytes()) == (2, written)
    assert "never overwrites" in refused.stderr
    assert "no folder" in cli("audit", data, "--report", tmp_path / "none" / "a.html").stderr


def test_evaluate_writes_its_score_and_mistakes(run, new_data, visit, cli, tmp_path):
    path = tmp_path / "later.html"
    assert cli("evaluate", run.folder, new_data, "--report", path, "--no-pictures").returncode == 0
    page = visit(path)
    assert "3 of 33" in page.inner_text(".headline")
    assert "train/plain/stray2.png" in page.inner_text("#mistakes")
    assert "data:image" not in path.read_text()
