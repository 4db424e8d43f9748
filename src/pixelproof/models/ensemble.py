"""A weighted sum of the outputs of heads, fine-tuned backbones and a small network."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import compress
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from pixelproof.data import Size
from pixelproof.features.backbones import Backbone
from pixelproof.features.extractor import Extractor
from pixelproof.features.graphs import GraphBuilder, merged, output_shapes
from pixelproof.features.image_set import ImageSet
from pixelproof.models.base import (
    FittedModel,
    Outputs,
    Precomputed,
    RegionMap,
    TrainingSet,
    held_out,
)
from pixelproof.models.blending import HeldOutLoss, from_offset, regrets
from pixelproof.models.description import Description
from pixelproof.models.validation import CrossValidation, Learner, best
from pixelproof.stats.estimates import Floats
from pixelproof.stats.ids import Mask
from pixelproof.workers import in_parallel

if TYPE_CHECKING:
    import onnx

_LEAST_SHARE = 0.05  # of a blend; a member with less is not worth running
_MOST_REGRET = 0.12  # of the best member's gain over a constant, before allowing for chance
_KINDS = ("head", "fine-tuned", "network")
_DETAILS = ("backbone", "licence", "size", "precision")  # that it takes from its first member

Pool = Mapping[str, CrossValidation[Any]]  # by name


def best_blend(validations: Pool, examples: TrainingSet) -> CrossValidation["FittedBlend"] | None:
    """The best of one blend for each input size. None where no two heads are worth blending."""
    by_size: dict[Size | None, dict[str, CrossValidation[Any]]] = {}
    for name, each in validations.items():
        if each.description.kind in ("head", "fine-tuned") and each.description.pretrained:
            by_size.setdefault(each.description.size, {})[name] = each
    pools = [pool | _network_for(pool, validations) for pool in by_size.values()]
    blends = list(filter(None, (_blend(pool, examples) for pool in pools if len(pool) > 1)))
    return best(blends) if blends else None


def _network_for(pool: Pool, validations: Pool) -> dict[str, CrossValidation[Any]]:
    """The best one from scratch that held out the same images. It makes other mistakes."""
    first = next(iter(pool.values()))
    size, held = first.description.size, held_out(first.outputs)
    networks = [
        name
        for name, each in validations.items()
        if each.description.kind == "network" and held_out(each.outputs)[held].all()
    ]
    if not networks or size is None:
        return {}
    from pixelproof.models.resized import at_size  # it imports torch

    name = min(networks, key=lambda each: validations[each].score)
    return {name: at_size(validations[name], size)}


@dataclass(frozen=True)
class _Part:
    """Outputs that are weighed together: all, or those of one of a regression's columns."""

    examples: TrainingSet
    span: slice
    contenders: Mask  # of the pool


def _parts(pool: Pool, examples: TrainingSet) -> Iterator[_Part]:
    most = _MOST_REGRET + 0.7 / np.sqrt(len(np.unique(examples.groups)))
    for objective, span, targets in examples.head_objective.parts(examples.targets):
        own = replace(examples, objective=objective, targets=targets)
        regret = regrets({name: each.outputs[:, span] for name, each in pool.items()}, own)
        yield _Part(own, span, np.array([regret[name] <= most for name in pool]))


def _weights(
    members: NDArray[np.float32], parts: Sequence[_Part], rows: Mask
) -> tuple[Floats, Floats]:
    """Each member's share, and the factor on each of its outputs, as these rows would have them."""
    overall = np.zeros(len(members))
    weights = np.zeros((len(members), members.shape[2]), np.float32)
    for part in parts:
        own = members[:, rows, part.span][part.contenders]
        shares, scales = HeldOutLoss(part.examples, rows).weights(own)
        kept = np.where(shares >= _LEAST_SHARE * shares.sum(), shares, 0)
        fractions = kept / (kept.sum() or 1)
        overall[part.contenders] += fractions / len(parts)
        weights[part.contenders, part.span] = (fractions * shares.sum() * scales)[:, np.newaxis]
    return overall, weights


def _blend(pool: Pool, examples: TrainingSet) -> CrossValidation["FittedBlend"] | None:
    folds, parts = examples.split(), list(_parts(pool, examples))
    if np.any([part.contenders for part in parts], axis=0).sum() < 2 or len(folds) < 2:
        return None
    members = from_offset((each.outputs for each in pool.values()), examples)
    scored = held_out(members[0])
    shares, weights = _weights(members, parts, scored)
    if np.count_nonzero(shares) < 2:
        return None
    # A fold's weights come from the other folds alone, or validation would flatter the blend.
    by_fold = np.stack([_weights(members, parts, scored & ~fold.held)[1] for fold in folds])
    # An example that was never held out had no say in any weights, so it takes the final ones.
    row_weights = np.tile(weights, (len(examples), 1, 1))
    for fold, each in zip(folds, by_fold, strict=True):
        row_weights[fold.held] = each
    used = by_fold.any(axis=(0, 2)) | (shares > 0)
    pool = dict(compress(pool.items(), used))
    learner = BlendLearner(pool, shares[used], weights[used], row_weights[:, used])
    models = [
        FittedBlend(
            [each.model_without(fold.held) for each in pool.values()], own[used], examples.offset
        )
        for fold, own in zip(folds, by_fold, strict=True)
    ]
    outputs = _mixed(members, row_weights, examples)
    return CrossValidation(learner, examples, folds, models, outputs)


def _mixed(centred: NDArray[np.float32], weights: Floats, examples: TrainingSet) -> Outputs:
    """From (members, images, width), with weights of (images, members, width)."""
    return np.asarray(np.einsum("nmw,mnw->nw", weights, centred) + examples.offset, np.float32)


@dataclass(frozen=True)
class BlendLearner(Learner["FittedBlend"]):
    members: Pool
    shares: Floats  # they sum to 1
    weights: Floats  # (members, width), in the final model
    row_weights: Floats  # (examples, members, width): those that never saw the example
    answers_in_parallel = True

    @property
    def inputs(self) -> Sequence[Extractor]:
        return [each for member in self.members.values() for each in member.learner.inputs]

    @property
    def is_slow(self) -> bool:
        return any(member.learner.is_slow for member in self.members.values())

    def fit(self, examples: TrainingSet, learning: Sequence[Mask]) -> list["FittedBlend"]:
        learners = [member.learner for member in self.members.values()]
        fitted = in_parallel(lambda learner: learner.fit(examples, learning), learners)
        by_mask = zip(*fitted, strict=True)
        return [FittedBlend(models, self.weights, examples.offset) for models in by_mask]

    def held_out_outputs(self, model: "FittedBlend", examples: TrainingSet, held: Mask) -> Outputs:
        pairs = zip(self.members.values(), model.members, strict=True)
        outputs = (member.learner.held_out_outputs(own, examples, held) for member, own in pairs)
        return _mixed(from_offset(outputs, examples), self.row_weights[held], examples)

    def refit(self, validation: CrossValidation["FittedBlend"]) -> "FittedBlend":
        members, order = list(self.members.values()), self._frozen_first
        models = [members[at].refit() for at in order]
        return FittedBlend(models, self.weights[order], validation.examples.offset)

    def describe(self, validation: CrossValidation["FittedBlend"]) -> Description:
        names = list(self.members)
        shares = {names[at]: round(float(self.shares[at]), 2) for at in self._heaviest_first}
        parts = {name: self.members[name].description for name in shares}
        lead = parts[names[self._frozen_first[0]]]
        methods = (f"{each.method}, at {shares[name]:.0%}" for name, each in parts.items())
        backbones = (backbone for each in parts.values() for backbone in each.pretrained)
        details = {key: lead.details.get(key) for key in _DETAILS}
        return replace(
            lead,
            summary=f"a blend of {', '.join(shares)}",
            method=f"a weighted blend of {'; and '.join(methods)}",
            pretrained=tuple(dict.fromkeys(backbones)),
            details=details | {"members": shares},
        )

    @property
    def _heaviest_first(self) -> list[int]:
        return [at for at in np.argsort(-self.shares, kind="stable").tolist() if self.shares[at]]

    @property
    def _frozen_first(self) -> list[int]:
        """Tuned features know their training images, so all others would seem strange to them."""
        ranks = [_KINDS.index(each.description.kind) for each in self.members.values()]
        return sorted(self._heaviest_first, key=ranks.__getitem__)


class BlendMember(FittedModel, Protocol):
    """Its graph gives `regions`."""

    @property
    def backbone(self) -> Backbone | None:
        """The frozen one that it sits on."""

    def regions(self, images: ImageSet) -> Sequence[RegionMap]: ...


@dataclass(frozen=True)
class FittedBlend(FittedModel):
    members: Sequence[BlendMember]  # the first one's features say whether an image is known
    weights: Floats  # (members, width)
    offset: Outputs

    @property
    def bias(self) -> Outputs:
        return np.asarray((1 - self.weights.sum(axis=0)) * self.offset, dtype=np.float32)

    @property
    def parameters(self) -> int:
        """Each backbone counts once."""
        frozen = [each.backbone.about for each in self.members if each.backbone]
        own = sum(e.parameters for e in self.members) - sum(e.parameters for e in frozen)
        return own + sum({about.name: about.parameters for about in frozen}.values())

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
        return np.asarray(np.einsum("mw,mnw->nw", self.weights, each) + self.bias)

    def regions(self, images: ImageSet) -> list[RegionMap]:
        pairs = zip(self.weights, self.members, strict=True)
        maps = [weight * np.stack(member.regions(images)) for weight, member in pairs]
        finest = max((each.shape for each in maps), key=np.prod)
        return list(np.sum([each for each in maps if each.shape == finest], axis=0))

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
