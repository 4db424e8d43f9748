"""Matte surfaces under a distant light. Colours are linear RGB; show them with `from_linear`.

For the sphere, x points right, y up and z towards the viewer.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pixelproof.errors import InputError
from pixelproof.pixels.arrays import Array, as_floats, as_unit, require_channels, require_count
from pixelproof.pixels.spaces import to_linear


def light_direction(azimuth: float, elevation: float) -> Array:
    """(3,) unit vector towards a light `azimuth` degrees right of the viewer, `elevation` above.

    azimuth:   0 is at the viewer, 90 to the right and 180 behind the object.
    elevation: from -90 (below) to 90 (above).
    """
    across, up = np.radians(as_floats([azimuth, elevation], "light's direction"))
    return np.array([np.sin(across) * np.cos(up), np.sin(up), np.cos(across) * np.cos(up)])


def light_angles(x: float, y: float) -> tuple[float, float]:
    """The azimuth and elevation of a light above (x, y) on the unit sphere, or on its rim.

    x, y: to the right and upwards, in radii from the centre.

    >>> [round(angle) for angle in light_angles(0.5, 0)]
    [30, 0]
    """
    z = np.sqrt(max(1 - x**2 - y**2, 0))
    return float(np.degrees(np.arctan2(x, z))), float(np.degrees(np.arctan2(y, np.hypot(x, z))))


def cosine(normals: ArrayLike, direction: ArrayLike) -> Array:
    """n · l, unclamped, for (..., 3) unit normals (zero where there is no surface).

    normals:   the surface normals n.
    direction: l, the (3,) unit vector towards the light.
    """
    towards = _unit_vectors(direction, "light's direction")
    if towards.shape != (3,) or not towards.any():
        raise InputError("The light has no single direction. Give one unit vector (x, y, z).")
    cosines: Array = _unit_vectors(normals, "normals") @ towards
    return cosines


def shade(
    albedo: ArrayLike, normals: ArrayLike, direction: ArrayLike, light: ArrayLike = 1.0
) -> Array:
    """Lambert's law: light x albedo x max(n · l, 0). Returns (..., 3) linear RGB.

    albedo:    floats in [0, 1]: one number, one RGB, or (..., 3).
    normals:   (..., 3) unit vectors; zero where there is no surface.
    direction: the (3,) unit vector towards the light.
    light:     its power: one number or one RGB, from 0.

    >>> shade(0.5, [0, 0, 1], light_direction(60, 0), light=0.8).round(6).tolist()
    [0.2, 0.2, 0.2]
    """
    # A surface turned away from the light is dark, not negative.
    facing = np.maximum(cosine(normals, direction), 0)[..., np.newaxis]
    surface, power = as_unit(as_floats(albedo, "albedo"), "albedo"), as_floats(light, "light")
    if power.shape not in ((), (3,)) or power.min() < 0:
        raise InputError(f"The light is {power.tolist()}. Give one number or R, G, B, from 0 up.")
    if surface.shape not in ((), (3,), np.shape(normals)):
        raise InputError(
            f"The albedo has shape {surface.shape}. Give one number, one RGB, or the normals' "
            f"shape, {np.shape(normals)}."
        )
    radiance: Array = np.broadcast_to(power, 3) * surface * facing
    return radiance


def _unit_vectors(values: ArrayLike, name: str) -> Array:
    vectors = require_channels(as_floats(values, name), name)
    squared = np.einsum("...i,...i", vectors, vectors)
    if ((np.abs(squared - 1) > 2e-3) & (squared > 0)).any():
        raise InputError(f"The {name} must have length 1. Divide each vector by its length.")
    return vectors


def sphere_normals(size: int = 256) -> Array:
    """(size, size, 3) unit normals of a sphere seen from far away; zero around it.

    size: the picture's side, in pixels.
    """
    axis = np.linspace(-1.05, 1.05, require_count(size, "size", 3))
    x, y = np.meshgrid(axis, -axis)
    depth_squared = 1 - x**2 - y**2
    normals = np.stack([x, y, np.sqrt(depth_squared.clip(0))], axis=-1)
    return np.where(depth_squared[..., np.newaxis] > 0, normals, 0)


@dataclass(frozen=True)
class Scene:
    """The causes of an image, as `shade` takes them."""

    name: str
    albedo: Array
    normals: Array
    direction: Array
    light: Array

    def render(self) -> Array:
        return shade(self.albedo, self.normals, self.direction, self.light)


def trade_light_for_albedo(scene: Scene, share: float, name: str = "") -> Scene:
    """Move `share` (0 to 1) of a one-colour surface's colour into the light. The image stays.

    scene: a scene whose albedo is one RGB.
    share: 0 moves nothing, and 1 leaves a white surface.
    name:  of the new scene; by default, the old one's.
    """
    if not 0 <= share <= 1:
        raise InputError(f"The share is {share:g}. Give a fraction from 0 to 1.")
    albedo, light = scene.albedo ** (1 - share), scene.light * scene.albedo**share
    return Scene(name or scene.name, albedo, scene.normals, scene.direction, light)


def lookalike_scenes(size: int = 256) -> list[Scene]:
    """Three different worlds that give one and the same image.

    size: the side of each picture, in pixels.
    """
    orange, white = to_linear([0.95, 0.6, 0.25]), np.ones(3)
    ball = Scene(
        "Orange ball, white light", orange, sphere_normals(size), light_direction(-40, 30), white
    )
    ahead = light_direction(0, 0)
    flat = np.broadcast_to(ahead, ball.normals.shape)
    return [
        ball,
        trade_light_for_albedo(ball, 1, "White ball, orange light"),
        Scene("Flat painting, white light", ball.render(), flat, ahead, white),
    ]


def normals_to_rgb(normals: Array) -> Array:
    """The usual picture of normals, in [0, 1]: x, y and z from -1 to 1 as red, green and blue.

    normals: (..., 3) unit vectors; zero where there is no surface.
    """
    return np.where(normals.any(axis=-1, keepdims=True), (normals + 1) / 2, 0)
