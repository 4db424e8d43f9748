"""Masks, boxes and points: scores on real sets, time against peers, memory, and the intervals.

Every tool gets one core, and times are processor time, so that other work hardly moves them.
"""

import os
import shutil
import sys
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from contenders import download_for_peers, peer_python
from dense_sets import plain_boxes, plain_masks
from harness import HERE, PIXELPROOF, Verdicts, chosen, parser, run_process, scratch
from PIL import Image

import pixelproof

sys.path.append(str(HERE.parent / "tests"))
import dense_answers

PARTS, GROUPS, POPULATION = 1000, 40, 4000
YOLO_EPOCHS, YOLO_DEFAULT_EPOCHS = 3, 100


def timed(*command, environment=None):
    before = os.times()
    done = run_process(*command, environment=environment)
    after = os.times()
    return replace(done, seconds=sum(after[2:4]) - sum(before[2:4]))


def timed_run(data, arguments, name, *options):
    """The run stays in the workspace, for its report."""
    out = arguments.workspace / "dense" / name
    shutil.rmtree(out, ignore_errors=True)
    done = timed(PIXELPROOF, "train", data, "--out", out, "--no-cache", *options)
    return pixelproof.load(out), done.seconds


def run_peer(arguments, script, *given):
    offline = {**os.environ, "HF_HUB_OFFLINE": "1", "YOLO_OFFLINE": "1"}
    python = peer_python(arguments.workspace)
    return timed(python, HERE / "peers" / script, *map(str, given), environment=offline)


def masks(name, count, arguments, folder, report):
    data, case = folder / name, name + (f", {count} images" if count else "")
    classes = plain_masks(arguments.data / "masks" / name, data, count)
    run, seconds = timed_run(data, arguments, f"{name}{count or ''}")
    mean = chosen(run)["test"]["mean_iou"]
    ious = [each["test"]["score"]["iou"] for each in run.evidence["per_class"]]
    measured = f"mean IoU {mean:.1%} in {seconds:.0f} s"
    if case == "nuclei":
        report(case, f"IoU {ious[1]:.1%}; {measured}", "IoU 94.5%", ious[1] >= 0.945)
    elif case == "facades":
        held = mean >= 0.55 and min(ious) > 0
        report(case, f"{measured}; least {min(ious):.1%}", "55%, and no class at 0", held)
    else:
        report(case, measured, "none", True)
    if arguments.peers:
        done = run_peer(arguments, "unet_script.py", data, len(classes))
        theirs = float(done.output.split()[-1])
        target = "higher" if count else "no lower, in a tenth of the time"
        held = mean > theirs if count else mean >= theirs and 10 * seconds <= done.seconds
        report(f"{case}, the U-Net", f"{theirs:.1%} in {done.seconds:.0f} s", target, held)


def boxes(name, least, arguments, folder, report, count=None, preset="balanced", split="related"):
    data, case = arguments.data / "boxes" / name, f"{name}, {preset}"
    case += f", {count} images" if count else ""
    case += ", with its split as supplied" if split == "random" else ""
    if count:
        plain_boxes(data, folder / name, count)
        data = folder / name
    run, seconds = timed_run(data, arguments, case, "--preset", preset, "--split", split)
    test = chosen(run)["test"]
    measured = (
        f"mAP50 {test['map50']:.1%}, mAP50-95 {test['map50_95']:.1%}, from "
        f"{run.record.split.train_images} images in {seconds:.0f} s"
    )
    report(case, measured, f"mAP50 {least:.0%}", test["map50"] >= least)
    if arguments.peers and case == "blood, balanced":
        plain_boxes(data, folder / name)
        done = run_peer(arguments, "ultralytics_script.py", folder / name, YOLO_EPOCHS)
        theirs = float(done.output.split()[-1]) * YOLO_DEFAULT_EPOCHS / YOLO_EPOCHS
        measured = f"{theirs:.0f} s, or {theirs / seconds:.0f} times as long"
        report(f"{name}, Ultralytics' nano model", measured, "50 times", theirs >= 50 * seconds)


def points(arguments, folder, report):
    data = shutil.copytree(arguments.data / "masks/nuclei", folder / "points")
    table = shutil.copy(arguments.data / "truth/nuclei-points.csv", data)
    run, seconds = timed_run(table, arguments, "points")
    test = chosen(run)["test"]
    measured = f"counts {test['count_error']:.1%} off, F1 {test['f1']:.1%}, in {seconds:.0f} s"
    report("nuclei, from points", measured, "4%", test["count_error"] <= 0.04)


def large(arguments, folder, report):
    """Mosaics of the nuclei, for the run that the case "nuclei" leaves."""
    tile = np.asarray(Image.open(min((arguments.data / "masks/nuclei/test/images").iterdir())))
    rates = []
    for side in (2500, 10_000):
        margins = [(0, side - each) for each in tile.shape[:2]] + [(0, 0)] * (tile.ndim - 2)
        Image.fromarray(np.pad(tile, margins, "symmetric")).save(folder / "large.jpg", quality=92)
        run, out = arguments.workspace / "dense/nuclei", folder / f"masks-{side}"
        done = timed(PIXELPROOF, "predict", run, folder / "large.jpg", "--masks", out)
        rates.append(done.seconds / (side / 1000) ** 2)
    measured = f"{done.megabytes:,.0f} MB, {rates[1]:.1f} s a megapixel ({rates[0]:.1f} s at 6)"
    held = done.megabytes < 2000 and rates[1] < 1.25 * rates[0]
    report("predict, 100 megapixels", measured, "2 GB; time in step with the area", held)


def intervals(arguments, folder, report):
    for task in (dense_answers.SEGMENTATION, dense_answers.DETECTION):
        rng, covered = np.random.default_rng(0), Counter()
        population = dense_answers.simulated(rng, task, POPULATION)
        truth = task.score(population).metrics
        members = np.split(np.arange(len(population)), np.cumsum(np.bincount(population.groups)))
        for _ in range(PARTS):
            drawn = [members[each] for each in rng.integers(POPULATION, size=GROUPS)]
            groups = np.arange(GROUPS).repeat([len(each) for each in drawn])
            part = replace(population.take(np.concatenate(drawn)), groups=groups)
            for key, each in task.score(part).metrics.items():
                covered[key] += each.low <= truth[key].value <= each.high
        for key, count in covered.items():
            case, share = f"{task.name}, interval of {key}", count / PARTS
            report(case, f"{share:.1%}", "92 to 98%", 0.92 <= share <= 0.98)


CASES = {
    **{name: partial(masks, name, None) for name in ("nuclei", "facades", "weeds")},
    **{f"{name}-10": partial(masks, name, 10) for name in ("nuclei", "facades", "weeds")},
    "blood": partial(boxes, "blood", 0.92),
    "blood-40": partial(boxes, "blood", 0.85, count=40),
    "aquarium": partial(boxes, "aquarium", 0.66),
    "aquarium-supplied": partial(boxes, "aquarium", 0.66, split="random"),
    "aquarium-best": partial(boxes, "aquarium", 0.77, preset="best", split="random"),
    "points": points,
    "large": large,
    "intervals": intervals,
}

if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--only", nargs="+", choices=CASES, default=CASES)
    options.add_argument("--peers", action="store_true", help="also run a U-Net and Ultralytics")
    options.add_argument(
        "--workspace", type=Path, default=Path("build/speed"), help="for the peers and the runs"
    )
    arguments, verdicts = options.parse_args(), Verdicts()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    if arguments.peers:  # downloads happen once, and are not timed
        download_for_peers("resnet18")
    for name in arguments.only:
        with scratch() as folder:
            CASES[name](arguments, folder, verdicts.report)
    verdicts.exit()
