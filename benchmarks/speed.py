"""`train` and `predict` as whole processes, against a plain timm and scikit-learn script."""

import os
import sys
from statistics import median

from harness import HERE, PIXELPROOF, Verdicts, chosen, parser, run_process, scratch

import pixelproof
from pixelproof.features.backbones import open_backbone
from pixelproof.features.weights import DINOV2


def one_round(food, folder):
    """Each process in turn, so that all meet the same machine."""
    train = (PIXELPROOF, "train", food, "--models", "dinov2", "--out")
    script = (sys.executable, HERE / "peers/timm_script.py", DINOV2, food / "train", food / "valid")
    photo = min(food.glob("valid/*/*.jpg"))
    return {
        "script": run_process(*script, environment={**os.environ, "HF_HUB_OFFLINE": "1"}),
        "train --no-cache": run_process(*train, folder / "fresh", "--no-cache"),
        "train, features cached": run_process(*train, folder / "cached"),
        "predict, one photo": run_process(PIXELPROOF, "predict", folder / "fresh", photo),
    }


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--repeats", type=int, default=3)
    arguments, verdicts = options.parse_args(), Verdicts()
    open_backbone("dinov2")  # conversion happens once, and is not timed
    with scratch() as folder:
        food = arguments.data / "photos/food"
        rounds = [one_round(food, folder / str(number)) for number in range(arguments.repeats)]
        errors = chosen(pixelproof.load(folder / "0/fresh"))["test"]["errors"]

    script = rounds[0]["script"]
    seconds = {name: median(each[name].seconds for each in rounds) for name in rounds[0]}
    print(f"The script takes {seconds['script']:.1f} s and {script.megabytes:.0f} MB.")
    verdicts.report(
        "Errors", errors, f"the script's {int(script.output)}", errors <= int(script.output)
    )
    for name, target in zip(list(seconds)[1:], (3, 5, 20), strict=True):
        ratios = sorted(each["script"].seconds / each[name].seconds for each in rounds)
        measured = (
            f"{median(ratios):.1f} times faster ({ratios[0]:.1f} to {ratios[-1]:.1f}); "
            f"{seconds[name]:.1f} s, {rounds[0][name].megabytes:.0f} MB"
        )
        verdicts.report(name, measured, f"{target} times", median(ratios) >= target)
    verdicts.exit()
