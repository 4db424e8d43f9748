"""The patch head: one linear layer scores every patch, and log-sum-exp pools the scores.

A few patches can then decide, wherever they lie, and each patch's share of the answer is exact.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pixelproof.features.graphs import FLOAT, GraphBuilder
from pixelproof.features.patches import CODES, PatchFeatures
from pixelproof.matrices import Matrix, zeros
from pixelproof.models.base import Outputs, TrainingSet
from pixelproof.models.blending import residuals
from pixelproof.models.presets import SMALL_EVIDENCE
from pixelproof.splits.folds import spread_sample
from pixelproof.stats.ids import Mask
from pixelproof.stats.vectors import scaling
from pixelproof.workers import in_parallel, stop_if_interrupted

Array = NDArray[np.float32]

_COMPONENTS = 256
_PATCHES_FOR_COMPONENTS, _IMAGES_FOR_COMPONENTS = 10_000, 400
_MOST_BYTES = 512 * 2**20  # of reduced patches; a larger set is learned from a sample
_LEVELS = 8.0  # of int8, to one deviation of the mean component
_BATCH, _RATE = 32, 0.02
_LEAST_STEPS, _USUAL_STEPS = 100, 300
_LEAST_EPOCHS, _MOST_EPOCHS = 6, 20
_SCORES_AT_ONCE = 250_000  # so that a step's arrays stay in the processor's cache


@dataclass(frozen=True, kw_only=True)
class PatchRecipe:
    name: str
    sharpness: float  # the higher, the fewer patches decide
    weight_decay: float
    sampled: float = 1.0  # the share of an image's patches that one step sees
    margin: float | None = None  # least squares on this many times the residuals, not the loss


RECIPES = (
    PatchRecipe(name=SMALL_EVIDENCE, sharpness=2, weight_decay=5),
    PatchRecipe(name="spread evidence", sharpness=1, weight_decay=1.5, sampled=0.5, margin=4),
)


@dataclass(frozen=True, kw_only=True)
class PatchHead:
    """outputs = scale * log mean exp(patches @ weights + shift) + bias."""

    weights: Array  # (channels, outputs)
    shift: Array  # (outputs,): it makes the average patch's score 0
    scale: float
    bias: Array

    def __call__(self, codes: NDArray[np.int8]) -> Outputs:
        """From (N, h, w, channels)."""
        return self.scale * _pool(self._scores(codes))[0] + self.bias

    def regions(self, codes: NDArray[np.int8]) -> Array:
        """(N, h, w, outputs), which sum to the outputs less the bias.

        A patch has its score times its weight in the pool. All share what is left equally.
        """
        scores = self._scores(codes)
        pooled, attention = _pool(scores.copy())
        own = attention * scores
        shares = own + (pooled - own.sum(axis=1))[:, np.newaxis] / scores.shape[1]
        return np.asarray(self.scale * shares).reshape(*codes.shape[:3], -1)

    def extend(self, graph: GraphBuilder, rows: int, columns: int) -> None:
        """Add `outputs` and `regions` after the tensor `CODES`."""
        count, (channels, width) = rows * columns, self.weights.shape
        patches = graph.add("Reshape", graph.add("Cast", CODES, to=FLOAT), [-1, count, channels])
        scores = graph.add("Add", graph.add("MatMul", patches, self.weights), self.shift)
        top = graph.add("ReduceMax", scores, [1])
        powers = graph.add("Exp", graph.add("Sub", scores, top))
        total = graph.add("ReduceSum", powers, [1])
        pooled = graph.add("Add", top, graph.add("Log", graph.add("Div", total, float(count))))
        scaled = graph.add("Flatten", graph.add("Mul", pooled, self.scale))
        graph.add("Add", scaled, self.bias, name="outputs")
        own = graph.add("Mul", graph.add("Div", powers, total), scores)
        left = graph.add("Sub", pooled, graph.add("ReduceSum", own, [1]))
        shares = graph.add("Add", own, graph.add("Div", left, float(count)))
        shape = [-1, rows, columns, width]
        graph.add("Reshape", graph.add("Mul", shares, self.scale), shape, name="regions")

    def _scores(self, codes: NDArray[np.int8]) -> Array:
        patches = codes.reshape(len(codes), -1, codes.shape[-1]).astype(np.float32)
        return np.asarray(patches @ self.weights + self.shift)


def _pool(scores: Array) -> tuple[Array, Array]:
    """Log mean exp over axis 1, and each patch's weight in it, which overwrites `scores`."""
    top = scores.max(axis=1, keepdims=True)
    scores -= top
    total = np.exp(scores, out=scores).sum(axis=1, keepdims=True)
    scores /= total
    return (top + np.log(total / scores.shape[1]))[:, 0], scores


class ReducedPatches:
    """The training images' patches on their principal components. No label goes into them."""

    def __init__(self, extractor: PatchFeatures, examples: TrainingSet) -> None:
        count = math.prod(extractor.row.shape[:2])
        most = _MOST_BYTES // (count * _COMPONENTS)
        self.rows = spread_sample(examples.strata, examples.groups, most)
        mean, self.projection = _components(extractor, examples)
        self.centre = mean @ self.projection
        self.values = zeros(len(self.rows), np.dtype((np.int8, (count, len(self.centre)))))

        def reduce(part: NDArray[np.intp]) -> None:
            for at, codes in examples.images.take(self.rows[part]).blocks(extractor):
                reduced = codes.reshape(-1, len(mean)).astype(np.float32) @ self.projection
                levels = np.rint(_LEVELS * (reduced - self.centre)).clip(-127, 127)
                self.values[part[at]] = levels.reshape(len(codes), count, -1)

        examples.images.embed([extractor])  # here, and not in several threads
        in_parallel(reduce, np.array_split(np.arange(len(self.rows)), 4))


def _components(extractor: PatchFeatures, examples: TrainingSet) -> tuple[Array, Array]:
    """The mean patch, and a half-whitened projection: faint directions count but do not rule."""
    rng = np.random.default_rng(examples.seed)
    images = examples.images.take(rng.permutation(len(examples))[:_IMAGES_FOR_COMPONENTS])
    share = _PATCHES_FOR_COMPONENTS / (len(images) * math.prod(extractor.row.shape[:2]))
    picked = [codes[rng.random(codes.shape[:3]) < share] for _, codes in images.blocks(extractor)]
    sample = np.concatenate(picked).astype(np.float32)
    mean, scale = scaling(sample)
    scale = np.maximum(scale, 1)  # less is rounding
    sample = (sample - mean) / scale
    variances, directions = np.linalg.eigh(sample.T @ sample / len(sample))
    variances, directions = variances[-_COMPONENTS:].clip(min=1e-2), directions[:, -_COMPONENTS:]
    gains = variances**-0.25 / np.sqrt(np.sqrt(variances).mean())
    return mean, np.asarray(directions * gains / scale[:, np.newaxis], dtype=np.float32)


def fit_patch_heads(
    patches: ReducedPatches, examples: TrainingSet, learning: Sequence[Mask], recipe: PatchRecipe
) -> list[PatchHead]:
    """One head for each mask of examples. Its outputs leave out the objective's offset.

    The heads share their batches, since reading the patches is most of the work. An example that
    a head may not learn from has no weight in that head's loss.
    """
    part, width = examples.take(patches.rows), examples.head_objective.width
    shares = np.zeros((len(part), len(learning)), np.float32)
    for column, mask in zip(shares.T, learning, strict=True):
        used = mask[patches.rows]
        column[used] = part.head_objective.sample_weights(part.targets[used])
    solution = _AdamW(patches.values, part, shares, recipe).run()
    heads = []
    for own in np.split(solution, range(width, solution.shape[1], width), axis=1):
        weights = recipe.sharpness * own[:-1]
        heads.append(
            PatchHead(
                weights=patches.projection @ weights,
                shift=-patches.centre @ weights,
                scale=1 / recipe.sharpness,
                bias=own[-1],
            )
        )
    return heads


class _AdamW:
    """AdamW under one cycle of the learning rate, in NumPy so that no run waits for torch."""

    def __init__(
        self, values: Matrix, examples: TrainingSet, shares: Array, recipe: PatchRecipe
    ) -> None:
        self._values, self._examples, self._shares, self._recipe = values, examples, shares, recipe
        self._rng = np.random.default_rng(examples.seed)
        self._residuals = residuals(examples)
        columns = shares.shape[1] * examples.head_objective.width
        self._solution = np.zeros((values.shape[2] + 1, columns), np.float32)  # the bias is last

    def run(self) -> Array:
        batches = self._batches()
        mean, square = np.zeros_like(self._solution), np.zeros_like(self._solution)
        at_once = max(1, _SCORES_AT_ONCE // (self._values.shape[1] * max(self._solution.shape)))
        for step, rows in enumerate(batches, start=1):
            stop_if_interrupted()
            pieces = (rows[start : start + at_once] for start in range(0, len(rows), at_once))
            gradient = sum(map(self._gradient, pieces)) / len(rows)
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            done = step / len(batches)
            rate = _RATE * min(done / 0.1, (1 - done) / 0.9 + 0.01)
            self._solution[:-1] *= 1 - rate * self._recipe.weight_decay
            deviation = np.sqrt(square / (1 - 0.99**step)) + 1e-8
            self._solution -= rate / (1 - 0.9**step) * mean / deviation
        return self._solution

    def _batches(self) -> list[NDArray[np.intp]]:
        rows = np.flatnonzero(self._shares.any(axis=1))
        count = math.ceil(len(rows) / min(_BATCH, max(8, len(rows) // 4)))
        epochs = np.clip(_USUAL_STEPS // count, _LEAST_EPOCHS, _MOST_EPOCHS)
        orders = (self._rng.permutation(rows) for _ in range(max(epochs, _LEAST_STEPS // count)))
        return [batch for order in orders for batch in np.array_split(order, count)]

    def _gradient(self, rows: NDArray[np.intp]) -> Array:
        recipe, count = self._recipe, self._values.shape[1]
        levels = self._values[rows]
        if recipe.sampled < 1:
            order = self._rng.random((len(rows), count)).argsort(axis=1)
            images = np.arange(len(rows))[:, np.newaxis]
            levels = levels[images, order[:, : math.ceil(recipe.sampled * count)]]
        patches = levels.reshape(-1, levels.shape[2]).astype(np.float32)
        weights = np.multiply(self._solution[:-1], recipe.sharpness / _LEVELS, dtype=np.float32)
        scores: Array = np.matmul(patches, weights)
        pooled, attention = _pool(scores.reshape(*levels.shape[:2], -1))
        errors = self._errors(pooled / recipe.sharpness + self._solution[-1], rows)
        attention *= errors[:, np.newaxis] / _LEVELS
        return np.vstack([patches.T @ attention.reshape(len(patches), -1), errors.sum(axis=0)])

    def _errors(self, outputs: Array, rows: NDArray[np.intp]) -> Array:
        """The gradient of each head's loss with respect to its outputs, all side by side."""
        heads, examples = self._shares.shape[1], self._examples
        outputs, each = outputs.reshape(len(rows) * heads, -1), rows.repeat(heads)
        if self._recipe.margin is None:
            targets = examples.targets[each]
            _, errors = examples.head_objective.loss(outputs + examples.offset, targets)
        else:
            errors = outputs / self._recipe.margin - self._residuals[each]
        return np.asarray(errors * self._shares[rows].reshape(-1, 1)).reshape(len(rows), -1)
