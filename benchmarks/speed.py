"""pixelproof and its peers as whole processes, in turn, on the same training and test images.

It takes an hour or more on two cores, most of it fastai's. Every finished run is kept in --out, so
the same command goes on where it stopped.
"""

import json
import os
from dataclasses import asdict
from itertools import product
from pathlib import Path
from statistics import median

import contenders
from contenders import DEFAULTS, DINOV2_SCRIPT, FASTAI, OUR_DINOV2, run_pixelproof
from harness import PIXELPROOF, Verdicts, parser, run_process, scratch, train
from limit import describe_limit
from photo_sets import SETS, lay_out
from speed_figure import draw

# Ours, the peer, the sets with the least speed-up, and how many more errors the peer must make.
TARGETS = (
    (OUR_DINOV2, DINOV2_SCRIPT, {"food": 4, "trashnet": 5}, 0),
    (DEFAULTS, FASTAI, dict.fromkeys(SETS, 10), 1),
)


def run_missing(journal, photos, out, repeats, names):
    for repeat, name in product(range(repeats), SETS):
        if not (folder := out / "sets" / name).exists():
            lay_out(photos, name, folder)
        for contender in names:
            case = {"set": name, "contender": contender, "repeat": repeat}
            if not any(case.items() <= row.items() for row in read(journal)):
                outcome = contenders.run_contender(contender, folder, out)
                with journal.open("a") as file:
                    print(json.dumps(case | asdict(outcome)), file=file)


def read(journal):
    return [json.loads(line) for line in journal.read_text().splitlines()]


def summarise(rows, out):
    """By set and contender: the medians, every time, and the accuracy."""
    results = {}
    for name, contender in product(SETS, contenders.NAMES):
        if runs := [row for row in rows if (row["set"], row["contender"]) == (name, contender)]:
            result = {key: median(row[key] for row in runs) for key in ("seconds", "errors")}
            result["megabytes"] = max(row["megabytes"] for row in runs)
            result["times"] = sorted(row["seconds"] for row in runs)
            result["images"] = len(list(out.glob(f"sets/{name}/test/*/*")))
            results[name, contender] = result
    return results


def print_table(results):
    print(
        "| Set | Program | Errors | Seconds (range) | Runs | Peak MB |\n|---|---|---|---|---|---|"
    )
    for (name, contender), each in results.items():
        times = each["times"]
        print(
            f"| `{name}` | {contender} | {each['errors']:g} of {each['images']} "
            f"| {each['seconds']:.1f} ({times[0]:.1f} to {times[-1]:.1f}) | {len(times)} "
            f"| {each['megabytes']:,.0f} |"
        )
    print()


def judge(results, verdicts):
    for ours, peer, speed_ups, more_errors in TARGETS:
        for name, least in speed_ups.items():
            if (name, ours) in results and (name, peer) in results:
                we, they = results[name, ours], results[name, peer]
                case, ratio = f"{ours} against {peer}, {name}", they["seconds"] / we["seconds"]
                low, high = they["times"][0] / we["times"][-1], they["times"][-1] / we["times"][0]
                speed = f"{ratio:.1f} times faster ({low:.1f} to {high:.1f})"
                verdicts.report(case, speed, f"{least} times", ratio >= least)
                errors = f"{we['errors']:g} errors against {they['errors']:g}"
                held = we["errors"] + more_errors <= they["errors"]
                verdicts.report(case, errors, "fewer" if more_errors else "no more", held)


def judge_first_and_later_runs(food, folder, script_seconds, verdicts):
    unconverted = os.environ | {"PIXELPROOF_BACKBONES": str(folder / "backbones")}
    first = run_pixelproof(food, "--no-cache", environment=unconverted)
    print(f"A first run on food, with conversion: {first.seconds:.1f} s, {first.megabytes:,.0f} MB")
    run, photo = train(food, folder, models="dinov2"), min(food.glob("test/*/*"))
    later = {
        "train --models dinov2, cached": (lambda: run_pixelproof(food, "--models", "dinov2"), 5),
        "predict, one photo": (lambda: run_process(PIXELPROOF, "predict", run.folder, photo), 20),
    }
    for case, (measure, least) in later.items():
        seconds = median(measure().seconds for _ in range(3))
        speed = f"{seconds:.1f} s, {script_seconds / seconds:.1f} times faster than the script"
        verdicts.report(case, speed, f"{least} times", script_seconds / seconds >= least)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--out", type=Path, default=Path("build/speed"))
    options.add_argument("--repeats", type=int, default=3)
    options.add_argument("--only", nargs="*", choices=contenders.NAMES, default=contenders.NAMES)
    arguments, verdicts = options.parse_args(), Verdicts()
    out = arguments.out
    out.mkdir(parents=True, exist_ok=True)
    (journal := out / "runs.jsonl").touch()
    contenders.prepare_weights()
    with scratch() as folder:
        run_missing(journal, arguments.data / "photos", out, arguments.repeats, arguments.only)
        print_table(results := summarise(read(journal), out))
        draw(results, out / "speed.png")
        judge(results, verdicts)
        if script := results.get(("food", DINOV2_SCRIPT)):
            judge_first_and_later_runs(out / "sets/food", folder, script["seconds"], verdicts)
    print(describe_limit()[1])
    verdicts.exit()
