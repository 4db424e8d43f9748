"""How time and memory grow with the images and the classes, on generated sets and crops."""

import argparse
import csv
import json
import os
import re
import shutil
import signal
import subprocess
import time
from functools import partial
from itertools import pairwise
from pathlib import Path

import av
import numpy as np
from harness import PIXELPROOF, Verdicts, run_process, scratch
from PIL import Image, ImageDraw

from pixelproof.features.backbones import open_backbone

CLASSES, SMALL, PHOTO = 10, (32, 32), (512, 384)


def picture(number, size=SMALL):
    """A polygon, whose number of corners is the class, on random colours."""
    rng, corners = np.random.default_rng(number), 3 + number % CLASSES
    colours = Image.fromarray(rng.integers(0, 200, (5, 5, 3), dtype=np.uint8))
    image = colours.resize(size, Image.Resampling.BICUBIC)
    circle = (*rng.uniform(0.35, 0.65, 2) * size, rng.uniform(0.2, 0.35) * min(size))
    fill = tuple(rng.integers(150, 256, 3).tolist())
    ImageDraw.Draw(image).regular_polygon(circle, corners, rng.uniform(0, 360), fill)
    return image


def new_file(folder, number, suffix=".jpg", classes=CLASSES):
    (folder / str(number % classes)).mkdir(parents=True, exist_ok=True)
    return folder / str(number % classes) / f"{number}{suffix}"


def write_images(folder, numbers, size=SMALL, classes=CLASSES):
    for number in numbers:
        picture(number, size).save(new_file(folder, number, classes=classes), quality=90)
    return folder


def write_table(folder, count, label):
    write_images(folder, range(count), classes=1)
    with (folder / "labels.csv").open("w", newline="") as file:
        rows = ((f"0/{number}.jpg", label(number)) for number in range(count))
        csv.writer(file).writerows([("path", "label"), *rows])
    return folder / "labels.csv"


def write_clips(folder, count):
    """Each pans over one picture."""
    for number in range(count):
        with av.open(str(new_file(folder, number, ".mp4")), "w") as file:
            stream = file.add_stream("mpeg4", 10, width=SMALL[0], height=SMALL[1])
            stills = (np.roll(picture(number), shift, axis=1) for shift in range(8))
            for frame in (*(av.VideoFrame.from_ndarray(each, "rgb24") for each in stills), None):
                file.mux(stream.encode(frame))
    return folder


def write_crops(folder, photos, side):
    """Ten overlapping crops of each photo, under names that do not say which."""
    rng = np.random.default_rng(0)
    for label, path in photos:
        (folder / label).mkdir(parents=True, exist_ok=True)
        with Image.open(path) as photo:
            length = min(photo.size) // 2
            for left, top in rng.integers(0, np.subtract(photo.size, length), (10, 2)).tolist():
                crop = photo.resize((side, side), box=(left, top, left + length, top + length))
                crop.convert("RGB").save(folder / label / f"{rng.bytes(8).hex()}.jpg", quality=90)
    return folder


def run_train(data, folder, *options):
    """The finished process. It prints the time of each stage."""
    done = run_process(PIXELPROOF, "train", data, "--out", run := folder / "run", *options)
    evidence = json.loads((run / "evidence.json").read_bytes())
    shutil.rmtree(run)
    steps = ", ".join(f"{step} {seconds:.1f}" for step, seconds in evidence["seconds"].items())
    size = f"{evidence['data']['images']:,} for {evidence['task']}"
    print(f"{size}: {done.seconds:.1f} s ({steps}), {done.megabytes:,.0f} MB", flush=True)
    return done


def growth(folder, report):
    """Ten times the images of each task, with the default preset."""
    writers = {
        "classification": lambda to, n: write_images(to, range(n)),
        "regression": lambda to, n: write_table(to, n, lambda k: k % CLASSES + k % 7 / 7),
        "multilabel": lambda to, n: write_table(to, n, lambda k: f"a{k % 2};b{k % 5}"),
        "anomaly": lambda to, n: write_images(to, range(n), classes=1),
        "video": lambda to, n: write_clips(to, n // 8),
    }
    for model in ("dinov2", "mobilenet"):  # conversion is not timed
        open_backbone(model, size=84)
    for name, write in writers.items():
        sets = (write(folder / f"{name}{count}", count) for count in (800, 8000))
        options = ["--no-cache", *([] if name == "video" else ["--task", name])]
        few, many = (run_train(each, folder, *options).seconds for each in sets)
        measured = f"{few:.1f} and {many:.1f} s: {many / few:.1f} times"
        report(f"Ten times as many, {name}", measured, "12 times", many <= 12 * few)


def crops(folder, report, data, side):
    """Ten times the images, where most overlap some others."""
    sets = ("photos/food", "boxes/aquarium", "masks/facades")
    photos = [(Path(n).name, path) for n in sets for path in sorted((data / n).rglob("*.jpg"))]
    photos = [photos[at] for at in np.random.default_rng(0).permutation(len(photos))]
    options = ("--models=mobilenet", "--no-cache")
    run_train(write_crops(folder / "first", photos[:20], side), folder, *options)  # it converts
    sets = (write_crops(folder / str(count), photos[:count], side) for count in (100, 1000))
    few, many = (run_train(each, folder, *options).processor_seconds for each in sets)
    measured = f"{few:.1f} and {many:.1f} s of processor time: {many / few:.1f} times"
    report("Ten times as many overlapping crops", measured, "11 times", many <= 11 * few)


def additions(folder, report):
    run_train(write_images(folder / "set", range(2000)), folder, "--preset=fast")
    done = run_train(write_images(folder / "set", range(2000, 2020)), folder, "--preset=fast")
    counts = re.findall(r"Computing features: ([\d,]+) of \1$", done.errors, re.MULTILINE)
    report("20 more images", f"{' and '.join(counts)} embedded", 20, counts == ["20"])


def classes(folder, report):
    sets = (write_images(folder / f"in{count}", range(9500), classes=count) for count in (10, 1900))
    few, many = (run_train(each, folder, "--models=pixels", "--no-cache").seconds for each in sets)
    measured = f"{many:.1f} s, against {few:.1f} s in ten classes: {many / few:.1f} times"
    report("1,900 classes of five images", measured, "3 times", many <= 3 * few)


def interruption(folder, report):
    """Ctrl+C at ten moments that are spread over a default run, whose features are cached."""
    run_train(data := write_images(folder / "set", range(2000)), folder)
    moments, waits = np.linspace(1, 0.9 * run_train(data, folder).seconds, 10), []
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would ignore it
    for number, moment in enumerate(moments):
        command = (PIXELPROOF, "train", data, "--out", folder / f"run{number}")
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            time.sleep(moment)
            sent = time.perf_counter()
            process.send_signal(signal.SIGINT)
        if process.returncode:  # else it had finished
            waits.append(time.perf_counter() - sent)
    report(
        f"Ctrl+C, the longest of {len(waits)} waits", f"{max(waits):.1f} s", "2 s", max(waits) <= 2
    )


def memory(folder, report):
    """With the default preset, on images the size of photos.

    A peak varies by some 50 MB between runs, so a slope needs sizes that are far apart.
    """
    counts, photos = (6000, 18_000, 48_000), folder / "photos"
    open_backbone("dinov2"), open_backbone("dinov2", size=210), open_backbone("mobilenet", size=210)
    peaks = [
        run_train(write_images(photos, range(*ends), PHOTO), folder).megabytes
        for ends in pairwise((0, *counts))
    ]
    slope = np.polyfit(counts, peaks, 1)[0] * 2**20 / 1000
    measured = f"{', '.join(f'{each:,.0f}' for each in peaks)} MB: {slope:.1f} kB an image"
    report(f"{counts[0]:,} to {counts[-1]:,} photos", measured, "8 kB", slope <= 8)


def million(folder, report):
    data = write_images(folder / "set", range(1_000_000))
    peak = run_train(data, folder, "--models=pixels").megabytes
    report("One million small images", f"{peak:,.0f} MB", "8 GB", peak <= 8e9 / 2**20)


if __name__ == "__main__":
    every = (growth, additions, classes, interruption, memory, million)
    cases = {case.__name__: case for case in every}
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--only", nargs="+", choices=[*cases, "crops"])
    options.add_argument("--data", type=Path, help="the folder that holds photos/, for `crops`")
    options.add_argument("--side", type=int, default=224, help="of a crop, in pixels")
    arguments, verdicts = options.parse_args(), Verdicts()
    if arguments.data:
        cases["crops"] = partial(crops, data=arguments.data, side=arguments.side)
    elif "crops" in (arguments.only or ()):
        options.error("crops needs --data")
    for name in arguments.only or cases:
        with scratch() as folder:
            os.environ["PIXELPROOF_CACHE"] = str(folder / "cache")
            cases[name](folder, verdicts.report)
    verdicts.exit()
