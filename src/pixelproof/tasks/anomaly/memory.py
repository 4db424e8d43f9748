"""The candidate: a bounded memory of the good images' patches, as in PatchCore."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from pixelproof.features.extractor import THUMBNAIL, Extractor
from pixelproof.features.graphs import FLOAT, GraphBuilder, empty_model
from pixelproof.features.image_set import ImageSet
from pixelproof.features.patches import CODES, PatchFeatures
from pixelproof.models.base import Context, Outputs, Precomputed, TrainingSet
from pixelproof.models.description import Description, Pretrained, resized
from pixelproof.stats.ids import Mask, Rows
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
class MemoryCandidate:
    patches: Patches

    @property
    def extractors(self) -> Sequence[Extractor]:
        return [self.patches.extractor]

    def cross_validate(
        self, examples: TrainingSet, usable: Mask | None = None
    ) -> "MemoryValidation":
        """Each fold gives a shard, and is scored against the others."""
        examples.images.embed(self.extractors)  # here, as threads must not fill the store at once
        good = (examples.strata == 0) & (True if usable is None else usable)
        folds, held = np.unique(examples.folds[good]).tolist(), examples.fold_masks()
        sets = [examples.images.take(good & (examples.folds == fold)) for fold in folds]
        shards = in_parallel(lambda some: self._shard(some, examples.seed), sets)

        def without(fold: int) -> FittedMemory:
            others = [each for own, each in zip(folds, shards, strict=True) if own != fold]
            return FittedMemory(self.patches, Memory.of(others))

        # Where one fold holds all the good images, nothing is left to score it against.
        held = [rows for rows in held if folds != [examples.folds[rows][0]]]
        numbers = [int(examples.folds[rows][0]) for rows in held]
        models = dict(zip(numbers, in_parallel(without, numbers), strict=True))
        outputs = examples.blank_outputs()

        def score(fold: int) -> None:
            rows = examples.folds == fold
            outputs[rows] = models[fold].outputs(examples.images.take(rows))

        in_parallel(score, numbers)
        return MemoryValidation(self, examples, shards, models, outputs)

    def _shard(self, images: ImageSet, seed: int) -> Shard:
        rng = np.random.default_rng(seed)
        images = images.take(np.sort(rng.permutation(len(images))[:_SAMPLED]))
        share = _SAMPLED // len(images)
        sample = [each[rng.permutation(len(each))[:share]] for each in self.patches.of(images)]
        return Shard.of(np.vstack(sample), _KEPT)


@dataclass(frozen=True)
class MemoryValidation:
    candidate: MemoryCandidate
    examples: TrainingSet
    shards: Sequence[Shard]
    models: Mapping[int, "FittedMemory"]  # by the fold that each was made without
    outputs: Outputs

    @property
    def description(self) -> Description:
        patches, stored = self.candidate.patches, sum(len(each.kept) for each in self.shards)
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

    def repeat(self, examples: TrainingSet, usable: Mask | None = None) -> Outputs:
        return self.candidate.cross_validate(examples, usable).outputs

    def rescore(self, rows: Rows, altered: ImageSet) -> Outputs:
        return strangest(self._distances(rows, altered))[:, np.newaxis]

    def regions(self, rows: Rows) -> list[NDArray[np.float32]]:
        distances = self._distances(rows, self.examples.images.take(rows))
        return list(distances.reshape(-1, *self.candidate.patches.grid, 1))

    def _distances(self, rows: Rows, images: ImageSet) -> Vectors:
        pairs = zip(self.examples.folds[rows], self.candidate.patches.of(images), strict=True)
        return np.stack([self.models[fold].memory.distances(each) for fold, each in pairs])

    def predictor(self) -> "FittedMemory":
        return self.refit()

    def refit(self) -> "FittedMemory":
        return FittedMemory(self.candidate.patches, Memory.of(self.shards))


@dataclass(frozen=True)
class FittedMemory:
    patches: Patches
    memory: Memory
    shows_pixels = False

    @property
    def parameters(self) -> int:
        frozen = self.patches.features.backbone.about.parameters if self.patches.features else 0
        return frozen + self.memory.whitening.size + self.memory.stored.size

    @property
    def files(self) -> Mapping[str, bytes]:
        return {}

    @property
    def precomputed(self) -> Precomputed:
        return {self.patches.tensor: lambda images: images.features(self.patches.extractor)}

    def features(self, images: ImageSet) -> Vectors:
        return self.memory.whitened(np.stack([e.mean(axis=0) for e in self.patches.of(images)]))

    def outputs(self, images: ImageSet) -> Outputs:
        distances = map(self.memory.distances, self.patches.of(images))
        return np.stack([strangest(each[np.newaxis]) for each in distances])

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


def memory_candidate(name: str, context: Context) -> MemoryCandidate:
    features = None if name == "pixels" else PatchFeatures(context.backbone(name))
    return MemoryCandidate(Patches(features))
