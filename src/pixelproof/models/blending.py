"""Putting models' held-out outputs on one scale, and weighing them against each other."""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize, minimize_scalar

from pixelproof.models.base import Outputs, TrainingSet, held_out
from pixelproof.stats.estimates import Floats
from pixelproof.stats.ids import Mask

_PULL = 2.5  # towards equal weights, in groups' worth of loss


class HeldOutLoss:
    """The objective's mean loss over some examples, of outputs measured from its offset."""

    def __init__(self, examples: TrainingSet, rows: Mask) -> None:
        self._objective, self._targets = examples.objective, examples.targets[rows]
        self._offset = self._objective.offset(examples.targets)
        self._shares = self._objective.sample_weights(self._targets) / rows.sum()
        # Few groups without an error do not prove certainty, so large outputs have this price.
        self._doubt = 1 / (len(np.unique(examples.groups[rows])) + 2)

    def __call__(self, centred: Outputs) -> tuple[float, Floats]:
        """The loss and its gradient."""
        losses, gradient = self._objective.loss(centred + self._offset, self._targets)
        return float(self._shares @ losses), gradient * self._shares[:, np.newaxis]

    def scale(self, centred: Outputs) -> float:
        """The factor on these outputs that fits best."""
        spread = _spread(centred)

        def penalised(log_spread: float) -> float:
            wanted = float(np.exp(log_spread))
            return self(centred * (wanted / spread))[0] + self._doubt * wanted

        best = minimize_scalar(penalised, bounds=(-6, 4), method="bounded", options={"xatol": 0.02})
        return float(np.exp(best.x)) / spread

    def weights(self, members: NDArray[np.float32]) -> tuple[Floats, Floats]:
        """For (members, images, width): each one's share of the blend, and its own scale.

        The shares are pulled towards equality. Where folds are small, or leak so that every member
        seems perfect, the pull decides, and noise does not.
        """
        scales = np.array([self.scale(each) for each in members], dtype=np.float32)
        members = members * scales[:, np.newaxis, np.newaxis]
        spreads = np.array([_spread(each) for each in members])
        equal = np.full(len(members), 1 / len(members))

        def penalised(shares: Floats) -> tuple[float, Floats]:
            loss, gradient = self(np.tensordot(shares.astype(np.float32), members, 1))
            away = shares - equal
            return (
                loss + self._doubt * (_PULL * away @ away + shares @ spreads),
                np.tensordot(members, gradient, 2) + self._doubt * (2 * _PULL * away + spreads),
            )

        bounds = [(0, None)] * len(members)
        return minimize(penalised, equal, jac=True, bounds=bounds, method="L-BFGS-B").x, scales


def from_offset(outputs: Iterable[Outputs], examples: TrainingSet) -> NDArray[np.float32]:
    """(models, images, width)."""
    return np.asarray(np.stack(list(outputs)) - examples.objective.offset(examples.targets))


def relative_losses(outputs: Mapping[str, Outputs], examples: TrainingSet) -> dict[str, float]:
    """Each model's loss at its best scale, as a share of the loss of ignoring the image."""
    rows = np.all([held_out(each) for each in outputs.values()], axis=0)
    loss, centred = HeldOutLoss(examples, rows), from_offset(outputs.values(), examples)[:, rows]
    constant = max(loss(0 * centred[0])[0], 1e-9)
    pairs = zip(outputs, centred, strict=True)
    return {name: loss(each * loss.scale(each))[0] / constant for name, each in pairs}


def shortfalls(outputs: Mapping[str, Outputs], examples: TrainingSet) -> dict[str, float]:
    """Where each model's loss lies, from the best one's (0) to that of ignoring the image (1)."""
    losses = relative_losses(outputs, examples)
    least = min(losses.values())
    return {name: (each - least) / max(1 - least, 1e-9) for name, each in losses.items()}


def best_scale(examples: TrainingSet, centred: Outputs) -> float:
    """The factor for outputs that were learned under another loss than the objective's."""
    rows = held_out(centred)
    return HeldOutLoss(examples, rows).scale(centred[rows])


def residuals(examples: TrainingSet) -> Outputs:
    """Targets for least squares: the way in which each example pulls on a constant model.

    For classes, these are the one-hot labels, centred.
    """
    start = np.tile(examples.objective.offset(examples.targets), (len(examples), 1))
    return -examples.objective.loss(start, examples.targets)[1]


def _spread(centred: Outputs) -> float:
    return float(np.sqrt(np.square(centred).mean())) or 1.0
