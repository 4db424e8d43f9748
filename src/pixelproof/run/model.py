"""Running a saved `model.onnx`. Testing, `predict` and `evaluate` all come through here."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixelproof.data import DecodeOptions, ImageSource, UnreadableImage
from pixelproof.features.embedding import prepare
from pixelproof.features.runtime import graph_bytes, open_session
from pixelproof.progress import track
from pixelproof.tasks.base import Decoded
from pixelproof.workers import Threads, Workers

Answer = Decoded  # one image's row of each of the task's outputs, and of `known`

_FEW = 8  # images that need no progress bar
_BATCH = 4
_EXPLAINING = ("distance", "direction", "regions")


@dataclass(frozen=True, kw_only=True)
class Explanation:
    answer: Answer
    direction: NDArray[np.float32]  # a unit vector, comparable with the rows of features.npy
    regions: NDArray[np.float32] | None  # (h, w, width): each region's share of the outputs


class SavedModel:
    def __init__(self, model: Path | bytes) -> None:
        self._model = model
        self._session = open_session(model, threads=1)
        metadata = self._session.get_modelmeta().custom_metadata_map
        self.size: int = json.loads(metadata["size"])
        self.decoding = DecodeOptions.from_json(json.loads(metadata["reading"]))
        self._outputs = [output.name for output in self._session.get_outputs()]
        self._answering = [name for name in self._outputs if name not in _EXPLAINING]

    def __reduce__(self) -> tuple[Any, ...]:
        return SavedModel, (graph_bytes(self._model),)

    def answers(
        self,
        sources: Sequence[ImageSource],
        workers: Workers | None = None,
        description: str = "Predicting",
    ) -> Iterator[Answer | UnreadableImage]:
        """Each image goes through alone, so that its answer never depends on the others."""
        results = (workers or Threads()).map(self._answer_each, sources, _BATCH)
        return track(results, description, len(sources)) if len(sources) > _FEW else results

    def answers_from(self, batches: Iterable[Mapping[str, NDArray[Any]]]) -> Iterator[Answer]:
        """The rest of the same graph, for images whose inner tensors are already computed."""
        from pixelproof.run.graph import subgraph

        session = None
        for tensors in batches:
            session = session or open_session(
                subgraph(graph_bytes(self._model), tensors, self._answering)
            )
            for row in zip(*session.run(self._answering, tensors), strict=True):
                yield dict(zip(self._answering, row, strict=True))

    def explain(self, source: ImageSource) -> Explanation:
        outputs = self._run(source, self._outputs)
        regions = outputs.get("regions")
        return Explanation(
            answer={name: outputs[name] for name in self._answering},
            direction=outputs["direction"],
            # In format 1, a head on max-pooled features gives a map that is all zeros.
            regions=regions if regions is not None and regions.any() else None,
        )

    def _answer_each(self, sources: Sequence[ImageSource]) -> list[Answer | UnreadableImage]:
        return [self._answer(source) for source in sources]

    def _answer(self, source: ImageSource) -> Answer | UnreadableImage:
        try:
            return self._run(source, self._answering)
        except UnreadableImage as failure:
            return failure

    def _run(self, source: ImageSource, outputs: list[str]) -> Answer:
        pixels = prepare(source, self.decoding, self.size)[np.newaxis]
        batches = self._session.run(outputs, {"images": pixels})
        return {name: batch[0] for name, batch in zip(outputs, batches, strict=True)}


def stacked(answers: Sequence[Answer]) -> Decoded:
    return {name: np.stack([each[name] for each in answers]) for name in answers[0]}
