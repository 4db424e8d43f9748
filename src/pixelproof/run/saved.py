"""A run folder, opened."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, starmap
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pixelproof.data import ImageSource, UnreadableImage, as_source, find_images
from pixelproof.data.storage.remote import remote_readers
from pixelproof.errors import InputError
from pixelproof.features.cluster import ray_workers
from pixelproof.run import folder as names
from pixelproof.run.classifier import Answer, Classifier
from pixelproof.run.evidence import FORMAT, Evidence
from pixelproof.run.image_table import ImageRow, read_rows
from pixelproof.run.notebook import run_html
from pixelproof.run.predictions import Prediction, Predictions

AnyImage = str | Path | bytes | NDArray[Any] | Image.Image


@dataclass(frozen=True, repr=False)
class Run:
    folder: Path
    evidence: Evidence

    @property
    def classes(self) -> list[str]:
        return self.evidence["classes"]

    @property
    def conclusion(self) -> str:
        return self.evidence["conclusion"]

    @property
    def report(self) -> Path:
        return self.folder / names.REPORT

    @cached_property
    def classifier(self) -> Classifier:
        return Classifier(self.folder / names.MODEL)

    @cached_property
    def images(self) -> list[ImageRow]:
        return read_rows(self.folder / names.IMAGES)

    def networks(self, *, from_spec: bool) -> dict[str, Path]:
        """The files of its trained networks: those built from a SPEC, or the fine-tuned ones."""
        files = {path.stem: path for path in sorted(self.folder.glob("networks/*.safetensors"))}
        return {
            name: files[name]
            for name, model in self.evidence["models"].items()
            if name in files and ("spec" in model["details"]) == from_spec
        }

    def predict(
        self, images: AnyImage | Iterable[AnyImage], *, ray: str | None = None
    ) -> Predictions:
        """One prediction for each image: files, folders to any depth, arrays or PIL images.

        `ray` is "local", or the address of a Ray cluster to share the work out on.
        """
        given = list(cast(Iterable[AnyImage], [images] if _is_one_image(images) else images))
        found = self._find(given)
        with ray_workers(ray) as cluster:
            workers = cluster or remote_readers(given)
            answers = self.classifier.answers([source for _, source in found], workers)
            return Predictions(starmap(self._prediction, zip(found, answers, strict=True)))

    def nearest(self, direction: NDArray[np.float32], count: int = 5) -> list[ImageRow]:
        """The training images closest to the `direction` of an explanation."""
        training = [row for row in self.images if row.part == "train"]
        cosines = np.load(self.folder / names.FEATURES, mmap_mode="r") @ direction
        return [training[row] for row in np.argsort(-cosines)[:count]]

    def __repr__(self) -> str:
        return f"<Run {self.folder}: {self.evidence['chosen']}, {len(self.classes)} classes>"

    def _repr_html_(self) -> str:  # what a notebook shows
        return run_html(self.evidence, str(self.report))

    def _find(self, images: list[Any]) -> list[tuple[str, ImageSource]]:
        found: list[tuple[str, ImageSource]] = []
        # Paths go together, because several files may be the channels of one image.
        for are_paths, some in groupby(images, lambda image: isinstance(image, str | Path)):
            if are_paths:
                found += find_images(list(some), self.classifier.decoding.channel_pattern)
            else:
                numbered = enumerate(some, start=len(found))
                found += [(f"image {number}", as_source(image)) for number, image in numbered]
        return found

    def _prediction(
        self, image: tuple[str, ImageSource], answer: Answer | UnreadableImage
    ) -> Prediction:
        if isinstance(answer, UnreadableImage):
            return Prediction(path=image[0], error=answer.reason)
        return Prediction(
            path=image[0],
            label=self.classes[answer.probabilities.argmax()],
            probability=float(answer.probabilities.max()),
            known=answer.known,
            flagged=self.classifier.flagged(answer),
            probabilities=dict(zip(self.classes, answer.probabilities.tolist(), strict=True)),
        )


def _is_one_image(images: object) -> bool:
    if isinstance(images, np.ndarray):
        return images.dtype.kind in "buif" and images.ndim < 4
    return isinstance(images, str | Path | bytes | Image.Image)


def load(run: str | Path) -> Run:
    """Open the run folder that `train` wrote."""
    folder = Path(run)
    try:
        evidence = json.loads((folder / names.EVIDENCE).read_bytes())
        version = int(evidence["format"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{folder} is not a run folder: it has no readable {names.EVIDENCE}. "
            "Name a folder that `pixelproof train` wrote."
        ) from error
    if version > FORMAT:
        raise InputError(
            f"{folder} has format {version}, and this pixelproof reads up to format {FORMAT}. "
            "Upgrade pixelproof to open it."
        )
    return Run(folder, evidence)
