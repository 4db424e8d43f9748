"""`compare`: runs side by side, with paired differences on the held-out images that they share."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import combinations
from pathlib import Path
from typing import Any

from pixelproof.data import text_of
from pixelproof.errors import InputError
from pixelproof.options import INFO, as_arguments
from pixelproof.run.image_table import ImageRow
from pixelproof.run.notebook import Summarised
from pixelproof.run.saved import Run, load
from pixelproof.run.serialisation import to_json
from pixelproof.splits.linkage import joined
from pixelproof.stats.estimates import Difference
from pixelproof.stats.scores import Metric, Score
from pixelproof.tasks import TASKS

Table = tuple[list[str], list[list[str]]]  # a header and rows


@dataclass(frozen=True, kw_only=True)
class ComparedRun:
    run: str
    model: str
    score: Score
    settings: dict[str, Any]  # those in which the runs differ


@dataclass(frozen=True, kw_only=True)
class RunPair:
    first: str
    second: str
    images: int  # held out in both, under the same label
    lead: Difference | None  # of the first; None where they share no image
    same_groups: bool  # whether both runs group those images alike


@dataclass(frozen=True, kw_only=True)
class RunComparison:
    task: str
    metric: str
    part: str
    runs: list[ComparedRun]
    pairs: list[RunPair]

    @property
    def shown_metric(self) -> Metric:
        return TASKS[self.task].metric.leading(self.runs[0].score)

    def score_table(self, name: Callable[[str], str] = str) -> Table:
        """`name` is given a run's folder."""
        metric = self.shown_metric
        rows = [
            [
                name(each.run),
                each.model,
                metric.text(each.score),
                metric.span(each.score),
                each.score.errors_text,
                as_arguments(each.settings),
            ]
            for each in self.runs
        ]
        return ["run", "model", self.part, "95% interval", "errors", "settings that differ"], rows

    def pair_table(self, name: Callable[[str], str] = str) -> Table:
        metric = self.shown_metric
        rows = [
            [name(each.first), name(each.second), f"{each.images:,}"]
            + (
                [metric.signed(each.lead), metric.change(each.lead)]
                if each.lead
                else ["-", "no held-out image with the same choice of labels is shared"]
            )
            for each in self.pairs
        ]
        return ["run", "against", "shared images", "lead (95% interval)", "verdict"], rows

    @property
    def warning(self) -> str:
        if all(pair.same_groups for pair in self.pairs):
            return ""
        return "Some runs group the images differently, which moves a score by itself."


def compare(*runs: Run | str | Path, test: bool = False) -> dict[str, Any]:
    """Compare two or more runs. Gives a dict, as `pixelproof compare --format json` prints it.

    >>> compare("runs/first", "runs/second")["pairs"][0]["lead"]  # doctest: +SKIP

    runs: each a `Run`, or its folder.
    test: compare on the test images instead of in validation. Choosing by that flatters the choice.
    """
    opened = [run if isinstance(run, Run) else load(run) for run in runs]
    return Summarised(to_json(compare_runs(opened, test=test)))


def compare_runs(runs: Sequence[Run], *, test: bool) -> RunComparison:
    if len(runs) < 2:
        raise InputError("A comparison needs two or more runs. Name their folders.")
    task = runs[0].record.task
    if other := next((run for run in runs if run.record.task.name != task.name), None):
        raise InputError(
            f"{runs[0].folder} is a {task.name} run and {other.folder} a {other.record.task.name} "
            "run, so their scores measure different things. Compare runs of one task."
        )
    settings = [asdict(run.record.settings) for run in runs]
    differing = [
        name
        for name, info in INFO.items()
        if info.changes_score and any(each[name] != settings[0][name] for each in settings)
    ]
    return RunComparison(
        task=task.name,
        metric=task.metric.leading(_score(runs[0], test)).key,
        part="test" if test else "validation",
        runs=[
            ComparedRun(
                run=str(run.folder),
                model=run.record.chosen,
                score=_score(run, test),
                settings={name: own[name] for name in differing},
            )
            for run, own in zip(runs, settings, strict=True)
        ],
        pairs=[_pair(*pair, "test" if test else "train") for pair in combinations(runs, 2)],
    )


def _score(run: Run, test: bool) -> Score:
    if (score := run.record.model.test if test else run.record.model.validation) is None:
        raise InputError(f"{run.folder} has no test score. Compare without --test.")
    return score


def _answered(run: Run, part: str) -> dict[tuple[str, str], ImageRow]:
    """By image and canonical label, since two runs may write one label differently."""
    notation = run.record.task.notation
    rows = (row for row in run.images if row.part == part and row.predicted)
    if notation.legend:  # such a label only sums an annotation up, and has one spelling
        return {(row.sha256, row.label): row for row in rows}
    return {(row.sha256, text_of(notation.parse(row.label))): row for row in rows}


def _pair(first: Run, second: Run, part: str) -> RunPair:
    ours, theirs = _answered(first, part), _answered(second, part)
    task, shared = first.record.task, sorted(ours.keys() & theirs.keys())
    if task.choices != second.record.task.choices:  # the two answer different questions
        shared = []
    lead, same_groups = None, True
    if shared:
        rows = [[each[key] for key in shared] for each in (ours, theirs)]
        own, other = first.table(rows[0]), second.table(rows[1])
        groups = joined(own.groups, other.groups)
        both = replace(own, groups=groups)
        lead = task.compare(both, replace(both, answers=other.answers))
        same_groups = bool((own.groups == other.groups).all())
    return RunPair(
        first=str(first.folder),
        second=str(second.folder),
        images=len(shared),
        lead=lead,
        same_groups=same_groups,
    )
