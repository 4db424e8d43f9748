"""What a page shows beyond the evidence: particular images, named by their paths."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pixelproof.data import DecodeOptions, ImageSource
from pixelproof.nets.count import Summary
from pixelproof.run.corrections import Correction
from pixelproof.run.findings import Leak, Unreadable


@dataclass(frozen=True, slots=True)
class Answer:
    """From a model that never saw the image."""

    path: str
    label: str
    predicted: str
    probability: float


@dataclass(frozen=True, kw_only=True)
class Mistake:
    answer: Answer
    neighbours: Sequence[str] = ()
    lead: float = 0  # of the wrong answer's logit over the label's
    regions: NDArray[np.float32] | None = None  # (h, w): what each region added to that lead


@dataclass(frozen=True, kw_only=True)
class Network:
    name: str
    layers: Summary | None  # None for a pretrained network, which has no SPEC
    filters: NDArray[np.float32] | None  # (filters, channels, h, w)


@dataclass(frozen=True, kw_only=True)
class Exhibits:
    title: str
    labels: Mapping[str, str]  # by path
    sources: Mapping[str, ImageSource] | None  # None leaves every picture out
    decoding: DecodeOptions
    classes: Sequence[str]  # that a correction may name
    corrections: Sequence[Correction] = ()  # made before this page
    set_aside: Sequence[Unreadable] = ()
    answers: Sequence[Answer] = ()
    mistakes: Sequence[Mistake] = ()
    groups: Sequence[Sequence[str]] = ()  # of two or more images, the largest first
    leaks: Sequence[Leak] = ()
    networks: Sequence[Network] = ()

    def labels_of(self, paths: Sequence[str]) -> list[str]:
        """The commonest first."""
        return [label for label, _ in Counter(self.labels[path] for path in paths).most_common()]
