"""A set of images and their features, each computed once."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from time import monotonic
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixelproof.data import ImageSource, Reading, UnreadableImage, decode, resize
from pixelproof.features.cache import FeatureCache, open_cache
from pixelproof.features.extractor import Extractor
from pixelproof.progress import track

_PREPROCESSING_VERSION = 1  # raise it when decoding or resizing changes what a backbone sees
_LARGEST_CACHED_ROW = 64_000  # bytes; larger rows are pictures, as quick to decode again
_SECONDS_BETWEEN_SAVES = 1.0
_BATCHES_A_WORKER = 50  # at least, so that the workers end together

Found = dict[str, NDArray[Any]] | UnreadableImage  # one image's features, by extractor key


def decoding_size(size: int) -> int:
    """How far a photo may shrink while decoding, on its way to `size` pixels.

    One floor for all small sizes lets one decoding serve every model alike.
    """
    return max(size, 224)


def prepare(source: ImageSource, reading: Reading, size: int) -> NDArray[np.uint8]:
    """An image as a model sees it: uint8 (size, size, 3)."""
    return resize(decode(source, reading, decoding_size(size)), size)


def worker_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True, kw_only=True, eq=False)
class ImageSet:
    """Images in a fixed order. Subsets made by `take` share what has been computed."""

    sources: Sequence[ImageSource]
    digests: Sequence[str] | None  # of their content; None keeps them out of the cache
    reading: Reading
    reuse_cache: bool = True
    task: str | None = "Computing features"  # the progress bar's title; None for no bar
    _rows: NDArray[np.intp] | None = None
    _computed: dict[str, tuple[NDArray[Any], NDArray[np.bool_]]] = field(default_factory=dict)

    @property
    def rows(self) -> NDArray[np.intp]:
        return np.arange(len(self.sources)) if self._rows is None else self._rows

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: NDArray[Any]) -> "ImageSet":
        """The subset at these positions, or under this mask."""
        return replace(self, _rows=self.rows[rows])

    def without(self, positions: Iterable[int]) -> "ImageSet":
        return replace(self, _rows=np.delete(self.rows, list(positions)))

    def quietly(self) -> "ImageSet":
        return replace(self, task=None)

    def source(self, position: int) -> ImageSource:
        return self.sources[int(self.rows[position])]

    def features(self, extractor: Extractor) -> NDArray[Any]:
        """One row for each image."""
        for failure in self.embed([extractor]).values():
            raise failure
        return self._computed[extractor.key][0][self.rows]

    def embed(self, extractors: Sequence[Extractor]) -> dict[int, UnreadableImage]:
        """Compute what is missing, in one pass. Gives the unreadable images by position."""
        extractors = list({each.key: each for each in extractors}.values())
        for each in extractors:
            if each.key not in self._computed:
                total = len(self.sources)
                self._computed[each.key] = np.zeros(total, each.row), np.zeros(total, bool)
        if all(self._computed[each.key][1][self.rows].all() for each in extractors):
            return {}
        with open_cache() as cache:
            for each in extractors:
                self._load(each, cache)
            failures = self._compute(extractors, cache)
        return {at: failures[row] for at, row in enumerate(self.rows) if row in failures}

    def _recipe(self, extractor: Extractor) -> str | None:
        if self.digests is None or extractor.row.itemsize > _LARGEST_CACHED_ROW:
            return None
        steps = [_PREPROCESSING_VERSION, self.reading.to_json(), extractor.size, extractor.key]
        return hashlib.sha256(json.dumps(steps, sort_keys=True).encode()).hexdigest()[:24]

    def _load(self, extractor: Extractor, cache: FeatureCache) -> None:
        recipe = self._recipe(extractor)
        if recipe is None or self.digests is None or not self.reuse_cache:
            return
        values, done = self._computed[extractor.key]
        for row in self.rows[~done[self.rows]]:
            if stored := cache.get(recipe, self.digests[row]):
                values[row], done[row] = np.frombuffer(stored, extractor.row)[0], True

    def _compute(
        self, extractors: list[Extractor], cache: FeatureCache
    ) -> dict[int, UnreadableImage]:
        done = np.all([self._computed[each.key][1][self.rows] for each in extractors], axis=0)
        missing = self.rows[~done]
        recipes = {each.key: self._recipe(each) for each in extractors}
        failures, unsaved, saved_at = {}, [], monotonic()
        results = self._in_parallel(missing, extractors)
        for row, found in track(results, self.task, len(missing)) if self.task else results:
            if isinstance(found, UnreadableImage):
                failures[row] = found
                continue
            for key, value in found.items():
                values, finished = self._computed[key]
                values[row], finished[row] = value, True
                if (recipe := recipes[key]) and self.digests is not None:
                    unsaved.append((recipe, self.digests[row], values[row].tobytes()))
            if monotonic() - saved_at > _SECONDS_BETWEEN_SAVES:
                cache.put(unsaved)
                unsaved, saved_at = [], monotonic()
        cache.put(unsaved)
        return failures

    def _in_parallel(
        self, rows: NDArray[np.intp], extractors: list[Extractor]
    ) -> Iterator[tuple[int, Found]]:
        # Each worker decodes and embeds its own batch, so no core waits for another.
        step = batch_size(max(each.size for each in extractors))
        step = min(step, 1 + len(rows) // (_BATCHES_A_WORKER * worker_count()))
        batches = [rows[start : start + step].tolist() for start in range(0, len(rows), step)]
        pool = ThreadPoolExecutor(worker_count())
        try:
            for found in pool.map(lambda batch: self._embed_batch(batch, extractors), batches):
                yield from found.items()
        finally:
            pool.shutdown(cancel_futures=True)

    def _embed_batch(self, rows: list[int], extractors: list[Extractor]) -> dict[int, Found]:
        decoded, failures = {}, {}
        for row in rows:
            try:
                decoded[row] = self._resized(row, {each.size for each in extractors})
            except UnreadableImage as failure:
                failures[row] = failure
        found: dict[int, dict[str, NDArray[Any]]] = {row: {} for row in decoded}
        for each in extractors:
            if wanted := [row for row in decoded if not self._computed[each.key][1][row]]:
                values = each(np.stack([decoded[row][each.size] for row in wanted]))
                for row, value in zip(wanted, values, strict=True):
                    found[row][each.key] = value
        return {**found, **failures}

    def _resized(self, row: int, sizes: set[int]) -> dict[int, NDArray[np.uint8]]:
        floors = {decoding_size(size) for size in sizes}
        images = {floor: decode(self.sources[row], self.reading, floor) for floor in floors}
        return {size: resize(images[decoding_size(size)], size) for size in sizes}


def batch_size(size: int) -> int:
    """Few enough images of `size` pixels that their activations stay in the processor's cache."""
    return int(np.clip(4 * (224 / size) ** 2, 1, 128))
