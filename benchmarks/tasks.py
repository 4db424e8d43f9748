"""Anomalies, numbers and several labels: scores on real sets, and the honesty of the intervals."""

import os
import shutil
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import task_simulations as simulations
from contenders import download_for_peers, peer_python
from harness import HERE, PIXELPROOF, Verdicts, chosen, parser, run_process, scratch, train
from scipy.stats import binom

import pixelproof
from pixelproof.data import Notation
from pixelproof.options import Options
from pixelproof.tasks import TASKS

PARTS, BURST_SETS = 1000, 60


def timed_run(data, folder, arguments, *options):
    """The run and its seconds. Beside a peer it gets no help from the cache."""
    out = Path(tempfile.mkdtemp(dir=folder)) / "run"
    cache = ["--no-cache"] * arguments.peers
    done = run_process(PIXELPROOF, "train", data, "--out", out, *options, *cache)
    return pixelproof.load(out), done.seconds


def run_peer(arguments, script, data):
    """Its score and its seconds."""
    python, offline = peer_python(arguments.workspace), {**os.environ, "HF_HUB_OFFLINE": "1"}
    done = run_process(python, HERE / "peers" / script, data, environment=offline)
    return float(done.output.split()[-1]), done.seconds


def anomaly(name, least, arguments, folder, report):
    data = folder / name
    for part in ("train/good", "test"):
        shutil.copytree(arguments.data / "photos" / name / part, data / part)
    run, seconds = timed_run(data, folder, arguments)
    test, good = chosen(run)["test"], run.evidence["test_detection"]["good"]
    measured = f"{test['auroc']:.1%}, with {test['sensitivity']:.0%} of the defects flagged"
    report(f"{name}, AUROC", measured, f"{least:.0%}", test["auroc"] >= least)
    rate = good["rate"]["value"]
    measured = f"{rate:.1%} ({good['flagged']} of {good['images']})"
    report(f"{name}, false alarms when 5% is asked", measured, "2 to 10%", 0.02 <= rate <= 0.1)
    if arguments.peers:
        auroc, theirs = run_peer(arguments, "anomalib_script.py", data)
        measured = f"{test['auroc']:.1%} in {seconds:.0f} s, against {auroc:.1%} in {theirs:.0f} s"
        held = test["auroc"] >= auroc and 3 * seconds <= theirs
        report(f"{name}, against PatchCore", measured, "no lower, in a third of the time", held)


def regression(name, most, arguments, folder, report, preset="balanced"):
    data, options = arguments.data / "tables" / name, ("--task", "regression", "--preset", preset)
    run, seconds = timed_run(data, folder, arguments, *options)
    test, case = chosen(run)["test"], f"{name}, {preset}"
    error, median = test["mean_absolute_error"], run.evidence["models"]["dummy"]["test"]
    measured = (
        f"{error:.3f} by {run.record.chosen} (the median: {median['mean_absolute_error']:.3f})"
    )
    report(f"{case}, mean absolute error", measured, most, error <= most)
    covered = test["coverage"]
    report(f"{case}, 90% intervals", f"{covered:.1%}", "85 to 95%", 0.85 <= covered <= 0.95)
    if arguments.peers and preset == "balanced":
        other, theirs = run_peer(arguments, "fastai_regression.py", data / "labels.csv")
        measured = f"{error:.3f} in {seconds:.0f} s, against {other:.3f} in {theirs:.0f} s"
        held = error < other and 5 * seconds <= theirs
        report(f"{name}, against fastai", measured, "lower, in a fifth of the time", held)


def scenes(arguments, folder, report):
    run, _ = timed_run(arguments.data / "tables/scenes", folder, arguments)
    precision = chosen(run)["test"]["mean_average_precision"]
    report("scenes, mean average precision", f"{precision:.1%}", "96%", precision >= 0.96)


def estimates(task, answers):
    """Each metric of the first model, and its lead over the second, with their intervals."""
    metrics, lead = task.score(answers[0], in_full=True).metrics, task.compare(*answers)
    found = {key: (each.value, each.interval) for key, each in metrics.items()}
    return found | {"paired difference": (lead.difference, lead.interval)}


def intervals(arguments, folder, report):
    for name, labels, simulate in (
        ("regression", ["-1", "0", "1"], simulations.regression_answers),
        ("multilabel", [*"abcd"], simulations.multilabel_answers),
        ("anomaly", ["good"], simulations.anomaly_answers),
    ):
        rng, notation = np.random.default_rng(0), Notation(TASKS[name].kind)
        task = TASKS[name].from_labels([*map(notation.parse, labels)], Options(), notation)
        truth, covered = estimates(task, simulate(rng, 200_000)), Counter()
        for _ in range(PARTS):
            for key, (_, (low, high)) in estimates(task, simulate(rng, simulations.GROUPS)).items():
                covered[key] += low <= truth[key][0] <= high
        for key, count in covered.items():
            share = count / PARTS
            report(f"{name}, interval of {key}", f"{share:.1%}", "92 to 98%", 0.92 <= share <= 0.98)


def bursts(arguments, folder, report):
    most = int(binom.ppf(0.95, BURST_SETS, 0.05))
    for task in ("regression", "multilabel", "anomaly"):
        sets = (
            simulations.random_bursts(np.random.default_rng(n), task) for n in range(BURST_SETS)
        )
        runs = (train(each, folder, task=task, models="pixels", pictures=False) for each in sets)
        claims = sum("beats the baseline" in run.conclusion for run in runs)
        measured = f"{claims} of {BURST_SETS} claim to beat the baseline"
        report(f"{task}, bursts with random targets", measured, f"at most {most}", claims <= most)


CASES = {
    "commutators": lambda *given: anomaly("commutators", 0.98, *given),
    "solar-cells": lambda *given: anomaly("solar-cells", 0.88, *given),
    "dials": lambda *given: regression("dials", 0.62, *given),
    "dials-best": lambda *given: regression("dials", 0.45, *given, preset="best"),
    "platelets": lambda *given: regression("platelets", 0.70, *given),
    "scenes": scenes,
    "intervals": intervals,
    "bursts": bursts,
}

if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--only", nargs="+", choices=CASES, default=CASES)
    options.add_argument("--peers", action="store_true", help="also time anomalib and fastai")
    options.add_argument(
        "--workspace", type=Path, default=Path("build/speed"), help="for the peers' environment"
    )
    arguments, verdicts = options.parse_args(), Verdicts()
    if arguments.peers:  # downloads happen once, and are not timed
        download_for_peers("wide_resnet50_2", "convnext_tiny.fb_in22k")
    for name in arguments.only:
        with scratch() as folder:
            CASES[name](arguments, folder, verdicts.report)
    verdicts.exit()
