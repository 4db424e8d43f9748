"""pixelproof's presets and its peers as whole processes, on the same training and test images.

It takes hours on two cores, most of it fastai's. Every finished run is kept in --out, so the same
command goes on where it stopped.
"""

import csv
import json
import os
from dataclasses import asdict
from itertools import product
from pathlib import Path
from statistics import geometric_mean, mean, median

import contenders
import numpy as np
from contenders import BALANCED, BEST, DINOV2_SCRIPT, FAST, FASTAI, PRESETS, run_pixelproof
from harness import PIXELPROOF, Verdicts, parser, run_process, scratch
from limit import describe_limit
from photo_sets import SETS, laid_out
from scipy.stats import fisher_exact
from speed_figure import draw

import pixelproof
from pixelproof.data import as_source

ERROR_RATIOS = {BALANCED: 0.75, BEST: 0.65}  # against the DINOv2 script
TIME_RATIOS = {BALANCED: 2.5, BEST: 30}  # against fast
LEAKY = ("coins",)  # its random folds share photos, and its test part does not


def run_missing(journal, photos, out, repeats, names):
    for repeat, name in product(range(repeats), SETS):
        folder = laid_out(photos, name, out)
        for contender in names:
            case = {"set": name, "contender": contender, "repeat": repeat}
            is_too_slow = (contender, name) == (FASTAI, "trashnet")
            if not is_too_slow and not any(case.items() <= row.items() for row in read(journal)):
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
    print("| Set | Program | Errors | Seconds (range) | Runs | Peak MB |\n" + "|---" * 6 + "|")
    for (name, contender), each in results.items():
        times = each["times"]
        print(
            f"| `{name}` | {contender} | {each['errors']:g} of {each['images']} "
            f"| {each['seconds']:.1f} ({times[0]:.1f} to {times[-1]:.1f}) | {len(times)} "
            f"| {each['megabytes']:,.0f} |"
        )
    print()


def pairs(results, ours, peer):
    """By set, where both have run."""
    both = (name for name in SETS if (name, ours) in results and (name, peer) in results)
    return {name: (results[name, ours], results[name, peer]) for name in both}


def is_clearly_worse(we, they):
    """By Fisher's test, since a peer reports only how many images it got wrong."""
    table = [[round(each["errors"]), round(each["images"] - each["errors"])] for each in (we, they)]
    return fisher_exact(table, alternative="greater").pvalue < 0.05


def judge_errors(results, verdicts):
    for ours, peer in product(PRESETS, (DINOV2_SCRIPT, FASTAI)):
        if not (sets := pairs(results, ours, peer)):
            continue
        errors = geometric_mean((a["errors"] + 1) / (b["errors"] + 1) for a, b in sets.values())
        time = geometric_mean(a["seconds"] / b["seconds"] for a, b in sets.values())
        worse = [name for name, pair in sets.items() if is_clearly_worse(*pair)]
        measured = (
            f"error ratio {errors:.2f} in {time:.2f} of the time; clearly worse on "
            f"{', '.join(worse) or 'none'} of {len(sets)} sets"
        )
        if peer == DINOV2_SCRIPT and (most := ERROR_RATIOS.get(ours)):
            verdicts.report(f"{ours} against {peer}", measured, most, errors <= most and not worse)
        else:
            print(f"| {ours} against {peer} | {measured} | | |")


def judge_times(results, verdicts):
    for ours, most in TIME_RATIOS.items():
        sets = pairs(results, ours, FAST).items()
        if ratios := {name: we["seconds"] / fast["seconds"] for name, (we, fast) in sets}:
            measured = ", ".join(f"{name} {ratio:.1f}" for name, ratio in ratios.items())
            verdicts.report(
                f"{ours}, times fast's time", measured, most, max(ratios.values()) <= most
            )


def judge_validation(contender, runs, verdicts):
    gaps = {
        name: 100 * (model["validation"]["balanced_accuracy"] - model["test"]["balanced_accuracy"])
        for name, run in runs.items()
        if name not in LEAKY and (model := run.evidence["models"][run.evidence["chosen"]])
    }
    if gaps:
        each = ", ".join(f"{name} {gap:+.1f}" for name, gap in gaps.items())
        gap, case = mean(gaps.values()), f"{contender}, validation less test"
        verdicts.report(case, f"{gap:+.1f} points ({each})", "within 2", abs(gap) <= 2)


def judge_cracks(run, photos, boxes, verdicts):
    error = 1 - run.evidence["models"][run.evidence["chosen"]]["test"]["balanced_accuracy"]
    verdicts.report("commutators, balanced error", f"{error:.1%}", "3%", error <= 0.03)
    defect, hits = run.classes.index("defect"), []
    with boxes.open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["path"].startswith("test/")]
    for path in sorted({row["path"] for row in rows}):
        seen = run.model.explain(as_source(photos / path))
        if seen.answer["probabilities"].argmax() == defect:
            heat = seen.regions[..., defect] - seen.regions.mean(axis=-1)
            hits.append(any(peaks_near(heat, row) for row in rows if row["path"] == path))
    measured, held = f"{sum(hits)} of {len(hits)} found", bool(hits) and mean(hits) >= 0.8
    verdicts.report("commutators, heat map peaks at the crack", measured, "80%", held)


def peaks_near(heat, box):
    """Whether the centre of the hottest patch is within one patch of the box."""
    peak = np.array(np.unravel_index(heat.argmax(), heat.shape)) + 0.5
    corners = [
        [float(box[side]) for side in each] for each in (("top", "left"), ("bottom", "right"))
    ]
    low, high = np.array(corners) * heat.shape
    return bool((low - 1 <= peak).all() and (peak <= high + 1).all())


def judge_runs(out, truth, verdicts):
    for contender in PRESETS:
        folders = {name: contenders.run_folder(contender, name, out) for name in SETS}
        runs = {name: pixelproof.load(each) for name, each in folders.items() if each.exists()}
        print(
            *(f"{contender}, {n}: {run.record.model.summary}" for n, run in runs.items()), sep="\n"
        )
        judge_validation(contender, runs, verdicts)
        if contender == BALANCED and "commutators" in runs:
            photos = out / "sets/commutators"
            judge_cracks(runs["commutators"], photos, truth / "commutators.csv", verdicts)


def time_first_and_later_runs(food, folder):
    unconverted = os.environ | {"PIXELPROOF_BACKBONES": str(folder / "backbones")}
    first = run_pixelproof(food, folder / "first", "--no-cache", environment=unconverted)
    print(f"A first run on food, with conversion: {first.seconds:.1f} s, {first.megabytes:,.0f} MB")
    print(f"Again, from the cache: {run_pixelproof(food, folder / 'again').seconds:.1f} s")
    command = (PIXELPROOF, "predict", folder / "again", min(food.glob("test/*/*")))
    print(f"predict, one photo: {median(run_process(*command).seconds for _ in range(3)):.1f} s")
    print(describe_limit()[1])


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--out", type=Path, default=Path("build/speed"))
    options.add_argument("--repeats", type=int, default=3)
    options.add_argument("--only", nargs="*", choices=contenders.NAMES, default=contenders.NAMES)
    options.add_argument("--start-up", action="store_true", help="also time first and cached runs")
    arguments, verdicts = options.parse_args(), Verdicts()
    out, names = arguments.out, arguments.only
    out.mkdir(parents=True, exist_ok=True)
    (journal := out / "runs.jsonl").touch()
    contenders.prepare_weights(names)
    with scratch() as folder:
        run_missing(journal, arguments.data / "photos", out, arguments.repeats, names)
        print_table(results := summarise(read(journal), out))
        draw(results, out / "speed.png")
        judge_errors(results, verdicts)
        judge_times(results, verdicts)
        judge_runs(out, arguments.data / "truth", verdicts)
        if arguments.start_up:
            time_first_and_later_runs(out / "sets/food", folder)
    verdicts.exit()
