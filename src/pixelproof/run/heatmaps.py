"""Where in an image the evidence for a saved model's answer lies."""

import hashlib
import io
import os
import re
from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import Path, PurePosixPath

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pixelproof.data import ImageSource, as_source, decode, resize
from pixelproof.data.names import numbered_names
from pixelproof.features.embedding import decoding_size
from pixelproof.models.occlusion import occlusion_map
from pixelproof.run.model import SavedModel
from pixelproof.stats.estimates import Floats
from pixelproof.tasks.learning import Explanation
from pixelproof.tasks.result import Answering

SUFFIX = ".heatmap.png"

_SIDE = 512  # the shorter side that a picture is reduced towards
_ORANGE, _MOST_OPAQUE, _DIMMED = np.array([255, 140, 0]), 0.65, 0.75
_RESERVED = re.compile(r'[<>:"/\\|?*\x00-\x1f]|\.$')  # in a file's name, on one system or another
_NAME_BYTES = 230  # which leaves room for a number and the suffix within the usual 255


def heat_maps(
    model: SavedModel, result: Answering, explanation: Explanation, picture: NDArray[np.uint8]
) -> Mapping[str, Floats]:
    """Where a model's outputs do not split by region, each region is hidden in turn."""
    regions = explanation.regions
    if regions is None:
        regions = occlusion_map(model.raw_outputs, resize(picture, model.size))
    return result.heat_maps(regions, explanation.answer)


def save_overlays(model: SavedModel, result: Answering, source: ImageSource, path: Path) -> None:
    """At an `overlay_path`, with the label in the name where an answer has several maps.

    A video gives its middle frame.
    """
    picture = decode(source, model.decoding, max(_SIDE, decoding_size(model.size)))
    explanation = model.explain(as_source(picture))
    maps = heat_maps(model, result, explanation, picture)
    path.parent.mkdir(parents=True, exist_ok=True)
    for label, evidence in maps.items():
        name = path.name.removesuffix(SUFFIX)
        if label:
            name = _safe_name(f"{name}.{label}")
        png = io.BytesIO()
        overlay(picture, evidence).save(png, "PNG", compress_level=1)
        _write_new(path.parent, name, png.getvalue())


def _write_new(folder: Path, name: str, png: bytes) -> None:
    """Under the first free one of NAME, NAME-2 and so on, unless one holds this picture already."""
    for numbered in numbered_names(name):
        path = folder / (numbered + SUFFIX)
        try:
            with path.open("xb") as file:
                file.write(png)
            return
        except FileExistsError:
            if path.is_file() and path.read_bytes() == png:
                return


def overlay(picture: NDArray[np.uint8], evidence: Floats) -> Image.Image:
    """The picture, tinted orange where the evidence lies, which is from 0 to 1."""
    grid = Image.fromarray(evidence.astype(np.float32))
    height, width = picture.shape[:2]
    opacity = _MOST_OPAQUE * np.asarray(grid.resize((width, height), Image.Resampling.BILINEAR))
    opacity = opacity[..., np.newaxis]
    return Image.fromarray((_DIMMED * picture * (1 - opacity) + _ORANGE * opacity).astype(np.uint8))


def overlay_path(folder: Path, path: str, given: Sequence[str]) -> Path:
    """Below `folder`, as the image lies below the paths that were given, so that none collide.

    >>> overlay_path(Path("maps"), "new/a/1.jpg", ["new"]).as_posix()
    'maps/a/1.jpg.heatmap.png'
    """
    parts, *roots = (
        PurePosixPath(Path(each).absolute().as_posix()).parts for each in (path, *given)
    )
    levels = zip(parts[:-1], *roots, strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    *folders, name = map(_safe_name, parts[shared:])
    return folder.joinpath(*folders, name + SUFFIX)


def _safe_name(name: str) -> str:
    """One that any disk takes, that leads out of no folder, and that differs as `name` does.

    >>> _safe_name("a:b.png"), _safe_name("..")
    ('a%3Ab.png', '.%2E')
    """
    safe = _RESERVED.sub(lambda match: f"%{ord(match[0]):02X}", name)
    encoded = os.fsencode(safe)
    if len(encoded) <= _NAME_BYTES:
        return safe
    digest = hashlib.sha256(encoded).hexdigest()[:8]
    return encoded[: _NAME_BYTES - 9].decode(errors="ignore") + f"~{digest}"
