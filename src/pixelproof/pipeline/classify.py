"""`classify`: a pretrained network's own ImageNet labels, with nothing trained."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from pixelproof.data import DecodeOptions, UnreadableImage, find_images
from pixelproof.features.embedding import prepare
from pixelproof.features.pooling import Normalise
from pixelproof.features.registry import MOBILENET
from pixelproof.features.weights import imagenet_labels, load_pretrained
from pixelproof.progress import track

_TOP = 5


@dataclass(frozen=True)
class Guesses:
    path: str
    top: Sequence[tuple[str, float]] = ()  # labels with their probabilities, the likeliest first
    error: str | None = None


def classify(paths: Sequence[str | Path], weights: Path | None = None) -> Iterator[Guesses]:
    images = find_images(paths)
    network = load_pretrained(MOBILENET.weights, weights)
    model = torch.nn.Sequential(Normalise(network.pretrained_cfg), network, torch.nn.Softmax(1))
    size, labels = network.pretrained_cfg["input_size"][-1], imagenet_labels()
    for path, source in track(images, "Classifying", len(images)):
        try:
            pixels = prepare(source, DecodeOptions(), size)
        except UnreadableImage as failure:
            yield Guesses(path, error=failure.reason)
            continue
        with torch.inference_mode():
            best = model(torch.tensor(pixels[np.newaxis]))[0].topk(_TOP)
        names = [labels[index] for index in best.indices.tolist()]
        yield Guesses(path, list(zip(names, best.values.tolist(), strict=True)))
