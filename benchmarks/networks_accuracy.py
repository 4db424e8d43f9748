"""Test accuracy of the trained networks, through the same code as `pixelproof train`.

    python benchmarks/networks_accuracy.py mnist [MNIST_FOLDER] [--seeds N]
    python benchmarks/networks_accuracy.py finetune TRASHNET_FOLDER [--seeds N]

Every setting is the default. The exit status is 1 if a target is missed.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from pixelproof.pipeline.train import train

LEAST_ACCURACY = {"mlp": 0.95, "cnn": 0.985, "tiny": 0.993}
MOST_SET_ASIDE, LEAST_GAIN = 0.01, 0.03


def runs_of(data, models, seeds):
    """Each seed's evidence, and the rows of its images."""
    for seed in range(seeds):
        with tempfile.TemporaryDirectory() as folder:
            run = train(data, Path(folder) / "run", models=models, seed=seed, pictures=False)
            for name in models:
                record = run.evidence["models"][name]
                line = (
                    "{accuracy:.2%}, balanced {balanced_accuracy:.2%}, {errors} errors in {images}"
                ).format(**record["test"])
                chosen = ", chosen and refitted" * (name == run.evidence["chosen"])
                print(
                    f"seed {seed}  {name:<10}{line}, {record['seconds']:.0f} s{chosen}", flush=True
                )
            yield run.evidence, run.images


def mean_score(runs, model, measure):
    return statistics.mean(evidence["models"][model]["test"][measure] for evidence, _ in runs)


def report(text, met):
    print(f"{text}: {'met' if met else 'MISSED'}")
    return met


def mnist(data, seeds):
    runs = list(runs_of(data, list(LEAST_ACCURACY), seeds))
    for name, least in LEAST_ACCURACY.items():
        accuracy = mean_score(runs, name, "accuracy")
        yield report(f"{name}: mean {accuracy:.2%}, target {least:.1%}", accuracy >= least)
    evidence, rows = runs[0]
    aside, training = (sum(row.part == part for row in rows) for part in ("excluded", "train"))
    share = aside / (aside + training)
    yield report(f"Set aside: {aside} training digits, {share:.2%}", share < MOST_SET_ASIDE)
    grouping, tiny = evidence["seconds"]["group"], evidence["models"]["tiny"]["seconds"]
    yield report(f"Grouping {grouping:.0f} s, tiny {tiny:.0f} s", grouping < tiny)


def finetune(data, seeds):
    runs = list(runs_of(data, ["mobilenet", "finetune"], seeds))
    for measure in ("accuracy", "balanced_accuracy"):
        frozen, tuned = (mean_score(runs, name, measure) for name in ("mobilenet", "finetune"))
        text = f"{measure}: {frozen:.1%} to {tuned:.1%}, {100 * (tuned - frozen):+.1f} points"
        yield report(text, tuned - frozen >= LEAST_GAIN)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("benchmark", choices=["mnist", "finetune"])
    parser.add_argument("data", nargs="?", default="mnist")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    benchmark = mnist if options.benchmark == "mnist" else finetune
    verdicts = list(benchmark(options.data, options.seeds))
    sys.exit(0 if all(verdicts) else 1)
