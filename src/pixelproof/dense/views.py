"""The training images as the decoder sees them: resized, embedded once and kept patch by patch."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, product
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from threadpoolctl import threadpool_limits

from pixelproof.data.labels.shapes.annotations import IGNORE, Legend, MaskRef, Objects
from pixelproof.dense.encoder import Encoder, Projection, fit_projection, pooled
from pixelproof.dense.geometry import (
    CODE_WIDTH,
    LARGEST_VIEW,
    PATCH,
    Grid,
    Scale,
    Window,
    grid_of,
    resample,
    tiles,
)
from pixelproof.dense.presets import Effort
from pixelproof.dense.scaling import WANTED_SIZE, Shapes
from pixelproof.matrices import zeros
from pixelproof.progress import track
from pixelproof.workers import Threads

Result = TypeVar("Result")
Reader = Callable[[int], NDArray[np.uint8]]  # an image's position to its upright pixels
CROWD = -1  # the label of a box whose content is not learned

_ZOOMS = (1.0, 0.8, 1.2, 0.9, 1.1, 0.7, 1.3, 1.0)  # of an image's views; every other is mirrored
_PROJECTION_PATCHES = 24_000  # from which the principal components are found
_PIXEL_SAMPLE = 2000  # patches
_ANCHOR_SPACING = 24  # pixels of a region's side for each place that crops are centred on


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Which part of which image a view shows, and how."""

    image: int
    size: tuple[int, int]  # its width and height
    grid: Grid  # of the whole image
    window: Window
    variant: int = 0  # 0 is the image as `predict` sees it

    @property
    def is_mirrored(self) -> bool:
        return self.variant % 2 == 1

    @property
    def patches(self) -> int:
        return math.prod(self.window.grid)


@dataclass(frozen=True, kw_only=True)
class Truth:
    """A view's annotation, in its own pixels."""

    labels: NDArray[np.intp]  # (n,): positions in the classes, or CROWD
    boxes: NDArray[np.float32]  # (n, 4). A mask has a few of its pixels here, to centre crops on
    mask: NDArray[np.uint8] | None = None


@dataclass(frozen=True, kw_only=True)
class View:
    plan: Plan
    truth: Truth  # without its mask, which is stored with the patches
    start: int  # its first row in the store
    features: NDArray[np.float32]  # pooled


@dataclass(frozen=True)
class TrainingImages:
    read: Reader
    annotations: Sequence[Shapes]
    legend: Legend

    def pixels(self, plans: Sequence[Plan]) -> Iterator[NDArray[np.uint8]]:
        """For views of one image, which is decoded once."""
        image = self.read(plans[0].image)
        for plan in plans:
            pixels = resample(image, plan.grid, plan.window)
            yield np.ascontiguousarray(pixels[:, ::-1]) if plan.is_mirrored else pixels

    def truths(self, plans: Sequence[Plan]) -> Iterator[Truth]:
        shapes = self.annotations[plans[0].image]
        if isinstance(shapes, MaskRef):
            mask = shapes.load(self.legend.classes)
            return (_mask_truth(mask, plan) for plan in plans)
        return (_object_truth(shapes, self.legend.classes, plan) for plan in plans)


def _mask_truth(whole: NDArray[np.uint8], plan: Plan) -> Truth:
    mask = resample(whole, plan.grid, plan.window, Image.Resampling.NEAREST)
    mask = mask[:, ::-1] if plan.is_mirrored else mask
    labels, anchors = [], []
    for label in np.flatnonzero(np.bincount(mask.ravel())[:IGNORE]):
        places = np.argwhere(mask == label)[:, ::-1]
        # By the root, so that a small region is seen more often than its area would have it.
        count = math.ceil(math.sqrt(len(places)) / _ANCHOR_SPACING)
        anchors += list(places[((np.arange(count) + 0.5) * len(places) / count).astype(int)])
        labels += [label] * count
    boxes = np.tile(np.reshape(anchors, (-1, 2)), 2).astype(np.float32)
    return Truth(labels=np.array(labels, np.intp), boxes=boxes, mask=mask)


def _object_truth(objects: Objects, classes: Sequence[str], plan: Plan) -> Truth:
    named = zip(objects.labels, objects.ignored, strict=True)
    labels = np.array([CROWD if crowd else classes.index(name) for name, crowd in named], np.intp)
    corner = PATCH * np.array([plan.window.columns.start, plan.window.rows.start])
    zoom = PATCH * np.divide(plan.grid[::-1], objects.size)
    whole = objects.boxes * np.tile(zoom, 2) - np.tile(corner, 2)
    height, width = PATCH * np.array(plan.window.grid)
    if objects.are_points:  # a point is learned as a box of one fixed size
        whole = whole + WANTED_SIZE["points"] / 2 * np.array([-1, -1, 1, 1])
    boxes = whole.clip(0, [width, height, width, height])
    shown, full = (np.prod(each[:, 2:] - each[:, :2], axis=1) for each in (boxes, whole))
    labels[shown < 0.2 * full] = CROWD  # a sliver is neither an object nor background
    boxes = whole if objects.are_points else boxes
    if plan.is_mirrored:
        boxes[:, [0, 2]] = width - boxes[:, [2, 0]]
    return Truth(labels=labels[shown > 0], boxes=boxes[shown > 0].astype(np.float32))


def plan_views(images: TrainingImages, scale: Scale, effort: Effort, seed: int) -> list[Plan]:
    """Every image once, in parts if it is large. A small set gets more, and a huge one fewer."""

    def plans_of(variant: int) -> Iterator[Plan]:
        for image, shapes in enumerate(images.annotations):
            grid = grid_of(shapes.size, scale.factor_for(shapes.size) * _ZOOMS[variant])
            for rows, columns in product(*(tiles(each, LARGEST_VIEW) for each in grid)):
                window = Window(rows, columns)
                yield Plan(image=image, size=shapes.size, grid=grid, window=window, variant=variant)

    plans = list(plans_of(0))
    patches = sum(each.patches for each in plans)
    if patches > effort.most_patches:
        return _most_useful(images, plans, effort.most_patches, seed)
    for variant in range(1, min(effort.most_views, effort.view_patches // patches)):
        plans += plans_of(variant)
    return sorted(plans, key=lambda each: each.image)


def _most_useful(images: TrainingImages, plans: list[Plan], patches: int, seed: int) -> list[Plan]:
    """A sample of about so many patches, which favours the views that show a rare class."""
    classes = np.arange(len(images.legend.classes))

    def classes_shown(same: list[Plan]) -> list[NDArray[np.bool_]]:
        return [np.isin(classes, truth.labels) for truth in images.truths(same)]

    shown = np.array(list(_image_by_image(classes_shown, plans)))
    weights = (shown / shown.sum(axis=0).clip(1)).sum(axis=1) + 0.2 / len(plans)
    order = np.argsort(np.random.default_rng(seed).exponential(size=len(plans)) / weights)
    is_within = np.cumsum([plans[each].patches for each in order]) <= patches
    return [plans[each] for each in np.sort(order[is_within])]


def _image_by_image(
    work: Callable[[list[Plan]], list[Result]], plans: Sequence[Plan]
) -> Iterator[Result]:
    """One result for each plan, from `work` on all the plans of each image, on every core."""
    grouped = [list(same) for _, same in groupby(plans, key=lambda each: each.image)]
    for results in Threads().map(lambda some: [work(each) for each in some], grouped, 1):
        yield from results


class ViewStore:
    """A row of bytes for each patch: its features, pixels and mask. Large sets lie on disk."""

    def __init__(self, images: TrainingImages, plans: Sequence[Plan], encoder: Encoder) -> None:
        self._images, self._encoder = images, encoder
        self._embedded = self._first_sample(plans)
        self.projection: Projection = fit_projection(list(self._embedded.values()))
        widths = [CODE_WIDTH, 3 * PATCH**2, PATCH**2 if images.legend.kind == "masks" else 0]
        self._ends = np.cumsum(widths)
        starts = np.cumsum([0, *(each.patches for each in plans)]).tolist()
        self._starts = dict(zip(plans, starts, strict=False))
        self._rows = zeros(starts[-1], np.dtype((np.uint8, (sum(widths),))))
        stored = _image_by_image(self._store, plans)
        with threadpool_limits(1):  # each image has a thread already
            self.views = list(track(stored, "Computing features", len(plans)))

    def read(
        self, view: View, window: Window
    ) -> tuple[NDArray[np.int8], NDArray[np.uint8], NDArray[np.uint8]]:
        """A window's codes (rows, columns, C), pixels (H, W, 3) and mask (H, W, 1 or 0)."""
        places = np.add.outer(np.array(window.rows) * view.plan.window.grid[1], window.columns)
        codes, pixels, mask = np.split(self._rows[view.start + places], self._ends[:2], axis=2)
        return codes.view(np.int8), _from_patches(pixels), _from_patches(mask)

    def pixel_statistics(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The mean and the deviation of each channel."""
        rows = np.linspace(0, len(self._rows) - 1, _PIXEL_SAMPLE).astype(np.intp)
        levels = self._rows[rows][:, self._ends[0] : self._ends[1]].reshape(-1, 3)
        return levels.mean(axis=0).astype(np.float32), levels.std(axis=0).astype(np.float32) + 1

    def _first_sample(self, plans: Sequence[Plan]) -> dict[Plan, NDArray[np.float32]]:
        """The full features of some views from all over the set."""
        step = math.ceil(sum(each.patches for each in plans) / _PROJECTION_PATCHES)
        sample = plans[::step]

        def embed(same: list[Plan]) -> list[NDArray[np.float32]]:
            return [self._encoder(pixels) for pixels in self._images.pixels(same)]

        embedded = track(_image_by_image(embed, sample), "Sampling features", len(sample))
        return dict(zip(sample, embedded, strict=True))

    def _store(self, plans: list[Plan]) -> list[View]:
        views, images = [], self._images
        for plan, pixels, truth in zip(
            plans, images.pixels(plans), images.truths(plans), strict=True
        ):
            patches = self._embedded.pop(plan, None)
            if patches is None:
                patches = self._encoder(pixels)
            parts = [self.projection.codes(patches).view(np.uint8), _to_patches(pixels)]
            if truth.mask is not None:
                parts.append(_to_patches(truth.mask))
            start = self._starts[plan]
            self._rows[start : start + plan.patches] = np.dstack(parts).reshape(plan.patches, -1)
            truth = replace(truth, mask=None)
            views.append(View(plan=plan, truth=truth, start=start, features=pooled(patches)))
        return views


def _to_patches(image: NDArray[np.uint8]) -> NDArray[np.uint8]:
    rows, columns = image.shape[0] // PATCH, image.shape[1] // PATCH
    return image.reshape(rows, PATCH, columns, -1).swapaxes(1, 2).reshape(rows, columns, -1)


def _from_patches(patches: NDArray[np.uint8]) -> NDArray[np.uint8]:
    rows, columns, values = patches.shape
    lines = patches.reshape(rows, columns, PATCH, values // PATCH).swapaxes(1, 2)
    return lines.reshape(rows * PATCH, columns * PATCH, values // PATCH**2)
