"""Cross-validating every model, and choosing one. Everything here sees the training part alone."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from time import perf_counter
from typing import TypeVar

from pixelproof.models.base import (
    CrossValidation,
    FittedModel,
    HeldOutResult,
    Predictor,
    TrainingSet,
    held_out,
)
from pixelproof.models.registry import Lineup
from pixelproof.progress import track

Result = TypeVar("Result")


@dataclass(frozen=True, kw_only=True)
class ComparedModel:
    held_out: HeldOutResult
    predictor: Predictor  # the one to test
    seconds: float


@dataclass(frozen=True, kw_only=True)
class Selection:
    models: Mapping[str, ComparedModel]  # the chosen one too
    name: str
    validation: CrossValidation
    fitted: FittedModel


def select_model(lineup: Lineup, examples: TrainingSet) -> Selection:
    seconds = dict.fromkeys(lineup.names, 0.0)

    def timed(name: str, work: Callable[[], Result]) -> Result:
        started, result = perf_counter(), work()
        seconds[name] += perf_counter() - started
        return result

    results: dict[str, HeldOutResult] = {}
    validations: dict[str, CrossValidation] = {}
    for name in track(lineup.names, "Comparing models", len(lineup.names)):
        if candidate := lineup.candidates.get(name):
            validations[name] = timed(name, partial(candidate.cross_validate, examples))
            results[name] = validations[name]
        else:
            results[name] = timed(name, partial(lineup.baselines[name].cross_validate, examples))

    chosen = best_of(validations, examples)
    fitted = timed(chosen, validations[chosen].refit)
    models = {}
    for name, result in results.items():
        predictor = fitted if name == chosen else timed(name, result.predictor)
        models[name] = ComparedModel(held_out=result, predictor=predictor, seconds=seconds[name])
    return Selection(models=models, name=chosen, validation=validations[chosen], fitted=fitted)


def best_of(validations: Mapping[str, CrossValidation], examples: TrainingSet) -> str:
    """Each challenges the best so far, on all the held-out images that both have.

    Those with the most go first, so that a network's single fold never decides between them.
    """
    outputs = {name: each.outputs for name, each in validations.items()}
    best, *others = sorted(outputs, key=lambda name: -held_out(outputs[name]).sum())
    for other in others:
        shared = held_out(outputs[best]) & held_out(outputs[other])
        best = min(best, other, key=lambda name: examples.selection_score(outputs[name], shared))
    return best
