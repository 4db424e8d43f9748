"""Running a saved `model.onnx`. Testing, `predict` and `evaluate` all come through here."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixelproof.data import DecodeOptions, ImageSource, UnreadableImage
from pixelproof.errors import InputError
from pixelproof.features.embedding import prepare
from pixelproof.features.runtime import graph_bytes, open_session
from pixelproof.progress import track
from pixelproof.workers import Threads, Workers, batches

_FEW = 8  # images that need no progress bar
_BATCH, _FEATURE_BATCH = 4, 512


@dataclass(frozen=True, kw_only=True)
class Answer:
    probabilities: NDArray[np.float32]  # in the order of the classes
    known: bool


@dataclass(frozen=True, kw_only=True)
class Explanation(Answer):
    direction: NDArray[np.float32]  # a unit vector, comparable with the rows of features.npy
    regions: NDArray[np.float32] | None  # (h, w, classes): each region's share of the logits


class Classifier:
    def __init__(self, model: Path | bytes) -> None:
        self._model = model
        try:
            self._session = open_session(model, threads=1)
        except Exception as error:  # the runtime's errors share no base class
            name = model if isinstance(model, Path) else "The model"
            raise InputError(
                f"{name} is missing or damaged. Copy the run folder again, or train anew."
            ) from error
        stored = self._session.get_modelmeta().custom_metadata_map
        metadata = {key: json.loads(value) for key, value in stored.items()}
        self.classes: list[str] = metadata["classes"]
        self.size: int = metadata["size"]
        self.decoding = DecodeOptions.from_json(metadata["reading"])
        self._catch: list[str | float] | None = metadata["catch"]

    def __reduce__(self) -> tuple[Any, ...]:
        return Classifier, (graph_bytes(self._model),)

    def answers(
        self,
        sources: Sequence[ImageSource],
        workers: Workers | None = None,
        description: str = "Predicting",
    ) -> Iterator[Answer | UnreadableImage]:
        """Each image goes through alone, so that its answer never depends on the others."""
        results = (workers or Threads()).map(self._answer_each, sources, _BATCH)
        return track(results, description, len(sources)) if len(sources) > _FEW else results

    def answers_from(self, features: NDArray[np.float32]) -> list[Answer]:
        """The rest of the same graph, for images whose `features` are already computed."""
        from pixelproof.run.graph import after_features

        session = open_session(after_features(graph_bytes(self._model), features.shape[1]))
        outputs = (
            zip(*session.run(None, {"features": features[rows]}), strict=True)
            for rows in batches(range(len(features)), _FEATURE_BATCH)
        )
        pairs = track(chain.from_iterable(outputs), "Testing", len(features))
        return [Answer(probabilities=each, known=bool(known)) for each, known in pairs]

    def explain(self, source: ImageSource) -> Explanation:
        names = [output.name for output in self._session.get_outputs()]
        outputs = dict(zip(names, self._run(source, names), strict=True))
        return Explanation(
            probabilities=outputs["probabilities"],
            known=bool(outputs["known"]),
            direction=outputs["direction"],
            regions=outputs.get("regions"),
        )

    def flagged(self, answer: Answer) -> bool | None:
        """Whether the class to catch reaches its threshold; None for a run without one."""
        if self._catch is None:
            return None
        label, threshold = self._catch
        return bool(answer.probabilities[self.classes.index(str(label))] >= float(threshold))

    def _answer_each(self, sources: Sequence[ImageSource]) -> list[Answer | UnreadableImage]:
        return [self._answer(source) for source in sources]

    def _answer(self, source: ImageSource) -> Answer | UnreadableImage:
        try:
            probabilities, known = self._run(source, ["probabilities", "known"])
        except UnreadableImage as failure:
            return failure
        return Answer(probabilities=probabilities, known=bool(known))

    def _run(self, source: ImageSource, outputs: list[str]) -> list[NDArray[np.float32]]:
        pixels = prepare(source, self.decoding, self.size)[np.newaxis]
        return [batch[0] for batch in self._session.run(outputs, {"images": pixels})]
