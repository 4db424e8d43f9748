"""How much fine-tuning a set gets. It needs no torch, so its cost is known before it starts."""

import math

from pixelproof.data import Size, sides
from pixelproof.features.registry import DINOV2

SMALL_SET = 1000  # images. Below it, one fold is too few to choose by or to calibrate on
FOLDS_OF_A_SMALL_SET, FOLDS_OF_A_LARGE_SET = 3, 2

_PATCH = DINOV2.stride
_FIRST_ROUND = 1200  # images shown
_MOST_FIRST_EPOCHS = 6
_LATER_ROUNDS = 2  # at most, unless --epochs asks for more. Each is twice as long as the first
_SMALLEST_SIDE = 112  # pixels, unless the frozen backbone's input is smaller still
_MOST_ENLARGED = 1.15
_PATCHES_AT_ONCE = 1024  # on a CPU. More would fall out of its cache


def first_epochs(images: int) -> int:
    """
    >>> first_epochs(100), first_epochs(600), first_epochs(5000)
    (6, 2, 1)
    """
    return min(max(round(_FIRST_ROUND / images), 1), _MOST_FIRST_EPOCHS)


def rounds(first: int, most: int | None) -> list[int]:
    """The epochs of each round of training. Validation says after which one to stop.

    >>> rounds(2, None), rounds(2, 9), rounds(2, 1)
    ([2, 4, 4], [2, 4, 3], [1])
    """
    most = most or first * (1 + 2 * _LATER_ROUNDS)
    return [min(first, most), *(min(2 * first, most - n) for n in range(first, most, 2 * first))]


def fold_count(images: int) -> int:
    return FOLDS_OF_A_SMALL_SET if images < SMALL_SET else FOLDS_OF_A_LARGE_SET


def tuning_size(size: Size, image_side: int) -> tuple[int, int]:
    """A frozen backbone gains from enlarged images, but a tuned one only spends time on them.

    >>> tuning_size(224, 100), tuning_size(84, 28), tuning_size((350, 140), 900)
    ((112, 112), (84, 84), (350, 140))
    """
    height, width = sides(size)
    factor = max(_SMALLEST_SIDE, _MOST_ENLARGED * image_side) / math.sqrt(height * width)
    if factor >= 1:
        return height, width
    return _PATCH * round(height * factor / _PATCH), _PATCH * round(width * factor / _PATCH)


def patch_count(size: tuple[int, int]) -> int:
    return math.prod(size) // _PATCH**2


def pieces(batch_size: int, size: tuple[int, int]) -> int:
    """Into which a CPU divides a batch for a transformer.

    >>> pieces(16, (112, 112)), pieces(16, (224, 224))
    (1, 4)
    """
    return math.ceil(batch_size * patch_count(size) / _PATCHES_AT_ONCE)


def gigaflops(images: int, size: tuple[int, int], parameters: int) -> float:
    """The work of two rounds and the refit, for a transformer."""
    first = first_epochs(images)
    epochs = (fold_count(images) - 1) * 3 * first + 2 * first
    forward_passes = 2.6 * epochs + 5  # a step costs 2.6 of them
    return images * forward_passes * 2e-9 * parameters * patch_count(size)
