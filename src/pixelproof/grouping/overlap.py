"""Proof that two images share pixels: one is a tilted, cropped, shifted or relit view of the other.

SIFT keypoints and RANSAC propose an alignment. A fixed camera repeats its scene in every image, so
matching keypoints prove nothing alone: the fine detail must then agree all over the overlap.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

Plane = NDArray[np.float32]
Transform = NDArray[np.float64]  # (2, 3), from one view's x and y to the other's

_SIDE = 192  # pixels: of a square with the working area
_KEYPOINTS = 300
_CONTRAST = 0.015  # below SIFT's usual 0.04, for dim and smooth images
_DISTINCT = 0.85  # Lowe's ratio
_TOLERANCE = 2.5  # pixels
_LEAST_MATCHES, _MATCHES_TO_STRETCH = 3, 10
_MOST_ZOOM = 4
_BLOCK = 12  # pixels
_FLAT = 0.25  # the variance of a block with no detail
_LEAST_BLOCKS = 12
_AGREEMENT, _AGREEMENT_IN_PLACE = 0.8, 0.9  # correlations that nine blocks in ten must reach
_IN_PLACE = 0.03 * _SIDE  # pixels


@dataclass(frozen=True)
class Keypoints:
    """A small grey image with its keypoints."""

    grey: NDArray[np.uint8]
    points: NDArray[np.float32]  # (K, 2): x and y
    descriptors: NDArray[np.uint8]  # (K, 128)

    @classmethod
    def of(cls, pixels: NDArray[np.uint8]) -> "Keypoints":
        """From RGB pixels of any size."""
        scale = _SIDE / np.sqrt(pixels[..., 0].size)
        size = [max(1, round(side * scale)) for side in pixels.shape[1::-1]]
        method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
        grey = cv2.resize(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), size, interpolation=method)
        sift = cv2.SIFT.create(_KEYPOINTS, contrastThreshold=_CONTRAST)
        found, descriptors = sift.detectAndCompute(grey, None)
        return cls(
            np.asarray(grey, np.uint8),
            np.array([each.pt for each in found], np.float32).reshape(-1, 2),
            np.array(descriptors if found else [], np.uint8).reshape(-1, 128),
        )

    def mirrored(self) -> "Keypoints":
        """A mirror only reorders SIFT's cells and directions, so nothing is detected again."""
        points = self.points.copy()
        points[:, 0] = self.grey.shape[1] - 1 - points[:, 0]
        cells = self.descriptors.reshape(-1, 4, 4, 8)[:, ::-1, :, -np.arange(8)]
        return Keypoints(np.ascontiguousarray(self.grey[:, ::-1]), points, cells.reshape(-1, 128))

    @property
    def scaling(self) -> NDArray[np.float64]:
        """(3, 3), from the unit square to pixels."""
        return np.diag([*self.grey.shape[::-1], 1.0])

    @property
    def corners(self) -> NDArray[np.float64]:
        height, width = self.grey.shape
        return np.array([[0, 0], [width, 0], [0, height], [width, height]], dtype=float)


def align(first: Keypoints, second: Keypoints, *, in_place: bool) -> Transform | None:
    """(3, 3), from the unit square of `first` to that of `second`. None if they share no part.

    Views with the same frame may be different things before one camera. They count only with
    `in_place`, and must agree more closely.
    """
    mirror = np.array([[-1, 0, 1], [0, 1, 0], [0, 0, 1]])
    for view, flip in ((first, np.eye(3)), (first.mirrored(), mirror)):
        for transform in _alignments(view, second):
            moved = _has_moved(view, second, transform)
            needed = _AGREEMENT if moved else _AGREEMENT_IN_PLACE
            if (moved or in_place) and _agreement(view, second, transform) >= needed:
                whole = np.vstack([transform, [0, 0, 1]])
                return np.asarray(np.linalg.inv(second.scaling) @ whole @ first.scaling @ flip)
    return None


def _alignments(first: Keypoints, second: Keypoints) -> Iterator[Transform]:
    """A turn, zoom and shift; then, for a crop that was stretched, any affine map."""
    source, target = _matches(first, second)
    fits = {cv2.estimateAffinePartial2D: _LEAST_MATCHES, cv2.estimateAffine2D: _MATCHES_TO_STRETCH}
    for fit, least in fits.items():
        if len(source) >= least:
            transform, inliers = fit(source, target, ransacReprojThreshold=_TOLERANCE, maxIters=500)
            if transform is not None and inliers.sum() >= least:
                yield np.asarray(transform, np.float64)


def _matches(first: Keypoints, second: Keypoints) -> tuple[Plane, Plane]:
    """Keypoints that are each other's nearest, and clearly so."""
    if not len(first.points) or not len(second.points):
        return first.points[:0], second.points[:0]
    cosines = _root_sift(first) @ _root_sift(second).T
    rows, best = np.arange(len(cosines)), cosines.argmax(axis=1)
    is_mutual, distances = cosines.argmax(axis=0)[best] == rows, 1 - cosines[rows, best]
    cosines[rows, best] = 0
    kept = is_mutual & (distances < _DISTINCT**2 * (1 - cosines.max(axis=1)))
    return first.points[kept], second.points[best[kept]]


def _root_sift(view: Keypoints) -> Plane:
    values = view.descriptors.astype(np.float32)
    return np.asarray(np.sqrt(values / values.sum(axis=1, keepdims=True).clip(min=1)))


def _has_moved(first: Keypoints, second: Keypoints, transform: Transform) -> bool:
    placed = first.corners @ transform[:, :2].T + transform[:, 2]
    gaps = np.linalg.norm(placed[:, np.newaxis] - second.corners, axis=2)
    return bool(gaps.min(axis=1).max() > _IN_PLACE)


def _agreement(first: Keypoints, second: Keypoints, transform: Transform) -> float:
    """The correlation of fine detail that nine tenths of the overlap's blocks reach."""
    zoom = float(np.sqrt(abs(np.linalg.det(transform[:, :2]))))
    if not 1 / _MOST_ZOOM < zoom < _MOST_ZOOM:
        return 0
    if zoom > 1:  # compare at the coarser of the two scales
        first, second, zoom = second, first, 1 / zoom
        transform = np.asarray(cv2.invertAffineTransform(transform), np.float64)

    def placed(plane: Plane) -> Plane:
        return np.asarray(cv2.warpAffine(plane, transform, second.grey.shape[::-1]), np.float32)

    x, y = placed(_detail(first, 1 / zoom)), _detail(second, 1)
    xx, yy, xy = (_block_means(product) for product in (x * x, y * y, x * y))
    is_inside = _block_means(placed(np.ones(first.grey.shape, np.float32))) > 0.99
    used = is_inside & (np.maximum(xx, yy) > _FLAT)
    if used.sum() < _LEAST_BLOCKS:
        return 0
    return float(np.percentile(xy[used] / np.sqrt(xx[used] * yy[used] + 1e-6), 10))


def _detail(view: Keypoints, sigma: float) -> Plane:
    grey = view.grey.astype(np.float32)
    fine, coarse = (cv2.GaussianBlur(grey, (0, 0), each) for each in (sigma, 2.5 * sigma))
    return np.asarray(fine - coarse, np.float32)


def _block_means(plane: Plane) -> Plane:
    step = _BLOCK // 2
    return np.asarray(cv2.blur(plane, (_BLOCK, _BLOCK))[step::step, step::step], np.float32)
