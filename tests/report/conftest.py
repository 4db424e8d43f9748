import numpy as np
import pytest
from PIL import Image

import pixelproof

MARKUP = '<img src=x onerror=alert(1)>&"'
FORMULA = "=SUM(1,2)"
CLASSES = (MARKUP, FORMULA, "plain")
SCRIPT_NAME = "<!--<script>,'\"\u202e.png"


def draw(folder, name, kind, rng):
    """Noise with a bright band, whose height tells the class."""
    image = rng.integers(0, 140, (32, 32, 3), dtype=np.uint8)
    image[4 + 8 * kind : 12 + 8 * kind, 4:28] += 40
    folder.mkdir(parents=True, exist_ok=True)
    Image.fromarray(image).save(folder / name)


def draw_set(root, count, seed):
    rng = np.random.default_rng(seed)
    for part, images in (("train", count), ("test", 5)):
        for kind, name in enumerate(CLASSES):
            for number in range(images):
                draw(root / part / name, f"{part}{number}.png", kind, rng)
    # Three wrong labels, all of them in the training part.
    draw(root / "train" / MARKUP, SCRIPT_NAME, 1, rng)
    draw(root / "train" / "plain", "stray1.png", 0, rng)
    draw(root / "train" / "plain", "stray2.png", 0, rng)
    return root


@pytest.fixture(scope="package")
def data(tmp_path_factory):
    root = draw_set(tmp_path_factory.mktemp("data") / "<b>bands", 25, seed=0)
    (root / "train" / "plain" / "broken.png").write_bytes(b"no image")
    leaked = root / "test" / "plain" / "test0.png"
    (root / "train" / "plain" / "leaked.png").write_bytes(leaked.read_bytes())
    return root


@pytest.fixture(scope="package")
def new_data(tmp_path_factory):
    return draw_set(tmp_path_factory.mktemp("new") / "later", 5, seed=1)


@pytest.fixture(scope="package")
def run(data, tmp_path_factory):
    return pixelproof.train(data, tmp_path_factory.mktemp("run"), models="pixels")


@pytest.fixture
def visit(browser):
    """Open a report. The test fails on any console message, dialog or request from the page."""
    pages, troubles = [], []

    def open_page(path, **options):
        pages.append(page := browser.new_page(**options))
        page.set_default_timeout(20_000)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, troubles.append)
        page.on("request", lambda sent: sent.url == path.as_uri() or troubles.append(sent.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not troubles
