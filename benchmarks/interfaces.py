"""Time each feature through each interface that offers it, on a small and a large input.

    python benchmarks/interfaces.py DATA [--only NAME...] [--processor-time]

A command is a whole process. Python is a call in a process that has made its imports. The browser
goes from the click to the shown result, and HTTP sends one photo a request to a running server.
Training uses `--preset fast`. The backbones are already converted, and the feature cache is
empty each time. A figure is one run, or the median of three where it has a target or a peer.
With `--processor-time`, the seconds are those of every process but the browser, added up.
The exit status is 1 if a target is missed.
"""

import os
import shutil
import subprocess
import sys
import uuid
from contextlib import ExitStack
from functools import cached_property, partial
from statistics import median
from time import perf_counter

import httpx2
from harness import HERE, PIXELPROOF, Verdicts, explorer, parser, run_process, scratch, server
from interface_clocks import processor_seconds
from interface_inputs import (
    ANNOTATED,
    CLIPS,
    DENSE_SETS,
    IMAGES,
    NEW_ANNOTATED,
    PHOTOS,
    TRAINING_SETS,
    Inputs,
)
from interface_pages import Pages
from PIL import Image

import pixelproof

MEGAPIXELS = (0.3, 12)
_ANSWER_FILES = {"segmentation": "--masks", "detection": "--yolo"}
MOST_CLASSIFY_RATIO = 1.5  # to `predict` with a `mobilenet` run
MOST_EDIT_SECONDS, MOST_EDIT_MEGABYTES = 6.8 / 3, 1100 / 3  # a third of release 0.2.0's


class Bench:
    """The inputs, the explorer, and the table."""

    def __init__(self, inputs, stack, clock):
        self.clock = clock
        self.inputs, self.verdicts, self._stack = inputs, Verdicts(), stack
        self._cache = inputs.home / "cache"
        os.environ["PIXELPROOF_CACHE"] = str(self._cache)

    @cached_property
    def pages(self):
        return Pages(*self._stack.enter_context(explorer(self.inputs.home)), self.clock)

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

    def call(self, function, *arguments, **options):
        started = self.clock()
        function(*arguments, **options)
        return self.clock() - started

    def command(self, *arguments):
        return self.call(subprocess.run, [PIXELPROOF, *arguments], check=True, capture_output=True)


def thrice(*arguments):
    """A process's median seconds and its peak megabytes."""
    runs = [run_process(*arguments) for _ in range(3)]
    return median(each.seconds for each in runs), max(each.megabytes for each in runs)


def train(bench, kind):
    options = {"preset": "fast"} | ({"task": kind} if kind == "anomaly" else {})
    flags = [f"--{name}={value}" for name, value in options.items()]
    sizes = (CLIPS, "clips") if kind == "video" else (IMAGES, "images")
    if kind in DENSE_SETS:
        bench.inputs.dense_run(kind)  # makes the imports
        sizes = ANNOTATED, "images"
    bench.time(
        f"train, {kind}",
        *sizes,
        lambda count: [bench.inputs.labelled(kind, count)],
        command=lambda data: bench.command("train", data, "--out", bench.new_path(), *flags),
        Python=lambda data: bench.call(pixelproof.train, data, bench.new_path(), **options),
        browser=partial(bench.pages.train, task=kind),
    )


def audit(bench):
    bench.time(
        "audit",
        IMAGES,
        "images",
        lambda count: [bench.inputs.labelled("classification", count)],
        command=partial(bench.command, "audit"),
        Python=partial(bench.call, pixelproof.audit),
    )


def evaluate(bench):
    run = bench.inputs.run(max(IMAGES))
    bench.time(
        "evaluate",
        IMAGES,
        "images",
        lambda count: [run, bench.inputs.labelled("classification", count, new=True)],
        command=partial(bench.command, "evaluate"),
        Python=partial(bench.call, pixelproof.evaluate),
        browser=bench.pages.evaluate,
    )


def compare(bench):
    bench.time(
        "compare",
        IMAGES,
        "images",
        lambda count: [bench.inputs.run(count), bench.inputs.run(count, "mobilenet")],
        command=partial(bench.command, "compare"),
        Python=partial(bench.call, pixelproof.compare),
        browser=bench.pages.compare,
    )


def suggest(bench):
    bench.time(
        "suggest",
        IMAGES,
        "images",
        lambda count: [bench.inputs.photos(count)],
        command=partial(bench.command, "suggest"),
        Python=partial(bench.call, pixelproof.suggest),
        browser=bench.pages.suggest,
    )


def predict(bench):
    run = bench.inputs.run(max(IMAGES))
    photos = PHOTOS, "photos", lambda count: [run, bench.inputs.photos(count)]
    bench.time(
        "predict",
        *photos,
        command=partial(bench.command, "predict"),
        Python=partial(bench.call, lambda run, folder: pixelproof.load(run).predict(folder)),
        browser=bench.pages.predict,
    )
    bench.time(
        "predict, heat maps",
        *photos,
        command=lambda *given: bench.command("predict", *given, "--heatmaps", bench.new_path()),
    )


def predict_dense(bench, kind):
    run = bench.inputs.dense_run(kind)
    images = NEW_ANNOTATED, "images", lambda count: [run, bench.inputs.photos(count, kind)]
    bench.time(
        f"predict, {kind}",
        *images,
        command=partial(bench.command, "predict"),
        Python=partial(bench.call, lambda run, folder: pixelproof.load(run).predict(folder)),
        browser=bench.pages.predict,
    )
    bench.time(
        f"predict, {kind}, overlays",
        *images,
        command=lambda *given: bench.command("predict", *given, "--overlays", bench.new_path()),
    )


def evaluate_dense(bench, kind):
    run = bench.inputs.dense_run(kind)
    bench.time(
        f"evaluate, {kind}",
        NEW_ANNOTATED,
        "images",
        lambda count: [run, bench.inputs.labelled(kind, count, new=True)],
        command=partial(bench.command, "evaluate"),
        Python=partial(bench.call, pixelproof.evaluate),
        browser=bench.pages.evaluate,
    )


def score(bench, kind):
    """Our own answers stand in for another tool's."""

    def answered(count):
        data, answers = bench.inputs.labelled(kind, count, new=True), bench.new_path()
        if kind == "classification":
            asked = bench.inputs.run(min(IMAGES)), data, "--format", "csv"
            answers = answers.with_suffix(".csv")
            answers.write_text(run_process(PIXELPROOF, "predict", *asked).output, encoding="utf-8")
        else:
            run, files = bench.inputs.dense_run(kind), _ANSWER_FILES[kind]
            bench.command("predict", run, data / "images", files, answers)
        return data, answers

    bench.time(
        f"score, {kind}",
        IMAGES if kind == "classification" else (2, max(NEW_ANNOTATED)),
        "images",
        answered,
        command=lambda *given: bench.command("score", *given, "--part", "all"),
        Python=partial(bench.call, pixelproof.score, part="all"),
    )


def split(bench):
    def table():
        return bench.new_path().with_suffix(".csv")

    bench.time(
        "split",
        IMAGES,
        "images",
        lambda count: [bench.inputs.labelled("classification", count)],
        command=lambda data: bench.command("split", data, "--to", table()),
        Python=lambda data: bench.call(pixelproof.split, data, table()),
    )


def drift(bench, kind):
    run = bench.inputs.dense_run(kind) if kind in DENSE_SETS else bench.inputs.run(max(IMAGES))
    bench.time(
        f"drift, {kind}",
        IMAGES,
        "images",
        lambda count: [run, bench.inputs.photos(count, kind)],
        command=partial(bench.command, "drift"),
        Python=partial(bench.call, pixelproof.drift),
        browser=bench.pages.drift,
    )


def classify(bench):
    run = bench.inputs.run(min(IMAGES), "mobilenet")
    folders = [bench.inputs.photos(count) for count in PHOTOS]
    bench.command("classify", folders[0])  # converts the classifier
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
        command=lambda run: bench.command("export", run, "--to", bench.new_path()),
        Python=lambda run: bench.call(pixelproof.export, run, bench.new_path()),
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
            return bench.call(start, stack, run)

    bench.inputs.photos(1)
    runs = IMAGES, "images", lambda count: [bench.inputs.run(count)]
    bench.time("serve, to the first answer", *runs, command=first_answer)
    with ExitStack() as stack:
        client = start(stack, bench.inputs.run(max(IMAGES)))
        photos = PHOTOS, "photos", lambda count: [client, bench.inputs.photos(count)]
        bench.time("serve", *photos, HTTP=partial(bench.call, post))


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
        Python=partial(bench.call, in_python),
        browser=bench.pages.colour_edit,
    )


def for_each(kinds, feature):
    name = feature.__name__.removesuffix("_dense")
    return {f"{name}-{kind}": partial(feature, kind=kind) for kind in kinds}


_SINGLE = audit, evaluate, compare, split, suggest, predict, classify, export, serve
FEATURES = {
    **for_each(TRAINING_SETS, train),
    **{each.__name__.replace("_", "-"): each for each in (*_SINGLE, colour_edit)},
    **for_each(DENSE_SETS, predict_dense),
    **for_each(DENSE_SETS, evaluate_dense),
    **for_each(("classification", *_ANSWER_FILES), score),
    **for_each(("classification", "detection"), drift),
}


def main():
    options = parser(__doc__)
    text = f"time only the features whose names start so: {', '.join(FEATURES)}"
    options.add_argument("--only", nargs="+", default=[""], metavar="NAME", help=text)
    text = "count processor time, which other work on the machine changes less"
    options.add_argument("--processor-time", action="store_true", help=text)
    given = options.parse_args()
    starts = tuple(given.only)
    if not (wanted := [each for name, each in FEATURES.items() if name.startswith(starts)]):
        options.error(f"no feature's name starts with {' or '.join(starts)}")
    with scratch() as home, ExitStack() as stack:
        clock = processor_seconds if given.processor_time else perf_counter
        bench = Bench(Inputs(given.data, home), stack, clock)
        bench.inputs.run(min(IMAGES))  # converts the backbones, and makes this process's imports
        print("| Feature | Interface | Inputs | Small | Large | Target | |")
        print("|---|---|---|--:|--:|---|---|")
        for feature in wanted:
            feature(bench)
    bench.verdicts.exit()


if __name__ == "__main__":
    main()
