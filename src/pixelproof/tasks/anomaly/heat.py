"""A detector's heat maps, and how well they match the masks that came with the images."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from PIL import Image

from pixelproof.data import DecodeOptions, Entry, ImageSource, UnreadableImage, decode
from pixelproof.progress import track
from pixelproof.stats.estimates import Floats
from pixelproof.stats.ranking import Ranking
from pixelproof.tasks.anomaly.nearest import strangest
from pixelproof.tasks.learning import Explanation
from pixelproof.tasks.result import relative
from pixelproof.tasks.table import Answers

_WARM = 0.5  # of the threshold: a patch below this is not drawn
_MOST_MASKS = 200
_SIDE = 256  # of the square on which a map and a mask are compared


def shown_heat(regions: Floats, score: float) -> Floats:
    """On the scale of the score, so that the map of an ordinary image stays faint."""
    patches = regions[..., 0]
    scale = max(score, 0) / strangest(patches.reshape(1, -1)).clip(min=1e-9)
    return relative(patches * scale - _WARM, at_least=1 - _WARM)


def localisation(
    explain: Callable[[ImageSource], Explanation], entries: Sequence[Entry]
) -> Answers:
    """Each image's pixel AUROC, NaN without a mask, and whether its map peaks inside the mask."""
    aurocs, hits = np.full(len(entries), np.nan), np.zeros(len(entries), bool)
    masks = [(row, each.mask) for row, each in enumerate(entries) if each.mask][:_MOST_MASKS]
    for row, source in track(masks, "Locating", len(masks)) if masks else ():
        try:
            levels = decode(source, DecodeOptions(), 4 * _SIDE).max(axis=-1)
            regions = explain(entries[row].source).regions
        except UnreadableImage:  # the count in the score shows that it is missing
            continue
        # Any part of a pixel counts, or a thin crack would vanish.
        mask = _resized(levels > levels.max() / 4, Image.Resampling.BOX) > 0
        if regions is not None and mask.any() and not mask.all():
            heat = _resized(regions[..., 0], Image.Resampling.BILINEAR)
            aurocs[row], hits[row] = Ranking(mask, heat).auroc().value, mask[heat.argmax()]
    return {"pixel_auroc": aurocs, "peak_in_mask": hits}


def _resized(values: Any, how: Image.Resampling) -> Any:
    image = Image.fromarray(values.astype(np.float32))
    return np.asarray(image.resize((_SIDE, _SIDE), how)).ravel()
