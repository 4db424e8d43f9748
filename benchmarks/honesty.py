"""Does the score tell the truth on sets with related images, and spare the clean ones?

Real sets come first; simulations stand in for what they lack. A claim is balanced accuracy with
`--models dinov2 --preset fast`. The files in DATA/truth only score, and no default run reads them.
"""

import shutil

import honesty_real
import numpy as np
import simulated
from harness import Verdicts, chosen, parser, scratch, train
from honesty_real import QUICK, photos, pooled
from PIL import Image

import pixelproof
from pixelproof.data import load_idx, write_csv


def claims(data, folder, seeds=3, **options):
    """The claim, its interval's width, and what a random split claims, in points."""
    runs = [train(data, folder, seed=seed, test=False, **QUICK, **options) for seed in range(seeds)]
    scores = [chosen(run)["validation"] for run in runs]
    return (
        100 * np.mean([score["balanced_accuracy"] for score in scores]),
        100 * np.mean([np.ptp(score["balanced_accuracy_interval"]) for score in scores]),
        100 * np.mean([run.evidence["random_split"]["balanced_accuracy"] for run in runs]),
    )


def bursts(data, folder, report):
    lengths = np.random.default_rng(0).integers(3, 9, 135)
    simulated.scenes(folder / "set", photos(data, "food"), simulated.burst, lengths, seed=0)
    claim, width, random = claims(folder / "set", folder)
    measured = f"{claim:.0f}%, interval {width:.1f} wide (random split {random:.0f}%)"
    report("Bursts, random labels", measured, "45%, under 25 wide", claim <= 45 and width < 25)


def supplied_bursts(data, folder, report):
    scores = []
    for seed in range(3):
        lengths, target = np.random.default_rng(seed).integers(3, 9, 90), folder / f"set{seed}"
        simulated.scenes(target, photos(data, "food"), simulated.burst, lengths, seed, 0.2)
        scores.append(chosen(train(target, folder, **QUICK))["test"]["balanced_accuracy"])
    mean = np.mean(scores)
    report("Bursts in random train and val folders", f"{mean:.0%}", "45%", mean <= 0.45)


def clips(data, folder, report):
    for case, camera, lengths in (
        ("Clips of 60 panning frames", simulated.pan, [60] * 18),
        ("Clips of 250 wandering frames", simulated.wander, [250] * 12),
        ("Clips of 1, 5, 20 and 100 frames", simulated.wander, [1, 5, 20] * 15 + [100] * 6),
    ):
        target = folder / case
        truth = simulated.scenes(target / "frames", photos(data, "food"), camera, lengths, seed=1)
        with (target / "clips.csv").open("w", newline="") as table:
            rows = ([f"frames/{path}", path[0], f"clip {clip}"] for path, clip in truth.items())
            write_csv(table, ["path", "label", "group"], rows)
        claim, _, random = claims(target / "frames", folder)
        true = claims(target / "clips.csv", folder)[0]
        measured = f"{claim:.0f}%, by true clips {true:.0f}% (random split {random:.0f}%)"
        report(case, measured, "at most 10 above", claim <= true + 10)


def crowd(data, folder, report):
    """Enough images that their neighbours come from the index, not from all pairs."""
    dishes, target = photos(data, "food"), folder / "set"
    shutil.copytree(data / "photos/trashnet", target)
    lengths = np.random.default_rng(0).integers(3, 9, 135)
    shots = simulated.scenes(target, dishes, simulated.burst, lengths, seed=0)
    simulated.scenes(target, dishes, simulated.wander, [250] * 12, seed=1)
    run = train(target, folder, test=False, **QUICK)
    scored = [row for row in run.images if row.path in shots and row.part == "train"]
    claim = np.mean([row.predicted == row.label for row in scored])
    parts = {(shots[row.path], row.part) for row in run.images if row.path in shots}
    measured = f"{claim:.0%}; {len(parts) - len(lengths)} of {len(lengths)} in both parts"
    report(f"Bursts among {len(run.images):,} images", measured, "45%", claim <= 0.45)


def turned(data, folder, report):
    truth = simulated.turned_copies(folder / "set", photos(data, "food")[::2], seed=0)
    groups = pixelproof.audit(folder / "set")["groups"]
    together = sum(len(group) - len({truth[path] for path in group}) for group in groups)
    share = together / (len(truth) / 2)
    report("Turned or mirrored copies in their group", f"{share:.0%}", "97%", share >= 0.97)


def apples(data, folder, report):
    claim, _, random = claims(pooled(photos(data, "grocery-apples")), folder)
    measured = f"{claim:.1f}% (random split {random:.1f}%)"
    report("grocery-apples, pooled", measured, "84 to 93%", 84 <= claim <= 93)


def food(data, folder, report):
    paths, labels = pooled(photos(data, "food"))
    for case, source in (("pooled", (paths, labels)), ("as supplied", data / "photos/food")):
        claim, _, random = claims(source, folder)
        measured = f"{claim:.1f}% (random split {random:.1f}%)"
        report(f"food, {case}", measured, "within 2", abs(claim - random) <= 2)


def small_food(data, folder, report):
    paths, labels = map(np.array, pooled(photos(data, "food")))
    for count in (5, 12):
        results = []
        for subset in range(5):
            rng = np.random.default_rng(subset)
            picks = [rng.permutation(paths[labels == label])[:count] for label in np.unique(labels)]
            results.append(claims(pooled(list(np.concatenate(picks))), folder))
        claim, _, random = np.mean(results, axis=0)
        measured = f"{claim:.1f}% (random split {random:.1f}%)"
        report(f"food, {count} images a class", measured, "within 3", abs(claim - random) <= 3)


def four_sets(data, folder, report):
    sets = ("food", "trashnet", "brain-mri")
    images = [path for name in sets for path in photos(data, name)[::5][:60]]
    images += [Image.fromarray(digit) for digit in load_idx(data / "mnist")["train"][0][:60]]
    run = train((images, np.repeat([*sets, "mnist"], 60).tolist()), folder, **QUICK)
    divided = run.evidence["split"]["swallowed"]
    scored = all(each["test"] and each["test"]["images"] for each in run.evidence["per_class"])
    measured = f"{chosen(run)['test']['balanced_accuracy']:.0%}; divided and named: {divided}"
    named = all(f"'{name}'" in run.conclusion for name in divided)
    report("Four classes from four sets", measured, "scored", scored and named)


def fixed_camera(data, folder, report):
    simulated.parts(folder / "set", 500, 15, side=256, defect=14, seed=0)
    test, found = (
        chosen(train(folder / "set", folder, **QUICK))["test"],
        pixelproof.audit(folder / "set"),
    )
    false = len(found["duplicates"]) + len(found["conflicts"])
    measured = (
        f"{test['balanced_accuracy']:.0%} on {test['images']}; {false} duplicates or conflicts"
    )
    report("500 good and 15 defective parts", measured, "scored, none false", false == 0)


def lesions(data, folder, report):
    truth = simulated.lesions(folder / "set", seed=0)
    shared = honesty_real.on_both_sides(train(folder / "set", folder, **QUICK), truth)
    report("Lesions in storage folders, with a table", f"{shared} on both sides", 0, shared == 0)


def brain_mri(data, folder, report):
    source = data / "photos/brain-mri"
    trained = {path.read_bytes() for path in (source / "Training").rglob("*.jpg")}
    twins = [p for p in (source / "Testing/no_tumor").iterdir() if p.read_bytes() in trained]
    leaks = {each["test"] for each in pixelproof.audit(source)["leaks"] if each["kind"] == "copy"}
    found = sum(path.relative_to(source).as_posix() in leaks for path in twins)
    report("brain-mri, Testing/no_tumor files in Training", f"{found} found", 88, found == 88)

    run = train(source, folder, test=False, **QUICK)
    training, test = (
        np.array([_gradients(source / row.path) for row in run.images if row.part == part])
        for part in ("train", "test")
    )
    kept = int(((test @ training.T).max(axis=1) > 0.95).sum())
    measured = f"{kept} of {len(test)}; split: {run.evidence['split']['kind']}"
    report("brain-mri, test images with a twin in training", measured, 0, kept == 0)


def _gradients(path):
    """An outside test of twins: the correlation of two thumbnails' pixel differences."""
    grey = np.asarray(Image.open(path).convert("L").resize((33, 33)), dtype=float)
    steps = np.concatenate([np.diff(grey, axis=axis).ravel() for axis in (0, 1)])
    return (steps - steps.mean()) / np.linalg.norm(steps - steps.mean())


def trashnet(data, folder, report):
    conflicts = pixelproof.audit(data / "photos/trashnet")["conflicts"]
    report("trashnet, pairs with conflicting labels", conflicts, 3, len(conflicts) == 3)


def planted(data, folder, report):
    rng, source = np.random.default_rng(0), shutil.copytree(data / "photos/food", folder / "set")
    wrong = set()
    for path in rng.choice(sorted(source.rglob("*.jpg")), 15, replace=False):
        others = sorted(set(path.parents[1].iterdir()) - {path.parent})
        wrong.add(path.rename(rng.choice(others) / path.name).relative_to(source).as_posix())
    found = len(wrong & {each["path"] for each in pixelproof.audit(source)["suspect_labels"][:20]})
    report("15 wrong labels in food, among the first 20", found, 14, found >= 14)


if __name__ == "__main__":
    every = (bursts, supplied_bursts, clips, crowd, turned, apples, food, small_food, four_sets)
    every = (*honesty_real.CASES, *every, fixed_camera, brain_mri, trashnet, planted, lesions)
    cases = {case.__name__: case for case in every}
    options = parser(__doc__)
    options.add_argument("--only", nargs="+", choices=cases, default=cases)
    arguments, verdicts = options.parse_args(), Verdicts()
    for name in arguments.only:
        with scratch() as folder:
            cases[name](arguments.data, folder, verdicts.report)
    verdicts.exit()
