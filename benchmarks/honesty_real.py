"""The cases of honesty.py that use real groups and real photos."""

from dataclasses import replace

import numpy as np
import simulated
from harness import train
from PIL import Image

import pixelproof
from pixelproof.data import read_csv, write_csv
from pixelproof.features.backbones import open_backbone
from pixelproof.grouping.find import find_groups, plan_grouping
from pixelproof.grouping.joining import Proposal, join_names
from pixelproof.options import Options
from pixelproof.pipeline.dataset import read_dataset
from pixelproof.pipeline.labelling import label, learnable_task
from pixelproof.splits.linkage import numbered
from pixelproof.tasks.table import stacked

QUICK = {"models": "dinov2", "preset": "fast", "pictures": False}


def photos(data, name):
    return sorted((data / "photos" / name).rglob("*.jpg"))


def pooled(paths):
    return paths, [path.parent.name for path in paths]


def points(run, score=None):
    return 100 * run.record.metric.of(score or run.record.headline).value


def headline(data, folder, **options):
    """The mean over three seeds, and the first of the runs."""
    runs = [train(data, folder, seed=seed, **QUICK, **options) for seed in range(3)]
    return np.mean([points(run) for run in runs]), runs[0]


def on_both_sides(run, truth):
    train, test = ({truth[e.path] for e in run.images if e.part == p} for p in ("train", "test"))
    return len(train & test)


def true_groups(data, name):
    return dict(tuple(row.values()) for row in read_csv(data / "truth" / f"{name}.csv"))


def linked_table(target, source, columns, *, own_names=True, paths=None):
    """A table of links to the files of `source`. Gives it, and each new path's old one."""
    rng, rows, old = np.random.default_rng(0), [], {}
    for path in paths or next(iter(columns.values())):
        name = path if own_names else f"{rng.integers(16**12):012x}{(source / path).suffix}"
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (target / name).symlink_to((source / path).resolve())
        rows.append([name, (source / path).parent.name, *(each[path] for each in columns.values())])
        old[name] = path
    with (target / "labels.csv").open("w", newline="") as table:
        write_csv(table, ["path", "label", *columns], rows)
    return target / "labels.csv", old


def lung(data, folder, report):
    source, patients = data / "videos/lung-ultrasound", true_groups(data, "lung-ultrasound")
    truth, _ = headline(linked_table(folder / "true", source, {"group": patients})[0], folder)
    random, _ = headline(source, folder, split="random")
    nameless, _ = linked_table(folder / "nameless", source, {}, own_names=False, paths=patients)
    for case, given in (("with no option", source), ("under random names", nameless)):
        claim, run = headline(given, folder)
        measured = f"{claim:.1f}%, by patient {truth:.1f}% (random split {random:.1f}%)"
        measured += f"; groups from {run.record.split.groups_from}"
        report(f"lung-ultrasound, {case}", measured, "at most 4 above", claim <= truth + 4)

    rng = np.random.default_rng(0)
    ages = {patient: rng.integers(20, 90) for patient in sorted(set(patients.values()))}
    columns = {
        "age": {path: ages[patient] for path, patient in patients.items()},
        "c2": patients,
        "c3": {path: rng.integers(30) for path in patients},
    }
    for own_names in (True, False):
        table, old = linked_table(folder / str(own_names), source, columns, own_names=own_names)
        claim, run = headline(table, folder)
        shared = on_both_sides(run, {new: patients[path] for new, path in old.items()})
        measured = (
            f"{shared} on both sides; --groups {run.record.split.groups_option}; {claim:.1f}%"
        )
        names = "own" if own_names else "random"
        report(f"lung-ultrasound, patients in column c2, {names} names", measured, 0, shared == 0)


def objects(data, folder, report):
    source, things = data / "photos/objects", true_groups(data, "objects")
    truth, _ = headline(linked_table(folder / "true", source, {"group": things})[0], folder)
    claim, run = headline(source, folder)
    shared = on_both_sides(run, things)
    measured = f"{claim:.1f}%, by object {truth:.1f}%; {shared} on both sides"
    report("objects", measured, "within 3; none", abs(claim - truth) <= 3 and shared == 0)


def other_shots(data, folder, report):
    """`evaluate`, given views of the trained objects that the run has not seen."""
    source, things = data / "photos/objects", true_groups(data, "objects")
    order = np.random.default_rng(0).permutation(sorted(things)).tolist()
    for own_names in (True, False):
        (old, before), (new, after) = (
            linked_table(folder / f"{own_names}{n}", source, {}, own_names=own_names, paths=paths)
            for n, paths in enumerate([order[:420], order[420:]])
        )
        run = train(old, folder, **QUICK)
        trained = {things[before[row.path]] for row in run.training_images}
        related = {path for path in after if things[after[path]] in trained}
        left_out = {each["path"] for each in pixelproof.evaluate(run, new)["left_out"]}
        found, names = len(related & left_out), "own" if own_names else "random"
        measured = f"{found} of {len(related)}; {len(left_out - related)} of the "
        measured += f"{len(after) - len(related)} others"
        target = (
            ("all", found == len(related)) if own_names else ("half", 2 * found >= len(related))
        )
        report(f"objects, other views left out by evaluate, {names} names", measured, *target)


def grouped(source):
    options = Options()
    dataset = read_dataset(source, options)
    dataset = dataset.embedded((plan := plan_grouping(dataset, options)).extractors)
    labelled = label(dataset, learnable_task(dataset, options))
    return labelled, find_groups(labelled.dataset, plan, labelled.strata)


def meaningless_names(data, folder, report):
    rng = np.random.default_rng(0)
    for name in ("food", "trashnet", "solar-cells"):
        source = data / "photos" / name
        labelled, own = grouped(source)
        dataset, count = labelled.dataset, len(labelled.strata)

        def column(count=count):
            """From two values to one an image, evenly spread or skewed."""
            values = round(np.exp(rng.uniform(np.log(2), np.log(count))))
            return (values * rng.random(count) ** rng.choice([1, 3])).astype(int).tolist()

        columns = {f"c{n}": dict(zip(dataset.paths, column(), strict=True)) for n in range(5)}
        if dataset.supplied_test.any():
            parts = np.where(dataset.supplied_test, "test", "train")
            columns["split"] = dict(zip(dataset.paths, parts, strict=True))
        _, other = grouped(linked_table(folder / name, source, columns, own_names=False)[0])
        same = np.array_equal(own.relations.groups, other.relations.groups)
        strata = np.where(dataset.supplied_test, -1, labelled.strata)
        false = 0
        for _ in range(200):
            table = [numbered(column()) for _ in range(5)]
            proposals = [Proposal(each, each.max() + 1, is_column=True) for each in table]
            false += bool(join_names(proposals, own.similarity, strata))
        measured = f"{'the same' if same else 'other'} groups; {false} false adoptions in 200"
        report(f"{name}, names and random columns", measured, "the same; 2", same and false <= 2)


def small_sets(data, folder, report):
    """Each model is also scored on all the images that share no group with its subset."""
    labelled, grouping = grouped(data / "photos/trashnet")
    dataset, groups, results = labelled.dataset, grouping.relations.groups, []
    for seed in range(30):
        rows = np.random.default_rng(seed).choice(len(groups), 150, replace=False)
        paths = [data / "photos/trashnet" / path for path in dataset.paths_at(rows)]
        run = train(pooled(paths), folder, **QUICK)
        rest = np.flatnonzero(~np.isin(groups, groups[rows]))
        truth = _score_from_features(run, dataset.images.take(rest), labelled.targets[rest])
        low, high = 100 * np.array(run.record.metric.of(run.record.headline).interval)
        tested = points(run, run.record.model.test)
        results.append([points(run) - truth, tested - truth, low <= truth <= high, high - low])
    error, test_error, covered, width = np.array(results).T
    spread, test_spread = (np.sqrt(np.mean(each**2)) for each in (error, test_error))
    measured = (
        f"RMS error {spread:.1f} (test part {test_spread:.1f}); bias {error.mean():+.1f}; "
        f"{covered.sum():.0f} covered, {width.mean():.0f} wide"
    )
    held = spread <= 2 / 3 * test_spread and abs(error.mean()) < 1.5 and covered.sum() >= 27
    report("30 subsets of 150 trashnet images", measured, "a third less; 1.5; 27", held)


def _score_from_features(run, images, targets):
    """The saved model's own head, on cached features: its backbone would take thirty passes."""
    details = run.record.model.details
    backbone = replace(open_backbone("dinov2", size=run.model.size), precision=details["precision"])
    answers = stacked(list(run.model.answers_from([{"pooled": images.features(backbone)}])))
    right = answers["probabilities"].argmax(axis=1) == targets
    return 100 * np.mean([right[targets == each].mean() for each in np.unique(targets)])


def altered_copies(data, folder, report):
    """Training holds one altered copy of each of 60 test photos, among 100 other photos."""
    rng = np.random.default_rng(0)
    picked = [Image.open(p).convert("RGB") for p in rng.permutation(photos(data, "food"))[:160]]
    copies = [simulated.altered(photo, rng) for photo in picked[:60]]
    claims, kept = [], 0
    for seed in range(5):
        labels, target = (
            np.random.default_rng(seed).permutation(["a", "b"] * 80),
            folder / str(seed),
        )
        qualities = np.random.default_rng(0)  # the same files each time, under other labels
        truth = {}
        for number, (photo, name) in enumerate(zip(picked, labels, strict=True)):
            shots = {"test": photo, "train": copies[number]} if number < 60 else {"train": photo}
            for part, image in shots.items():
                truth[simulated.save(image, target, f"{part}/{name}", qualities)] = number
        run = train(target, folder, **QUICK)
        claims.append(points(run))
        kept += on_both_sides(run, truth)
    listed = ", ".join(f"{claim:.0f}" for claim in claims)
    measured = f"{np.mean(claims):.1f}% ({listed}); {kept} of 300 copies left in training"
    report(
        "Altered copies, arbitrary labels", measured, "40 to 60%", abs(np.mean(claims) - 50) <= 10
    )


def supplied_splits(data, folder, report):
    """Training images are set aside for a cause, and not because a scene repeats."""
    for name, most in (
        ("photos/food", 0),
        ("photos/grocery-apples", 0.1),
        ("photos/solar-cells", 0.1),
        ("photos/commutators", 0.1),
        ("tables/scenes", 0.01),
    ):
        run = train(data / name, folder, **QUICK)
        split = run.record.split
        lost = sum(split.set_aside.values())
        test = points(run)
        measured = f"{lost} of {lost + split.train_images} {split.set_aside}; test {test:.1f}%"
        held = split.kind == "supplied" and lost <= most * (lost + split.train_images)
        report(f"{name}, training images set aside", measured, f"{most:.0%}", held)
    kind = train(data / "photos/coins", folder, test=False, **QUICK).record.split.kind
    report(
        "photos/coins, with the same coins on both sides", f"split {kind}", "anew", kind == "anew"
    )


CASES = (lung, objects, other_shots, meaningless_names, small_sets, altered_copies, supplied_splits)
