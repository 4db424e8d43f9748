"""IDX files, the format of MNIST and its look-alikes."""

import gzip
import io
import math
import re
import zlib
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from pixelproof.data.labels.catalogue import Catalogue, Entry
from pixelproof.data.limits import MAX_BYTES
from pixelproof.data.names import Part, part_within
from pixelproof.data.storage.sources import MemorySource, StoredFile
from pixelproof.errors import InputError

IdxPart = tuple[NDArray[np.uint8], NDArray[np.int64]]  # N x H x W images, and N labels

_NAME = re.compile(r"(?:.*/)?(.*?)[-_.]?(images|labels)[-_.]idx[13][-_.]ubyte(?:\.gz)?", re.I)
_UNSIGNED_BYTES = b"\0\0\x08"


def is_idx(path: str) -> bool:
    return _NAME.fullmatch(path) is not None


def read_idx(files: Mapping[str, StoredFile]) -> dict[Part, IdxPart]:
    """Pair the image and label files among `files`, by part."""
    sets: dict[str, dict[str, StoredFile]] = {}
    for path, file in files.items():
        if found := _NAME.fullmatch(path):  # a file and its .gz often lie side by side
            sets.setdefault(found[1].lower(), {}).setdefault(found[2].lower(), file)
    prefixes: dict[Part, str] = {}
    for prefix in sets:
        named = part_within(prefix.replace("t10k", "test"))
        if (other := prefixes.setdefault(named[0] if named else "train", prefix)) != prefix:
            raise InputError(
                f"There are several sets of IDX files ({other}, {prefix}). "
                "Give a folder that holds one of them."
            )
    return {part: _pair(sets[prefixes[part]]) for part in sorted(prefixes, reverse=True)}


def idx_catalogue(parts: Mapping[Part, IdxPart]) -> Catalogue:
    entries = [
        Entry(
            path=f"{part}/{row}",
            source=MemorySource(images[row], f"{part}/{row}"),
            annotation=str(label),
            part=part,
        )
        for part, (images, labels) in parts.items()
        for row, label in enumerate(labels.tolist())
    ]
    return Catalogue(entries=tuple(entries), labels_from="IDX", how="read from IDX files")


def _pair(files: Mapping[str, StoredFile]) -> IdxPart:
    if len(files) == 1:
        ((kind, file),) = files.items()
        lacking = "labels" if kind == "images" else "images"
        raise InputError(f"{file.name} has no matching file of {lacking}. Put that beside it.")
    images, labels = _array(files["images"], axes=3), _array(files["labels"], axes=1)
    if len(images) != len(labels):
        raise InputError(
            f"{files['images'].name} holds {len(images):,} images, but {files['labels'].name} "
            f"holds {len(labels):,} labels. Use two files of the same set."
        )
    return images, labels.astype(np.int64)


def _array(file: StoredFile, axes: int) -> NDArray[np.uint8]:
    damaged = InputError(f"{file.name} is cut short, or not an IDX file of bytes. Copy it again.")
    content = file.read(MAX_BYTES)
    packed = io.BytesIO(content)
    stream = gzip.GzipFile(fileobj=packed) if content.startswith(b"\x1f\x8b") else packed
    try:
        if stream.read(4) != _UNSIGNED_BYTES + bytes([axes]):
            raise damaged
        shape = [int.from_bytes(stream.read(4)) for _ in range(axes)]
        if math.prod(shape) > MAX_BYTES:
            raise InputError(
                f"{file.name} would unpack to {math.prod(shape) / 1e9:.1f} GB; the limit is "
                f"{MAX_BYTES / 1e9:g} GB. Use a part of the set."
            )
        values = stream.read(math.prod(shape) + 1)  # reaching the end makes gzip check its sum
    except (OSError, EOFError, zlib.error) as error:
        raise damaged from error
    if not values or len(values) != math.prod(shape):
        raise damaged
    return np.frombuffer(values, np.uint8).reshape(shape).copy()
