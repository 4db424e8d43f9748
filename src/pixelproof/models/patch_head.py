"""The patch head: one linear layer scores every patch, and log-sum-exp pools the scores.

A few patches can then decide, wherever they lie, and each patch's share of the answer is exact.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from pixelproof.features.graphs import FLOAT, GraphBuilder
from pixelproof.features.patches import CODES, PatchFeatures
from pixelproof.features.projection import IntegerProjection
from pixelproof.matrices import Matrix, mapped, zeros
from pixelproof.models.base import Outputs, TrainingSet
from pixelproof.models.presets import SMALL_EVIDENCE
from pixelproof.splits.folds import spread_sample
from pixelproof.stats.ids import Mask, Rows
from pixelproof.stats.vectors import scaling
from pixelproof.workers import in_parallel, stop_if_interrupted

Array = NDArray[np.float32]

_COMPONENTS = 256
_PATCHES_FOR_COMPONENTS, _IMAGES_FOR_COMPONENTS = 10_000, 400
_MOST_BYTES = 512 * 2**20  # of reduced patches; a larger set is learned from a sample
_PARTS = 16  # that are reduced side by side
_LEVELS = 8.0  # of int8, to one deviation of the mean component
_SMALLEST_BATCH, _LARGEST_BATCH, _BATCHES_AN_EPOCH = 8, 32, 20
_STEPS, _LEAST_EPOCHS = 100, 2
_LEAST_SAMPLED = 32  # patches of an image
_SAMPLED_AN_EPOCH = 80_000  # patches: many images average out the noise of sampling, and few do not
_SCORES_AT_ONCE = 250_000  # so that a step's arrays stay in the processor's cache


@dataclass(frozen=True, kw_only=True)
class PatchRecipe:
    name: str
    sharpness: float  # the higher, the fewer patches decide
    rate: float
    weight_decay: float
    bias_rate: float = 1.0  # as a multiple of `rate`
    length: int = 1  # a factor on the number of steps
    longer: int | None = None  # a length that is tried too, if this recipe beats the others
    sampled: tuple[float, float] = (1, 1)  # the least and most of an image that one step sees
    margin: float | None = None  # least squares on this many times the residuals, not the loss


_SMALL = PatchRecipe(name=SMALL_EVIDENCE, sharpness=2, rate=0.06, weight_decay=5, bias_rate=5)
_SPREAD = PatchRecipe(
    name="spread evidence",
    sharpness=1,
    rate=0.02,
    weight_decay=1.5,
    length=2,
    sampled=(1 / 8, 1 / 2),
    margin=4,
)
RECIPES = (replace(_SMALL, longer=4), _SPREAD)  # a rare object takes many steps to be found
# Every object must add to a count, so the pooling is softer, and the weights settle more slowly.
QUANTITY_RECIPES = (
    replace(_SMALL, sharpness=1, rate=0.03, bias_rate=2, length=2),
    replace(_SPREAD, bias_rate=4),
)


@dataclass(frozen=True, kw_only=True)
class PatchHead:
    """outputs = scale * log mean exp(patches @ weights + shift) + bias."""

    weights: Array  # (channels, outputs)
    component_weights: Array  # the same, for the reduced patches that it learned from
    shift: Array  # (outputs,): it makes the average patch's score 0
    scale: float
    bias: Array

    def __call__(self, codes: NDArray[np.int8]) -> Outputs:
        """From (N, h, w, channels)."""
        return self.scale * _pool(self._scores(codes))[0].T + self.bias

    def regions(self, codes: NDArray[np.int8]) -> Array:
        """(N, h, w, outputs), which sum to the outputs less the bias.

        A patch has its score times its weight in the pool. All share what is left equally.
        """
        scores = self._scores(codes)
        pooled, attention = _pool(scores.copy())
        own = attention * scores
        shares = own + (pooled - own.sum(axis=2))[..., np.newaxis] / scores.shape[2]
        return np.asarray(self.scale * shares).transpose(1, 2, 0).reshape(*codes.shape[:3], -1)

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
        """(outputs, N, patches)."""
        patches = codes.reshape(-1, codes.shape[-1]).astype(np.float32)
        scores = self.weights.T @ patches.T + self.shift[:, np.newaxis]
        return np.asarray(scores).reshape(len(scores), len(codes), -1)


def _pool(scores: Array) -> tuple[Array, Array]:
    """Log mean exp over the last axis, and each patch's weight in it, which overwrites `scores`."""
    top = scores.max(axis=-1, keepdims=True)
    scores -= top
    total = np.exp(scores, out=scores).sum(axis=-1, keepdims=True)
    scores /= total
    return (top + np.log(total / scores.shape[-1]))[..., 0], scores


class ReducedPatches:
    """The training images' patches on their principal components. No label goes into them."""

    def __init__(self, extractor: PatchFeatures, examples: TrainingSet) -> None:
        count = math.prod(extractor.row.shape[:2])
        most = _MOST_BYTES // (count * _COMPONENTS)
        self.rows = spread_sample(examples.strata, examples.groups, most)
        mean, projection = _components(extractor, examples)
        product = IntegerProjection(mean, projection, _LEVELS)
        self.projection = product.matrix
        self.centre = mean @ self.projection
        self.values = zeros(len(self.rows), np.dtype((np.int8, (count, len(self.centre)))))

        def reduce(part: NDArray[np.intp]) -> None:
            for at, codes in examples.images.take(self.rows[part]).blocks(extractor):
                self.values[part[at]] = product(codes.reshape(len(codes), count, -1))

        examples.images.embed([extractor])  # here, and not in several threads
        parts = min(_PARTS, len(self.rows))
        in_parallel(reduce, np.array_split(np.arange(len(self.rows)), parts))

    def outputs(self, head: PatchHead, rows: Rows) -> Outputs:
        """For some of its images. But for rounding it is what the head gives, in less time."""
        weights, shift = head.component_weights / _LEVELS, np.zeros_like(head.shift)
        on_levels = replace(head, weights=np.asarray(weights, np.float32), shift=shift)
        return mapped(on_levels, self.values, rows)[:]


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
                component_weights=weights,
                shift=-patches.centre @ weights,
                scale=1 / recipe.sharpness,
                bias=own[-1],
            )
        )
    return heads


class _AdamW:
    """AdamW under one cycle of the learning rate, in NumPy so that no run waits for torch.

    The weights of one output share their second moment. With one each, as is usual, every weight
    moves as far as any other, and on few images most of them then learn the background.
    """

    def __init__(
        self, values: Matrix, examples: TrainingSet, shares: Array, recipe: PatchRecipe
    ) -> None:
        self._values, self._examples, self._shares, self._recipe = values, examples, shares, recipe
        self._rng = np.random.default_rng(examples.seed)
        self._residuals = examples.head_objective.residuals(examples.targets, examples.offset)
        count = values.shape[1]
        share = np.clip(_SAMPLED_AN_EPOCH / (len(values) * count), *recipe.sampled)
        self._seen = min(count, max(_LEAST_SAMPLED, math.ceil(share * count)))
        columns = shares.shape[1] * examples.head_objective.width
        self._solution = np.zeros((values.shape[2] + 1, columns), np.float32)  # the bias is last

    def run(self) -> Array:
        batches, recipe = self._batches(), self._recipe
        mean, square = np.zeros_like(self._solution), np.zeros_like(self._solution)
        at_once = max(1, _SCORES_AT_ONCE // (self._seen * max(self._solution.shape)))
        for step, rows in enumerate(batches, start=1):
            stop_if_interrupted()
            pieces = (rows[start : start + at_once] for start in range(0, len(rows), at_once))
            gradient = np.sum([self._gradient(piece) for piece in pieces], axis=0) / len(rows)
            mean += 0.1 * (gradient - mean)
            square[:-1] += 0.01 * (np.square(gradient[:-1]).mean(axis=0) - square[:-1])
            square[-1] += 0.01 * (np.square(gradient[-1]) - square[-1])
            done = step / len(batches)
            rate = recipe.rate * min(done / 0.1, (1 - done) / 0.9 + 0.01)
            self._solution[:-1] *= 1 - rate * recipe.weight_decay
            deviation = np.sqrt(square / (1 - 0.99**step)) + 1e-8
            deviation[-1] /= recipe.bias_rate
            self._solution -= rate / (1 - 0.9**step) * mean / deviation
        return self._solution

    def _batches(self) -> list[NDArray[np.intp]]:
        rows = np.flatnonzero(self._shares.any(axis=1))
        size = np.clip(len(rows) // _BATCHES_AN_EPOCH, _SMALLEST_BATCH, _LARGEST_BATCH)
        count = math.ceil(len(rows) / size)
        epochs = self._recipe.length * max(_LEAST_EPOCHS, round(_STEPS / count))
        orders = (self._rng.permutation(rows) for _ in range(epochs))
        return [batch for order in orders for batch in np.array_split(order, count)]

    def _gradient(self, rows: NDArray[np.intp]) -> Array:
        recipe, count = self._recipe, self._values.shape[1]
        levels = self._values[rows]
        if self._seen < count:
            chosen = self._rng.integers(count, size=(len(rows), self._seen))
            levels = levels[np.arange(len(rows))[:, np.newaxis], chosen]
        patches = levels.reshape(-1, levels.shape[2]).astype(np.float32)
        weights = np.multiply(self._solution[:-1], recipe.sharpness / _LEVELS, dtype=np.float32)
        scores: Array = np.matmul(weights.T, patches.T)
        pooled, attention = _pool(scores.reshape(len(scores), len(rows), -1))
        errors = self._errors(pooled.T / recipe.sharpness + self._solution[-1], rows)
        attention *= errors.T[..., np.newaxis] / _LEVELS
        return np.vstack([(attention.reshape(len(scores), -1) @ patches).T, errors.sum(axis=0)])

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
