"""How well default settings do on real photos, and on small defects with the documented options."""

import shutil
from collections import defaultdict

import numpy as np
import simulated
from harness import Verdicts, chosen, parser, scratch, train


def food(photos, folder, report):
    run = train(photos / "food", folder)
    test, known = chosen(run)["test"], run.evidence["unknown"]["test_known"]
    report("food, valid", f"{test['errors']} of {test['images']} wrong", "3", test["errors"] <= 3)
    report("food model knows its valid photos", f"{known:.1%}", "90%", known >= 0.9)
    waste = np.mean([each.known for each in run.predict(photos / "trashnet")])
    report("food model knows trashnet", f"{waste:.1%}", "at most 2%", waste <= 0.02)


def apples(photos, folder, report):
    run = train(photos / "grocery-apples", folder)
    test, aside = chosen(run)["test"], sum(run.evidence["split"]["set_aside"].values())
    measured = f"{test['accuracy']:.1%} of {test['images']}, {aside} training images set aside"
    report("grocery-apples, test", measured, "87%", test["accuracy"] >= 0.87)


def trashnet(photos, folder, report):
    validation = chosen(train(photos / "trashnet", folder, split="random", test=False))[
        "validation"
    ]
    measured = f"{validation['accuracy']:.1%} (balanced {validation['balanced_accuracy']:.1%})"
    report("trashnet, random split, validation", measured, "95%", validation["accuracy"] >= 0.95)
    run = train(photos / "trashnet", folder)
    error, accuracy = run.evidence["calibration"]["test_error"], chosen(run)["test"]["accuracy"]
    measured = f"{error:.3f}, at {accuracy:.1%} accuracy"
    report("trashnet, calibration error on test", measured, "under 0.05", error < 0.05)


def defects(photos, folder, report):
    simulated.parts(folder / "parts", 500, 15, side=1000, defect=20, seed=0)
    simulated.parts(folder / "new parts", 200, 100, side=1000, defect=20, seed=1)
    run = train(folder / "parts", folder, models="mobilenet", size=512, catch="defective=0.95")
    caught, alarms = (
        np.mean([each.flagged for each in run.predict(folder / "new parts" / label)])
        for label in ("defective", "good")
    )
    measured = f"{caught:.0%} caught, {alarms:.1%} false alarms"
    report(
        "20 px defects in 1,000 px parts", measured, "80% at 5%", caught >= 0.8 and alarms <= 0.05
    )


def few_images(photos, folder, report):
    """Twenty random subsets of a training part, each tested on the rest of that part."""
    for name, count in ((n, count) for n in ("food", "coins", "solar-cells") for count in (10, 30)):
        errors = defaultdict(list)
        for seed in range(20):
            subset = _subset(photos / name / "train", count, seed, folder / "subset")
            run = train(subset, folder, split="random", pictures=False)
            for model, record in [*run.evidence["models"].items(), ("chosen", chosen(run))]:
                errors[model].append(100 * (1 - record["test"]["balanced_accuracy"]))
            shutil.rmtree(run.folder)
        ours, _ = np.mean(errors.pop("chosen")), errors.pop("ensemble", None)
        best = min(errors, key=lambda model: np.mean(errors[model]))
        measured = f"{ours:.1f}% wrong; {best} alone {np.mean(errors[best]):.1f}%"
        held = ours <= np.mean(errors[best]) + 1
        report(f"{name}, {count} images a class", measured, "within a point", held)


def _subset(source, count, seed, target):
    shutil.rmtree(target, ignore_errors=True)
    rng = np.random.default_rng(seed)
    for label in sorted(source.iterdir()):
        for number, path in enumerate(rng.permutation(sorted(label.iterdir()))):
            part = target / ("train" if number < count else "test") / label.name
            part.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, part)
    return target


if __name__ == "__main__":
    cases = {case.__name__: case for case in (food, apples, trashnet, defects, few_images)}
    options = parser(__doc__)
    options.add_argument("--only", nargs="+", choices=cases, default=cases)
    arguments, verdicts = options.parse_args(), Verdicts()
    for name in arguments.only:
        with scratch() as folder:
            cases[name](arguments.data / "photos", folder, verdicts.report)
    verdicts.exit()
