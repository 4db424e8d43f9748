"""A blend of heads that share one input: a weighted sum of their outputs."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Protocol, cast

import numpy as np
from numpy.typing import NDArray

from pixelproof.data import Size
from pixelproof.features.graphs import GraphBuilder, merged, output_shapes
from pixelproof.features.image_set import ImageSet
from pixelproof.models.base import (
    CrossValidation,
    FittedModel,
    Outputs,
    Precomputed,
    TrainingSet,
    held_out,
)
from pixelproof.models.blending import HeldOutLoss, from_offset, shortfalls
from pixelproof.models.description import Description
from pixelproof.stats.estimates import Floats
from pixelproof.stats.ids import Mask, Rows
from pixelproof.workers import in_parallel

if TYPE_CHECKING:
    import onnx

_LEAST_SHARE = 0.05  # of a blend; a member with less is not worth running
_FARTHEST_BEHIND = 0.12  # of the best member's gain over a constant, before allowing for chance


def best_blend(
    validations: Mapping[str, CrossValidation], examples: TrainingSet
) -> "BlendValidation | None":
    """The best of one blend for each input size. None where no two heads are worth blending."""
    by_size: dict[Size | None, dict[str, CrossValidation]] = {}
    for name, each in validations.items():
        if each.description.kind == "head" and each.description.pretrained:
            by_size.setdefault(each.description.size, {})[name] = each
    pools = (_contenders(pool, examples) for pool in by_size.values() if len(pool) > 1)
    blends = filter(None, (_blend(pool, examples) for pool in pools))
    return min(blends, key=lambda each: examples.selection_score(each.outputs), default=None)


def _contenders(
    pool: Mapping[str, CrossValidation], examples: TrainingSet
) -> dict[str, CrossValidation]:
    behind = shortfalls({name: each.outputs for name, each in pool.items()}, examples)
    most = _FARTHEST_BEHIND + 0.7 / np.sqrt(len(np.unique(examples.groups)))
    return {name: each for name, each in pool.items() if behind[name] <= most}


def _weights(
    members: NDArray[np.float32], examples: TrainingSet, rows: Mask
) -> tuple[Floats, Floats]:
    """Each member's share, and the factor on its outputs, as these rows would have them."""
    shares, scales = HeldOutLoss(examples, rows).weights(members[:, rows])
    kept = np.where(shares >= _LEAST_SHARE * shares.sum(), shares, 0)
    fractions = kept / (kept.sum() or 1)
    return fractions, (fractions * shares.sum() * scales).astype(np.float32)


def _blend(pool: Mapping[str, CrossValidation], examples: TrainingSet) -> "BlendValidation | None":
    folds = examples.fold_masks()
    if len(pool) < 2 or len(folds) < 2:
        return None
    members = from_offset((each.outputs for each in pool.values()), examples)
    scored = held_out(members[0])
    shares, weights = _weights(members, examples, scored)
    if np.count_nonzero(shares) < 2:
        return None
    # A fold's weights come from the other folds alone, or validation would flatter the blend.
    by_fold = np.stack([_weights(members, examples, scored & ~held)[1] for held in folds])
    row_weights = np.zeros((len(examples), len(pool)), np.float32)
    for held, each in zip(folds, by_fold, strict=True):
        row_weights[held] = each
    return BlendValidation(
        members=pool, shares=shares, weights=weights, row_weights=row_weights, examples=examples
    )


@dataclass(frozen=True, kw_only=True)
class BlendValidation:
    members: Mapping[str, CrossValidation]
    shares: Floats  # they sum to 1
    weights: Floats  # on each member's outputs, in the final model
    row_weights: NDArray[np.float32]  # (examples, members): those that never saw the example
    examples: TrainingSet

    @cached_property
    def outputs(self) -> Outputs:
        return self._mixed(self.row_weights, lambda member: member.outputs)

    @property
    def description(self) -> Description:
        names = [*self.members]
        shares = {names[at]: round(float(self.shares[at]), 2) for at in self._heaviest_first}
        parts = {name: self.members[name].description for name in shares}
        lead = next(iter(parts.values()))
        return replace(
            lead,
            summary=f"a blend of {', '.join(shares)}",
            method="a weighted blend of "
            + "; and ".join(f"{each.method}, at {shares[n]:.0%}" for n, each in parts.items()),
            pretrained=tuple(dict.fromkeys(one for e in parts.values() for one in e.pretrained)),
            details={key: lead.details[key] for key in ("backbone", "licence", "size", "precision")}
            | {"members": shares},
        )

    def repeat(self, examples: TrainingSet, usable: Mask | None = None) -> Outputs:
        # An example that was never held out has no weights of its own, and had no say in any.
        weights = np.where(self.row_weights.any(1, keepdims=True), self.row_weights, self.weights)
        return self._mixed(weights, lambda member: member.repeat(examples, usable), in_parallel)

    def rescore(self, rows: Rows, altered: ImageSet) -> Outputs:
        return self._mixed(self.row_weights[rows], lambda member: member.rescore(rows, altered))

    def regions(self, rows: Rows) -> list[NDArray[np.float32]]:
        pairs = zip(self.members.values(), self.row_weights[rows].T, strict=True)
        maps = [
            weights[:, None, None, None] * np.stack(member.regions(rows) or [])
            for member, weights in pairs
            if weights.any()
        ]
        finest = max((each.shape for each in maps), key=np.prod)
        return list(np.sum([each for each in maps if each.shape == finest], axis=0))

    def predictor(self) -> "FittedBlend":
        return self.refit()

    def refit(self) -> "FittedBlend":
        members, order = [*self.members.values()], self._heaviest_first
        fitted = [cast("Member", members[at].refit()) for at in order]
        backbones = {
            members[at].description.pretrained: e for at, e in zip(order, fitted, strict=True)
        }
        offset = self.examples.objective.offset(self.examples.targets)
        return FittedBlend(
            members=fitted,
            weights=self.weights[order],
            bias=np.asarray((1 - self.weights.sum()) * offset, dtype=np.float32),
            frozen_parameters=sum(e.frozen_parameters for e in backbones.values()),
        )

    @property
    def _heaviest_first(self) -> list[int]:
        return [at for at in np.argsort(-self.shares, kind="stable").tolist() if self.shares[at]]

    def _mixed(
        self,
        weights: Floats,
        outputs: Callable[[CrossValidation], Outputs],
        each: Callable[..., Iterable[Outputs]] = map,
    ) -> Outputs:
        used = np.flatnonzero(weights.any(axis=0))
        members = [*self.members.values()]
        centred = from_offset(each(outputs, [members[at] for at in used]), self.examples)
        mixed = np.einsum("nm,mnw->nw", weights[:, used], centred)
        return np.asarray(mixed + self.examples.objective.offset(self.examples.targets), np.float32)


class Member(FittedModel, Protocol):
    """A head on a frozen backbone. Its graph gives `regions`."""

    @property
    def frozen_parameters(self) -> int: ...


@dataclass(frozen=True, kw_only=True)
class FittedBlend:
    members: Sequence[Member]  # the first one's features say whether an image is known
    weights: Floats
    bias: Outputs
    frozen_parameters: int  # of its backbones, each counted once
    shows_pixels = False

    @property
    def parameters(self) -> int:
        heads = (each.parameters - each.frozen_parameters for each in self.members)
        return self.frozen_parameters + sum(heads)

    @property
    def files(self) -> Mapping[str, bytes]:
        return {}

    @property
    def precomputed(self) -> Precomputed:
        return {
            f"member{number}/{name}": compute
            for number, member in enumerate(self.members)
            for name, compute in member.precomputed.items()
        }

    def features(self, images: ImageSet) -> NDArray[np.float32]:
        return self.members[0].features(images)

    def outputs(self, images: ImageSet) -> Outputs:
        each = np.stack([member.outputs(images) for member in self.members])
        return np.asarray(np.tensordot(self.weights, each, 1) + self.bias)

    def graph(self) -> "onnx.ModelProto":
        models = {f"member{at}": each.graph() for at, each in enumerate(self.members)}
        shapes = [output_shapes(each) for each in models.values()]
        graph = GraphBuilder(merged(models, apart=self.precomputed), "blend")

        def weighted(tensor: str, among: Iterable[int]) -> str:
            terms = (graph.add("Mul", f"member{at}/{tensor}", self.weights[at]) for at in among)
            return reduce(lambda total, term: graph.add("Add", total, term), terms)

        graph.add("Add", weighted("outputs", range(len(models))), self.bias, name="outputs")
        graph.add("Identity", "member0/features", name="features")
        # The map is that of the members with the finest grid.
        finest = max((each["regions"] for each in shapes), key=np.prod)
        alike = (at for at, each in enumerate(shapes) if each["regions"] == finest)
        graph.add("Identity", weighted("regions", alike), name="regions")
        graph.set_model_outputs(finest, shapes[0]["features"][0])
        return graph.model
