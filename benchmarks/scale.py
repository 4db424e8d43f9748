"""Ten times the images, and then 1% more with the cache on: `train --models mobilenet`."""

import argparse
import json
import os
import re

import numpy as np
from harness import PIXELPROOF, Verdicts, run_process, scratch
from PIL import Image, ImageDraw

CLASSES = 10


def write_images(folder, numbers, side):
    """Distinct pictures: a polygon, whose number of corners is the class, on random colours."""
    for number in numbers:
        rng, corners = np.random.default_rng(number), 3 + number % CLASSES
        colours = Image.fromarray(rng.integers(0, 200, (5, 5, 3), dtype=np.uint8))
        image = colours.resize((side, side), Image.Resampling.BICUBIC)
        circle = (*rng.uniform(0.35, 0.65, 2) * side, rng.uniform(0.2, 0.35) * side)
        fill = tuple(rng.integers(150, 256, 3).tolist())
        ImageDraw.Draw(image).regular_polygon(circle, corners, rng.uniform(0, 360), fill)
        (folder / str(corners)).mkdir(parents=True, exist_ok=True)
        image.save(folder / str(corners) / f"{number}.jpg", quality=90)


def run_train(photos, run, *options):
    """The finished process, and how many images it embedded."""
    done = run_process(PIXELPROOF, "train", photos, "--models=mobilenet", "--out", run, *options)
    evidence = json.loads((run / "evidence.json").read_bytes())
    steps = ", ".join(f"{step} {seconds:.1f}" for step, seconds in evidence["seconds"].items())
    images = evidence["data"]["images"]
    print(
        f"{images:,} images: {done.seconds:.1f} s ({steps}), {done.megabytes:,.0f} MB", flush=True
    )
    counts = re.findall(r"Computing features: ([\d,]+) of \1$", done.errors, re.MULTILINE)
    return done, sum(int(count.replace(",", "")) for count in counts)


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--images", type=int, default=10_000, help="the smaller number")
    options.add_argument("--side", type=int, default=32, help="above 40, grouping needs DINOv2")
    arguments, verdicts = options.parse_args(), Verdicts()
    few, side = arguments.images, arguments.side
    with scratch() as folder:
        os.environ["PIXELPROOF_CACHE"] = str(folder / "cache")
        photos = folder / "photos"
        write_images(photos, range(100), side)
        run_process(PIXELPROOF, "train", photos, "--models=mobilenet", "--out", folder / "converts")
        write_images(photos, range(100, few), side)
        small, _ = run_train(photos, folder / "small", "--no-cache")
        write_images(photos, range(few, few + few // 100), side)
        _, embedded = run_train(photos, folder / "more")
        verdicts.report("1% more", f"{embedded} embedded", few // 100, 0 < embedded <= few // 100)
        write_images(photos, range(few + few // 100, 10 * few), side)
        large, _ = run_train(photos, folder / "large", "--no-cache")
    ratio = large.seconds / small.seconds
    verdicts.report("Ten times the images", f"{ratio:.1f} times the time", "12 times", ratio <= 12)
    verdicts.report("Its memory", f"{large.megabytes:,.0f} MB", "6 GB", large.megabytes <= 6000)
    verdicts.exit()
