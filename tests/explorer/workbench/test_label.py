import re

from explorer.driving import field, named, notice
from explorer.shapes import COLOURS, patch
from explorer.workbench.steps import button, download, rows_of, use_pixels_only
from PIL import Image
from playwright.sync_api import expect

import pixelproof

NAMES = list(COLOURS)


def write_unlabelled(folder, count):
    folder.mkdir()
    for number in range(count):
        Image.fromarray(patch(COLOURS[truth(f"{number}.png")], number)).save(
            folder / f"{number}.png"
        )
    return folder


def truth(path):
    return NAMES[int(re.search(r"(\d+)\.png", path)[1]) % 3]


def tiles(page):
    expect(page.locator(".tile:visible")).to_have_count(15)
    return page.locator(".tile img").evaluate_all("(all) => all.map((image) => image.alt)")


def name_classes(page):
    for name in NAMES:
        field(page, "Name a class (N)").fill(name)
        page.keyboard.press("Enter")
        expect(named(page, "Classes")).to_contain_text(name)
    page.keyboard.press("Enter")
    expect(field(page, "Name a class (N)")).not_to_be_focused()


def label(page, paths):
    for path in paths:
        page.keyboard.press(str(NAMES.index(truth(path)) + 1))


def next_grid(page, shown):
    page.keyboard.press("Enter")
    expect(page.locator(".tile img").first).not_to_have_attribute("alt", shown[0])
    return tiles(page)


def test_a_bare_folder_becomes_labels_and_a_run(go, bench):
    folder = write_unlabelled(bench.folder / "bare", 120)
    before = sorted(folder.iterdir())
    page = go("")
    page.get_by_role("link", name="Label images").click()
    button(page, "bare").click()
    expect(notice(page)).to_contain_text("bare holds 120 images")
    button(page, "Use this folder").click()
    shown, captions = tiles(page), page.locator(".tile span")
    name_classes(page)
    page.keyboard.press("Enter")
    expect(notice(page)).to_contain_text("15 images still to label")
    label(page, shown)
    for _ in range(4):
        shown = next_grid(page, shown)
        expect(captions).to_have_text(["random check"] * 3 + [f"{truth(p)}?" for p in shown[3:]])
        label(page, shown[:3])
    expect(named(page, "Advice")).to_contain_text("More labels have stopped helping")
    expect(named(page, "Estimate")).to_contain_text("78 to 100%, from 15 random checks")
    page.keyboard.press("u")
    expect(named(page, "Estimate")).to_contain_text("from 14 random checks")
    label(page, shown[2:3])
    expect(named(page, "Tally")).to_have_text("63 labelled, 57 left")
    next_grid(page, shown)
    page.keyboard.press("u")
    expect(page.locator(".tile img").first).to_have_attribute("alt", shown[0])
    expect(named(page, "Tally")).to_have_text("63 labelled, 57 left")
    page.keyboard.press("s")
    button(page, "Let the model label the rest").dblclick()
    expect(named(page, "Tally")).to_have_text("63 labelled, 56 by the model, 1 skipped")

    rows = rows_of(download(page, "Download the CSV"))
    assert all(row["label"] == truth(row["path"]) for row in rows if not row["skipped"])
    assert [row["path"] for row in rows if row["skipped"]] == [shown[3]]
    go("train", data=folder)
    button(page, "Use the 63 labels in bare-labels.csv").click()
    expect(named(page, "Data")).to_contain_text("bare-labels.csv")
    go("")
    expect(named(page, "Labelling")).to_contain_text("63 of 120")
    page.get_by_role("link", name="bare", exact=True).click()
    expect(page.get_by_text(str(bench.folder / "bare-labels.csv")).first).to_be_visible()
    button(page, "Undo").click()  # which a new page still can
    expect(named(page, "Tally")).to_have_text("63 labelled, 1 skipped, 56 left")
    button(page, "Train on my labels").click()
    expect(named(page, "Preview")).to_contain_text("<b>green")
    use_pixels_only(page)
    button(page, "Train", exact=True).dblclick()
    expect(button(page, "Cancel")).to_be_visible()
    expect(named(page, "Problem")).to_have_count(0)
    expect(named(page, "Score")).to_contain_text("Balanced accuracy")
    run = pixelproof.load(bench.folder / "runs/bare-labels")
    used = {row.path: row.part for row in run.images if row.part != "excluded"}
    assert used == {row["path"]: row["split"] for row in rows if row["labelled_by"] == "person"}
    assert sorted(folder.iterdir()) == before


def test_earlier_labels_are_corrected_and_no_tab_or_spreadsheet_loses_one(go, bench):
    folder = write_unlabelled(bench.folder / "mended", 90)
    table, page = bench.folder / "mended-labels.csv", go("label", folder=folder)
    shown, tally, classes = (
        tiles(page),
        named(page, "Tally"),
        page.locator(".class-line kbd + span"),
    )
    name_classes(page)
    label(page, shown[:14])
    page.keyboard.press("s")
    shown = next_grid(page, shown)
    checks_only = page.get_by_role("switch", name="Random checks only")
    for caption in ("random check", f"{truth(shown[3])}?"):
        checks_only.click()
        expect(page.locator(".tile span").nth(3)).to_have_text(caption)
    label(page, shown[:3])
    next_grid(page, shown)
    expect(tally).to_have_text("29 labelled, 1 skipped, 60 left")
    expect(checks_only).not_to_be_checked()

    button(page, "See the skipped images").click()
    expect(named(page, "Viewing")).to_contain_text("Skipped: 1 image")
    page.keyboard.press("1")
    expect(tally).to_have_text("30 labelled, 60 left")
    button(page, "See the images of blue").click()
    blue = sum(row["label"] == "blue" for row in rows_of(table.read_bytes()))
    expect(page.locator(".tile:visible span")).to_have_text(["blue"] * blue)
    page.keyboard.press("Backspace")
    expect(tally).to_have_text("29 labelled, 61 left")
    button(page, "Merge into").click()
    page.locator(".q-menu").get_by_text("red").click()
    expect(classes).to_have_text(NAMES[:2])
    button(page, "Undo").click()
    expect(classes).to_have_text(NAMES)
    button(page, "Delete the class").click()
    expect(tally).to_have_text(f"{30 - blue} labelled, {60 + blue} left")

    second = page.context.new_page()
    second.goto(page.url)
    button(second, "Rename red").click()
    field(second, "New name").fill("paper cardboard")
    second.keyboard.press("Enter")
    expect(classes).to_have_text(["paper cardboard", "<b>green"])
    expect(page.locator(".tile span", has_text="red?")).to_have_count(0)
    second.close()

    content = table.read_text()
    table.write_text(content.replace("label,", "kind,", 1))
    expect(notice(page)).to_contain_text("has lost the column label")
    table.unlink()
    expect(notice(page)).to_contain_text("no longer in")
    page.reload()
    button(page, "Write it again").click()
    expect(tally).to_have_text(f"{30 - blue} labelled, {60 + blue} left")
    assert table.read_text() == content
    button(page, "Train on my labels").click()
    expect(notice(page)).to_contain_text("in 2 classes")
    expect(named(page, "Preview").locator("h3", has_text="paper cardboard")).to_be_visible()


def test_a_killed_server_loses_no_label_that_the_page_showed(go, bench, start_explorer):
    folder = write_unlabelled(bench.folder / "killed", 40)
    doomed = start_explorer(cwd=bench.folder)
    page = go("label", doomed, folder=folder)
    shown = tiles(page)
    name_classes(page)
    label(page, shown[:6])
    page.keyboard.press("u")
    page.keyboard.press("ArrowDown")
    label(page, shown[10:11])
    expect(page.locator(".tile").nth(10)).to_have_class(re.compile("labelled"))
    page.goto("about:blank")
    doomed.process.kill()
    rows = rows_of((bench.folder / "killed-labels.csv").read_bytes())
    expected = [(path, truth(path)) for path in (*shown[:5], shown[10])]
    assert [(row["path"], row["label"]) for row in rows if row["label"]] == expected

    page = go("label", folder=folder)
    expect(named(page, "Tally")).to_have_text("6 labelled, 34 left")
    expect(page.locator(".class-line kbd + span")).to_have_text(NAMES)  # so each keeps its key
    assert not set(tiles(page)) & set(dict(expected))
    button(page, f"Rename {expected[0][1]}").click()
    field(page, "New name").fill("E. coli")
    page.keyboard.press("Enter")
    expect(named(page, "Classes")).to_contain_text("E. coli")
    assert rows_of((bench.folder / "killed-labels.csv").read_bytes())[0]["label"] == "E. coli"
