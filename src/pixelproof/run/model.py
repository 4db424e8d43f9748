"""Running a saved `model.onnx`. Testing, `predict` and `evaluate` all come through here."""

import json
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixelproof.data import DecodeOptions, ImageSource, Size, UnreadableImage, decode_frames, resize
from pixelproof.features.embedding import decoding_size, mean_of_frames
from pixelproof.features.runtime import cuda_obstacle, graph_bytes, open_on_device, open_session
from pixelproof.progress import track
from pixelproof.tasks.learning import Explanation
from pixelproof.tasks.table import Answer
from pixelproof.workers import Threads, Workers

_FEW = 8  # images that need no progress bar
_BATCH = 4
_EXPLAINING = ("distance", "direction", "regions")


class SavedModel:
    def __init__(self, model: Path | bytes, device: str = "cpu") -> None:
        """`device` may be "auto". A GPU that cannot run the model gives way to the CPU."""
        self._model, self._asked = model, device
        self._session, self.device = open_on_device(model, device)
        metadata = self._session.get_modelmeta().custom_metadata_map
        size = json.loads(metadata["size"])
        self.size: Size = size if isinstance(size, int) else (size[0], size[1])
        self.decoding = DecodeOptions.from_json(json.loads(metadata["reading"]))
        self._averaged: list[str] = json.loads(metadata.get("averaged", '["features"]'))
        self._raw = "outputs" if "task" in metadata else "logits"  # its name in format 1
        self._parts: dict[tuple[str, ...], Any] = {}
        self._cutting = threading.Lock()
        self._outputs = [output.name for output in self._session.get_outputs()]
        self._answering = [name for name in self._outputs if name not in _EXPLAINING]

    @property
    def wants_gpu(self) -> bool:
        """On a worker, which may have one where this machine has none."""
        return self._asked != "cpu" and not cuda_obstacle(self._model)

    def __reduce__(self) -> tuple[Any, ...]:
        return SavedModel, (graph_bytes(self._model), "auto" if self.wants_gpu else "cpu")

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
        for tensors in batches:
            rows = self._part(tensors, self._answering).run(self._answering, tensors)
            for row in zip(*rows, strict=True):
                yield dict(zip(self._answering, row, strict=True))

    def raw_outputs(self, images: NDArray[np.uint8]) -> NDArray[np.float32]:
        """A batch's outputs before calibration."""
        inputs = {"images": images}
        return np.asarray(self._part(inputs, [self._raw]).run(None, inputs)[0])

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
        return [self.answer(source) for source in sources]

    def answer(self, source: ImageSource) -> Answer | UnreadableImage:
        try:
            return self._run(source, self._answering)
        except UnreadableImage as failure:
            return failure

    def _run(self, source: ImageSource, outputs: list[str]) -> Answer:
        frames = decode_frames(source, self.decoding, decoding_size(self.size))
        inputs = {"images": np.stack([resize(frame, self.size) for frame in frames])}
        session = self._session
        if len(frames) > 1:  # as in training, a clip's features are the mean of its frames'
            outputs = [name for name in outputs if name != "regions"]
            tensors = self._part(inputs, self._averaged).run(self._averaged, inputs)
            means = (mean_of_frames(each)[np.newaxis] for each in tensors)
            inputs = dict(zip(self._averaged, means, strict=True))
            session = self._part(inputs, outputs)
        return {n: batch[0] for n, batch in zip(outputs, session.run(outputs, inputs), strict=True)}

    def _part(self, inputs: Mapping[str, NDArray[Any]], outputs: Sequence[str]) -> Any:
        """A session for the part of the graph that lies between these tensors."""
        from pixelproof.run.graph import subgraph

        with self._cutting:
            if (key := (*inputs, *outputs)) not in self._parts:
                graph = subgraph(graph_bytes(self._model), inputs, outputs)
                self._parts[key] = open_session(graph, threads=1, device=self.device)
            return self._parts[key]
