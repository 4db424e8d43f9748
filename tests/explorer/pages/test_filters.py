import numpy as np
import pytest
from explorer.driving import (
    choose,
    encoded,
    expect_matrix,
    expect_shape,
    field,
    keys,
    menu,
    named,
    notice,
    open_topic,
    point,
    press,
    saved_picture,
    slide,
    upload,
)
from playwright.sync_api import expect

THREE_BITS = np.array([[6, 7, 5, 4, 6], [4, 5, 7, 0, 7], [7, 1, 6, 6, 3]])
BLOCKS = np.array([[10, 0, 10, 0], [10, 0, 10, 0], [10, 10, 10, 10], [0, 0, 10, 60]], np.uint8)


def test_convolution_by_hand(visit):
    page = visit("filters", "By hand")
    expect_matrix(page, "Output", "19 1 -11 2 -8 / 18 4 -8 -2 -10 / 7 1 5 -6 -12")
    point(page, "Output", 0, 0)
    expect_matrix(page, "Pixels", "0 0 0 / 0 6 7 / 0 4 5")
    expect_matrix(page, "Products", "0 0 0 / 0 0 14 / 0 0 5")
    page.keyboard.press("ArrowDown")
    expect(notice(page)).to_contain_text("row 1, column 0 is 18")

    press(page, "Flip the kernel (convolve)")
    expect_matrix(page, "Output", "-19 -1 11 -2 8 / -18 -4 8 2 10 / -7 -1 -5 6 12")

    field(page, "Image").fill("10 0 10 0\n10 0 10 0\n10 10 10 10\n0 0 10 60")
    choose(page, "Kernel", "Laplacian")
    choose(page, "Border", "valid")
    expect_matrix(page, "Output", "-30 20 / 20 0")


def test_bad_kernels_get_a_message_until_they_are_fixed(visit):
    page = visit("filters", "By hand")
    for text, message in {
        "1 2\n3": "Weights, row 2: its length is 1",
        "1 <b>": "'<b>' is not a number",
        "": "Weights is empty",
        "1e308": "a million",
        "box:9": "does not fit",
    }.items():
        field(page, "Weights").fill(text)
        expect(notice(page)).to_contain_text(message)
    field(page, "Weights").fill("0 0 0\n0 2 0\n0 0 0")
    expect_matrix(page, "Output", "12 14 10 8 12 / 8 10 14 0 14 / 14 2 12 12 6")
    expect(notice(page)).not_to_contain_class("problem")


def test_the_output_size_formula_is_filled_in(visit):
    page = visit("filters")
    upload(page, encoded(np.eye(64, dtype=np.uint8) * 255))
    choose(page, "Kernel", "Blur, 5 × 5")
    slide(page, "Stride S", 2)
    slide(page, "Padding P", 0)
    expect(page.locator(".formula")).to_contain_text("floor((64 + 2·0 − 5) / 2) + 1 = 30")
    expect_shape(page, "Output", "30x30")
    output = saved_picture(page, "Output")
    assert output.shape[0] > output.shape[1] >= 560  # enlarged, with its colour scale below


def test_relu_and_pooling(visit):
    page = visit("filters", "ReLU and pooling")
    upload(page, encoded(BLOCKS))
    slide(page, "Block size", 2)
    choose(page, "Kernel", "Laplacian")
    expect_matrix(page, "After ReLU", "0 20 / 20 0")
    field(page, "Weights").fill("1")
    expect_matrix(page, "Pooled", "10 10 / 10 60")
    press(page, "average")
    expect_matrix(page, "Pooled", "5 5 / 5 22.5")

    upload(page, encoded(np.array([[0, 0, 90, 90]] * 2, np.uint8)))
    field(page, "Weights").fill("-1 0 1")
    expect_matrix(page, "After ReLU", "90 90 / 90 90")  # a network does not flip its kernel


def test_edges_scale_with_contrast_and_ignore_brightness_except_at_a_zero_border(visit):
    page = visit("filters", "Edges and brightness")
    slide(page, "Contrast", 1.5)
    slide(page, "Brightness", 100)
    expect(notice(page)).to_contain_text(
        "1.50 times as strong as the original's. Contrast (1.5×) multiplies them; brightness (+100)"
    )
    press(page, "zero")
    expect(notice(page)).to_contain_text("Except at the rim")
    expect(notice(page)).not_to_contain_text("1.50 times")


def test_equalisation_sampling_and_quantisation(visit):
    page = visit("filters", "Tone")
    upload(page, encoded(np.rint(THREE_BITS * 255 / 7).astype(np.uint8)))
    named(page, "Grey levels").get_by_role("button", name="8", exact=True).click()
    for column, numbers in {
        2: "1 1 0 1 2 2 4 4",
        3: "1 2 2 3 5 7 11 15",
        6: "0 0 0 1 2 3 5 7",
    }.items():
        expect(named(page, "Lookup").locator(f"td:nth-child({column})")).to_have_text(
            numbers.split()
        )
    choose(page, "Curve", "Logarithm")
    becomes = named(page, "Lookup").locator("td:last-child")
    expect(becomes).to_have_text(["0", "2", "4", "5", "5", "6", "7", "7"])  # 7 ln(1 + r) / ln 8

    open_topic(page, "Sampling")
    slide(page, "Keep one pixel in", 2)
    slide(page, "Bits a pixel", 1)
    expect(notice(page)).to_contain_text("2 × 3 pixels of 1 bit take 5.0%")
    expect_shape(page, "Quantised", "2x3")
    quantised = saved_picture(page, "Quantised")
    np.testing.assert_array_equal(quantised[::187, ::187, 0], [[255, 255, 255], [255, 255, 0]])


def test_an_upload_follows_its_tab_to_the_next_page_and_no_other_tab(visit):
    page = visit("colour", "Spaces")
    upload(page, encoded(np.eye(64, dtype=np.uint8) * 255))
    expect(page.get_by_text("yours: mine.png").first).to_be_visible()

    page.get_by_role("link", name="Filters").click()
    expect_shape(page, "Output", "64x64")

    other = page.context.new_page()
    other.goto(page.url)
    expect_shape(other, "Output", "192x192")

    page.bring_to_front()
    default = menu(other, "Picture").locator("span").first.inner_text()
    choose(page, "Picture", default)
    page.wait_for_url("**.picture=**")
    page.reload()
    menu(page, "Picture").click()
    expect(page.get_by_role("option", name="yours: mine.png")).to_be_visible()
    expect(menu(page, "Picture")).to_contain_text(default)
    expect_shape(page, "Output", "192x192")


@pytest.mark.parametrize(
    ("topic", "query", "words"),
    [
        ("Sampling", "sampling.keep-one-pixel-in=1&sampling.bits-a-pixel=8", "Nothing is lost"),
        ("ReLU and pooling", "relu-and-pooling.block-size=1", "pooling changes nothing"),
    ],
)
def test_a_step_that_does_nothing_is_said_to(page, explorer, topic, query, words):
    page.goto(f"{explorer.url('filters', topic)}&{query}")
    expect(notice(page)).to_contain_text(words)


def test_homework_is_exact_and_survives_a_reload_and_back(visit):
    page = visit("filters", "By hand")
    field(page, "Image").fill("100 101\n102 103")
    field(page, "Weights").fill("0,25 0,25\n0,25 1/4")
    choose(page, "Border", "valid")
    expect_matrix(page, "Output", "101.5")
    expect_matrix(page, "Products", "25 25.25 / 25.5 25.75")
    expect(menu(page, "Kernel")).to_contain_text("Edited")
    field(page, "Weights").fill("1/9 −1")
    expect_matrix(page, "Weights", "-1 ≈0.111")

    open_topic(page, "Tone")
    press(page, "numbers")
    level_5 = named(page, "Lookup").locator("tbody tr").nth(5).locator("td")
    expect(level_5).to_have_text(["5", "2", "7", "≈0.46667", "≈3.2667", "3"])
    expect_matrix(page, "After", "5 7 3 2 5 / 2 3 7 0 7 / 7 0 5 5 1")
    field(page, "Number of levels").fill("4")
    expect(notice(page)).to_contain_text("Image, row 1: 6 is not one of the 4 levels")

    page.get_by_role("link", name="Light", exact=True).click()
    expect(page.get_by_role("tab", name="Sphere")).to_be_visible()
    page.go_back()
    expect(field(page, "Number of levels")).to_have_value("4")
    page.reload()
    page.wait_for_function("() => window.did_handshake")
    open_topic(page, "By hand")
    expect_matrix(page, "Output", "≈-88.8 / ≈-90.6")
    choose(page, "Kernel", "Sobel: vertical")
    expect(field(page, "Weights")).to_have_value(" 1  0 -1\n 2  0 -2\n 1  0 -1")


def test_a_pixel_is_held_and_keys_move_on_from_it(page, explorer):
    nonsense = "&by-hand.stride-s=nan&by-hand.border=x&by-hand.pixel=-1&by-hand.padding-p=1.2"
    page.goto(explorer.url("filters", "By hand") + nonsense)
    expect(notice(page)).to_contain_text("row 1, column 2 is -8")
    expect_shape(page, "Output", "3x5")
    output = named(page, "Output").locator("canvas")
    point(page, "Output", 2, 4)
    expect(notice(page)).to_contain_text("It is held")
    output.hover(position={"x": 5, "y": 5})
    page.keyboard.press("ArrowLeft")
    expect(notice(page)).to_contain_text("row 2, column 3 is -6")
    page.wait_for_url("**by-hand.pixel=2_3**")
    page.keyboard.press("Escape")
    expect(notice(page)).not_to_contain_text("It is held")
    output.hover(position={"x": 5, "y": output.bounding_box()["height"] - 5})
    expect(notice(page)).to_contain_text("row 2, column 0 is 7")

    open_topic(page, "Kernel")
    expect(notice(page)).to_contain_text("row 76, column 105")
    keys(page, "Output", "ArrowRight")
    expect(notice(page)).to_contain_text("row 76, column 106")
