"""Cross-validating every model, and choosing one. Everything here sees the training part alone."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from time import perf_counter
from typing import Any, TypeVar

import numpy as np

from pixelproof.data import UnreadableImage
from pixelproof.errors import InputError, SkippedStep
from pixelproof.models.base import Candidate, FittedModel, Predictor, TrainingSet, held_out
from pixelproof.models.blending import regrets
from pixelproof.models.budget import Budget, minutes_text
from pixelproof.models.ensemble import best_blend
from pixelproof.models.presets import ENSEMBLE, SearchStep
from pixelproof.models.registry import FurtherStep, Lineup, is_network
from pixelproof.models.validation import CrossValidation
from pixelproof.progress import track
from pixelproof.stats.ids import Mask
from pixelproof.stats.wording import listed
from pixelproof.workers import in_parallel

Result = TypeVar("Result")

_MARGIN = 2.0  # of the loss, over the root of the number of groups: about its standard error
_QUANTITY_MARGIN = 1.0  # the same for a mean absolute error, which varies less
_LEAST_LOSS = 0.05  # that is worth a further search, as a share of a constant's
_FAR_AHEAD = 0.65  # a network with this share of the heads' loss is beyond any frozen backbone


@dataclass(frozen=True, kw_only=True)
class ComparedModel:
    held_out: CrossValidation[Any]
    predictor: Predictor  # the one to test
    seconds: float


@dataclass(frozen=True, kw_only=True)
class Selection:
    models: Mapping[str, ComparedModel]  # the chosen one too
    name: str
    validation: CrossValidation[Any]
    fitted: FittedModel
    lineup: Lineup  # with the candidates of the further steps that were taken

    @property
    def stand_in(self) -> str | None:
        """Where the chosen model is too slow to train again, the best one that is not."""
        if not self.validation.learner.is_slow:
            return None
        held = {name: self.models[name].held_out for name in self.lineup.candidates}
        quick = {name: each for name, each in held.items() if not each.is_trained}
        return best_of(quick, self.validation.examples) if quick else None


def select_model(lineup: Lineup, examples: TrainingSet) -> Selection:
    search = _Search(examples, lineup.budget)
    bar = track(lineup.names, "Comparing models", len(lineup.names))
    heads = search.validate_heads(lineup, done=partial(next, bar))
    for name in lineup.names:
        if name in heads:
            search.record(name, lineup.candidates[name], heads[name])
            continue
        next(bar)
        if name in lineup.baselines:
            validate = partial(lineup.baselines[name].cross_validate, examples)
            search.results[name] = search.timed(name, validate)
        elif is_network(name) and search.validations and lineup.budget.seconds_left < 0:
            lineup.budget.announce(f"There is no time for {name}.")
        else:
            search.validate(name, lineup.candidates[name])
    list(bar)  # ends it
    if lineup.further:
        search.announce(lineup.further)
        for step in track(lineup.further, "Searching further", len(lineup.further)):
            search.consider(step)
    if lineup.blends:
        search.blend()

    chosen = best_of(search.validations, examples)
    in_parallel(lambda name: search.timed(name, heads[name].refit), heads)  # each will be tested
    fitted = search.timed(chosen, search.validations[chosen].refit)
    models = {}
    for name, result in search.results.items():
        predictor = fitted if name == chosen else search.timed(name, result.predictor)
        seconds = search.seconds[name]
        models[name] = ComparedModel(held_out=result, predictor=predictor, seconds=seconds)
    names = [name for name in models if name != ENSEMBLE]
    return Selection(
        models=models,
        name=chosen,
        validation=search.validations[chosen],
        fitted=fitted,
        lineup=replace(
            lineup, names=names, candidates=search.candidates, further=(), budget=Budget()
        ),
    )


class _Search:
    """The models that one selection has cross-validated so far."""

    def __init__(self, examples: TrainingSet, budget: Budget) -> None:
        self._examples, self._budget = examples, budget
        self.candidates: dict[str, Candidate] = {}
        self.validations: dict[str, CrossValidation[Any]] = {}
        self.results: dict[str, CrossValidation[Any]] = {}  # the baselines' too
        self.seconds: dict[str, float] = {}

    def timed(self, name: str, work: Callable[[], Result]) -> Result:
        started = perf_counter()
        result = work()
        self.seconds[name] = self.seconds.get(name, 0) + perf_counter() - started
        return result

    def validate(self, name: str, candidate: Candidate) -> None:
        result = self.timed(name, partial(candidate.cross_validate, self._examples))
        self.record(name, candidate, result)

    def validate_heads(
        self, lineup: Lineup, done: Callable[[], object]
    ) -> dict[str, CrossValidation[Any]]:
        """Side by side. They are recorded later, so that the order of the models is kept."""
        heads = {n: each for n, each in lineup.candidates.items() if each.is_head}
        names = [name for name in lineup.names if name in heads]
        # Here, and not in several threads.
        self._examples.images.embed([each for name in names for each in heads[name].extractors])

        def validate(name: str) -> CrossValidation[Any]:
            return self.timed(name, partial(heads[name].cross_validate, self._examples))

        return dict(zip(names, in_parallel(validate, names, done), strict=True))

    def record(self, name: str, candidate: Candidate, result: CrossValidation[Any]) -> None:
        self.results[name] = self.validations[name] = result
        self.candidates[name] = candidate

    def announce(self, steps: Sequence[FurtherStep]) -> None:
        if promising := [each for each in steps if self._is_promising(each.step)]:
            gigaflops = sum(each.gigaflops(len(self._examples)) for each in promising)
            seconds = self._budget.seconds_for(gigaflops)
            names = listed([each.step.names[0] for each in promising])
            wait = minutes_text(min(seconds, self._budget.seconds_left))
            self._budget.announce(f"The search may go on to {names}. Expect about {wait} more.")

    def consider(self, further: FurtherStep) -> None:
        """Take the step if it promises a gain. One that fails must not cost the models so far."""
        step, budget = further.step, self._budget
        if not self._is_promising(step):
            return
        gigaflops = further.gigaflops(len(self._examples))
        if budget.share_affordable(gigaflops) < step.least_share:
            needed = minutes_text(budget.seconds_for(gigaflops))
            budget.announce(f"There is no time for {step.names[0]}, which needs about {needed}.")
            return
        try:
            for name, candidate in further.build().items():
                self.validate(name, candidate)
        except (InputError, UnreadableImage) as error:
            warnings.warn(f"Skipped {step.names[0]}. {error}", SkippedStep, stacklevel=2)

    def blend(self) -> None:
        blend = self.timed(ENSEMBLE, partial(best_blend, self.validations, self._examples))
        if blend:
            self.results[ENSEMBLE] = self.validations[ENSEMBLE] = blend

    def _is_promising(self, step: SearchStep) -> bool:
        examples, tried = self._examples, self.validations
        heads = {name: e.outputs for name, e in tried.items() if not e.description.is_trained}
        if not heads:  # masks and boxes are never without an error
            return True
        losses = {name: each.score[0] for name, each in tried.items()}
        constant = np.tile(examples.head_objective.constant(examples.targets), (len(examples), 1))
        least = min(losses.values())
        if least < _LEAST_LOSS * examples.selection_score(constant)[0]:
            return False
        least_of_heads = min(losses[name] for name in heads)
        if not is_network(step.names[0]) and least < _FAR_AHEAD * least_of_heads:
            return False
        regret = regrets(heads, examples)
        close = [name for name in step.proxies if regret.get(name, np.inf) <= step.most_regret]
        recipes = [self.validations[name].description.details.get("recipe") for name in close]
        return not step.proxies or step.recipe in recipes


def best_of(validations: Mapping[str, CrossValidation[Any]], examples: TrainingSet) -> str:
    """Each challenges the best so far, on all the held-out images that both have.

    Those with the most go first, so that a network's single fold never decides between them. The
    best of several single models is partly the luckiest, so it must beat the blend by a margin.
    """
    outputs = {name: each.outputs for name, each in validations.items()}

    def score(name: str, rows: Mask) -> tuple[float, ...]:
        loss, *rest = examples.selection_score(outputs[name], rows)
        if name == ENSEMBLE:
            margin = _QUANTITY_MARGIN if examples.head_objective.is_quantity else _MARGIN
            loss /= 1 + margin / np.sqrt(len(np.unique(examples.groups[rows])))
        return loss, *rest

    best, *others = sorted(outputs, key=lambda name: -held_out(outputs[name]).sum())
    for other in others:
        shared = held_out(outputs[best]) & held_out(outputs[other])
        best = min(best, other, key=partial(score, rows=shared))
    return best
