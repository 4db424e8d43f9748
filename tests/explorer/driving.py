"""Working the explorer's widgets as a person would, by the names on the screen."""

import io

import numpy as np
from PIL import Image
from playwright.sync_api import expect

TITLE_HEIGHT = 40  # of a saved figure


def named(page, name):
    return page.locator(f'[data-name="{name}"]:visible')


def notice(page):
    """A card that is still loading shows an empty one, and `expect` fails at once on two."""
    return page.locator(".notice:visible:not(:empty)")


def open_topic(page, name):
    page.get_by_role("tab", name=name, exact=True).click()
    page.wait_for_function(
        "(name) => new URLSearchParams(location.search).get('topic') === name", arg=name
    )


def field(page, label):
    return page.get_by_role("textbox", name=label, exact=True)


def choose(page, menu, option):
    page.locator(".q-select:visible", has_text=menu).first.click()
    page.get_by_role("option", name=option).click()


def press(page, text):
    page.get_by_text(text, exact=True).locator("visible=true").click()


def slide(page, name, value):
    """Click the track at `value`, then close the gap with the arrow keys."""
    slider = named(page, name).get_by_role("slider")
    low, high = (float(slider.get_attribute(f"aria-value{end}")) for end in ("min", "max"))
    share, box = min(max((value - low) / (high - low), 0.005), 0.995), slider.bounding_box()
    slider.click(position={"x": share * box["width"], "y": box["height"] / 2})
    for _ in range(20):
        page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        if (now := float(slider.get_attribute("aria-valuenow"))) == value:
            return
        slider.press("ArrowRight" if now < value else "ArrowLeft")
    raise AssertionError(f"{name} stops at {now}, not {value}")


def point(page, name, row, column):
    """Click the middle of one of a picture's pixels."""
    canvas = named(page, name).locator("canvas[data-shape]")
    rows, columns = map(int, canvas.get_attribute("data-shape").split("x"))
    box = canvas.bounding_box()
    x, y = (column + 0.5) / columns * box["width"], (row + 0.5) / rows * box["height"]
    page.mouse.click(box["x"] + x, box["y"] + y)


def encoded(array, kind="PNG"):
    stream = io.BytesIO()
    Image.fromarray(np.asarray(array)).save(stream, kind)
    return stream.getvalue()


def upload(page, content, name="mine.png"):
    with page.expect_file_chooser() as asked:
        page.locator(".upload:visible").get_by_role("button").click()
    asked.value.set_files({"name": name, "mimeType": "image/png", "buffer": content})


def saved(page, name):
    """The file name and the pixels that a figure's save button gives."""
    with page.expect_download() as download:
        named(page, name).get_by_role("button", name="Save as PNG").click()
    with Image.open(download.value.path(), formats=["PNG"]) as image:
        return download.value.suggested_filename, np.array(image.convert("RGB"))


def expect_row(page, table, cells):
    first = page.get_by_role("cell", name=cells[0], exact=True)
    expect(named(page, table).get_by_role("row").filter(has=first).locator("td")).to_have_text(
        cells
    )


def expect_matrix(page, name, rows):
    expect(named(page, name)).to_have_attribute("aria-description", rows)


def expect_shape(page, name, shape):
    expect(named(page, name).locator("canvas")).to_have_attribute("data-shape", shape)


def saved_picture(page, name):
    """What a figure saves, below its title."""
    return saved(page, name)[1][TITLE_HEIGHT:]


def keys(page, name, *presses):
    """Focus a figure, and press keys."""
    named(page, name).locator("[tabindex='0']:not(button)").last.focus()
    for key in presses:
        page.keyboard.press(key)


def menu(page, label):
    return page.locator(".q-select:visible", has_text=label).first
