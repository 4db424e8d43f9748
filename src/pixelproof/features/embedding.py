"""From image sources to features: the work that threads or a cluster share out."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, runtime_checkable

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
    sides,
)
from pixelproof.data.images.surveying import content_digest, snapshot
from pixelproof.features.extractor import Extractor

PREPROCESSING_VERSION = 2  # raise it when decoding or resizing changes what a backbone sees

Found = dict[str, NDArray[Any]] | UnreadableImage  # an image's features, by extractor's key


class Request(NamedTuple):
    source: ImageSource
    digest: str | None  # that its features will be cached under
    keys: Collection[str]  # of the extractors that it lacks


@runtime_checkable
class _SharesPass(Protocol):
    """An extractor whose forward pass gives another's rows too."""

    def with_pooled(self, pixels: NDArray[np.uint8]) -> dict[str, NDArray[Any]]: ...


def decoding_size(size: Size) -> int:
    """How far a photo may shrink while decoding, on its way to `size` pixels.

    One floor for all small sizes lets one decoding serve every model alike.
    """
    return max(min(sides(size)), 224)


def prepare(source: ImageSource, decoding: DecodeOptions, size: Size) -> NDArray[np.uint8]:
    """An image as a model sees it: uint8 (height, width, 3)."""
    return resize(decode(source, decoding, decoding_size(size)), size)


@dataclass(frozen=True)
class Embedding:
    """Decodes a batch once for all extractors, and embeds it, so that no core waits for another."""

    extractors: Sequence[Extractor]
    decoding: DecodeOptions

    @property
    def batch(self) -> int:
        return max((sides(each.size), each.batch) for each in self.extractors)[1]

    def __call__(self, requests: Sequence[Request]) -> list[Found]:
        pixels, failures = {}, {}
        for at, request in enumerate(requests):
            try:
                pixels[at] = self._at_each_size(request)
            except UnreadableImage as failure:
                failures[at] = failure
        found: list[dict[str, NDArray[Any]]] = [{} for _ in requests]
        for each in sorted(self.extractors, key=lambda each: not isinstance(each, _SharesPass)):
            lacking = (at for at in pixels if each.key not in found[at])
            wanted = [at for at in lacking if each.key in requests[at].keys]
            if wanted:
                clips = [pixels[at][each.size] for at in wanted]
                ends = np.cumsum([len(frames) for frames in clips])[:-1]
                for key, batch in _rows_by_key(each, np.concatenate(clips)).items():
                    for at, rows in zip(wanted, np.split(batch, ends), strict=True):
                        if key in requests[at].keys:
                            found[at][key] = mean_of_frames(rows)
        return [failures.get(at, features) for at, features in enumerate(found)]

    def _at_each_size(self, request: Request) -> dict[Size, NDArray[np.uint8]]:
        """(frames, height, width, 3) for each size."""
        sizes = {each.size for each in self.extractors}
        floors = {decoding_size(size) for size in sizes}
        source = snapshot(request.source)
        frames = {floor: decode_frames(source, self.decoding, floor) for floor in floors}
        if request.digest and request.digest != content_digest(source, self.decoding):
            raise UnreadableImage("changed while it was being read", source.name)
        return {
            size: np.stack([resize(frame, size) for frame in frames[decoding_size(size)]])
            for size in sizes
        }


def _rows_by_key(extractor: Extractor, pixels: NDArray[np.uint8]) -> dict[str, NDArray[Any]]:
    if isinstance(extractor, _SharesPass):
        return extractor.with_pooled(pixels)
    return {extractor.key: extractor(pixels)}


def mean_of_frames(rows: NDArray[Any]) -> NDArray[Any]:
    """A clip's features. So it counts once, however long it is, and needs no care downstream."""
    if len(rows) == 1:
        return np.asarray(rows[0])
    mean = rows.mean(axis=0, dtype=np.float32)
    return np.asarray(mean if rows.dtype.kind == "f" else mean.round(), dtype=rows.dtype)
