"""Time the explorer in Chromium: from a slider step or a pen stroke to the finished picture.

    python benchmarks/explorer.py [--trials N] [--only TEXT]

The browser and the server share the machine, as they do for a user. The exit status is 1 if a
median is over its target.
"""

import argparse
import os
import platform
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
from harness import Verdicts, explorer, scratch, twelve_megapixels
from PIL import Image

MOST_MS, MOST_MS_WHILE_TRAINING = 100, 250
# Page, topic, slider, and whether the topic works on a picture.
SLIDERS = [
    ("colour", "Spectrum", "Peak", False),
    ("colour", "Solids", "Cut at L*", False),
    ("light", "Sphere", "Light from the right", False),
    ("light", "Light or paint", "Colour moved into the light", False),
    ("filters", "Kernel", "Padding P", True),
    ("filters", "ReLU and pooling", "Block size", True),
    ("filters", "Edges and brightness", "Contrast", True),
    ("filters", "Tone", "Gamma", True),
    ("filters", "Sampling", "Bits a pixel", True),
]


class Session:
    """One browser on one explorer."""

    def __init__(self, context, home, trials):
        self.context, self.home, self.trials = context, home, trials

    @contextmanager
    def tab(self, path, topic):
        with self.context.new_page() as page:
            page.goto(f"{self.home}{path}?{urlencode({'topic': topic})}")
            page.locator(".notice:not(:empty):visible").first.wait_for()
            yield page

    def measure(self, page, act, before=lambda: None):
        """Milliseconds for each `act(trial)`, after two to warm up."""
        times = []
        page.wait_for_timeout(1000)
        for trial in range(self.trials + 2):
            before()
            page.evaluate("stopwatch.reset()")
            act(trial)
            times.append(page.wait_for_function("stopwatch.read()", polling=100).json_value())
        return times[2:]


def time_slider(session, path, topic, name, photo=None, before=lambda: None):
    with session.tab(path, topic) as page:
        if photo:
            file = {"name": "photo.jpg", "mimeType": "image/jpeg", "buffer": photo}
            page.locator("input[type=file]").set_input_files(file)
            page.get_by_text("yours: photo.jpg").wait_for()
        page.locator(f'[data-name="{name}"] [tabindex="0"]').focus()
        keys = ("ArrowRight", "ArrowLeft")
        return session.measure(page, lambda trial: page.keyboard.press(keys[trial % 2]), before)


def time_pen(session):
    with session.tab("network", "Draw a digit") as page:
        box = page.get_by_role("img", name="Drawing pad").bounding_box()

        def move(trial):
            turn = 5.5 * (trial + 1) / (session.trials + 2)  # most of a circle, in all
            x, y = 0.5 + 0.3 * np.sin(turn), 0.5 - 0.35 * np.cos(turn)
            page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"])

        move(-1)
        page.mouse.down()
        return session.measure(page, move)


def time_during_lesson(session):
    with session.tab("learning", "Train") as page:

        def keep_training():
            if page.get_by_role("button", name="Stop").is_disabled():
                page.get_by_role("button", name="Train", exact=True).click()
                page.get_by_text("Training:").wait_for()

        return time_slider(
            session, "filters", "ReLU and pooling", "Block size", None, keep_training
        )


def time_during_run(session):
    with session.tab("train", "Train on a folder") as page:
        page.get_by_role("button", name="Use this folder").click()
        page.get_by_text("More options").click()
        page.get_by_role("textbox", name="Models").fill("pixels,cnn")
        page.get_by_role("button", name="Train", exact=True).click()
        stop = page.get_by_role("button", name="Cancel")
        stop.wait_for()
        times = time_slider(session, "filters", "ReLU and pooling", "Block size")
        if not stop.is_visible():
            sys.exit("The training ended before the trials did. Give fewer --trials.")
        stop.click()
        return times


def cases():
    """Name, target in milliseconds, and how to time it."""
    photo = twelve_megapixels()
    for path, topic, name, takes_picture in SLIDERS:
        timer = partial(time_slider, path=path, topic=topic, name=name)
        yield f"{topic}: {name}", MOST_MS, timer
        if takes_picture:
            yield f"{topic}: {name}, 12-megapixel upload", MOST_MS, partial(timer, photo=photo)
    yield "Draw a digit: pen stroke", MOST_MS, time_pen
    yield "Block size, while Learning trains", MOST_MS_WHILE_TRAINING, time_during_lesson
    yield "Block size, while a run trains", MOST_MS_WHILE_TRAINING, time_during_run


def write_noise(folder):
    """Enough images to keep a training busy; what it learns does not matter."""
    rng = np.random.default_rng(0)
    for number in range(3000):
        path = folder / "ab"[number % 2] / f"{number}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(0, 256, (48, 48, 3), dtype=np.uint8)).save(path)


@contextmanager
def browsing(trials):
    with scratch() as folder:
        write_noise(folder / "noise")
        os.environ["PIXELPROOF_CACHE"] = str(folder / "cache")
        with explorer(folder, "--data", "noise") as (context, home):
            version = context.browser.version
            print(f"{platform.platform()}, {os.cpu_count()} CPUs, Chromium {version}")
            context.add_init_script(path=Path(__file__).with_suffix(".js"))
            yield Session(context, home, trials)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=15)
    parser.add_argument("--only", default="", help="time only the cases whose name holds this")
    options, verdicts = parser.parse_args(), Verdicts()
    with browsing(options.trials) as session:
        print(f"| Case, {options.trials} trials | Median, ms | Slowest | Target | |")
        print("|---|--:|--:|--:|---|")
        for name, target, timer in cases():
            if options.only in name:
                times = timer(session)
                median = np.median(times)
                measured = f"{median:.0f} | {max(times):.0f}"
                verdicts.report(name, measured, target, median <= target)
    verdicts.exit()


if __name__ == "__main__":
    main()
