"""Backpropagation one number at a time, on networks small enough to follow by hand."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logsumexp, softmax

from pixelproof.errors import InputError
from pixelproof.nets.count import count, walk
from pixelproof.nets.spec import Layer, parse
from pixelproof.nets.tape import Backprop, Tape, gradient_step

TIE = ", a tie in which c1 is taken by convention"
_MOST_PARAMETERS = 200


def max_of_sums(
    inputs: Sequence[float] | None = None,
    target: Sequence[float] = (1,),
    *,
    weights: Sequence[float] | None = None,
    biases: Sequence[float] | None = None,
    rate: float = 0.1,
) -> Backprop:
    """y = max(w1 x1 + w2 x2 + b1, w3 x3 + w4 x4 + b2), with the cost (y - target)^2 / 2.

    Numbers that are left out come from a built-in example.

    inputs:  x1 to x4.
    target:  one number, the wanted y.
    weights: w1 to w4.
    biases:  b1 and b2.
    rate:    the learning rate.

    >>> [update.gradient for update in max_of_sums().updates]
    [4.0, -2.0, 0.0, 0.0, 2.0, 0.0]
    """
    x = _named("inputs", _numbered("x", 4), (2, -1, 3, 1) if inputs is None else inputs)
    w = _named("weights", _numbered("w", 4), (1.5, 0.5, -1, 2) if weights is None else weights)
    b = _named("biases", _numbered("b", 2), (0.5, 1.5) if biases is None else biases)

    def forward(tape: Tape) -> None:
        tape.give("input", x)
        for n in range(1, 5):
            tape.add_sum(f"a{n}", [(f"w{n}", f"x{n}")], [])
        sums = [
            tape.add_sum("c1", [], ["a1", "a2", "b1"]),
            tape.add_sum("c2", [], ["a3", "a4", "b2"]),
        ]
        is_tie = math.isclose(tape.values["c1"], tape.values["c2"], abs_tol=1e-12)
        larger = "c1" if is_tie else max(sums, key=tape.values.__getitem__)
        formula = "max(c1, c2)" + (TIE if is_tie else "")
        tape.add("y", formula, tape.values[larger], {c: float(c == larger) for c in sums})
        _squared_error(tape, ["y"], target)

    return gradient_step(forward, w | b, rate)


def dense_network(
    spec: str,
    inputs: Sequence[float],
    target: Sequence[float] = (1,),
    *,
    weights: Sequence[float] | None = None,
    biases: Sequence[float] | None = None,
    rate: float = 0.1,
    seed: int = 0,
) -> Backprop:
    """One step for a SPEC of dense, relu, sigmoid and softmax.

    After a closing softmax the cost is cross-entropy. Otherwise it is half the squared error.

    spec:    such as "dense(2) relu dense(1)", with at most 200 parameters.
    inputs:  the input vector.
    target:  one value for each output or, after softmax, one class from 0.
    weights: layer by layer, then unit by unit.
    biases:  in the same order; by default 0.1 each.
    rate:    the learning rate.
    seed:    draws the weights if none are given.
    """
    x = _named("inputs", _numbered("x", max(len(inputs), 1)), inputs)
    layers = _small_dense_layers(spec, len(x))
    weight_names, bias_names = _parameter_names(spec, len(x))
    tenths = np.random.default_rng(seed).choice(np.r_[-9:0, 1:10] / 10, len(weight_names))
    w = _named("weights", weight_names, tenths.tolist() if weights is None else weights)
    b = _named("biases", bias_names, [0.1] * len(bias_names) if biases is None else biases)

    def forward(tape: Tape) -> None:
        tape.give("input", x)
        names, depth = list(x), 0
        for layer in layers:
            if layer.word == "softmax":
                return _cross_entropy(tape, names, target)
            if layer.word == "dense":
                depth += 1
                names = _dense(tape, layer, depth, names)
            else:
                names = [_activate(tape, layer.word, name) for name in names]
        return _squared_error(tape, names, target)

    return gradient_step(forward, w | b, rate)


def _small_dense_layers(spec: str, inputs: int) -> tuple[Layer, ...]:
    layers = parse(spec)
    words = [layer.word for layer in layers]
    inner = words[:-1] if words[-1] == "softmax" else words
    if words[0] != "dense" or not set(inner) <= {"dense", "relu", "sigmoid"}:
        raise InputError(
            "backprop follows a SPEC that starts with dense, goes on with dense, relu or sigmoid, "
            'and may end in softmax. Try "dense(2) relu dense(1)".'
        )
    if (parameters := count(spec, (inputs,)).parameters) > _MOST_PARAMETERS:
        raise InputError(
            f"This network has {parameters:,} parameters, too many to follow one by one. "
            f"Use fewer units, for {_MOST_PARAMETERS} at most."
        )
    return layers


def _parameter_names(spec: str, inputs: int) -> tuple[list[str], list[str]]:
    """`w2[3,1]` is in dense layer 2, and joins its unit 3 to its input 1."""
    weights, biases = [], []
    dense = [(layer, shape[0]) for layer, shape in walk(spec, (inputs,)) if layer.word == "dense"]
    for depth, (layer, length) in enumerate(dense, start=1):
        for unit in range(1, layer.width + 1):
            weights += [f"w{depth}[{unit},{n}]" for n in range(1, length + 1)]
            biases += [f"b{depth}[{unit}]"] if layer.bias else []
    return weights, biases


def _dense(tape: Tape, layer: Layer, depth: int, names: list[str]) -> list[str]:
    return [
        tape.add_sum(
            f"z{depth}[{unit}]",
            [(f"w{depth}[{unit},{n}]", name) for n, name in enumerate(names, start=1)],
            [f"b{depth}[{unit}]"] if layer.bias else [],
        )
        for unit in range(1, layer.width + 1)
    ]


def _activate(tape: Tape, word: str, name: str) -> str:
    given = tape.values[name]
    value = max(given, 0.0) if word == "relu" else float(expit(given))
    slope = float(given > 0) if word == "relu" else value * (1 - value)
    output = f"a{name[1:]}" if name.startswith("z") else f"{name}'"
    return tape.add(output, f"{word}({name})", value, {name: slope})


def _squared_error(tape: Tape, outputs: list[str], target: Sequence[float]) -> None:
    wanted = _named("target values", outputs, target)
    misses = {name: tape.values[name] - value for name, value in wanted.items()}
    terms = (f"({n} {'+' if t < 0 else '-'} {abs(t):g})^2 / 2" for n, t in wanted.items())
    tape.add("cost", " + ".join(terms), sum(miss * miss for miss in misses.values()) / 2, misses)


def _cross_entropy(tape: Tape, outputs: list[str], target: Sequence[float]) -> None:
    if len(target) != 1 or target[0] not in range(len(outputs)):
        raise InputError(
            f"After softmax the target is one class. Give a number from 0 to {len(outputs) - 1}."
        )
    true, scores = int(target[0]), [tape.values[name] for name in outputs]
    probabilities = softmax(scores)
    slopes = {name: probabilities[n] - (n == true) for n, name in enumerate(outputs)}
    # Softmax and the logarithm are one step: separately, they could divide by zero.
    listed = ", ".join(f"{p:.4f}" for p in probabilities)
    formula = f"-ln p[{true}], where p = softmax({', '.join(outputs)}) = {listed}"
    tape.add("cost", formula, logsumexp(scores) - scores[true], slopes)


def _numbered(letter: str, size: int) -> list[str]:
    return [f"{letter}{n}" for n in range(1, size + 1)]


def _named(what: str, names: list[str], values: Sequence[float]) -> dict[str, float]:
    if len(values) != len(names):
        raise InputError(
            f"The number of {what} must be {len(names)}, not {len(values)}. "
            f"Give one for each of: {' '.join(names)}."
        )
    if not all(map(math.isfinite, values)):
        raise InputError(f"The {what} include inf or nan. Give ordinary numbers.")
    return dict(zip(names, values, strict=True))
