"""A predicted mask, or predicted objects, as files that people and labelling tools open."""

import io
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from pixelproof.data import DecodeOptions, ImageSource, UnreadableImage, decode
from pixelproof.data.labels.shapes.annotations import MaskRef, Objects
from pixelproof.data.labels.shapes.writing import yolo_text
from pixelproof.run.output_files import MASK, OVERLAY, output_path, write_new
from pixelproof.tasks.dense.drawing import palette
from pixelproof.tasks.dense.task import DenseTask
from pixelproof.tasks.result import Prediction

_OVERLAY_SIDE = 2048  # a larger image is shrunk


@dataclass(frozen=True, kw_only=True)
class AnnotationFiles:
    task: DenseTask
    decoding: DecodeOptions
    given: Sequence[str]  # the paths that the images lie below
    masks: Path | None = None
    overlays: Path | None = None
    yolo: Path | None = None

    def write(self, prediction: Prediction, source: ImageSource) -> None:
        found = prediction.annotation
        if found is None or prediction.seconds is not None:
            return
        if self.masks and isinstance(found, MaskRef):
            image = Image.fromarray(found.load(self.task.classes))
            image.putpalette(palette(self.task.legend).tobytes())
            write_new(output_path(self.masks, prediction.path, self.given), MASK, _png(image))
        if self.yolo and isinstance(found, Objects):
            names = "".join(f"{name}\n" for name in self.task.classes)
            write_new(self.yolo / "classes", ".txt", names.encode())
            stem = output_path(self.yolo, prediction.path, self.given).with_suffix("")
            write_new(stem, ".txt", yolo_text(found, self.task.classes).encode())
        if self.overlays:
            with suppress(UnreadableImage):  # gone since it was answered
                image = Image.fromarray(decode(source, self.decoding, _OVERLAY_SIDE))
                image.thumbnail((_OVERLAY_SIDE, _OVERLAY_SIDE))
                drawn = Image.fromarray(self.task.draw(np.asarray(image), found))
                write_new(
                    output_path(self.overlays, prediction.path, self.given), OVERLAY, _png(drawn)
                )


def _png(image: Image.Image) -> bytes:
    content = io.BytesIO()
    image.save(content, "PNG", compress_level=1)
    return content.getvalue()
