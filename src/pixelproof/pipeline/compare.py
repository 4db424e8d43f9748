"""`compare`: runs side by side, with paired differences on images that none learned from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from pixelproof.data import Layout, text_of, with_groups
from pixelproof.errors import InputError
from pixelproof.options import INFO, Options
from pixelproof.pipeline.dataset import Data
from pixelproof.pipeline.evaluate import new_images
from pixelproof.pipeline.reporting import left_out
from pixelproof.run.audit import LeftOut
from pixelproof.run.comparison import ComparedRun, Flagged, RunComparison, RunPair
from pixelproof.run.folder import SCORE
from pixelproof.run.image_table import ImageRow, scored_table
from pixelproof.run.notebook import Summarised
from pixelproof.run.saved import Run, load
from pixelproof.run.scored import Scored, load_scored
from pixelproof.splits.linkage import joined
from pixelproof.stats.ids import Mask
from pixelproof.stats.scores import Score
from pixelproof.tasks.anomaly.task import Anomaly
from pixelproof.tasks.scoring import Task
from pixelproof.tasks.table import ScoredTable

Compared = Run | Scored


def compare(
    *runs: Compared | str | Path,
    test: bool = False,
    on: Data = None,
    groups: str | Iterable[Any] | None = None,
    weights: str | Path | None = None,
    device: str | None = None,
    layout: Layout | None = None,
) -> dict[str, Any]:
    """Compare two or more runs. Gives a dict, as `pixelproof compare --format json` prints it.

    >>> compare("runs/first", "runs/second", on="next-week")["conclusion"]  # doctest: +SKIP

    runs: each a `Run` or its folder, or a folder that `score` wrote.
    test: compare on the test images instead of in validation. Choosing by that flatters the choice.
    on: new labelled images to compare them on instead, in any form that `train` takes.
    groups: for those, "folder", a table's column, a regular expression on the path, or an array.
    weights: a folder of pretrained weights, instead of a download.
    device: where to embed and predict: "cpu" or "cuda".
    layout: overrides how `on` is read.
    """
    if on is not None:
        on, groups = with_groups(on, groups)
    options = Options.parse(layout, groups=groups, weights=weights, device=device)
    opened = [run if isinstance(run, Compared) else open_compared(run) for run in runs]
    return Summarised(compare_runs(opened, test=test, on=on, options=options).to_json())


def open_compared(folder: str | Path) -> Compared:
    return load_scored(Path(folder)) if Path(folder, SCORE).is_file() else load(folder)


def compare_runs(
    runs: Sequence[Compared], *, test: bool = False, on: Data = None, options: Options | None = None
) -> RunComparison:
    """`options` say how to read the new images `on`."""
    options = options or Options()
    if len(runs) < 2:
        raise InputError("A comparison needs two or more runs. Name their folders.")
    kinds = [f"a {task.name} run, scored by {task.metric.name}" for task in map(_task, runs)]
    for other, kind in zip(runs, kinds, strict=True):
        if kind != kinds[0]:
            raise InputError(
                f"{runs[0].folder} is {kinds[0]}, and {other.folder} {kind}. Compare runs of one "
                "task."
            )
    if on is None:
        if unused := options.chosen().keys() - {"weights", "device"}:
            flag = min(unused).replace("_", "-")
            raise InputError(f"--{flag} says how to read new images. Name those with --on DATA.")
        return _on_held_out_images(runs, test)
    if test:
        raise InputError("--on and --test name different images. Leave out one of them.")
    for each in runs:
        if isinstance(each, Scored):
            raise InputError(
                f"{each.folder} holds another tool's answers, and no model to answer for new "
                "images. Compare without --on."
            )
    return _on_new_images(_own(runs), on, options)


def _own(runs: Sequence[Compared]) -> list[Run]:
    return [each for each in runs if isinstance(each, Run)]


def _task(run: Compared) -> Task:
    return run.record.task if isinstance(run, Run) else run.task


def _on_new_images(runs: Sequence[Run], data: Data, options: Options) -> RunComparison:
    found = [new_images(run, data, options) for run in runs]
    unused: dict[str, str] = {}
    for run, each in zip(runs, found, strict=True):
        for image in left_out([*each.dataset.unreadable, *each.dataset.left_out]):
            unused.setdefault(image.path, image.reason.replace("the run", str(run.folder)))
    tables = [each.without(unused).scored() for each in found]
    # Runs that decode images differently also order them differently.
    tables = [table.take(np.argsort(table.paths, kind="stable")) for table in tables]
    groups = joined(*(table.groups for table in tables))
    tables = [replace(table, groups=groups) for table in tables]
    both = list(zip(runs, tables, strict=True))
    return _comparison(
        runs,
        [run.record.task.score(table) for run, table in both],
        part="new",
        pairs=[_pair(*first, *second) for first, second in combinations(both, 2)],
        unused=unused,
        notes=list(dict.fromkeys(note for each in found for note in each.notes)),
    )


def _on_held_out_images(runs: Sequence[Compared], test: bool) -> RunComparison:
    task, own, notes = _task(runs[0]), _own(runs), []
    tested = [run.record.model.test for run in own]
    if not test and len(own) < len(runs):
        notes.append("Another tool answered only for test images, so those are compared.")
    elif not test and isinstance(task, Anomaly) and all(e and "auroc" in e.metrics for e in tested):
        notes.append("Validation has no defects, so the runs are compared on their test images.")
    test = test or bool(notes)
    if test:
        notes.append("Choosing a run by its test score flatters that score.")
    scores = [_score(run, test) for run in runs]

    part = "test" if test else "validation"
    pairs, unused = [], dict[str, str]()
    for first, second in combinations(runs, 2):
        ours, theirs = _answered(first, test), _answered(second, test)
        unused |= _unshared(ours, theirs, second, part) | _unshared(theirs, ours, first, part)
        shared = sorted(ours.keys() & theirs.keys())
        one = _table(first, [ours[key] for key in shared])
        other = _table(second, [theirs[key] for key in shared])
        pairs.append(_pair(first, one, second, other))
    if not test and not all(pair.same_groups for pair in pairs):
        # New images make --split-like find the groups anew, and keep only the test part.
        is_reused = any(run.record.settings.split_like for run in own)
        remedy = "Compare with --on DATA" if is_reused else "Train with --split-like RUN"
        notes.append(f"The runs group the images differently, which moves a score. {remedy}.")
    return _comparison(runs, scores, part=part, pairs=pairs, unused=unused, notes=notes)


def _score(run: Compared, test: bool) -> Score:
    if isinstance(run, Scored):
        return run.score
    if not test and run.record.nested_result:  # it stored those answers, and not validation's
        return run.record.task.score(run.table(list(_answered(run, test).values())))
    score = run.record.model.test if test else run.record.model.validation
    if score is None:
        raise InputError(
            f"{run.folder} has no test score. Train it again without --no-test, or compare it "
            "with other runs in validation."
        )
    return score


def _comparison(
    runs: Sequence[Compared], scores: Sequence[Score], *, unused: Mapping[str, str], **more: Any
) -> RunComparison:
    settings = {run.folder: _settings(run, _own(runs)) for run in _own(runs)}
    differing = [
        name
        for name, info in INFO.items()
        if info.changes_score and len({repr(each[name]) for each in settings.values()}) > 1
    ]
    return RunComparison(
        task=_task(runs[0]).name,
        metric=_task(runs[0]).metric.leading(scores[0]).key,
        runs=[
            ComparedRun(
                run=str(run.folder),
                model=run.record.chosen if isinstance(run, Run) else run.model,
                training_images=sum(row.part == "train" for row in run.images),
                score=score,
                settings={k: v for k, v in settings.get(run.folder, {}).items() if k in differing},
            )
            for run, score in zip(runs, scores, strict=True)
        ],
        left_out=[LeftOut(path, reason) for path, reason in sorted(unused.items())],
        **more,
    )


def _settings(run: Run, runs: Sequence[Run]) -> dict[str, Any]:
    """As they took effect. To type what would have been chosen anyway changes nothing."""
    task, given = run.record.task, run.record.settings
    settings = asdict(given) | {"task": task.name}
    if isinstance(task, Anomaly):
        usual = task.false_alarms == Anomaly.false_alarms
        settings |= {"good": task.good, "false_alarms": None if usual else task.false_alarms}
    for other in runs:
        # By name, because the folders may have moved since.
        if given.split_like and Path(given.split_like).name == other.folder.absolute().name:
            theirs = other.record.settings
            settings |= {"groups": theirs.groups, "split": theirs.split}
            settings["split_like"] = theirs.split_like
    return settings


Answered = Mapping[tuple[str, str], ImageRow]  # by image and label


def _answered(run: Compared, test: bool) -> Answered:
    """Labels are made canonical, since two runs may write one label differently."""
    notation, part = _task(run).notation, "test" if test else "train"
    rows = (row for row in run.images if row.part == part and row.predicted)
    if notation.legend:  # such a label only sums an annotation up, and has one spelling
        return {(row.sha256, row.label): row for row in rows}
    return {(row.sha256, text_of(notation.parse(row.label))): row for row in rows}


def _table(run: Compared, rows: Sequence[ImageRow]) -> ScoredTable | None:
    return scored_table(_task(run), rows) if rows else None


def _unshared(ours: Answered, theirs: Answered, other: Compared, part: str) -> dict[str, str]:
    """Why each of our images that the other run lacks is left out, by path."""
    digests = {digest for digest, _ in theirs}
    relabelled, absent = "the runs label it differently", f"not a {part} image of {other.folder}"
    lacking = (row for key, row in ours.items() if key not in theirs)
    return {row.path: relabelled if row.sha256 in digests else absent for row in lacking}


def _pair(
    first: Compared, own: ScoredTable | None, second: Compared, other: ScoredTable | None
) -> RunPair:
    """The tables have the same images in the same order."""
    task = _task(first)
    pair = RunPair(first=str(first.folder), second=str(second.folder))
    if task.choices != _task(second).choices:  # the two answer different questions
        return replace(pair, same_classes=False)
    if not own or not other:
        return pair
    ours = replace(own, groups=joined(own.groups, other.groups))
    theirs = replace(ours, answers=other.answers)

    def flagged(rows: Mask) -> Flagged | None:
        if not rows.any():
            return None
        return Flagged(
            images=int(rows.sum()),
            first=int(ours.answers["anomaly"][rows].sum()),
            second=int(theirs.answers["anomaly"][rows].sum()),
            lead=task.compare(ours.take(rows), theirs.take(rows)),
        )

    if isinstance(task, Anomaly):
        is_good = ours.truth == task.good
        pair = replace(pair, defects=flagged(~is_good), good=flagged(is_good))
    return replace(
        pair,
        images=len(ours),
        score=task.score(ours),
        lead=task.compare(ours, theirs),
        same_groups=bool((own.groups == other.groups).all()),
    )
