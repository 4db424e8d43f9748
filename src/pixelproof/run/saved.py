"""A run folder, opened. Each file is checked against the evidence before it is used."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pixelproof.data import (
    ImageSource,
    Layout,
    UnreadableImage,
    as_source,
    find_images,
    is_video,
    read_catalogue,
    survey,
)
from pixelproof.data.images.video import sample_frames
from pixelproof.data.labels.memory import images_in, is_record, is_table
from pixelproof.data.storage.formats import is_named_as_image
from pixelproof.data.storage.remote import is_address, remote_readers
from pixelproof.data.storage.sources import StoredFile
from pixelproof.devices import prediction_device
from pixelproof.errors import InputError
from pixelproof.features.cluster import ray_workers
from pixelproof.features.runtime import onnx_runtime
from pixelproof.findings import Finding
from pixelproof.models.description import Kind
from pixelproof.nets.storage import network_file
from pixelproof.options import parse_threshold
from pixelproof.progress import listen, track
from pixelproof.run import folder as names
from pixelproof.run.evidence import FORMAT, Evidence
from pixelproof.run.findings import find
from pixelproof.run.folder import file_digest
from pixelproof.run.heatmaps import save_overlays
from pixelproof.run.image_table import ImageRow, read_rows, rows_digest, scored_table
from pixelproof.run.migration import migrated
from pixelproof.run.model import SavedModel
from pixelproof.run.notebook import run_html
from pixelproof.run.output_files import OWN_SUFFIXES
from pixelproof.run.predictions import Predictions
from pixelproof.run.serialisation import Json, evidence_from_json
from pixelproof.tasks.result import Answering, Prediction
from pixelproof.tasks.table import Answer, ScoredTable
from pixelproof.workers import Threads, Workers, batches

AnyImage = str | Path | bytes | NDArray[Any] | Image.Image

_SURVEYED_AT_ONCE = 2000


@dataclass(frozen=True, repr=False)
class Run:
    """A trained model with all that was measured of it. `train` and `load` give one.

    folder:   where its files are.
    evidence: `evidence.json`, as a dict.
    record:   the same, as typed objects.
    device:   where it predicts, as `load` was told.
    threshold: as `with_threshold` was told.
    """

    folder: Path
    evidence: Json
    record: Evidence
    device: str | None = None
    threshold: float | str | None = None

    @property
    def classes(self) -> list[str]:
        return list(self.record.task.choices)

    @property
    def conclusion(self) -> str:
        return str(self.evidence["conclusion"])

    @cached_property
    def findings(self) -> list[Finding]:
        return find(self.record)

    @property
    def report(self) -> Path:
        return self.folder / names.REPORT

    @cached_property
    def model(self) -> SavedModel:
        device = prediction_device(self.device)
        onnx_runtime()  # if it cannot start, that is no fault of the file
        with _opening(self.folder, names.MODEL) as path:
            return SavedModel(path, device)

    @cached_property
    def images(self) -> list[ImageRow]:
        with _opening(self.folder, names.IMAGES) as path:
            rows, split = read_rows(path), self.record.split
            parts = Counter(row.part for row in rows if len(row.sha256) == 64)
            _require((parts["train"], parts["test"]) == (split.train_images, split.test_images))
            _require(self.record.files.get(names.IMAGES) in (None, rows_digest(rows)))
        return rows

    @cached_property
    def training_images(self) -> list[ImageRow]:
        """In the order of the rows of each `array`."""
        return [row for row in self.images if row.part == "train"]

    @cached_property
    def embeddings(self) -> NDArray[Any]:
        """A unit vector for each of the `training_images`, N x D."""
        return self.array(names.FEATURES)

    def table(self, rows: Sequence[ImageRow]) -> ScoredTable:
        """The held-out answers that it stored for these of its `images`."""
        return scored_table(self.record.task, rows)

    def file(self, name: str) -> Path:
        """The path of one of its files, which is refused if it has changed since it was written."""
        with _opening(self.folder, name) as path:
            _require(self.record.files.get(name) in (None, file_digest(path)))
        return path

    def array(self, name: str) -> NDArray[Any]:
        """One of its `.npy` files, which have a row for each training image."""
        with _opening(self.folder, name):
            values: NDArray[Any] = np.load(self.file(name), mmap_mode="r")
            _require(len(values) == self.record.split.train_images)
        return values

    def networks(self, kind: Kind) -> dict[str, Path]:
        """The files of its trained networks of one kind, by name."""
        found = (name for name, model in self.record.models.items() if model.kind == kind)
        return {name: self.file(network_file(name)) for name in found}

    @cached_property
    def answering(self) -> Answering:
        """What turns its model's answers into predictions."""
        if self.threshold is None:
            return self.record.result
        return self.record.result.with_threshold(*parse_threshold(self.threshold))

    def with_threshold(self, threshold: float | str | None) -> "Run":
        """Give the same run with another threshold for its answers, or for None as it was trained.

        threshold: the probability or score from which a label, an alarm or an object counts; or
            "CLASS=0.3" for one class.
        """
        moved = replace(self, threshold=threshold)
        _ = moved.answering  # refuses one that does not fit
        if "model" in vars(self):
            vars(moved)["model"] = self.model
        return moved

    def predict(self, images: Any, *, frames: bool = False, ray: str | None = None) -> Predictions:
        """Give a list with one `Prediction` for each image.

        images: files, folders to search to any depth, arrays or PIL images; or one of those;
            or a data frame, or a sequence of records or pairs, whose labels are not read.
        frames: give one for each sampled frame of a video, with its time in `seconds`.
        ray:    "local", or the address of a Ray cluster to share the work out on.
        """
        found = self._given(images)
        with ray_workers(ray) as cluster:
            readers = cluster or remote_readers(path for path, _ in found)
            row_labels = images.index if hasattr(images, "iloc") else None
            return Predictions(self.stream(found, readers, frames), row_labels)

    def embed(self, images: Any) -> NDArray[np.float32]:
        """Give a unit vector for each image, N x D, comparable with the rows of `embeddings`.

        images: as for `predict`. One that cannot be read raises an `InputError`.
        """
        sources = [source for _, source in self._given(images)]
        found = Threads().map(
            lambda some: [self.model.explain(source).direction for source in some], sources, 1
        )
        vectors = list(track(found, "Embedding", len(sources)) if len(sources) > 1 else found)
        return np.array(vectors, np.float32).reshape(-1, self.embeddings.shape[1])

    def stream(
        self,
        images: Sequence[tuple[str, ImageSource]],
        workers: Workers | None = None,
        frames: bool = False,
        overlay_path: Callable[[str], Path] | None = None,
    ) -> Iterator[Prediction]:
        """The predictions one by one. With `overlay_path`, each image's heat map is saved there."""
        whole = [source for _, source in images if not (frames and is_video(source))]
        answers = self.model.answers(whole, workers)

        def draw(some: Sequence[tuple[str, ImageSource]]) -> list[None]:
            assert overlay_path
            for path, source in some:
                with suppress(UnreadableImage):  # its prediction gives the cause
                    save_overlays(self.model, self.answering, source, overlay_path(path))
            return [None] * len(some)

        drawn = Threads().map(draw, images, 1) if overlay_path else images
        for (path, source), _ in zip(images, drawn, strict=True):
            if frames and is_video(source):
                predictions = self._frame_predictions(path, source)
            else:
                predictions = [self.prediction(path, next(answers))]
            yield from predictions
        next(answers, None)  # ends its progress bar

    def prediction_columns(
        self, *, frames: bool = False, more: Sequence[str] = (), errors: bool = False
    ) -> list[str]:
        first = ["path", "seconds"] if frames else ["path"]
        columns = list(dict.fromkeys([*first, *self.answering.prediction_columns, *more]))
        return [*columns, "error"] if errors else columns

    def has_unreadable(self, images: Sequence[tuple[str, ImageSource]]) -> bool:
        """Judged by their headers and their ends, without decoding them."""
        with listen(lambda *progress: None):
            blocks = batches([source for _, source in images], _SURVEYED_AT_ONCE)
            found = (each for some in blocks for each in survey(some, self.model.decoding).facts)
            return any(isinstance(each, UnreadableImage) for each in found)

    def location(self, data: str | None = None) -> str:
        """Where its images are. `data` says so if they have moved."""
        location = data or self.record.data.location
        if data or (location and Path(location).exists()):
            return str(location)
        if is_address(location):  # a run that someone sent must not make us connect anywhere
            where = f"are at {location}, which is opened only if you name it"
        else:
            where = f"are no longer at {location}" if location else "were never files"
        raise InputError(f"This run's images {where}. To use them, start again with --data DATA.")

    def sources(self, data: str | None = None) -> dict[str, ImageSource]:
        """The images that it lists, by path, and nothing else that DATA may hold."""
        listed = {row.path for row in self.images}
        location, layout = self.location(data), Layout.of(self.record.settings)
        notation = self.record.task.notation
        if notation.legend:
            entries = read_catalogue(location, layout, kind=notation).entries
        else:
            entries = read_catalogue(location, layout, kind="class", unlabelled=True).entries
        return {entry.path: entry.source for entry in entries if entry.path in listed}

    def _frame_predictions(self, path: str, video: StoredFile) -> list[Prediction]:
        try:
            frames = sample_frames(video, self.model.decoding)
        except UnreadableImage as failure:
            return [self.prediction(path, failure)]
        answers = self.model.answers([as_source(frame.pixels) for frame in frames])
        return [
            replace(self.prediction(path, answer), seconds=round(frame.seconds, 3))
            for frame, answer in zip(frames, answers, strict=True)
        ]

    def prediction(self, path: str, answer: Answer | UnreadableImage) -> Prediction:
        result = self.answering
        if isinstance(answer, UnreadableImage):
            return result.prediction_type(path=path, error=answer.reason)
        fields = result.prediction_fields(answer)
        return result.prediction_type(path=path, known=bool(answer["known"]), **fields)

    def nearest(self, image: AnyImage, count: int = 5) -> list[ImageRow]:
        """Give the training images that are most like an image, the closest first.

        image: a file, an array or a PIL image; or its vector from `embed`.
        count: how many to give.
        """
        is_vector = isinstance(image, np.ndarray) and image.ndim == 1
        vectors = np.array([image], np.float32) if is_vector else self.embed(image)
        if vectors.shape != (1, self.embeddings.shape[1]) or count < 1:
            raise InputError(
                "nearest takes one image, or its vector from embed, and a count of 1 or more."
            )
        cosines = self.embeddings @ vectors[0]
        return [self.training_images[row] for row in np.argsort(-cosines)[:count]]

    def __repr__(self) -> str:
        return f"<Run {self.folder}: {self.record.chosen}, {self.record.task.name}>"

    def __str__(self) -> str:
        return f"{self!r}\n{self.conclusion}"

    def _repr_html_(self) -> str:  # what a notebook shows
        return run_html(self.record, self.findings, str(self.report))

    def _given(self, images: Any) -> list[tuple[str, ImageSource]]:
        if hasattr(images, "to_frame") and all(map(_is_one_file, images)):
            images = images.to_frame("path")  # a pandas series, which gets an answer for each row
        if not is_table(images):
            images = [images] if _is_one_image(images) else list(images)
            if not any(map(is_record, images)):
                return self.find(images)
        found = images_in(images, self.record.settings.path_column)
        if self.model.decoding.channel_pattern:  # each row's file stands for its set of channels
            return [self.find([p])[0] if Path(p).is_file() else (p, each) for p, each in found]
        return found

    def find(self, images: Sequence[Any]) -> list[tuple[str, ImageSource]]:
        """Each image with its path. The pictures that `predict` wrote are not among them."""
        found: list[tuple[str, ImageSource]] = []
        # Paths go together, because several files may be the channels of one image.
        for are_paths, some in groupby(images, lambda image: isinstance(image, str | Path)):
            if are_paths:
                found += find_images(list(some), self.model.decoding.channel_pattern)
            else:
                numbered = enumerate(some, start=len(found))
                found += [(f"image {number}", as_source(image)) for number, image in numbered]
        return [each for each in found if not each[0].endswith(OWN_SUFFIXES)]


def _is_one_file(image: object) -> bool:
    return isinstance(image, str | Path) and is_named_as_image(str(image)) and not is_address(image)


def _is_one_image(images: object) -> bool:
    if isinstance(images, np.ndarray):
        return images.dtype.kind in "buif" and images.ndim < 4
    is_tensor = getattr(images, "ndim", 0) in (2, 3)
    return is_tensor or isinstance(images, str | Path | bytes | Image.Image)


@contextmanager
def _opening(folder: Path, name: str) -> Iterator[Path]:
    try:
        yield folder / name
    except Exception as error:  # the libraries that read these files share no base class of error
        raise InputError(
            f"{folder / name} is missing, damaged or from another run. Copy the whole run folder "
            "again, or train anew."
        ) from error


def _require(belongs: bool) -> None:
    if not belongs:
        raise ValueError("it does not match evidence.json")


def load(run: str | Path, *, device: str | None = None) -> Run:
    """Open a run, and give it as a `Run`.

    run: the folder that `train` wrote, with this release or an earlier one.
    device: where to predict: "cpu", "cuda" or "cuda:N". By default it is $PIXELPROOF_DEVICE, or
        else a GPU if ONNX Runtime can run the model on one.
    """
    folder = Path(run)
    try:
        stored = json.loads((folder / names.EVIDENCE).read_bytes())
        version = int(stored["format"])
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
    with _opening(folder, names.EVIDENCE):
        evidence = migrated(stored, folder)
        opened = Run(folder, evidence, evidence_from_json(evidence), device)
        _require(opened.record.chosen in opened.record.models and "conclusion" in evidence)
    opened.file(names.MODEL)
    return opened
