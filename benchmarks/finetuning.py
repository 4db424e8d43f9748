"""`balanced` and `best` against a script that fine-tunes DINOv2-S. It takes hours on a CPU."""

import csv
import gzip
import json
import shutil
import sys
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from harness import HERE, PIXELPROOF, Verdicts, parser, run_process
from photo_sets import laid_out
from PIL import Image

SCRIPT = "script"
CONTENDERS = (SCRIPT, "balanced", "best")
SETS = {  # with the script's size and epochs
    "grocery-apples": (224, 8),
    "trashnet": (224, 6),
    "solar-cells": (224, 8),
    "brain-mri": (224, 6),
    "mnist": (112, 10),
    "dials": (112, 12),
}
# The default split keeps all of these. It would set images of the others aside, so there it is
# turned off, and all contenders learn from the same images.
_KEPT_WHOLE = ("grocery-apples",)
_DIGITS = {"train": ("train", 600), "test": ("t10k", 2000)}


def digit_rows(data, folder):
    for split, (prefix, count) in _DIGITS.items():
        pixels, labels = (
            np.frombuffer(gzip.decompress((data / "mnist" / name).read_bytes()), np.uint8)
            for name in (f"{prefix}-images-idx3-ubyte.gz", f"{prefix}-labels-idx1-ubyte.gz")
        )
        for number, image in enumerate(pixels[16:].reshape(-1, 28, 28)[:count]):
            Image.fromarray(image).save(folder / f"{split}{number}.png")
            yield f"{split}{number}.png", f"digit {labels[8 + number]}", split


def table_of(name, data, workspace):
    """One table of paths, labels and parts, which all contenders read. It is made once."""
    folder = workspace / "sets" / name
    if (table := folder / "table.csv").exists():
        return table
    if name == "mnist":
        folder.mkdir(parents=True)
        rows = list(digit_rows(data, folder))
    elif name == "dials":
        shutil.copytree(data / "tables/dials/images", folder / "images")
        _, *rows = csv.reader((data / "tables/dials/labels.csv").read_text().splitlines())
    else:
        files = sorted(laid_out(data / "photos", name, workspace).glob("*/*/*"))
        # pixelproof never learns from a copy of a test image, so the script may not either.
        tested = {path.read_bytes() for path in files if path.parts[-3] == "test"}
        files = [e for e in files if e.parts[-3] == "test" or e.read_bytes() not in tested]
        rows = [(path.relative_to(folder), path.parts[-2], path.parts[-3]) for path in files]
    with table.open("w", newline="") as file:
        csv.writer(file).writerows([("path", "label", "split"), *rows])
    return table


def run_contender(contender, name, table, workspace):
    """Its test errors, or its mean absolute error, and its seconds."""
    if contender == SCRIPT:
        script = HERE / "peers/finetuning_script.py"
        done = run_process(sys.executable, script, table, *map(str, SETS[name]))
        return float(done.output.split()[-1]), done.seconds
    run = workspace / "runs" / f"{name}-{contender}"
    shutil.rmtree(run, ignore_errors=True)
    split = "related" if name in _KEPT_WHOLE else "random"
    options = ("--preset", contender, "--split", split, "--no-cache")
    done = run_process(PIXELPROOF, "train", table, "--out", run, *options)
    evidence = json.loads((run / "evidence.json").read_bytes())
    test = evidence["models"][evidence["chosen"]]["test"]
    return test["mean_absolute_error" if name == "dials" else "errors"], done.seconds


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("workspace", type=Path, help="keeps the sets, the runs and their results")
    options.add_argument("--only", nargs="+", choices=SETS, default=SETS)
    options.add_argument("--contenders", nargs="+", choices=CONTENDERS, default=CONTENDERS)
    arguments, verdicts, errors = options.parse_args(), Verdicts(), {}
    for name in arguments.only:
        table = table_of(name, arguments.data, arguments.workspace)
        for contender in arguments.contenders:
            kept = arguments.workspace / f"{name}-{contender}.json"
            if not kept.exists():
                outcome = run_contender(contender, name, table, arguments.workspace)
                kept.write_text(json.dumps(outcome))
            errors[name, contender], seconds = json.loads(kept.read_text())
            print(f"| {name} | {contender} | {errors[name, contender]:.3g} | {seconds:.0f} s |")
    for other, most in ((SCRIPT, 0.8), ("balanced", 0.75)):
        if {other, "best"} <= set(arguments.contenders):
            ratio = geometric_mean(errors[n, "best"] / errors[n, other] for n in arguments.only)
            verdicts.report(f"best against {other}", f"{ratio:.2f}", most, ratio <= most)
    verdicts.exit()
