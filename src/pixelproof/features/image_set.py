"""A set of images and their features, each computed once."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from time import monotonic
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixelproof.data import DecodeOptions, ImageSource, UnreadableImage
from pixelproof.features.cache import FeatureCache, open_cache
from pixelproof.features.embedding import PREPROCESSING_VERSION, Embedding, Request
from pixelproof.features.extractor import Extractor
from pixelproof.features.store import FeatureStore
from pixelproof.matrices import Matrix, from_blocks, spans
from pixelproof.progress import track
from pixelproof.workers import Threads, Workers, batches

_MOST_UNSAVED = 4000  # images
_IMAGES_AT_ONCE = 512


@dataclass(frozen=True, kw_only=True, eq=False)
class ImageSet:
    """Images in a fixed order. Subsets made by `take` share its store."""

    sources: Sequence[ImageSource]
    digests: Sequence[str] | None  # of their content; None keeps them out of the cache
    decoding: DecodeOptions
    reuse_cache: bool = True
    workers: Workers | None = None  # None for this machine's cores
    task: str | None = "Computing features"  # the progress bar's title; None for no bar
    _rows: NDArray[np.intp] | None = None
    store: FeatureStore = field(default_factory=FeatureStore)

    def __post_init__(self) -> None:
        self.store.count = len(self.sources)

    @cached_property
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
        """For a handful of images, which are worth neither a progress bar nor a cluster."""
        return replace(self, task=None, workers=None)

    def source(self, position: int) -> ImageSource:
        return self.sources[int(self.rows[position])]

    def features(
        self, extractor: Extractor, columns: NDArray[np.intp] | None = None
    ) -> NDArray[Any]:
        """One row for each image, in memory."""
        self._require(extractor)
        values = self.store.get(extractor, self.rows)
        return values if columns is None else values.take(columns, axis=1)

    def matrix(self, extractor: Extractor, columns: NDArray[np.intp] | None = None) -> Matrix:
        """The same, for a set of any size."""
        return self.mapped(lambda some: some.features(extractor, columns), extractor)

    def mapped(self, function: Callable[["ImageSet"], NDArray[Any]], *needs: Extractor) -> Matrix:
        """The rows that `function` gives, a few images at a time, from the features it `needs`."""
        for extractor in needs:
            self._require(extractor)
        parts = batches(range(len(self)), _IMAGES_AT_ONCE) or [range(0)]
        return from_blocks(len(self), (function(self.take(np.array(e, np.intp))) for e in parts))

    def blocks(self, extractor: Extractor) -> Iterator[tuple[slice, NDArray[Any]]]:
        """Its rows a few at a time, each block with its positions in this set."""
        self._require(extractor)
        rows = self.rows
        for positions in spans(len(rows), extractor.row.itemsize):
            yield positions, self.store.get(extractor, rows[positions])

    def embed(self, extractors: Sequence[Extractor]) -> dict[int, UnreadableImage]:
        """Compute what is missing, in one pass. Gives the unreadable images by position."""
        extractors = list({each.key: each for each in extractors}.values())
        if all(self.store.has(each)[self.rows].all() for each in extractors):
            return {}
        with open_cache() as cache:
            for each in extractors:
                self._load(each, cache)
            failures = self._compute(extractors, cache)
        return {at: failures[row] for at, row in enumerate(self.rows) if row in failures}

    def _require(self, extractor: Extractor) -> None:
        for failure in self.embed([extractor]).values():
            raise failure

    def _recipe(self, extractor: Extractor) -> str | None:
        if self.digests is None or not extractor.is_cached:
            return None
        steps = [PREPROCESSING_VERSION, self.decoding.to_json(), extractor.size, extractor.key]
        return hashlib.sha256(json.dumps(steps, sort_keys=True).encode()).hexdigest()[:24]

    def _load(self, extractor: Extractor, cache: FeatureCache) -> None:
        recipe = self._recipe(extractor)
        if recipe is None or self.digests is None or not self.reuse_cache:
            return
        lacking = defaultdict(list)
        for row in self.rows[~self.store.has(extractor)[self.rows]].tolist():
            lacking[self.digests[row]].append(row)
        for digest, stored in cache.get(recipe, lacking) if lacking else ():
            for row in lacking[digest]:
                self.store.put(extractor, row, np.frombuffer(stored, extractor.row)[0])

    def _compute(
        self, extractors: list[Extractor], cache: FeatureCache
    ) -> dict[int, UnreadableImage]:
        by_key = {each.key: each for each in extractors}
        filled = {key: self.store.has(each) for key, each in by_key.items()}
        lacking = {}
        for row in self.rows.tolist():
            keys = [key for key in by_key if not filled[key][row]]
            if keys:
                lacking[row] = keys
        embedding = Embedding(extractors, self.decoding)
        requests = [
            Request(self.sources[row], self.digests[row] if self.digests else None, keys)
            for row, keys in lacking.items()
        ]
        results = (self.workers or Threads()).map(embedding, requests, embedding.batch)
        shown = track(results, self.task, len(requests)) if self.task else results
        failures, unsaved, saved_at = {}, {}, monotonic()
        for row, found in zip(lacking, shown, strict=True):
            if isinstance(found, UnreadableImage):
                failures[row] = found
                continue
            for key, value in found.items():
                self.store.put(by_key[key], row, value)
            unsaved[row] = lacking[row]
            is_due = monotonic() - saved_at > cache.seconds_between_saves
            if is_due or len(unsaved) >= _MOST_UNSAVED:
                self._save(unsaved, extractors, cache)
                unsaved, saved_at = {}, monotonic()
        self._save(unsaved, extractors, cache)
        return failures

    def _save(
        self, new: dict[int, list[str]], extractors: list[Extractor], cache: FeatureCache
    ) -> None:
        for each in extractors:
            rows = [row for row, keys in new.items() if each.key in keys]
            recipe = self._recipe(each)
            if rows and recipe and self.digests is not None:
                pairs = zip(rows, self.store.get(each, np.array(rows)), strict=True)
                cache.put(recipe, {self.digests[row]: value.tobytes() for row, value in pairs})
