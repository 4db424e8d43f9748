"""The candidate: a bounded memory of the good images' patches, as in PatchCore."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx

from pixelproof.features.extractor import THUMBNAIL, Extractor
from pixelproof.features.graphs import FLOAT, GraphBuilder, empty_model
from pixelproof.features.image_set import ImageSet
from pixelproof.features.patches import CODES, PatchFeatures
from pixelproof.models.base import (
    Candidate,
    Context,
    FittedModel,
    Fold,
    Outputs,
    Precomputed,
    RegionMap,
    TrainingSet,
)
from pixelproof.models.description import Description, Pretrained, resized
from pixelproof.models.validation import CrossValidation, Learner
from pixelproof.stats.ids import Mask
from pixelproof.stats.vectors import Vectors
from pixelproof.tasks.anomaly.nearest import Memory, Shard, strangest
from pixelproof.workers import in_parallel

_KEPT, _SAMPLED = 1200, 16_000  # patches, of each fold
_BLOCK = 4  # pixels of the thumbnail to one patch


@dataclass(frozen=True)
class Patches:
    """A backbone's patch features or, without one, small blocks of the thumbnail."""

    features: PatchFeatures | None

    @property
    def extractor(self) -> Extractor:
        return self.features or THUMBNAIL

    @property
    def tensor(self) -> str:
        """The extractor's rows, in the graph."""
        return CODES if self.features else "pixels"

    @property
    def grid(self) -> tuple[int, int]:
        rows, columns, _ = self.extractor.row.shape
        return (rows, columns) if self.features else (rows // _BLOCK, columns // _BLOCK)

    @property
    def _blocks(self) -> list[int]:
        return [self.grid[0], _BLOCK, self.grid[1], 3 * _BLOCK]

    def of(self, images: ImageSet) -> Iterator[Vectors]:
        """(patches, channels) for each image."""
        for _, block in images.blocks(self.extractor):
            for each in block:
                cut = each if self.features else each.reshape(self._blocks).swapaxes(1, 2)
                yield cut.reshape(np.prod(self.grid), -1).astype(np.float32)

    def graph(self) -> tuple[GraphBuilder, str]:
        """With the name of the tensor that holds the same values."""
        model = self.features.graph() if self.features else empty_model(THUMBNAIL.size)
        graph = GraphBuilder(model, "memory")
        values = graph.add("Cast", self.tensor, to=FLOAT)
        if not self.features:
            blocks = graph.add("Reshape", values, [-1, *self._blocks])
            values = graph.add("Transpose", blocks, perm=[0, 1, 3, 2, 4])
        return graph, values


@dataclass(frozen=True)
class MemoryLearner(Learner["FittedMemory"]):
    """The good images of each fold give one shard, which all memories that learn them share."""

    patches: Patches
    shards: dict[tuple[int, ...], Shard] = field(default_factory=dict)  # by their examples
    answers_in_parallel = True

    @property
    def inputs(self) -> Sequence[Extractor]:
        return [self.patches.extractor]

    def choose_folds(self, examples: TrainingSet, folds: Sequence[Fold]) -> Sequence[Fold]:
        """Where one fold holds all the good images, nothing is left to score it against."""
        return [fold for fold in folds if _good_by_fold(examples, fold.learning)]

    def fit(self, examples: TrainingSet, learning: Sequence[Mask]) -> list["FittedMemory"]:
        def shard(rows: tuple[int, ...]) -> None:
            self.shards[rows] = self._shard(examples.images.take(np.array(rows)), examples.seed)

        def memory(parts: list[tuple[int, ...]]) -> FittedMemory:
            return FittedMemory(self.patches, Memory.of([self.shards[rows] for rows in parts]))

        examples.images.embed(self.inputs)  # here, as threads must not fill the store at once
        needed = [_good_by_fold(examples, mask) for mask in learning]
        in_parallel(shard, {rows for parts in needed for rows in parts} - self.shards.keys())
        return in_parallel(memory, needed)

    def _shard(self, images: ImageSet, seed: int) -> Shard:
        rng = np.random.default_rng(seed)
        images = images.take(np.sort(rng.permutation(len(images))[:_SAMPLED]))
        share = _SAMPLED // len(images)
        sample = [each[rng.permutation(len(each))[:share]] for each in self.patches.of(images)]
        return Shard.of(np.vstack(sample), _KEPT)

    def describe(self, validation: CrossValidation["FittedMemory"]) -> Description:
        patches, stored = self.patches, len(validation.refit().memory.stored)
        size, source, pretrained = patches.extractor.size, "pixels", []
        details: dict[str, Any] = {"stored_patches": stored, "size": size}
        if patches.features:
            about, precision = patches.features.backbone.about, patches.features.backbone.precision
            source = f"frozen {about.name} features ({precision})"
            pretrained.append(Pretrained(about.name, about.licence))
            details |= {"backbone": about.name, "licence": about.licence, "precision": precision}
        return Description(
            kind="head",
            summary="a memory of good patches",
            method=f"the distance to a coreset of {stored:,} whitened patches of {source}, from "
            f"{resized(size)}",
            size=size,
            pretrained=tuple(pretrained),
            details=details,
        )


def _good_by_fold(examples: TrainingSet, learning: Mask) -> list[tuple[int, ...]]:
    """The rows of the good images among those that are `learning`, for each fold that has any."""
    good = np.flatnonzero(learning & (examples.strata == 0))
    folds = examples.folds[good]
    return [tuple(good[folds == fold].tolist()) for fold in np.unique(folds)]


@dataclass(frozen=True)
class FittedMemory(FittedModel):
    patches: Patches
    memory: Memory

    @property
    def parameters(self) -> int:
        frozen = self.patches.features.backbone.about.parameters if self.patches.features else 0
        return frozen + self.memory.whitening.size + self.memory.stored.size

    @property
    def precomputed(self) -> Precomputed:
        return {self.patches.tensor: lambda images: images.features(self.patches.extractor)}

    def features(self, images: ImageSet) -> Vectors:
        means = [each.mean(axis=0) for each in self.patches.of(images)]
        return self.memory.whitened(np.stack(means))

    def outputs(self, images: ImageSet) -> Outputs:
        distances = map(self.memory.distances, self.patches.of(images))
        return np.stack([strangest(each[np.newaxis]) for each in distances])

    def regions(self, images: ImageSet) -> list[RegionMap]:
        distances = map(self.memory.distances, self.patches.of(images))
        return [each.reshape(*self.patches.grid, 1) for each in distances]

    def graph(self) -> onnx.ModelProto:
        graph, values = self.patches.graph()
        self.memory.extend(graph, values, self.patches.grid)
        graph.set_outputs(
            {
                "outputs": (np.float32, ["N", 1]),
                "features": (np.float32, ["N", self.memory.stored.shape[1]]),
                "regions": (np.float32, ["N", *self.patches.grid, 1]),
            }
        )
        return graph.model


def memory_candidate(name: str, context: Context) -> Candidate:
    features = None if name == "pixels" else PatchFeatures(context.backbone(name))
    patches = Patches(features)
    return Candidate([patches.extractor], lambda part: MemoryLearner(patches).cross_validate(part))
