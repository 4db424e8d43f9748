"""A heat map for any model: how its outputs fall when each region is hidden in turn."""

import itertools
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

_SQUARES = 6  # along each side


def occlusion_map(
    outputs: Callable[[NDArray[np.uint8]], NDArray[np.float32]], pixels: NDArray[np.uint8]
) -> NDArray[np.float32]:
    """(6, 6, width), where `outputs` takes a batch. A hidden square gets the mean colour."""
    edges = (np.linspace(0, side, _SQUARES + 1).round().astype(int) for side in pixels.shape[:2])
    spans = ([slice(*ends) for ends in itertools.pairwise(each)] for each in edges)
    batch = np.repeat(pixels[np.newaxis], _SQUARES**2 + 1, axis=0)
    for hidden, square in zip(batch[1:], itertools.product(*spans), strict=True):
        hidden[square] = pixels.mean(axis=(0, 1))
    values = np.concatenate([outputs(some) for some in np.array_split(batch, _SQUARES)])
    return np.asarray(values[0] - values[1:]).reshape(_SQUARES, _SQUARES, -1)
