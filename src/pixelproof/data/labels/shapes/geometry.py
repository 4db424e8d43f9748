"""Shapes as a file states them, and their way to the pixels of the upright image."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pixelproof.data.images.opening import Picture, blaming, open_content, orientation_of
from pixelproof.data.images.planes import require_size, upright
from pixelproof.data.labels.shapes.annotations import BACKGROUND, IGNORE, Size
from pixelproof.data.names import Part
from pixelproof.data.storage.sources import ChannelFiles, ImageSource, StoredFile, UnreadableImage

Points = NDArray[np.float64]  # (n, 2): x and y, where the first pixel reaches from 0 to 1


@dataclass(frozen=True, eq=False)
class Runs:
    """A run-length coded region: the lengths outside and inside it, in turn."""

    lengths: NDArray[np.int64]
    size: Size
    order: Literal["C", "F"] = "C"  # by rows or by columns
    corner: tuple[int, int] = (0, 0)

    def region(self) -> NDArray[np.bool_]:
        require_size(*self.size)
        if self.lengths.sum() != self.size[0] * self.size[1]:
            raise ValueError("its run lengths do not fill the mask")
        is_inside = np.arange(len(self.lengths)) % 2 == 1
        return np.repeat(is_inside, self.lengths).reshape(self.size[::-1], order=self.order)


@dataclass(frozen=True, eq=False, slots=True)
class Shape:
    label: str
    corners: Points  # whose bounds are its box; one for a point, and none for a line
    polygons: tuple[Points, ...] = ()
    runs: Runs | None = None
    is_crowd: bool = False
    layer: float = 0  # higher ones lie on top
    score: float | None = None  # a model's confidence

    @property
    def has_outline(self) -> bool:
        return bool(self.polygons or self.runs)


def points_of(numbers: Any) -> Points:
    points = np.array(numbers, np.float64).reshape(-1, 2)
    if not (np.abs(points) < 1e7).all():
        raise ValueError("a coordinate is missing or absurd")
    return points


def polygon(label: str, numbers: ArrayLike) -> Shape:
    points = points_of(numbers)
    return Shape(label, points, (points,)) if len(points) > 2 else Shape(label, points[:0])


def region(label: str, runs: Runs) -> Shape:
    inside = runs.region()
    rows, columns = np.flatnonzero(inside.any(axis=1)), np.flatnonzero(inside.any(axis=0))
    bounds = [columns[0], rows[0], columns[-1] + 1, rows[-1] + 1] if len(rows) else [0] * 4
    return Shape(label, points_of(bounds) + runs.corner, runs=runs)


def rectangle(corners: ArrayLike) -> Points:
    (left, top), (right, bottom) = points_of(corners)
    return points_of([left, top, right, top, right, bottom, left, bottom])


def ellipse(centre: ArrayLike, radii: ArrayLike) -> Points:
    angles = np.linspace(0, 2 * np.pi, 64, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    return points_of(points_of(centre) + circle * points_of(radii))


def rotated(points: Points, degrees: float, centre: Points) -> Points:
    """Clockwise on screen, as labelling tools count."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return points_of((points - centre) @ np.array([[cos, sin], [-sin, cos]]) + centre)


@dataclass(frozen=True, kw_only=True)
class Page:
    """All that the annotations say of one image."""

    image: str = ""  # as they name it; once it is found, its path
    is_found: bool = False
    shapes: Sequence[Shape] = ()
    masks: Sequence[tuple[ImageSource, str]] = ()  # each with a class, if its place names one
    size: Size | None = None  # that the coordinates refer to
    part: Part | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    problem: str | None = None


@dataclass(frozen=True, kw_only=True)
class Found:
    """A set's annotations, before they are checked against its images."""

    pages: Sequence[Page]
    origin: str  # such as "YOLO files", or a table's name
    is_per_image: bool = False  # so that an image with no file may be a slip
    are_fractions: bool = False  # of the image's sides, as against pixels
    convention: str = ""  # of a table's coordinates
    boxes_are_regions: bool = False
    names: Mapping[str, str] = field(default_factory=dict)  # of class numbers
    group_column: str | None = None
    coco_files: Mapping[str, StoredFile] = field(default_factory=dict)

    @property
    def shapes(self) -> list[Shape]:
        return [shape for page in self.pages for shape in page.shapes]

    @property
    def has_regions(self) -> bool:
        """A stray polygon among boxes does not count."""
        outlined = [shape.has_outline for shape in self.shapes]
        return any(page.masks for page in self.pages) or sum(outlined) > len(outlined) / 5


@dataclass(frozen=True)
class Frame:
    """An image's upright size, and the EXIF orientation that swapped its sides, if one did."""

    size: Size
    orientation: int = 1

    @classmethod
    def of(cls, source: ImageSource) -> "Frame":
        if isinstance(source, ChannelFiles):
            source = next(iter(source.channels.values()))
        with blaming(source):
            content = source.content()
            try:
                opened = open_content(content, None)
            except UnreadableImage:  # of many channels, any one gives the size
                opened = open_content(content, ["1"])
            if isinstance(opened, Picture) and opened.size != opened.image.size:
                return cls(opened.size, orientation_of(opened.image))
            return cls(opened.size)

    def turn_for(self, stated: Size) -> int | None:
        """The orientation that takes an annotation of this size upright; None if none does."""
        if _have_one_shape(stated, self.size):
            return 1
        is_turned = self.orientation > 1 and _have_one_shape(stated[::-1], self.size)
        return self.orientation if is_turned else None

    def placed(self, points: Points, stated: Size) -> Points:
        fractions, turn = points / stated, self.turn_for(stated)
        if turn == 1:
            return fractions * self.size
        mirrored = [turn in (6, 7), turn in (7, 8)]
        return np.where(mirrored, 1 - fractions[:, ::-1], fractions[:, ::-1]) * self.size

    def fitted(self, mask: NDArray[Any]) -> NDArray[Any]:
        """Upright, and resized by nearest neighbour."""
        mask = upright(mask, self.turn_for((mask.shape[1], mask.shape[0])) or 1)
        for axis, wanted in enumerate(self.size[::-1]):
            if mask.shape[axis] != wanted:
                centres = (np.arange(wanted) + 0.5) * mask.shape[axis] / wanted
                mask = mask.take(centres.astype(int), axis)
        return np.ascontiguousarray(mask)


def _have_one_shape(one: Size, other: Size) -> bool:
    """To within the pixel that resizing rounds away."""
    return abs(one[0] * other[1] - one[1] * other[0]) <= max(*one, *other)


@dataclass(frozen=True, eq=False)
class Outlines:
    """Paints shapes, in pixels of an image of the size `stated`."""

    shapes: Sequence[Shape]
    stated: Size
    frame: Frame
    background: str = BACKGROUND

    def paint(self, positions: Mapping[str, int]) -> NDArray[np.uint8]:
        require_size(*self.stated)
        mask = np.full(self.stated[::-1], positions.get(self.background, IGNORE), np.uint8)
        for shape in sorted(self.shapes, key=lambda shape: (shape.layer, -_area(shape))):
            value = IGNORE if shape.is_crowd else positions.get(shape.label, IGNORE)
            for points in shape.polygons:
                _paste(mask, *_filled(points, self.stated), value)
            if shape.runs:
                _paste(mask, shape.runs.region(), shape.runs.corner, value)
        return self.frame.fitted(mask)


def _area(shape: Shape) -> float:
    if shape.runs:
        return float(shape.runs.lengths[1::2].sum())
    sides = (points.T for points in shape.polygons)
    return float(sum(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2 for x, y in sides))


def _filled(points: Points, size: Size) -> tuple[NDArray[np.bool_], tuple[int, int]]:
    """The pixels whose centres lie in a polygon, within its bounds, and the corner of those."""
    import cv2

    low = np.clip(np.floor(points.min(axis=0)), 0, size).astype(int)
    width, height = np.clip(np.ceil(points.max(axis=0)), 0, size).astype(int) - low
    # OpenCV also fills the pixels that an edge touches, which would fatten small objects.
    zoom = 1 + 2 * min(4, 1000 // max(width, height, 1))
    fine = np.zeros((height * zoom + 1, width * zoom + 1), np.uint8)
    cv2.fillPoly(fine, [np.floor((points - low) * zoom).astype(np.int32)], 1)
    return fine[zoom // 2 : -1 : zoom, zoom // 2 : -1 : zoom] > 0, (low[0], low[1])


def _paste(
    mask: NDArray[np.uint8], inside: NDArray[np.bool_], corner: tuple[int, int], value: int
) -> None:
    left, top = corner
    inside = inside[max(-top, 0) :, max(-left, 0) :]
    window = mask[max(top, 0) :, max(left, 0) :][: inside.shape[0], : inside.shape[1]]
    window[inside[: window.shape[0], : window.shape[1]]] = value
