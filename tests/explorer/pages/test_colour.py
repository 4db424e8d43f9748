import cv2
import numpy as np
from explorer.driving import (
    choose,
    encoded,
    expect_row,
    expect_shape,
    field,
    keys,
    menu,
    named,
    notice,
    open_topic,
    point,
    saved,
    saved_picture,
    slide,
    upload,
)
from playwright.sync_api import expect


def test_home_leads_to_a_spectrum_whose_metamer_ends_with_the_gamut(page, explorer):
    page.goto(explorer.address)
    page.get_by_role("link", name="1. Colour").click()
    expect(notice(page)).to_contain_text("17.643, 69.070 and 40.392, give the same three sums")
    expect_row(page, "Sums", ["Y", "86.881", "86.881"])

    slide(page, "Peak", 500)
    slide(page, "Width", 20)
    expect(notice(page)).to_contain_text(
        "gamut ends here: a match needs powers 11.723, 23.926 and -7.066"
    )
    expect(named(page, "Sums")).to_contain_text("19.716")

    box = named(page, "1. The light").locator("canvas").first.bounding_box()
    page.mouse.move(box["x"] + 0.5 * box["width"], box["y"] + 0.25 * box["height"])
    page.mouse.down()
    page.mouse.move(box["x"] + 0.75 * box["width"], box["y"] + 0.25 * box["height"], steps=8)
    page.mouse.up()
    expect(notice(page)).to_contain_text("metamers")  # the added red brings it back into the gamut

    name, chart = saved(page, "1. The light")
    assert name == "1-the-light.png"
    assert chart[0, 0].tolist() == [255, 255, 255]
    assert np.ptp(chart.astype(int), axis=-1).max() > 100


def test_an_uploaded_pixel_is_read_in_every_space_and_follows_to_other_topics(visit):
    page = visit("colour", "Spaces")
    picture = np.random.default_rng(0).integers(0, 256, (14, 20, 3), dtype=np.uint8)
    picture[2, 15] = 200, 120, 40
    upload(page, encoded(picture))
    expect_shape(page, "Original", "14x20")
    point(page, "Original", 2, 15)
    expect_row(page, "Readings", ["HSV", "30.0°", "0.800", "0.784", "15, 204, 200", "H, S, V"])
    expect_row(page, "Readings", ["Lab", "57.91", "25.30", "54.08", "148, 153, 182", "L*, a*, b*"])
    expect_row(page, "Readings", ["sRGB", "0.784", "0.471", "0.157", "40, 120, 200", "B, G, R"])
    choose(page, "Space", "LCh")
    expect(notice(page)).to_contain_text("C* is 59.71, h is 64.9°")

    open_topic(page, "Round trip")
    page.get_by_role("button", name="HSV").click()
    back = cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_RGB2HSV), cv2.COLOR_HSV2RGB)
    errors = np.abs(back.astype(int) - picture).max(axis=-1)
    expect(notice(page)).to_contain_text(
        f"Through HSV, {(errors > 0).mean():.1%} of the pixels come back changed, "
        f"by up to {errors.max()}"
    )

    open_topic(page, "Red and green")
    expect_shape(page, "Swapped", "14x20")
    swapped = saved_picture(page, "Swapped")
    np.testing.assert_array_equal(swapped[::28, ::28], picture[..., [1, 0, 2]])
    inverted, exchanged = map(
        float, named(page, "Shifts").locator("td:nth-child(2)").all_inner_texts()
    )
    assert inverted < 0.2 < 5 < exchanged


def test_equal_rgb_distances_look_unequal(visit):
    page = visit("colour", "Distance")
    expect(named(page, "Distances A")).to_contain_text("60.0")
    expect_row(page, "Distances A", ["Distance in Lab (ΔE76)", "2.97"])
    expect_row(page, "Distances B", ["Corrected for the eye (ΔE2000)", "33.48"])
    field(page, "Pair B, left").fill("300,0,0")
    expect(notice(page)).to_contain_text("Pair B, left: '300,0,0' is not a colour")
    field(page, "Pair B, left").fill("0,78,69")
    expect(notice(page)).to_contain_text("Pair B is 0 apart in RGB and looks the same")


def test_solids_turn_together_and_are_cut_with_the_slice(visit):
    page = visit("colour", "Solids")
    expect(notice(page)).to_contain_text("At L* = 75")
    lab = named(page, "Lab solid").locator("canvas")
    changed = "([canvas, before]) => canvas.toDataURL() !== before"

    before = lab.evaluate("(canvas) => canvas.toDataURL()")
    named(page, "RGB cube").locator("canvas").drag_to(named(page, "HSV cylinder"))
    page.wait_for_function(changed, arg=[lab.element_handle(), before])

    before = lab.evaluate("(canvas) => canvas.toDataURL()")
    slide(page, "Cut at L*", 30)
    expect(named(page, "Slice of Lab")).to_contain_text("L* = 30")
    page.wait_for_function(changed, arg=[lab.element_handle(), before])


def test_bad_uploads_get_a_message_and_names_stay_text(visit, explorer, tmp_path):
    page = visit("colour", "Spaces")
    problem, markup = page.locator(".upload-problem"), "<img src=x onerror=alert(1)>.png"
    upload(page, b"not a picture", markup)
    expect(problem).to_contain_text(f"Cannot read {markup}")
    expect(problem).to_contain_text("Try a JPEG, PNG or TIFF")

    with (tmp_path / "huge.png").open("wb") as huge:
        huge.truncate(50_000_001)
    page.locator("input[type=file]").set_input_files(huge.name)
    expect(problem).to_contain_text("over 50 MB")

    deep = np.arange(15 * 16, dtype=np.uint16).reshape(15, 16) * 9
    upload(page, encoded(deep, "TIFF"), markup)
    expect_shape(page, "Original", "15x16")
    expect(problem).to_be_empty()
    expect(page.get_by_role("note")).to_contain_text("the file's 0 to 2151 became 0 to 255")
    expect(page.locator(".q-select", has_text="Picture")).to_contain_text(markup)
    assert not list(explorer.folder.iterdir())

    upload(page, b"not a picture")
    expect(problem).to_contain_text("Cannot read")
    choose(page, "Picture", "rocket")
    expect(problem).to_be_empty()
    expect(page.locator(".picture-note")).to_be_empty()


def test_a_dropped_photo_is_shrunk_and_stays_in_its_own_tab(visit, explorer):
    page = visit("colour", "Spaces")
    other = page.context.new_page()
    other.goto(explorer.url("colour", "Spaces"))
    expect_shape(other, "Original", "213x320")

    photo = list(encoded(np.full((1000, 500, 3), 90, np.uint8)))
    dropped = page.evaluate_handle(
        """(bytes) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([new Uint8Array(bytes)], "tall.png"));
            return transfer;
        }""",
        photo,
    )
    page.locator(".upload > button").dispatch_event("drop", {"dataTransfer": dropped})
    expect_shape(page, "Original", "320x160")

    open_topic(other, "Round trip")
    expect_shape(other, "After the trip", "213x320")


def test_a_spectrum_is_edited_by_keyboard_and_is_black_at_zero(page, explorer):
    zeros = "_".join(f"{nm}-0" for nm in range(380, 731, 5))
    page.goto(f"{explorer.url('colour', 'Spectrum')}&spectrum.edits={zeros}")
    expect(notice(page)).to_contain_text("it looks black")
    expect_shape(page, "4. How they look", "1x2")
    assert saved_picture(page, "4. How they look")[5, [5, -5]].max() == 0
    expect(menu(page, "Start from")).to_contain_text("Edited")

    keys(page, "1. The light", "ArrowRight", "ArrowUp", "ArrowUp")
    expect(named(page, "1. The light")).to_contain_text("0.20 at 560 nm")
    slide(page, "Peak", 551)
    page.wait_for_url("**spectrum.peak=551**")
    assert "560-20" in page.url
    expect(menu(page, "Start from")).to_contain_text("Edited")
    slide(page, "Peak", 550)
    choose(page, "Start from", "One bell")
    expect_row(page, "Sums", ["Y", "86.881", "86.881"])
