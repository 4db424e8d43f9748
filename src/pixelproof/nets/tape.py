"""Record arithmetic on single numbers, then run the chain rule back through it."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from pixelproof.errors import InputError

Kind = Literal["input", "parameter", "computed"]


@dataclass(frozen=True, kw_only=True)
class Node:
    """One number in the network."""

    name: str
    kind: Kind
    formula: str  # empty for inputs and parameters
    value: float
    gradient: float  # d cost / d this


@dataclass(frozen=True, kw_only=True)
class Link:
    """One use of the chain rule: `source` is an argument of `target`."""

    source: str
    target: str
    local: float  # d target / d source
    upstream: float  # d cost / d target

    @property
    def product(self) -> float:
        """What this link adds to the source's gradient."""
        return self.local * self.upstream + 0.0  # never -0


@dataclass(frozen=True, kw_only=True)
class Update:
    name: str
    before: float
    gradient: float
    after: float


@dataclass(frozen=True, kw_only=True)
class Backprop:
    """A forward pass, a backward pass and one descent step."""

    nodes: tuple[Node, ...]  # in forward order; the last is the cost
    links: tuple[Link, ...]  # in backward order
    rate: float
    updates: tuple[Update, ...]  # weights, then biases
    cost_after: float

    @property
    def cost(self) -> float:
        return self.nodes[-1].value

    @property
    def conclusion(self) -> str:
        from pixelproof.pixels import format_number  # it loads NumPy, which --help can do without

        before, after = format_number(self.cost, 9), format_number(self.cost_after, 9)
        idle = [update.name for update in self.updates if update.gradient == 0]
        if len(idle) == len(self.updates):
            return f"Every gradient is zero, so the step changes nothing: the cost is {before}."
        text = f"One step takes the cost from {before} to {after}."
        if self.cost_after > self.cost:
            text += f" It overshot: try a rate below {self.rate:g}."
        return f"{text} No gradient reaches {', '.join(idle)}." if idle else text

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"cost": self.cost, "conclusion": self.conclusion}


class Tape:
    """Named numbers in the order they were made, each with its slopes to its arguments."""

    def __init__(self) -> None:
        self.values: dict[str, float] = {}
        self._records: dict[str, tuple[Kind, str, Mapping[str, float]]] = {}

    def give(self, kind: Kind, values: Mapping[str, float]) -> None:
        for name, value in values.items():
            self.values[name], self._records[name] = float(value), (kind, "", {})

    def add(self, name: str, formula: str, value: float, slopes: Mapping[str, float]) -> str:
        if not math.isfinite(value):
            raise InputError(f"{name} overflows. Use smaller numbers, or a smaller rate.")
        self.values[name], self._records[name] = float(value), ("computed", formula, slopes)
        return name

    def add_sum(self, name: str, pairs: Sequence[tuple[str, str]], terms: Sequence[str]) -> str:
        """The sum of each pair's product and of `terms`."""
        values = self.values
        slopes: dict[str, float] = {}
        for left, right in pairs:
            slopes |= {left: values[right], right: values[left]}
        total = sum(values[left] * values[right] for left, right in pairs)
        total += sum(values[term] for term in terms)
        formula = " + ".join([*(f"{left} * {right}" for left, right in pairs), *terms])
        return self.add(name, formula, total, slopes | dict.fromkeys(terms, 1.0))

    def backward(self) -> tuple[tuple[Node, ...], tuple[Link, ...]]:
        """Differentiate the last number with respect to all the others."""
        gradients = dict.fromkeys(self.values, 0.0) | {list(self.values)[-1]: 1.0}
        links = []
        for target, (_, _, slopes) in reversed(self._records.items()):
            for source, slope in slopes.items():
                link = Link(
                    source=source, target=target, local=float(slope), upstream=gradients[target]
                )
                gradients[source] += link.product
                links.append(link)
        nodes = tuple(
            Node(name=n, kind=kind, formula=formula, value=self.values[n], gradient=gradients[n])
            for n, (kind, formula, _) in self._records.items()
        )
        return nodes, tuple(links)


def gradient_step(
    forward: Callable[[Tape], None], parameters: Mapping[str, float], rate: float
) -> Backprop:
    """Run `forward`, whose last number is the cost; step against the gradient; run it again."""
    if not 0 < rate < math.inf:
        raise InputError(f"The rate is {rate}. Give a number above zero, such as 0.1.")
    nodes, links = _run(forward, parameters)
    updates = tuple(
        Update(name=n.name, before=n.value, gradient=n.gradient, after=n.value - rate * n.gradient)
        for n in nodes
        if n.kind == "parameter"
    )
    after, _ = _run(forward, {update.name: update.after for update in updates})
    return Backprop(
        nodes=nodes, links=links, rate=rate, updates=updates, cost_after=after[-1].value
    )


def _run(
    forward: Callable[[Tape], None], parameters: Mapping[str, float]
) -> tuple[tuple[Node, ...], tuple[Link, ...]]:
    tape = Tape()
    tape.give("parameter", parameters)
    forward(tape)
    return tape.backward()
