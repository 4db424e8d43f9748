import re
from itertools import product

import numpy as np
import pytest
from explorer.driving import (
    choose,
    encoded,
    expect_row,
    field,
    keys,
    menu,
    named,
    notice,
    open_topic,
    point,
    saved,
    upload,
)
from explorer.reach import audit, watch
from explorer.shapes import COLOURS, patch, write_patches
from playwright.sync_api import expect
from skimage.morphology import skeletonize

import pixelproof
from pixelproof.explorer.pages.network.sheet import ActivationSheet, Band
from pixelproof.lessons import digits

ONE = [(0.5, 0.15), (0.5, 0.85)]
SEVEN = [(0.25, 0.2), (0.75, 0.2), (0.42, 0.85)]
SMALL_SEVEN_IN_A_CORNER = [(0.6, 0.5), (0.92, 0.5), (0.7, 0.94)]
CNN_SHAPES = [(8, 24, 24)] * 2 + [(8, 12, 12)] + [(16, 8, 8)] * 2 + [(16, 4, 4), (256,), (10,)]


def draw(page, points):
    box = page.get_by_label("Drawing pad").bounding_box()
    first, *rest = [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in points]
    page.mouse.move(*first)
    page.mouse.down()
    for place in rest:
        page.mouse.move(*place, steps=5)
    page.mouse.up()


def click_unit(page, layer, place):
    mark = ActivationSheet([Band("", "", np.zeros(shape)) for shape in CNN_SHAPES]).outline(
        layer, place
    )
    point(page, "Layers", int(mark["y"] + mark["h"] / 2), int(mark["x"] + mark["w"] / 2))


def numbers_in(page, name):
    rows = named(page, name).get_attribute("aria-description").split(" / ")
    return np.array([row.split() for row in rows], dtype=float)


def test_drawn_digits_are_recognised_and_other_tabs_keep_theirs(visit):
    page = visit("network")
    other = page.context.new_page()
    other.goto(page.url)
    expect(notice(other)).to_contain_text("answers 3")
    page.bring_to_front()
    for points, digit in ((ONE, 1), (SEVEN, 7), (SMALL_SEVEN_IN_A_CORNER, 7)):
        page.get_by_role("button", name="Clear").click()
        expect(notice(page)).to_contain_text("blank")
        draw(page, points)
        expect(notice(page)).to_contain_text(f"answers {digit}")
    page.reload()
    expect(notice(page)).to_contain_text("answers 7")
    expect(notice(other)).to_contain_text("answers 3")


def test_a_photo_of_a_thin_line_is_read_and_a_bad_upload_gets_a_message(visit):
    page = visit("network")
    upload(page, b"not a picture", "notes.png")
    expect(page.locator(".upload-problem")).to_contain_text("notes.png")
    shaded_paper = np.linspace(130, 250, 224)
    photo = shaded_paper * (1 - 0.7 * skeletonize(digits.draw([SEVEN]) > 0))
    upload(page, encoded(photo.astype(np.uint8), "JPEG"), "seven.jpg")
    expect(named(page, "Your upload")).to_be_visible()
    expect(notice(page)).to_contain_text("answers 7")


def test_a_unit_shows_its_field_and_its_arithmetic(visit):
    page = visit("network")
    expect(notice(page)).to_contain_text("sees 5 × 5")
    values, weights, products = (
        numbers_in(page, n) for n in ("Values read", "Weights", "Products")
    )
    np.testing.assert_allclose(values * weights, products, atol=0.03)
    total = float(named(page, "Arithmetic").inner_text().split()[0])
    assert total == pytest.approx(products.sum(), abs=0.13)

    for layer, place, title, side, sums in (
        (2, (6, 3, 9), "maxpool(2): map 6, row 3, column 9", 6, "largest of 4 values"),
        (3, (11, 2, 5), "conv(16,5): map 11, row 2, column 5", 14, "200 products"),
        (5, (15, 3, 0), "maxpool(2): map 15, row 3, column 0", 16, "largest of 4 values"),
        (7, (3,), "dense(10): unit 3", 28, "256 products"),
    ):
        click_unit(page, layer, place)
        expect(named(page, "Unit")).to_have_text(title)
        expect(notice(page)).to_contain_text(f"sees {side} × {side}")
        expect(named(page, "Arithmetic")).to_contain_text(sums)
    assert saved(page, "Layers")[1].std() > 10

    for key, title in (
        ("ArrowRight", "dense(10): unit 4"),
        ("ArrowUp", "flatten: unit 217"),
        ("ArrowUp", "flatten: unit 153"),
    ):
        keys(page, "Layers", key)
        expect(named(page, "Unit")).to_have_text(title)

    page.get_by_label("Drawing pad").focus()
    for _ in range(8):
        page.keyboard.press("Shift+ArrowDown")
    expect(notice(page)).to_contain_text("answers 1")


def test_a_spec_shows_the_worked_shapes_and_costs(visit):
    page = visit("network", "Design")
    expect_row(page, "Layers", ["conv(16,5)", "16x8x8", "3,216", "53.7%", "14", "204,800"])
    expect_row(page, "Layers", ["Total", "", "5,994", "", "", "322,560"])
    page.get_by_role("cell", name="conv(16,5)").click()
    expect(named(page, "Sums")).to_contain_text("16 x (5 x 5 x 8 + 1) = 3,216")
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")
    expect(page.get_by_role("heading", name="Layer 6, maxpool(2)")).to_be_visible()
    field(page, "Input: channels x height x width").fill("1x56x56")
    expect_row(page, "Layers", ["Total", "", "22,794", "", "", "2,108,960"])
    choose(page, "Start from", "mlp")
    expect(notice(page)).to_contain_text("50,362 parameters")
    field(page, "SPEC").fill("conv(8,5) rellu")
    expect(notice(page)).to_contain_text('Did you mean "relu"?')
    expect(menu(page, "Start from")).to_contain_text("Edited")
    for result in ("Layers", "Sums", "Where the cost lies"):
        expect(named(page, result)).to_have_css("opacity", "0.25")
    choose(page, "Start from", "mlp")
    expect(notice(page)).to_contain_text("50,362 parameters")
    expect(named(page, "Layers")).to_have_css("opacity", "1")


def test_a_backbone_opens(visit):
    from pixelproof.lessons.layers import Published, open_layers

    open_layers(Published("mobilenet"))  # downloads it, where this is its first use
    page = visit("network", "Pretrained")
    expect(notice(page)).to_contain_text(re.compile(r"answers (\w+ cat|tabby).*576 of 7 × 7"))
    point(page, "Backbone layers", 30, 160)
    expect(named(page, "Unit")).to_contain_text("bn1: map")


def test_a_fine_tuned_backbone_opens_with_its_own_classes(visit, start_explorer, tmp_path):
    data = write_patches(tmp_path / "data")
    run = pixelproof.train(data, tmp_path / "run", models="finetune", epochs=1)
    picture = patch(COLOURS["blue"], seed=999)
    page = visit("network", "Pretrained", start_explorer(run.folder))

    page.locator(".q-select", has_text="Backbone").click()
    page.get_by_role("option", name="finetune in run").click()
    upload(page, encoded(picture))

    expect(page.get_by_text("yours:")).to_be_visible()
    expect(notice(page)).to_contain_text(f"It answers {run.predict(picture)[0].label}")


def test_a_runs_network_answers_as_the_run_does(page, visit, start_explorer, tmp_path):
    data = write_patches(tmp_path / "data")
    names = {
        "blue": "Tomato___Early_blight",
        "red": "Tomato___Spider_mites Two-spotted_spider_mite",
    }
    for part, (old, new) in product(("train", "test"), names.items()):
        (data / part / old).rename(data / part / new)
    run = pixelproof.train(data, tmp_path / "run", models="mlp", epochs=8)
    server = start_explorer(run.folder, env={"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"})
    watch(page)
    visit("network", "Your networks", server)
    expect(named(page, "Arithmetic")).to_contain_text("3,072 products")
    assert audit(page, [800, 1024]) == []
    assert names["blue"] in dict(page.evaluate("textsOnCanvases()"))

    data.rename(tmp_path / "moved")
    page.get_by_role("button", name="Another training image").click()
    expect(notice(page)).to_contain_text("training images cannot be read")
    for colour in ("blue", "<b>green"):
        picture, name = patch(COLOURS[colour], seed=999), names.get(colour, colour)
        assert run.predict(picture)[0].label == name
        upload(page, encoded(picture))
        expect(notice(page)).to_contain_text(f"answers {name}")

    open_topic(page, "Pretrained")  # with no weights on disk, nothing is fetched unasked
    expect(page.get_by_role("button", name="Download its weights")).to_be_visible()
    expect(named(page, "Backbone layers")).to_have_css("opacity", "0.25")
