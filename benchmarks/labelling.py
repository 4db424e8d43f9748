"""Simulated labelling jobs: what suggested labels are worth, and whether the estimate holds.

    python benchmarks/labelling.py DATA

A set's own labels answer for the user. The exit status is 1 if a target is missed.
"""

import numpy as np
from harness import Verdicts, parser, scratch

from pixelproof.data import Entry, as_source
from pixelproof.models.active_learning import ActiveLearner, reserve
from pixelproof.options import Options
from pixelproof.pipeline.dataset import read_dataset
from pixelproof.pipeline.suggest import embed_pool, read_pool
from pixelproof.tasks.classification.metrics import balanced_accuracy

SETS = ("coins", "trashnet", "grocery-apples")
UNEVEN = {  # the images that are kept of each class
    "trashnet": {"paper": 540, "glass": 225, "plastic": 90, "metal": 45},  # 60, 25, 10 and 5%
    "coins": {"2c": 130, "20c": 120, "2e": 110, "50c": 60, "10c": 40, "1e": 30, "5c": 20, "1c": 20},
}
SEEDS, JOBS, GRID = 30, 100, 15
FIRST = 60  # labels, among which the rarest class is counted
SUGGESTED, RANDOM = 100, 150


def features_and_labels(data):
    """The pool is read as `suggest` reads a folder, without its labels."""
    pool, labelled = read_pool(data, Options()), read_dataset(data, Options())
    truth = dict(zip(labelled.paths, labelled.labels, strict=True))
    return pool.vectors, np.array([truth[entry.path] for entry in pool.entries])


def uneven_features_and_labels(data, counts):
    rng, files = np.random.default_rng(0), []
    for name, count in counts.items():
        found = sorted(data.glob(f"**/{name}/*.*"))
        files += [found[at] for at in rng.permutation(len(found))[:count]]
    entries = [
        Entry(path=each.as_posix(), source=as_source(each), annotation=None) for each in files
    ]
    pool = embed_pool(entries, Options(), str(data))
    return pool.vectors, np.array([entry.path.split("/")[-2] for entry in pool.entries])


def rarest_found(vectors, truth, seed):
    """Its images among the first suggested labels, and among as many random ones."""
    order = np.random.default_rng(seed).permutation(len(truth))
    pool = order[len(order) // 3 :]
    classes, counts = np.unique(truth, return_counts=True)
    is_rarest = truth[pool] == classes[counts.argmin()]
    job = next(e for e in label(vectors[pool], truth[pool], SUGGESTED) if len(e.labels) >= FIRST)
    return is_rarest[list(job.labels)].sum(), is_rarest[:FIRST].sum()


def label(vectors, truth, count):
    """The learner after each grid of a job, until it has learned from `count` labels."""
    nothing, labels = np.zeros(len(truth), bool), {}
    fixed = {"vectors": vectors, "reserved": reserve(nothing, nothing)}
    while (left := count - int((~fixed["reserved"][list(labels)]).sum())) > 0:
        choices = ActiveLearner(**fixed, labels=labels).choose(GRID)
        taken = [c for c in choices if c.is_test] + [c for c in choices if not c.is_test][:left]
        labels = labels | {each.row: truth[each.row] for each in taken}
        yield ActiveLearner(**fixed, labels=labels)


def accuracies(vectors, truth, seed):
    """Of suggested labels, as many random ones and more, on a third that neither could pick."""
    order = np.random.default_rng(seed).permutation(len(truth))
    held, pool = np.split(order, [len(order) // 3])
    *_, job = label(vectors[pool], truth[pool], SUGGESTED)
    chosen = pool[[row for row in job.labels if not job.reserved[row]]]
    classes = np.unique(truth)

    def score(rows):
        labels = {int(row): truth[row] for row in rows}
        learner = ActiveLearner(vectors=vectors, reserved=np.zeros(len(truth), bool), labels=labels)
        return balanced_accuracy(*map(classes.searchsorted, (truth[held], learner.guesses(held))))

    return [score(rows) for rows in (chosen, pool[:SUGGESTED], pool[:RANDOM])]


def covered(vectors, truth, seed):
    """After each grid: whether the interval holds the accuracy on a third that the job never saw,
    and that on the job's own images that are left. Those are easier, as the hard ones are gone.
    """
    order = np.random.default_rng(seed).permutation(len(truth))
    unseen, pool = np.split(order, [len(order) // 3])
    for job in label(vectors[pool], truth[pool], SUGGESTED):
        learned = {int(pool[row]): y for row, y in job.labels.items() if not job.reserved[row]}
        whole = ActiveLearner(vectors=vectors, reserved=np.zeros(len(truth), bool), labels=learned)
        low, high = job.checkpoint().accuracy.interval
        parts = (unseen, np.delete(pool, list(job.labels)))
        yield [low <= np.mean(whole.guesses(rows) == truth[rows]) <= high for rows in parts]


def report_worth(verdicts, name, vectors, truth):
    ours, same, more = np.mean([accuracies(vectors, truth, s) for s in range(SEEDS)], axis=0)
    measured = f"{ours:.1%} ({SUGGESTED} random: {same:.1%})"
    target = f"{more:.1%}, of {RANDOM} random"
    verdicts.report(f"{name}: {SUGGESTED} suggested labels", measured, target, ours >= more)


def main():
    photos, verdicts = parser(__doc__).parse_args().data / "photos", Verdicts()
    for name, counts in UNEVEN.items():
        with scratch():
            vectors, truth = uneven_features_and_labels(photos / name, counts)
        report_worth(verdicts, f"uneven {name}", vectors, truth)
        ours, random = np.mean([rarest_found(vectors, truth, s) for s in range(SEEDS)], axis=0)
        case = f"uneven {name}: the rarest class in {FIRST} labels"
        verdicts.report(case, f"{ours:.1f}", f"over {random:.1f}, at random", ours > random)
    for name in SETS:
        with scratch():
            vectors, truth = features_and_labels(photos / name)
        report_worth(verdicts, name, vectors, truth)
        held = np.array([list(covered(vectors, truth, seed)) for seed in range(JOBS)])
        (unseen, left), all_grids = held[:, -1].mean(axis=0), held[..., 0].mean()
        measured = f"{unseen:.0%} (after any grid: {all_grids:.0%}; of those left: {left:.0%})"
        verdicts.report(f"{name}: jobs whose interval held", measured, "90%", unseen >= 0.9)
    verdicts.exit()


if __name__ == "__main__":
    main()
