"""The data of `demo objects`: drawn blood smears, whose true counts and areas are known.

Both kinds of cell have one colour, so only their shape tells them apart. Specks of stain are not
cells, and the lighting is uneven.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pixelproof.run.annotation_files import AnnotationFiles
from pixelproof.run.saved import Run
from pixelproof.tasks.segmentation.result import MaskPrediction
from pixelproof.tasks.segmentation.task import Segmentation

KINDS = {"round": 1, "sickle": 2}  # their values in a mask
_PIXEL_UM = 0.25
OPTIONS: dict[str, Any] = {
    "classes": ",".join(["0=background", *(f"{value}={kind}" for kind, value in KINDS.items())]),
    "pixel_size": f"{_PIXEL_UM}um",
    "preset": "fast",
    "size": 280,
}
_LABELLED, _NEW = 40, 3
_SIDE = 224
_GAP = 5  # pixels between cells, since those that touch would be counted as one
_GLASS, _CELL, _STAIN = np.array([(238, 228, 222), (205, 120, 130), (105, 70, 150)], np.float32)


@dataclass(frozen=True, kw_only=True)
class Measurement:
    image: str
    kind: str
    count: int
    true_count: int
    area: float  # in square micrometres
    true_area: float


def write_smears(folder: Path) -> tuple[Path, Path]:
    """Gives a folder to train on and one to try the model on. Each has images/ and masks/."""
    rng = np.random.default_rng(0)
    labelled, new = folder / "smears", folder / "new-smears"
    for target, count in ((labelled, _LABELLED), (new, _NEW)):
        for number in range(1, count + 1):
            mask = _cells(rng)
            for kind, pixels in (("images", _photograph(mask, rng)), ("masks", mask)):
                (target / kind).mkdir(parents=True, exist_ok=True)
                Image.fromarray(pixels).save(target / kind / f"{number:02}.png")
    return labelled, new


def measure(run: Run, new: Path, overlays: Path) -> Iterator[Measurement]:
    """The run's answers beside the truth. It also draws them on the images, in `overlays`."""
    task, images = run.record.task, str(new / "images")
    assert isinstance(task, Segmentation)
    files = AnnotationFiles(
        task=task, decoding=run.model.decoding, given=[images], overlays=overlays
    )
    found = run.find([images])
    for (_, source), answer in zip(found, run.stream(found), strict=True):
        assert isinstance(answer, MaskPrediction)
        files.write(answer, source)
        name = Path(answer.path).name
        mask = np.asarray(Image.open(new / "masks" / name))
        for kind, value in KINDS.items():
            cells = (mask == value).view(np.uint8)
            yield Measurement(
                image=name,
                kind=kind,
                count=answer.counts[kind],
                true_count=cv2.connectedComponents(cells)[0] - 1,
                area=answer.real_areas[kind],
                true_area=np.count_nonzero(cells) * _PIXEL_UM**2,
            )


def _cells(rng: np.random.Generator) -> NDArray[np.uint8]:
    """(side, side): a mask of cells that lie apart."""
    mask, margin = np.zeros((_SIDE, _SIDE), np.uint8), np.ones((2 * _GAP + 1,) * 2, np.uint8)
    sickle_share = rng.uniform(0.25, 0.6)
    for _ in range(rng.integers(14, 40)):
        kind = "sickle" if rng.random() < sickle_share else "round"
        cell = _cell(kind, rng)
        if not cv2.dilate(mask, margin)[cell].any():
            mask[cell] = KINDS[kind]
    return mask


def _cell(kind: str, rng: np.random.Generator) -> NDArray[np.bool_]:
    """An ellipse, which for a sickle cell is long and bent."""
    y, x = np.indices((_SIDE, _SIDE)) - rng.uniform(24, _SIDE - 24, (2, 1, 1))
    angle = rng.uniform(0, 2 * np.pi)
    along = x * np.cos(angle) + y * np.sin(angle)
    across = y * np.cos(angle) - x * np.sin(angle)
    length, width = rng.uniform(12, 16, 2)
    if kind == "sickle":
        length, width = 1.5 * length, 0.5 * width
        across += rng.uniform(0.01, 0.025) * along**2
    return np.asarray(np.hypot(along / length, across / width) <= 1)


def _photograph(mask: NDArray[np.uint8], rng: np.random.Generator) -> NDArray[np.uint8]:
    """(side, side, 3): the cells as a microscope might show them."""
    depth = cv2.distanceTransform(mask.clip(max=1), cv2.DIST_L2, 3)
    density = (mask > 0) * (1 - 0.07 * np.maximum(depth - 6, 0))  # a red cell is pale in the middle
    pixels = _GLASS + rng.uniform(0.7, 1.1) * density[..., np.newaxis] * (_CELL - _GLASS)
    for x, y in rng.integers(_SIDE, size=(8, 2)).tolist():
        cv2.circle(pixels, (x, y), int(rng.integers(1, 4)), _STAIN.tolist(), thickness=-1)
    light = cv2.resize(rng.uniform(0.8, 1.05, (3, 3)), mask.shape, interpolation=cv2.INTER_CUBIC)
    blurred = cv2.GaussianBlur(pixels * light[..., np.newaxis], (0, 0), rng.uniform(0.7, 1.3))
    return np.asarray((blurred + rng.normal(0, 4, blurred.shape)).clip(0, 255), np.uint8)
