"""Test accuracy of the trained networks, through the same code as `pixelproof train`.

    python benchmarks/networks_accuracy.py mnist [MNIST_FOLDER] [--seeds N]
    python benchmarks/networks_accuracy.py finetune TRASHNET_FOLDER [--seeds N]

Every setting is the default. The exit status is 1 if a target is missed.
"""

import argparse
import statistics

from harness import Verdicts, scratch, train

LEAST_ACCURACY = {"mlp": 0.95, "cnn": 0.985, "tiny": 0.993}
MOST_SET_ASIDE, LEAST_GAIN = 0.01, 0.03


def runs_of(data, models, seeds):
    """Each seed's evidence, and the rows of its images."""
    for seed in range(seeds):
        with scratch() as folder:
            run = train(data, folder, models=models, seed=seed, pictures=False)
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


def mnist(data, seeds, report):
    runs = list(runs_of(data, list(LEAST_ACCURACY), seeds))
    for name, least in LEAST_ACCURACY.items():
        accuracy = mean_score(runs, name, "accuracy")
        report(name, f"mean {accuracy:.2%}", f"{least:.1%}", accuracy >= least)
    evidence, rows = runs[0]
    aside, training = (sum(row.part == part for row in rows) for part in ("excluded", "train"))
    share = aside / (aside + training)
    measured = f"{aside} training digits, {share:.2%}"
    report("Set aside", measured, f"under {MOST_SET_ASIDE:.0%}", share < MOST_SET_ASIDE)
    grouping, tiny = evidence["seconds"]["group"], evidence["models"]["tiny"]["seconds"]
    report("Grouping", f"{grouping:.0f} s", f"under tiny's {tiny:.0f} s", grouping < tiny)


def finetune(data, seeds, report):
    runs = list(runs_of(data, ["mobilenet", "finetune"], seeds))
    for measure in ("accuracy", "balanced_accuracy"):
        frozen, tuned = (mean_score(runs, name, measure) for name in ("mobilenet", "finetune"))
        text = f"{frozen:.1%} to {tuned:.1%}, {100 * (tuned - frozen):+.1f} points"
        report(measure, text, f"{100 * LEAST_GAIN:+.0f} points", tuned - frozen >= LEAST_GAIN)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("benchmark", choices=["mnist", "finetune"])
    parser.add_argument("data", nargs="?", default="mnist")
    parser.add_argument("--seeds", type=int, default=3)
    options, verdicts = parser.parse_args(), Verdicts()
    benchmark = mnist if options.benchmark == "mnist" else finetune
    benchmark(options.data, options.seeds, verdicts.report)
    verdicts.exit()
