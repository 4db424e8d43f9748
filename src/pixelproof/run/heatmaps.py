"""Where in an image the evidence for a saved model's answer lies."""

import io
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pixelproof.data import ImageSource, as_source, decode, resize
from pixelproof.features.embedding import decoding_size
from pixelproof.models.occlusion import occlusion_map
from pixelproof.run.model import SavedModel
from pixelproof.run.output_files import HEAT_MAP, safe_name, write_new
from pixelproof.stats.estimates import Floats
from pixelproof.tasks.dense.drawing import greyed
from pixelproof.tasks.learning import Explanation
from pixelproof.tasks.result import Answering

_SIDE = 512  # the shorter side that a picture is reduced towards
_ORANGE, _MOST_OPAQUE = np.array([255, 140, 0]), 0.65


def heat_maps(
    model: SavedModel, result: Answering, explanation: Explanation, picture: NDArray[np.uint8]
) -> Mapping[str, Floats]:
    """Where a model's outputs do not split by region, each region is hidden in turn."""
    regions = explanation.regions
    if regions is None:
        regions = occlusion_map(model.raw_outputs, resize(picture, model.size))
    return result.heat_maps(regions, explanation.answer)


def save_overlays(model: SavedModel, result: Answering, source: ImageSource, path: Path) -> None:
    """At an `output_path`, with the label in the name where an answer has several maps.

    A video gives its middle frame.
    """
    picture = decode(source, model.decoding, max(_SIDE, decoding_size(model.size)))
    explanation = model.explain(as_source(picture))
    maps = heat_maps(model, result, explanation, picture)
    for label, evidence in maps.items():
        name = path.name
        if label:
            name = safe_name(f"{name}.{label}")
        png = io.BytesIO()
        overlay(picture, evidence).save(png, "PNG", compress_level=1)
        write_new(path.with_name(name), HEAT_MAP, png.getvalue())


def overlay(picture: NDArray[np.uint8], evidence: Floats) -> Image.Image:
    """The picture in grey, tinted orange where the evidence lies, which is from 0 to 1."""
    grid = Image.fromarray(evidence.astype(np.float32))
    height, width = picture.shape[:2]
    opacity = _MOST_OPAQUE * np.asarray(grid.resize((width, height), Image.Resampling.BILINEAR))
    opacity = opacity[..., np.newaxis]
    base = 75 + 0.45 * greyed(picture)  # pale, so that only the evidence has colour
    return Image.fromarray((base * (1 - opacity) + _ORANGE * opacity).astype(np.uint8))
