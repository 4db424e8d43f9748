"""Running a saved `model.onnx`. Testing, `predict` and `evaluate` all come through here."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixelproof.data import (
    DecodeOptions,
    ImageSource,
    Size,
    UnreadableImage,
    decode,
    decode_frames,
    resize,
)
from pixelproof.dense.runner import Runner
from pixelproof.features.embedding import decoding_size, mean_of_frames
from pixelproof.features.parts import GraphParts
from pixelproof.features.runtime import cuda_obstacle, graph_bytes, open_on_device
from pixelproof.progress import track
from pixelproof.tasks.learning import Explanation
from pixelproof.tasks.table import Answer
from pixelproof.workers import Threads, Workers

_FEW = 8  # images that need no progress bar
_BATCH = 4
_NOVELTY = ("known", "distance", "direction")
_EXPLAINING = ("distance", "direction", "regions")


class SavedModel:
    def __init__(self, model: Path | bytes, device: str = "cpu") -> None:
        """`device` may be "auto". A GPU that cannot run the model gives way to the CPU."""
        self._model, self._asked = model, device
        self._session, self.device = open_on_device(model, device)
        metadata = self._session.get_modelmeta().custom_metadata_map
        size = json.loads(metadata.get("size", "0"))  # a decoder has none
        self.size: Size = size if isinstance(size, int) else (size[0], size[1])
        self.decoding = DecodeOptions.from_json(json.loads(metadata["reading"]))
        self._averaged: list[str] = json.loads(metadata.get("averaged", '["features"]'))
        self._raw = "outputs" if "task" in metadata else "logits"  # its name in format 1
        self._parts = GraphParts(model, self.device)
        self._runner = Runner(self._parts, metadata) if "shapes" in metadata else None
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
            rows = self._parts.run(tensors, self._answering)
            for row in zip(*rows, strict=True):
                yield dict(zip(self._answering, row, strict=True))

    def raw_outputs(self, images: NDArray[np.uint8]) -> NDArray[np.float32]:
        """A batch's outputs before calibration."""
        return self._parts.run({"images": images}, [self._raw])[0]

    def explain(self, source: ImageSource) -> Explanation:
        outputs = self._run(source, self._outputs)
        regions = outputs.get("regions")
        return Explanation(
            answer=_without_explanation(outputs),
            direction=outputs["direction"],
            # In format 1, a head on max-pooled features gives a map that is all zeros.
            regions=regions if regions is not None and regions.any() else None,
        )

    def _answer_each(self, sources: Sequence[ImageSource]) -> list[Answer | UnreadableImage]:
        return [self.answer(source) for source in sources]

    def answer(self, source: ImageSource) -> Answer | UnreadableImage:
        try:
            return _without_explanation(self._run(source, self._answering))
        except UnreadableImage as failure:
            return failure

    def _run(self, source: ImageSource, outputs: list[str]) -> Answer:
        if self._runner:
            return self._run_decoder(self._runner, decode(source, self.decoding))
        frames = decode_frames(source, self.decoding, decoding_size(self.size))
        inputs = {"images": np.stack([resize(frame, self.size) for frame in frames])}
        if len(frames) == 1:
            batches = self._session.run(outputs, inputs)
        else:  # as in training, a clip's features are the mean of its frames'
            outputs = [name for name in outputs if name != "regions"]
            means = (mean_of_frames(e)[np.newaxis] for e in self._parts.run(inputs, self._averaged))
            batches = self._parts.run(dict(zip(self._averaged, means, strict=True)), outputs)
        return {name: batch[0] for name, batch in zip(outputs, batches, strict=True)}

    def _run_decoder(self, runner: Runner, image: NDArray[np.uint8]) -> Answer:
        def novelty(features: NDArray[np.float32]) -> dict[str, Any]:
            batches = self._parts.run({"features": features[np.newaxis]}, _NOVELTY)
            return {name: batch[0] for name, batch in zip(_NOVELTY, batches, strict=True)}

        found, features = runner(image, lambda each: novelty(each)["distance"])
        return {"mask" if runner.kind == "masks" else "objects": found, **novelty(features)}


def _without_explanation(outputs: Answer) -> Answer:
    return {name: value for name, value in outputs.items() if name not in _EXPLAINING}
