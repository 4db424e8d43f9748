"""Time each feature through each interface that offers it, on a small and a large input.

    python benchmarks/interfaces.py DATA [--only NAME]

A command is a whole process. Python is a call in a process that has made its imports. The browser
goes from the click to the shown result, and HTTP sends one photo a request to a running server.
Training uses `--preset fast`. The backbones are already converted, and the feature cache is
empty each time. A figure is one run, or the median of three where it has a target or a peer.
The exit status is 1 if a target is missed.
"""

import os
import shutil
import sys
import uuid
from contextlib import ExitStack
from functools import cached_property, partial
from statistics import median
from time import perf_counter

import httpx2
from harness import HERE, PIXELPROOF, Verdicts, explorer, parser, run_process, scratch, server
from interface_inputs import CLIPS, IMAGES, PHOTOS, TRAINING_SETS, Inputs
from interface_pages import Pages
from PIL import Image

import pixelproof

MEGAPIXELS = (0.3, 12)
MOST_CLASSIFY_RATIO = 1.5  # to `predict` with a `mobilenet` run
MOST_EDIT_SECONDS, MOST_EDIT_MEGABYTES = 6.8 / 3, 1100 / 3  # a third of release 0.2.0's


class Bench:
    """The inputs, the explorer, and the table."""

    def __init__(self, inputs, stack):
        self.inputs, self.verdicts, self._stack = inputs, Verdicts(), stack
        self._cache = inputs.home / "cache"
        os.environ["PIXELPROOF_CACHE"] = str(self._cache)

    @cached_property
    def pages(self):
        return Pages(*self._stack.enter_context(explorer(self.inputs.home)))

    def new_path(self):
        return self.inputs.home / uuid.uuid4().hex

    def time(self, feature, sizes, unit, arguments, **interfaces):
        """A row for each interface, which takes `arguments(size)` and gives its seconds."""
        given = [arguments(size) for size in sizes]
        for name, seconds in interfaces.items():
            cells = []
            for each in given:
                shutil.rmtree(self._cache, ignore_errors=True)
                cells.append(f"{seconds(*each):.2f} s")
            self.row(feature, name, sizes, unit, cells)

    def row(self, feature, interface, sizes, unit, cells, target="", held=None):
        case = f"{feature} | {interface} | {sizes[0]} and {sizes[1]} {unit}"
        if held is None:
            print(f"| {case} | {' | '.join(cells)} | | |", flush=True)
        else:
            self.verdicts.report(case, " | ".join(cells), target, held)


def command(*arguments):
    return run_process(PIXELPROOF, *arguments).seconds


def call(function, *arguments, **options):
    started = perf_counter()
    function(*arguments, **options)
    return perf_counter() - started


def thrice(*arguments):
    """A process's median seconds and its peak megabytes."""
    runs = [run_process(*arguments) for _ in range(3)]
    return median(each.seconds for each in runs), max(each.megabytes for each in runs)


def train(bench, kind):
    options = {"preset": "fast"} | ({"task": kind} if kind == "anomaly" else {})
    flags = [f"--{name}={value}" for name, value in options.items()]
    bench.time(
        f"train, {kind}",
        *((CLIPS, "clips") if kind == "video" else (IMAGES, "images")),
        lambda count: [bench.inputs.labelled(kind, count)],
        command=lambda data: command("train", data, "--out", bench.new_path(), *flags),
        Python=lambda data: call(pixelproof.train, data, bench.new_path(), **options),
        browser=partial(bench.pages.train, task=kind),
    )


def audit(bench):
    bench.time(
        "audit",
        IMAGES,
        "images",
        lambda count: [bench.inputs.labelled("classification", count)],
        command=partial(command, "audit"),
        Python=partial(call, pixelproof.audit),
    )


def evaluate(bench):
    run = bench.inputs.run(max(IMAGES))
    bench.time(
        "evaluate",
        IMAGES,
        "images",
        lambda count: [run, bench.inputs.labelled("classification", count, new=True)],
        command=partial(command, "evaluate"),
        Python=partial(call, pixelproof.evaluate),
        browser=bench.pages.evaluate,
    )


def compare(bench):
    bench.time(
        "compare",
        IMAGES,
        "images",
        lambda count: [bench.inputs.run(count), bench.inputs.run(count, "mobilenet")],
        command=partial(command, "compare"),
        Python=partial(call, pixelproof.compare),
        browser=bench.pages.compare,
    )


def suggest(bench):
    bench.time(
        "suggest",
        IMAGES,
        "images",
        lambda count: [bench.inputs.photos(count)],
        command=partial(command, "suggest"),
        Python=partial(call, pixelproof.suggest),
        browser=bench.pages.suggest,
    )


def predict(bench):
    run = bench.inputs.run(max(IMAGES))
    photos = PHOTOS, "photos", lambda count: [run, bench.inputs.photos(count)]
    bench.time(
        "predict",
        *photos,
        command=partial(command, "predict"),
        Python=partial(call, lambda run, folder: pixelproof.load(run).predict(folder)),
        browser=bench.pages.predict,
    )
    bench.time(
        "predict, heat maps",
        *photos,
        command=lambda *given: command("predict", *given, "--heatmaps", bench.new_path()),
    )


def classify(bench):
    run = bench.inputs.run(min(IMAGES), "mobilenet")
    folders = [bench.inputs.photos(count) for count in PHOTOS]
    command("classify", folders[0])  # converts the classifier
    pairs = [
        [thrice(PIXELPROOF, *words, folder)[0] for words in (["classify"], ["predict", run])]
        for folder in folders
    ]
    peers = [f"{peer:.2f} s" for _, peer in pairs]
    bench.row("predict, `mobilenet`", "command", PHOTOS, "photos", peers)
    cells = [f"{ours:.2f} s, {ours / peer:.2f} times" for ours, peer in pairs]
    held = all(ours <= MOST_CLASSIFY_RATIO * peer for ours, peer in pairs)
    target = f"{MOST_CLASSIFY_RATIO} times the row above"
    bench.row("classify", "command", PHOTOS, "photos", cells, target, held)


def export(bench):
    bench.time(
        "export",
        IMAGES,
        "images",
        lambda count: [bench.inputs.run(count)],
        command=lambda run: command("export", run, "--to", bench.new_path()),
        Python=lambda run: call(pixelproof.export, run, bench.new_path()),
        browser=bench.pages.export,
    )


def serve(bench):
    os.environ.pop("PIXELPROOF_TOKEN", None)

    def post(client, folder):
        for photo in folder.iterdir():
            files = {"file": (photo.name, photo.read_bytes())}
            client.post("/predict", files=files).raise_for_status()

    def start(stack, run):
        address = stack.enter_context(server("serve", run, "--port", "0"))
        client = stack.enter_context(httpx2.Client(base_url=address, trust_env=False, timeout=60))
        post(client, bench.inputs.photos(1))
        return client

    def first_answer(run):
        with ExitStack() as stack:
            return call(start, stack, run)

    bench.inputs.photos(1)
    runs = IMAGES, "images", lambda count: [bench.inputs.run(count)]
    bench.time("serve, to the first answer", *runs, command=first_answer)
    with ExitStack() as stack:
        client = start(stack, bench.inputs.run(max(IMAGES)))
        photos = PHOTOS, "photos", lambda count: [client, bench.inputs.photos(count)]
        bench.time("serve", *photos, HTTP=partial(call, post))


def colour_edit(bench):
    def measure(words):
        photos = (bench.inputs.photo(size) for size in MEGAPIXELS)
        figures = [thrice(*words(photo, bench.inputs.home / "edited.jpg")) for photo in photos]
        return [f"{seconds:.2f} s, {peak:,.0f} MB" for seconds, peak in figures], figures[-1]

    def in_python(photo):
        edited = pixelproof.pixels.invert_opponent(pixelproof.read_image(photo), "a")
        Image.fromarray(pixelproof.pixels.to_bytes(edited)).save(bench.new_path(), "JPEG")

    about = MEGAPIXELS, "megapixels"
    cells, _ = measure(lambda *files: [sys.executable, HERE / "peers/skimage_edit.py", *files])
    bench.row("colour edit", "a scikit-image script", *about, cells)
    cells, (seconds, peak) = measure(
        lambda photo, out: [PIXELPROOF, "colour", "edit", photo, "--invert", "a", "--out", out]
    )
    target = f"{MOST_EDIT_SECONDS:.1f} s, {MOST_EDIT_MEGABYTES:.0f} MB"
    held = seconds <= MOST_EDIT_SECONDS and peak <= MOST_EDIT_MEGABYTES
    bench.row("colour edit", "command", *about, cells, target, held)
    in_python(bench.inputs.photo(min(MEGAPIXELS)))  # makes the imports
    bench.time(
        "colour edit",
        *about,
        lambda size: [bench.inputs.photo(size)],
        Python=partial(call, in_python),
        browser=bench.pages.colour_edit,
    )


FEATURES = {f"train-{kind}": partial(train, kind=kind) for kind in TRAINING_SETS} | {
    each.__name__.replace("_", "-"): each
    for each in (audit, evaluate, compare, suggest, predict, classify, export, serve, colour_edit)
}


def main():
    options = parser(__doc__)
    text = f"time only the features whose name starts with this: {', '.join(FEATURES)}"
    options.add_argument("--only", default="", metavar="NAME", help=text)
    given = options.parse_args()
    if not (wanted := [each for name, each in FEATURES.items() if name.startswith(given.only)]):
        options.error(f"no feature's name starts with {given.only!r}")
    with scratch() as home, ExitStack() as stack:
        bench = Bench(Inputs(given.data, home), stack)
        bench.inputs.run(min(IMAGES))  # converts the backbones, and makes this process's imports
        print("| Feature | Interface | Inputs | Small | Large | Target | |")
        print("|---|---|---|--:|--:|---|---|")
        for feature in wanted:
            feature(bench)
    bench.verdicts.exit()


if __name__ == "__main__":
    main()
