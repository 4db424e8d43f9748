"""What an image's boxes, points or mask are once read, whatever format they came in."""

import hashlib
import math
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pixelproof.data.names import natural_key
from pixelproof.stats.wording import chance_text

IGNORE = 255  # in a loaded mask: neither learned nor scored
IGNORED = "ignore"  # the name that stands for it
BACKGROUND = "background"
_BLOCK = 2**20  # pixels counted at once

Size = tuple[int, int]  # width and height


@dataclass(frozen=True, kw_only=True, eq=False)
class Objects:
    """The boxes or the points of one image, in pixels of the upright image."""

    labels: tuple[str, ...]
    boxes: NDArray[np.float32]  # (n, 4): left, top, right, bottom
    ignored: NDArray[np.bool_]  # (n,): crowds, which are neither learned nor scored
    size: Size
    are_points: bool = False  # then left == right and top == bottom
    scores: NDArray[np.float32] | None = None  # (n,): a model's confidence, outside equality

    def __post_init__(self) -> None:
        boxes = np.array(self.boxes, np.float32).reshape(len(self.labels), 4)
        ignored = np.array(self.ignored, bool).reshape(len(self.labels))
        boxes.flags.writeable = ignored.flags.writeable = False
        vars(self).update(labels=tuple(self.labels), boxes=boxes, ignored=ignored)
        if self.scores is not None:
            vars(self)["scores"] = scores = np.array(self.scores, np.float32).reshape(len(boxes))
            scores.flags.writeable = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()  # unpickled arrays are writeable

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Objects) and self._content() == other._content()

    def __hash__(self) -> int:
        return hash(self._content())

    def _content(self) -> tuple[Any, ...]:
        """The order of the objects means nothing."""
        rows = zip(self.labels, map(tuple, self.boxes.tolist()), self.ignored.tolist(), strict=True)
        return self.size, self.are_points, *sorted(rows)

    def take(self, rows: ArrayLike) -> "Objects":
        """Those at `rows`, which are positions or one truth value for each."""
        picked = np.arange(len(self.labels))[np.asarray(rows) if np.size(rows) else slice(0)]
        return replace(
            self,
            labels=tuple(self.labels[row] for row in picked),
            boxes=self.boxes[picked],
            ignored=self.ignored[picked],
            scores=None if self.scores is None else self.scores[picked],
        )

    def resized(self, size: Size) -> "Objects":
        """As they lie on a copy of the image at another size."""
        return replace(self, boxes=self.boxes * np.tile(np.divide(size, self.size), 2), size=size)

    @property
    def counts(self) -> Counter[str]:
        """By class, without the crowds."""
        pairs = zip(self.labels, self.ignored, strict=True)
        return Counter(label for label, is_ignored in pairs if not is_ignored)

    def __str__(self) -> str:
        counts = self.counts
        listed = (
            f"{counts[name]} of class {name}" if name[:1].isdigit() else f"{counts[name]} {name}"
            for name in sorted(counts, key=natural_key)
        )
        return "; ".join(listed) or "no objects"


class Painter(Protocol):
    def paint(self, positions: Mapping[str, int]) -> NDArray[np.uint8]:
        """(H, W): each pixel's class by its position, or IGNORE."""


@dataclass(frozen=True, kw_only=True)
class MaskRef:
    """The mask of one image, which is read or drawn only when it is asked for."""

    size: Size  # of the upright image
    areas: Mapping[str, int] = field(hash=False)  # pixels of each class that is present
    digest: str  # of the pixels, so that equal masks in two files are equal
    painter: Painter = field(compare=False, repr=False)

    @classmethod
    def of(cls, positions: NDArray[np.uint8], classes: Sequence[str]) -> "MaskRef":
        """Hold a mask that is in memory: (H, W) positions in `classes`, or IGNORE."""
        packed = zlib.compress(np.ascontiguousarray(positions, np.uint8).data, level=1)
        return cls.measured(_Held(packed, positions.shape, tuple(classes)), classes)

    @classmethod
    def measured(cls, painter: Painter, classes: Sequence[str]) -> "MaskRef":
        """Paint a mask once to measure it, and keep only the means to paint it again."""
        names = sorted(set(classes))
        mask = painter.paint({name: place for place, name in enumerate(names)})
        blocks = np.array_split(mask.ravel(), 1 + mask.size // _BLOCK)
        counts = np.sum([np.bincount(block, minlength=IGNORE + 1) for block in blocks], axis=0)
        areas = {name: int(counts[place]) for place, name in enumerate(names) if counts[place]}
        ranks = _lookup_table(names, {name: place for place, name in enumerate(areas)})
        digest = hashlib.sha256()
        for block in blocks:
            digest.update(block.tobytes().translate(ranks))
        size = mask.shape[1], mask.shape[0]
        return cls(size=size, areas=areas, digest=digest.hexdigest(), painter=painter)

    def load(self, classes: Sequence[str]) -> NDArray[np.uint8]:
        """(H, W) positions in `classes`; IGNORE for "ignore", and for a class that it lacks."""
        return self.painter.paint({name: place for place, name in enumerate(classes)})

    def __str__(self) -> str:
        pixels = self.size[0] * self.size[1]
        names = sorted(self.areas.keys() - {BACKGROUND, "0"}, key=natural_key)
        listed = (f"{chance_text(self.areas[name] / pixels)} {name}" for name in names)
        return "; ".join(listed) or "empty"


@dataclass(frozen=True, eq=False)
class _Held:
    packed: bytes
    shape: tuple[int, ...]
    classes: tuple[str, ...]

    def paint(self, positions: Mapping[str, int]) -> NDArray[np.uint8]:
        table = _lookup_table(self.classes, positions)
        pixels = bytearray(zlib.decompress(self.packed, bufsize=math.prod(self.shape)))
        return np.frombuffer(pixels.translate(table), np.uint8).reshape(self.shape)


def _lookup_table(names: Sequence[str], positions: Mapping[str, int]) -> bytes:
    """From a position in `names` to the one in `positions`."""
    return bytes(positions.get(name, IGNORE) for name in names).ljust(256, bytes([IGNORE]))


@dataclass(frozen=True, kw_only=True)
class Legend:
    """A set's classes, and how its files name them. A run stores it to read new files alike."""

    kind: Literal["masks", "boxes", "points"]
    classes: tuple[str, ...]
    has_background: bool = False  # which is then the first class
    # The class of each value in a mask file: "0", "#00ff00", or "*" for the rest.
    values: dict[str, str] = field(default_factory=dict)
    # The class of each label that was renamed, and the label of each of YOLO's numbers ("#0").
    labels: dict[str, str] = field(default_factory=dict)
