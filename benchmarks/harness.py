"""What the benchmarks share: scratch folders, processes, a browser and the verdict."""

import argparse
import io
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

import pixelproof
from pixelproof.progress import listen

HERE = Path(__file__).resolve().parent
PIXELPROOF = Path(sys.executable).with_name("pixelproof")


def parser(description):
    options = argparse.ArgumentParser(description=description)
    options.add_argument("data", type=Path, help="the folder that holds photos/ and mnist/")
    return options


@contextmanager
def scratch():
    """A temporary folder, which also keeps these runs out of the user's count of looks."""
    with tempfile.TemporaryDirectory() as folder, listen(lambda *progress: None):
        os.environ["PIXELPROOF_STATE"] = str(Path(folder) / "state")
        yield Path(folder)


def train(data, folder, **options):
    return pixelproof.train(data, tempfile.mkdtemp(dir=folder), **options)


def chosen(run):
    return run.evidence["models"][run.evidence["chosen"]]


@dataclass(frozen=True)
class Finished:
    seconds: float
    processor_seconds: float  # of all its threads; other programs hardly change it
    megabytes: float  # peak resident memory of its largest process
    output: str
    errors: str


def run_process(*command, environment=None):
    timed = (sys.executable, HERE / "stopwatch.py", *command)
    done = subprocess.run(timed, capture_output=True, text=True, env=environment, check=False)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stderr}")
    output, _, figures = done.stdout.rpartition("\n")
    return Finished(*map(float, figures.split()), output, done.stderr)


@contextmanager
def server(*arguments, folder=None):
    """Run `pixelproof serve` or `explore` in a folder, and give the address that it prints."""
    command = [PIXELPROOF, *arguments]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()


@contextmanager
def explorer(folder, *arguments):
    """A Chromium context on a fresh explorer that runs in `folder`, and its home page's address."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    with (
        server("explore", "--no-browser", *arguments, folder=folder) as address,
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=chromium)
        context = browser.new_context(viewport={"width": 1366, "height": 768})
        context.set_default_timeout(120_000)
        with context.new_page() as page:
            page.goto(address)
            home = page.url
        yield context, home


def twelve_megapixels():
    """A JPEG of 4000 x 3000 pixels, with grain as a camera's has."""
    smooth = np.array(Image.fromarray(pixelproof.pixels.example("coffee")).resize((4000, 3000)))
    grain = np.random.default_rng(0).integers(0, 8, smooth.shape, dtype=np.uint8)
    stream = io.BytesIO()
    Image.fromarray(np.minimum(smooth, 247) + grain).save(stream, "JPEG", quality=92)
    return stream.getvalue()


class Verdicts:
    """Prints one line for each target, and exits with 1 if any was missed."""

    def __init__(self):
        self.missed = 0

    def report(self, case, measured, target, held):
        self.missed += not held
        print(f"| {case} | {measured} | {target} | {'held' if held else 'MISSED'} |", flush=True)

    def exit(self):
        sys.exit(1 if self.missed else 0)
