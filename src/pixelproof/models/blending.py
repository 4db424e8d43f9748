"""Putting models' held-out outputs on one scale, and weighing them against each other."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize, minimize_scalar

from pixelproof.models.base import Outputs, TrainingSet, held_out
from pixelproof.models.validation import CrossValidation, Learner, Model
from pixelproof.stats.estimates import Floats
from pixelproof.stats.ids import Mask

_SHRINKAGE = 2.5  # towards equal weights, in groups' worth of loss


class HeldOutLoss:
    """The objective's mean loss over some examples, of outputs measured from its offset."""

    def __init__(self, examples: TrainingSet, rows: Mask) -> None:
        self._objective, self._targets = examples.head_objective, examples.targets[rows]
        self._offset = examples.offset
        self._shares = self._objective.sample_weights(self._targets) / rows.sum()
        # Few groups without an error do not prove certainty, so large outputs have this price.
        self._penalty = 1 / (len(np.unique(examples.groups[rows])) + 2)

    def __call__(self, centred: Outputs) -> tuple[float, Floats]:
        """The loss and its gradient."""
        losses, gradient = self._objective.loss(centred + self._offset, self._targets)
        return float(self._shares @ losses), gradient * self._shares[:, np.newaxis]

    def scale(self, centred: Outputs) -> float:
        """The factor on these outputs that fits best."""
        rms = _rms(centred)

        def penalised(log_rms: float) -> float:
            wanted = float(np.exp(log_rms))
            return self(centred * (wanted / rms))[0] + self._penalty * wanted

        best = minimize_scalar(penalised, bounds=(-6, 4), method="bounded", options={"xatol": 0.02})
        return float(np.exp(best.x)) / rms

    def weights(self, members: NDArray[np.float32]) -> tuple[Floats, Floats]:
        """For (members, images, width): each one's share of the blend, and its own scale.

        The shares are shrunk towards equality. Where folds are small, or leak so that every member
        seems perfect, the shrinkage decides, and noise does not.
        """
        scales = np.array([self.scale(each) for each in members], dtype=np.float32)
        members = members * scales[:, np.newaxis, np.newaxis]
        sizes = np.array([_rms(each) for each in members])
        equal = np.full(len(members), 1 / len(members))
        price = self._penalty
        if self._objective.is_quantity:
            # Only in units of the noise's variance is a regression's loss a log-likelihood.
            price *= 2 * min(self(each)[0] for each in members)

        def penalised(shares: Floats) -> tuple[float, Floats]:
            loss, gradient = self(np.tensordot(shares.astype(np.float32), members, 1))
            away = shares - equal
            penalty = price * (_SHRINKAGE * away @ away + shares @ sizes)
            penalty_gradient = price * (2 * _SHRINKAGE * away + sizes)
            return loss + penalty, np.tensordot(members, gradient, 2) + penalty_gradient

        bounds = [(0, None)] * len(members)
        return minimize(penalised, equal, jac=True, bounds=bounds, method="L-BFGS-B").x, scales


def from_offset(outputs: Iterable[Outputs], examples: TrainingSet) -> NDArray[np.float32]:
    """(models, images, width)."""
    return np.asarray(np.stack(list(outputs)) - examples.offset)


def _relative_losses(outputs: Mapping[str, Outputs], examples: TrainingSet) -> dict[str, float]:
    """Each model's loss at its best scale, as a share of the loss of ignoring the image."""
    rows = np.all([held_out(each) for each in outputs.values()], axis=0)
    loss = HeldOutLoss(examples, rows)
    centred = from_offset(outputs.values(), examples)[:, rows]
    constant = max(loss(np.zeros_like(centred[0]))[0], 1e-9)
    pairs = zip(outputs, centred, strict=True)
    return {name: loss(each * loss.scale(each))[0] / constant for name, each in pairs}


def regrets(outputs: Mapping[str, Outputs], examples: TrainingSet) -> dict[str, float]:
    """Where each model's loss lies, from the best one's (0) to that of ignoring the image (1)."""
    losses = _relative_losses(outputs, examples)
    least = min(losses.values())
    return {name: (each - least) / max(1 - least, 1e-9) for name, each in losses.items()}


@dataclass(frozen=True, kw_only=True)
class RescaledLearner(Learner[Model]):
    """For a loss that may not be the objective's own. Validation finds the scale between them."""

    scale: float = 1.0

    @abstractmethod
    def fit_centred(self, examples: TrainingSet, learning: Sequence[Mask]) -> Sequence[Model]:
        """Models without the scale or the objective's offset."""

    @abstractmethod
    def rescaled(self, model: Model, offset: Outputs) -> Model: ...

    def fit(self, examples: TrainingSet, learning: Sequence[Mask]) -> list[Model]:
        models = self.fit_centred(examples, learning)
        return [self.rescaled(each, examples.offset) for each in models]

    def at_best_scale(
        self, examples: TrainingSet, models: Sequence[Model]
    ) -> CrossValidation[Model]:
        """From one centred model for each fold."""
        folds = examples.split()
        centred = self.answer(examples, folds, models).outputs
        rows = held_out(centred)
        learner = replace(self, scale=HeldOutLoss(examples, rows).scale(centred[rows]))
        models = [learner.rescaled(each, examples.offset) for each in models]
        outputs = learner.scale * centred + examples.offset
        return CrossValidation(learner, examples, folds, models, outputs)


def _rms(centred: Outputs) -> float:
    return float(np.sqrt(np.square(centred).mean())) or 1.0
