"""`classify`: a pretrained network's own ImageNet labels, with nothing trained."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pixelproof.data import DecodeOptions, ImageSource, UnreadableImage, find_images
from pixelproof.data.storage.remote import remote_readers
from pixelproof.features.conversion import convert_classifier
from pixelproof.features.embedding import prepare
from pixelproof.features.registry import MOBILENET
from pixelproof.features.runtime import open_session
from pixelproof.progress import track
from pixelproof.workers import Threads

_TOP = 5
_BATCH = 4


@dataclass(frozen=True)
class Guesses:
    path: str
    top: Sequence[tuple[str, float]] = ()  # labels with their probabilities, the likeliest first
    error: str | None = None


def classify(paths: Sequence[str | Path], weights: Path | None = None) -> Iterator[Guesses]:
    images = find_images(paths)
    graph = convert_classifier(MOBILENET.weights, MOBILENET.size, weights)
    session = open_session(graph, threads=1)
    labels = json.loads(session.get_modelmeta().custom_metadata_map["labels"])
    size = session.get_inputs()[0].shape[1]

    def guess(path: str, source: ImageSource) -> Guesses:
        try:
            pixels = prepare(source, DecodeOptions(), size)
        except UnreadableImage as failure:
            return Guesses(path, error=failure.reason)
        probabilities = session.run(None, {"pixels": pixels[np.newaxis]})[0][0]
        best = np.argsort(-probabilities)[:_TOP]
        return Guesses(path, [(labels[index], float(probabilities[index])) for index in best])

    workers = remote_readers(paths) or Threads()
    results = workers.map(lambda some: [guess(*each) for each in some], images, _BATCH)
    return track(results, "Classifying", len(images))
