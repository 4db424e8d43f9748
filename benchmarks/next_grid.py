"""Time the Label page in Chromium: from Enter to the next grid's last decoded picture.

    python benchmarks/next_grid.py DATA [--images N] [--side N]

The images are TrashNet's, in four turns. Embedding them takes minutes, and is not timed; at a
--side of 40 or less, their pixels are the features. The exit status is 1 if the median is too long.
"""

import statistics

from harness import Verdicts, explorer, parser, scratch
from PIL import Image
from playwright.sync_api import expect

MOST_MS, GRIDS, EMBEDDING_MS = 300, 20, 3_600_000
NEXT_GRID = """async () => {
    const images = [...document.querySelectorAll(".tile img")];
    const [before, start] = [images.at(-1).alt, performance.now()];
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", bubbles: true }));
    while (images.at(-1).alt === before) await new Promise(requestAnimationFrame);
    await Promise.all(images.map((image) => image.decode()));
    return performance.now() - start;
}"""


def write_images(photos, folder, count, side):
    """Gives the classes. A file's name starts with the number of its class."""
    files = sorted(photos.glob("*/*.jpg"))
    classes = sorted({file.parent.name for file in files})
    folder.mkdir()
    for number in range(count):
        turns, file = number // len(files), files[number * 7919 % len(files)]
        with Image.open(file) as photo:
            photo.thumbnail((side, side))
            name = f"{classes.index(file.parent.name) + 1}-{number}.jpg"
            photo.rotate(90 * turns, expand=True).save(folder / name, quality=90)
    return classes


def time_grids(page, classes):
    expect(page.locator(".tile:visible")).to_have_count(15, timeout=EMBEDDING_MS)
    for name in classes:
        page.get_by_role("textbox", name="Name a class").fill(name)
        page.keyboard.press("Enter")
        page.locator(".class-line", has_text=name).wait_for()
    page.locator(".tile").first.click()
    for _ in range(GRIDS):
        for path in page.locator(".tile img").evaluate_all("(all) => all.map((each) => each.alt)"):
            page.keyboard.press(path.rpartition("/")[2][0])
        expect(page.locator(".tile.labelled")).to_have_count(15, timeout=60_000)
        yield page.evaluate(NEXT_GRID)


def main():
    options = parser(__doc__)
    options.add_argument("--images", type=int, default=10_000)
    options.add_argument("--side", type=int, default=512)
    given, verdicts = options.parse_args(), Verdicts()
    with scratch() as home:
        photos = given.data / "photos/trashnet"
        classes = write_images(photos, home / "images", given.images, given.side)
        with explorer(home) as (browser, address):
            (page := browser.new_page()).goto(f"{address}label?folder=images")
            median = statistics.median(time_grids(page, classes))
    case = f"The next grid, of {given.images:,} images"
    verdicts.report(case, f"{median:.0f} ms", f"{MOST_MS} ms", median <= MOST_MS)
    verdicts.exit()


if __name__ == "__main__":
    main()
