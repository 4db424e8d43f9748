"""How a network's feature maps and answers follow a one-pixel shift of its input."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from pixelproof.nets.build import Network, activations
from pixelproof.nets.training import predict_scores

_MOST_MAPS = 500  # images whose feature maps are compared


@dataclass(frozen=True, kw_only=True)
class ShiftResponse:
    changed_answers: int  # among all the images
    map_change: float  # in the last feature maps, as a share of how much images differ there


def one_pixel_right(images: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Shift (..., W) images, repeating the left edge.

    >>> one_pixel_right(np.array([[1, 2, 3]], dtype=np.uint8)).tolist()
    [[1, 1, 2]]
    """
    return np.concatenate([images[..., :1], images[..., :-1]], axis=-1)


def shift_response(network: Network, images: NDArray[np.uint8]) -> ShiftResponse:
    """Compare (N, C, H, W) images with their shifted copies."""
    pair = (images, one_pixel_right(images))
    answers = [predict_scores(network, torch.tensor(each)).argmax(1) for each in pair]
    before, after = (
        [maps for maps in activations(network, each[:_MOST_MAPS]) if maps.ndim == 4][-1]
        for each in pair
    )
    between_images = 2 * before.var(axis=0).mean()  # the mean squared difference of two of them
    return ShiftResponse(
        changed_answers=int((answers[0] != answers[1]).sum()),
        map_change=float(np.sqrt(np.mean((after - before) ** 2) / max(between_images, 1e-12))),
    )
