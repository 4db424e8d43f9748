"""Fit and choose. Everything here sees the training part alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from time import perf_counter

import numpy as np
from numpy.typing import NDArray

from pixelproof.errors import InputError
from pixelproof.models.base import Comparable, Examples, Fitted, Model, Trial, held_out
from pixelproof.models.choice import Merit, temperature
from pixelproof.models.novelty import Novelty, fit_novelty
from pixelproof.progress import track
from pixelproof.stats.calibration import Floats, catching_threshold, softmax


@dataclass(frozen=True, kw_only=True)
class Choice:
    name: str
    trial: Trial
    fitted: Fitted
    trials: Mapping[str, Comparable]
    seconds: Mapping[str, float]
    common: NDArray[np.bool_]  # the examples that every model held out
    temperature: float
    probabilities: Floats  # held out and calibrated; NaN where never held out
    novelty: Novelty
    directions: NDArray[np.float32]  # of every example


def fit_and_choose(ladder: Sequence[Model], examples: Examples) -> Choice:
    trials, seconds = {}, {}
    for model in track(ladder, "Comparing models", len(ladder)):
        started = perf_counter()
        trials[model.name] = model.validate(examples)
        seconds[model.name] = perf_counter() - started

    common = np.all([held_out(trial.logits) for trial in trials.values()], axis=0)
    candidates = {name: trial for name, trial in trials.items() if isinstance(trial, Trial)}
    name = max(candidates, key=lambda name: Merit(candidates[name].logits, examples, common))
    trial = candidates[name]

    started = perf_counter()
    fitted = trial.winner()
    seconds[name] += perf_counter() - started
    divisor = temperature(trial.logits, examples, held_out(trial.logits))
    features = fitted.features(examples.images)
    novelty = fit_novelty(features, examples)
    return Choice(
        name=name,
        trial=trial,
        fitted=fitted,
        trials=trials,
        seconds=seconds,
        common=common,
        temperature=divisor,
        probabilities=softmax(trial.logits / divisor),
        novelty=novelty,
        directions=novelty.directions(features),
    )


def require_catchable(catch: tuple[str, float] | None, classes: Sequence[str]) -> None:
    if catch and len(classes) != 2:
        raise InputError(
            f"--catch needs two classes, and there are {len(classes)}. Leave it out, or merge "
            "the other classes into one."
        )
    if catch and catch[0] not in classes:
        raise InputError(f"--catch names {catch[0]!r}. The classes are {' and '.join(classes)}.")


def catch_threshold(
    catch: tuple[str, float] | None, classes: list[str], choice: Choice, examples: Examples
) -> tuple[str, float] | None:
    """The class to catch, and the probability from which an image is flagged."""
    if catch is None:
        return None
    label, share = catch
    rows, wanted = held_out(choice.trial.logits), classes.index(label)
    if wanted not in examples.labels[rows]:
        raise InputError(
            f"--catch needs held-out images of {label!r} to set its threshold, and all of them "
            "are in one group. Collect more separate examples of it."
        )
    is_wanted = examples.labels[rows] == wanted
    return label, catching_threshold(choice.probabilities[rows, wanted], is_wanted, share)
