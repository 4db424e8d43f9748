import numpy as np
from explorer.driving import (
    expect_row,
    expect_shape,
    field,
    keys,
    named,
    notice,
    point,
    press,
    saved_picture,
    slide,
)
from playwright.sync_api import expect


def test_the_sphere_follows_lamberts_law(visit):
    page = visit("light")
    cells = named(page, "Working").locator("td")
    point(page, "Cosines n · l", 128, 128)
    expect(cells.nth(0)).to_have_text("0.00, 0.00, 1.00")
    slide(page, "Light from above", 0)
    for angle, cosine, pixel in [
        (0, "1.0000", "0.400"),
        (105, "-0.2588", "0.000"),
        (60, "0.5000", "0.200"),
    ]:
        slide(page, "Light from the right", angle)
        expect(cells.nth(2)).to_have_text(cosine)
        expect(cells.nth(4)).to_have_text(", ".join([pixel] * 3))

    field(page, "Light's colour").fill("#ff0000")
    expect(cells.nth(4)).to_have_text("0.200, 0.000, 0.000")

    point(page, "Shaded sphere", 67, 128)  # half a radius above the middle
    expect(cells.nth(1)).to_have_text("0.00, 0.50, 0.87")


def test_light_and_albedo_trade_for_the_same_image(visit):
    page = visit("light", "Light or paint")
    slide(page, "Colour moved into the light", 100)
    expect_row(page, "Factors", ["Albedo", "1.000", "1.000", "1.000"])
    expect_row(page, "Factors", ["Light", "0.890", "0.319", "0.051"])
    expect_shape(page, "Image: your trade", "256x256")
    traded, painted = (
        saved_picture(page, f"Image: {name}") for name in ("your trade", "painted ball")
    )
    assert painted.max() > 200
    np.testing.assert_array_equal(traded, painted)


def test_the_checker_shadow_answer_waits_for_a_guess(visit):
    page = visit("light", "Shadow")
    expect(notice(page)).to_contain_text("exactly the same pixel value")
    expect(named(page, "Reflectance")).to_have_count(0)

    press(page, "Reflectance: the paint")
    press(page, "Check my guess")
    expect(notice(page)).to_contain_text(
        "Not quite. The reflectance and illumination differ, but the pixels are equal because "
        "the changes cancel"
    )
    expect_row(page, "Points", ["Illumination", "1.40", "0.30"])
    expect(named(page, "Reflectance")).to_be_visible()

    point(page, "Scene", 5, 5)
    expect(notice(page)).to_contain_text("That is the backdrop")
    point(page, "Scene", 100, 480)  # the cylinder's lid
    expect(notice(page)).to_contain_text("arrow key moves B")
    point(page, "Scene", 220, 480)  # its wall
    expect(notice(page)).to_contain_text("arrow key moves A")
    press(page, "Normal: the slope")
    press(page, "Check my guess")
    expect(notice(page)).to_contain_text("Right. The normal differs.")
    page.wait_for_url("**checked=yes**")
    page.reload()
    expect(notice(page)).to_contain_text("Right. The normal differs.")


def test_shadows_points_move_apart_by_keyboard_and_clamping_is_named(page, explorer):
    page.goto(explorer.url("light", "Shadow") + "&shadow.a=200_420&shadow.b=200_420")
    expect(notice(page)).to_contain_text("exactly the same pixel value")
    keys(page, "Scene", "ArrowDown")
    named(page, "Point to move").get_by_role("button", name="B").press("Enter")
    expect(notice(page)).to_contain_text("arrow key moves B")
    keys(page, "Scene", *["ArrowRight"] * 5)
    page.wait_for_url("**shadow.a=204_420&shadow.b=200_440**")
    press(page, "Check my guess")
    expect(notice(page)).to_contain_text("both cosines are clamped to 0")
