"""What a page shows beyond the evidence: particular images, named by their paths."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixelproof.data import DecodeOptions, ImageSource
from pixelproof.nets.count import Summary
from pixelproof.run.audit import Leak, LeftOut
from pixelproof.run.corrections import Correction
from pixelproof.tasks.learning import MistakeMap
from pixelproof.tasks.table import Disagreement


@dataclass(frozen=True, kw_only=True)
class Mistake:
    path: str
    answer: Disagreement
    neighbours: Sequence[str] = ()
    map: MistakeMap | None = None


@dataclass(frozen=True, kw_only=True)
class NetworkExhibit:
    name: str
    layers: Summary | None  # None for a pretrained network, which has no SPEC
    filters: NDArray[np.float32] | None  # (filters, channels, h, w)


@dataclass(frozen=True, kw_only=True)
class Exhibits:
    title: str
    labels: Mapping[str, str]  # by path
    sources: Mapping[str, ImageSource] | None  # None leaves every picture out
    decoding: DecodeOptions
    choices: Sequence[str]  # the labels that a correction may name; none if it is typed
    annotations: Mapping[str, Any] = field(default_factory=dict)  # those to draw, by path
    draw: Callable[..., NDArray[np.uint8]] = lambda picture, annotation: picture
    corrections: Sequence[Correction] = ()  # made before this page
    set_aside: Sequence[LeftOut] = ()
    mistakes: Sequence[Mistake] = ()
    groups: Sequence[Sequence[str]] = ()  # of two or more images, the largest first
    look_alikes: Sequence[Sequence[str]] = ()  # those that only likeness holds together
    leaks: Sequence[Leak] = ()
    networks: Sequence[NetworkExhibit] = ()

    def labels_of(self, paths: Sequence[str]) -> list[str]:
        """The commonest first."""
        return [label for label, _ in Counter(self.labels[path] for path in paths).most_common()]
