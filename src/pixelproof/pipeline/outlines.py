"""Heat maps beside the masks that came with the images, for a task that scores them."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from PIL import Image

from pixelproof.data import DecodeOptions, Entry, UnreadableImage, decode
from pixelproof.progress import track
from pixelproof.run.model import SavedModel
from pixelproof.tasks.base import Outlined, Task

_MOST = 200  # images
_SIDE = 256  # of the square on which both are compared


def outlined(model: SavedModel, task: Task[Any], entries: Sequence[Entry]) -> Iterator[Outlined]:
    masked = [(row, each.source, each.mask) for row, each in enumerate(entries) if each.mask]
    for row, source, mask in (
        track(masked[:_MOST], "Locating", len(masked[:_MOST])) if masked else ()
    ):
        try:
            levels = decode(mask, DecodeOptions(), 4 * _SIDE).max(axis=-1)
            explanation = model.explain(source)
        except UnreadableImage:  # the count in the score shows that it is missing
            continue
        if explanation.regions is not None:
            heat = task.heat_map(explanation.regions, explanation.answer)
            yield Outlined(
                row=row,
                heat=_resized(heat, Image.Resampling.BILINEAR),
                # Any part of a pixel counts, or a thin crack would vanish.
                mask=_resized(levels > levels.max() / 4, Image.Resampling.BOX) > 0,
            )


def _resized(values: Any, how: Image.Resampling) -> Any:
    return np.asarray(Image.fromarray(values.astype(np.float32)).resize((_SIDE, _SIDE), how))
