"""A checker-shadow scene after Edward Adelson's, ray-traced so that its causes are known.

The board lies in the plane z = 0, with z up and squares one unit wide.
"""

from dataclasses import dataclass

import numpy as np

from pixelproof.errors import InputError
from pixelproof.pixels.arrays import Array, require_count, to_bytes
from pixelproof.pixels.light import cosine
from pixelproof.pixels.spaces import from_linear

Point = tuple[int, int]  # row, column

_BOARD_LOW, _BOARD_HIGH = np.array([-2.5, -2.5, -0.35]), np.array([2.5, 2.5, 0.0])
_AXIS, _RADIUS, _HEIGHT = np.array([1.52, 1.14]), 0.92, 2.3  # the cylinder
_SUN = np.array([0.8 * 0.8, 0.6 * 0.8, 0.6])
_SUNLIGHT, _SKYLIGHT = 1.1, 0.3
_SUN_SIZE = 0.16  # radians; a shadow's edge widens by this much for each unit of distance
_LIGHT_SQUARE = 0.7
# Chosen so that a dark square in the sun sends the same light as a light square in the shade.
_DARK_SQUARE = _LIGHT_SQUARE * _SKYLIGHT / (_SKYLIGHT + _SUNLIGHT * _SUN[2])
_GREEN, _BACKDROP = (0.12, 0.5, 0.16), 0.9

_RIGHT, _FORWARD = np.array([0.8, 0.6, 0.0]), np.array([-0.48, 0.64, -0.6])  # the camera
_UP = np.cross(_RIGHT, _FORWARD)
_VIEW_WIDTH, _VIEW_TOP = 7.6, 3.0


@dataclass(frozen=True)
class CheckerShadow:
    """image = reflectance x (skylight + sunlight that arrives x max(n · l, 0)), in linear RGB."""

    image: Array  # (H, W, 3)
    reflectance: Array  # (H, W, 3)
    normals: Array  # (H, W, 3); zero on the backdrop
    illumination: Array  # (H, W): skylight + sunlight that arrives, whichever way a surface faces
    a: Point  # a dark square in the sun
    b: Point  # a light square in the shadow, with the same pixel value

    def changes(self, first: Point, second: Point) -> list[str]:
        """Which of "reflectance", "normal" and "illumination" differ between two points."""
        for point in (first, second):
            self._require_surface(*point)
        layers = {
            "reflectance": self.reflectance,
            "normal": self.normals,
            "illumination": self.illumination,
        }
        return [
            name
            for name, layer in layers.items()
            if not np.allclose(layer[first], layer[second], rtol=0, atol=0.01)
        ]

    def why_equal(self, first: Point, second: Point) -> str:
        """Why two points have one pixel value although their causes differ; else empty.

        first, second: (row, column) of points on a surface.
        """
        changes = self.changes(first, second)
        colours = to_bytes(from_linear([self.image[first], self.image[second]]))
        if not changes or (colours[0] != colours[1]).any():
            return ""
        cosines = cosine([self.normals[first], self.normals[second]], _SUN)
        sunlight = np.array([self.illumination[first], self.illumination[second]]) - _SKYLIGHT
        if "reflectance" not in changes and (sunlight * cosines < 1e-3).all():
            if (cosines <= 0).all():
                return "both face away from the sun, so both cosines are clamped to 0"
            return "only the sky lights either, and it lights every slope alike"
        if len(changes) > 1:
            return "the changes cancel"
        if changes == ["normal"] and np.ptp(cosines) < 0.02:
            return "both normals make about the same angle with the sun"
        return "the change is too small to alter a byte"

    def _require_surface(self, row: int, column: int) -> None:
        height, width = self.illumination.shape
        if not (0 <= row < height and 0 <= column < width and self.normals[row, column].any()):
            raise InputError(
                f"There is no surface at row {row}, column {column}. Pick a point on the board "
                f"or the cylinder; the picture has {height} rows and {width} columns."
            )


def checker_shadow(width: int = 640) -> CheckerShadow:
    """Render the scene `width` pixels wide and three quarters as high.

    width: in pixels, at least 32.
    """
    scale = require_count(width, "width", 32) / _VIEW_WIDTH
    rows, columns = np.indices((width * 3 // 4, width))[..., np.newaxis] / scale
    origins = (columns - _VIEW_WIDTH / 2) * _RIGHT + (_VIEW_TOP - rows) * _UP  # (H, W, 3)
    to_board, board_normals = _hit_board(origins)
    to_cylinder, cylinder_normals = _hit_cylinder(origins)
    on_cylinder = (to_cylinder < to_board)[..., np.newaxis]
    on_board = np.isfinite(to_board)[..., np.newaxis] & ~on_cylinder
    points = origins + np.nan_to_num(to_board, posinf=0)[..., np.newaxis] * _FORWARD

    surfaces = [on_cylinder, on_board]
    normals = np.select(surfaces, [cylinder_normals, board_normals], 0.0)
    reflectance = np.select(surfaces, [np.array(_GREEN), _squares(points)], _BACKDROP)
    sunlight = _SUNLIGHT * np.where(on_board[..., 0], _sun_share(points), 1)
    shading = _SKYLIGHT + sunlight * np.maximum(cosine(normals, _SUN), 0)
    image = reflectance * np.where(on_cylinder | on_board, shading[..., np.newaxis], 1)
    a, b = _project((-1, 2, 0), scale), _project((0, 0, 0), scale)
    return CheckerShadow(image, reflectance, normals, _SKYLIGHT + sunlight, a, b)


def _project(point: tuple[float, float, float], scale: float) -> Point:
    down, across = _VIEW_TOP - np.dot(point, _UP), np.dot(point, _RIGHT) + _VIEW_WIDTH / 2
    return round(down * scale), round(across * scale)


def _hit_board(origins: Array) -> tuple[Array, Array]:
    """Distance along each ray to the board (infinite for a miss), and the normal there."""
    low, high = (_BOARD_LOW - origins) / _FORWARD, (_BOARD_HIGH - origins) / _FORWARD
    entries, exits = np.minimum(low, high), np.maximum(low, high)
    entry = entries.max(axis=-1)  # a ray is in the box once it is between all three pairs of faces
    normals = np.diag(-np.sign(_FORWARD))[entries.argmax(axis=-1)]
    return np.where(entry < exits.min(axis=-1), entry, np.inf), normals


def _hit_cylinder(origins: Array) -> tuple[Array, Array]:
    offset, heading = origins[..., :2] - _AXIS, _FORWARD[:2]
    nearest = -(offset @ heading) / (heading @ heading)
    gap_squared = ((offset + nearest[..., np.newaxis] * heading) ** 2).sum(axis=-1)
    half_chord = np.sqrt((_RADIUS**2 - gap_squared).clip(0) / (heading @ heading))
    to_wall = nearest - half_chord
    to_lid, to_base = ((height - origins[..., 2]) / _FORWARD[2] for height in (_HEIGHT, 0))
    entry = np.maximum(to_wall, to_lid)
    hit = entry < np.minimum(nearest + half_chord, to_base)
    outwards = np.dstack([(offset + to_wall[..., np.newaxis] * heading) / _RADIUS, 0 * entry])
    normals = np.where((to_lid > to_wall)[..., np.newaxis], [0.0, 0.0, 1.0], outwards)
    return np.where(hit, entry, np.inf), normals


def _squares(points: Array) -> Array:
    is_light = np.rint(points[..., :2].clip(-2, 2)).sum(axis=-1, keepdims=True) % 2 == 0
    return np.where(is_light, _LIGHT_SQUARE, _DARK_SQUARE)


def _sun_share(points: Array) -> Array:
    """0 in the cylinder's shadow and 1 outside it, by how near the ray to the sun passes."""
    offset, heading = points[..., :2] - _AXIS, _SUN[:2]
    nearest = (-(offset @ heading) / (heading @ heading)).clip(0, _HEIGHT / _SUN[2])
    gap = np.linalg.norm(offset + nearest[..., np.newaxis] * heading, axis=-1)
    ramp = (0.5 + (gap - _RADIUS) / (_SUN_SIZE * nearest + 1e-6)).clip(0, 1)
    share: Array = ramp * ramp * (3 - 2 * ramp)
    return share
