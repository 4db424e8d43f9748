"""Check: questions about the data and the chosen model, answered on the training part."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import compress, count
from typing import TypeVar

import numpy as np

from pixelproof.checks.learning_curve import learning_curve
from pixelproof.checks.shortcuts import measure_clues
from pixelproof.checks.stress import stress
from pixelproof.checks.suspects import find_suspects
from pixelproof.errors import SkippedStep
from pixelproof.grouping.factors import Factor, as_clues, coarse_factors
from pixelproof.grouping.find import Grouping, conflicting_paths
from pixelproof.grouping.naming import SUBFOLDERS
from pixelproof.pipeline.dataset import Dataset
from pixelproof.pipeline.fitting import Fit
from pixelproof.pipeline.labelling import LabelledSet
from pixelproof.progress import track
from pixelproof.run.evidence import Checks, FactorScore
from pixelproof.splits.linkage import numbered
from pixelproof.stats.ids import GroupIds, Mask
from pixelproof.stats.scores import Score
from pixelproof.tasks.table import ScoredTable
from pixelproof.workers import in_parallel

Result = TypeVar("Result")

_TOO_FEW_RELATIVES = 0.005  # of the images: validation is then a random split in all but name
_MOST_SUSPECTS = 1000
_CHECKS = 8


@dataclass(frozen=True)
class Attempts:
    """Runs steps that a finished model must outlive, and keeps their errors."""

    errors: dict[str, str] = field(default_factory=dict)
    progress: Iterator[object] = field(default_factory=count)  # advanced as each step starts

    def __call__(self, name: str, step: Callable[[], Result]) -> Result | None:
        next(self.progress)
        try:
            return step()
        except Exception as error:
            self.errors[name] = f"{type(error).__name__}: {error}"
            warnings.warn(f"Skipped {name}. {self.errors[name]}", SkippedStep, stacklevel=2)
            return None


@dataclass(frozen=True)
class Checked:
    checks: Checks
    with_half: ScoredTable | None  # held-out answers of models that learned from half of the groups


def run_checks(
    labelled: LabelledSet, grouping: Grouping, train: Mask, fit: Fit, *, with_stress: bool
) -> Checked:
    dataset, relations = labelled.dataset, grouping.relations
    attempt = Attempts(progress=track(range(_CHECKS), "Checking the model", _CHECKS))
    scorer, validation = fit.scorer, fit.selection.validation
    task, infos = scorer.task, list(compress(dataset.infos, train))
    labels = dict(zip(dataset.paths, dataset.labels, strict=True))
    stand_in = fit.selection.stand_in
    again = fit.as_if_chosen(stand_in) if stand_in else fit
    suspects = attempt(
        "suspects", lambda: find_suspects(task, fit.table, labels, decided=dataset.corrections)
    )
    found = attempt("factors", lambda: coarse_factors(dataset, grouping, labelled.strata, train))
    factors = found or []
    curve = cache(lambda: learning_curve(again.selection.validation, again.scorer))
    by_factor = cache(lambda: _held_out(factors, relations.copies[train], again))
    random_split = cache(lambda: _random_split(dataset, train, again))
    if not again.selection.validation.is_trained:  # a network uses every core by itself
        in_parallel(_ahead, [random_split, by_factor, curve])
    points, with_half = attempt("the learning curve", curve) or ([], None)
    held_out = attempt("held-out factors", by_factor)
    scores = {each.factor: each for each in held_out or []}
    subfolders, more = scores.pop(SUBFOLDERS.title, None), as_clues(factors)
    clues = attempt(
        "shortcuts", lambda: measure_clues(scorer.learning, scorer.examples, infos, more)
    )
    checks = Checks(
        random_split=attempt("the random split", random_split),
        subfolder_split=subfolders.score if subfolders else None,
        factors=list(scores.values()),
        clues=clues or [],
        suspects=(suspects or [])[:_MOST_SUSPECTS],
        conflicts=attempt("conflicts", lambda: conflicting_paths(dataset, relations)) or [],
        learning_curve=points,
        stress=attempt("stress", lambda: stress(validation, scorer) if with_stress else []) or [],
        stand_in=stand_in,
        failed_checks=attempt.errors,
    )
    list(attempt.progress)  # ends the bar
    return Checked(checks, None if stand_in else with_half)


def _ahead(step: Callable[[], object]) -> None:
    """Fill a step's cache. If it fails, so will its attempt, which keeps the error."""
    with suppress(Exception):
        step()


def _random_split(dataset: Dataset, train: Mask, fit: Fit) -> Score | None:
    """What a split that keeps only identical files together would claim."""
    groups, identical = fit.scorer.examples.groups, numbered(dataset.digests)[train]
    has_relative = np.bincount(groups)[groups] > np.bincount(identical)[identical]
    if has_relative.mean() < _TOO_FEW_RELATIVES:
        return fit.scorer.task.score(fit.table)
    return _score_by(identical, fit)


def _held_out(factors: Sequence[Factor], copies: GroupIds, fit: Fit) -> list[FactorScore]:
    """For each factor, the score with whole values of it held out."""
    _, first, numbers = np.unique(copies, return_index=True, return_inverse=True)
    return [
        FactorScore(
            factor=each.naming.title,
            values=int(each.values.max()) + 1,
            score=score,
            example=each.example,
        )
        for each in factors
        if (score := _score_by(each.values[first[numbers]], fit))  # a copy goes with its original
    ]


def _score_by(groups: GroupIds, fit: Fit) -> Score | None:
    """The chosen model's validation score, with folds that keep these groups whole."""
    examples = fit.scorer.examples.regrouped(groups)
    if not examples.fold_masks() or not fit.scorer.can_repeat(fit.selection.validation):
        return None
    return replace(fit.scorer, examples=examples).score(fit.selection.validation.repeat(examples))
