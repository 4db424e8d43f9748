"""Logic gates as the smallest learning problem: four points, two classes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linprog
from scipy.special import expit

from pixelproof.errors import InputError

Floats = NDArray[np.float64]
CORNERS = np.array([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]])
GATES = {
    "AND": (0, 0, 0, 1),
    "OR": (0, 1, 1, 1),
    "NAND": (1, 1, 1, 0),
    "NOR": (1, 0, 0, 0),
    "XOR": (0, 1, 1, 0),
}


@dataclass(frozen=True, kw_only=True)
class LearnedGate:
    """Sigmoid units trained on a gate's four cases."""

    gate: str
    hidden: int  # 0 for a single unit
    layers: tuple[tuple[Floats, Floats], ...]  # (inputs, units) weights and (units,) biases
    losses: tuple[float, ...]  # cross-entropy before each step

    def output(self, points: Floats) -> Floats:
        """The probability of "true" at (..., 2) points."""
        return _forward(self.layers, points)[-1][..., 0]

    @property
    def errors(self) -> int:
        return int(np.sum((self.output(CORNERS) > 0.5) != np.array(GATES[self.gate], bool)))

    @property
    def parameters(self) -> int:
        return sum(weights.size + biases.size for weights, biases in self.layers)


def one_line_separates(gate: str) -> bool:
    """Whether any single threshold unit computes the gate: a proof, by linear programming.

    gate: one of `GATES`.

    >>> [gate for gate in GATES if not one_line_separates(gate)]
    ['XOR']
    """
    signs = 2 * _truth(gate) - 1
    margins = signs * np.column_stack([CORNERS, np.ones(4)])  # each row . (w, b) must reach 1
    return bool(linprog(np.zeros(3), -margins, -np.ones(4), bounds=(None, None)).success)


def learn_gate(
    gate: str, *, hidden: int = 0, steps: int = 2000, rate: float = 2.0, seed: int = 0
) -> LearnedGate:
    """Plain gradient descent on all four cases at once.

    gate:   one of `GATES`.
    hidden: the number of hidden units; 0 for a single unit.
    steps:  the number of descent steps.
    rate:   the learning rate.
    seed:   draws the initial weights.

    >>> learn_gate("AND").errors, learn_gate("XOR", hidden=4).errors
    (0, 0)
    """
    truth, random = _truth(gate), np.random.default_rng(seed)
    shapes = [(2, hidden), (hidden, 1)] if hidden else [(2, 1)]
    layers = tuple((random.normal(size=shape), np.zeros(shape[1])) for shape in shapes)
    losses = []
    for _ in range(steps):
        *given, output = _forward(layers, CORNERS)
        losses.append(float(-np.log(np.abs(1 - truth - output).clip(1e-12)).mean()))
        slope = (output - truth) / len(truth)  # d loss / d sums: (4, units)
        for (weights, biases), inputs in zip(layers[::-1], given[::-1], strict=True):
            earlier = slope @ weights.T * inputs * (1 - inputs)
            weights -= rate * inputs.T @ slope
            biases -= rate * slope.sum(axis=0)
            slope = earlier
    return LearnedGate(gate=gate, hidden=hidden, layers=layers, losses=tuple(losses))


def _forward(layers: tuple[tuple[Floats, Floats], ...], points: Floats) -> list[Floats]:
    values = [points]
    for weights, biases in layers:
        values.append(expit(values[-1] @ weights + biases))
    return values


def _truth(gate: str) -> Floats:
    if gate not in GATES:
        raise InputError(f'There is no gate "{gate}". Choose from {", ".join(GATES)}.')
    return np.array(GATES[gate], dtype=np.float64)[:, np.newaxis]  # (4, 1)
