"""The ways in: DATA to a catalogue, and paths to the images below them."""

import gzip
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixelproof.data.catalogue import Catalogue, Entry, Layout
from pixelproof.data.names import natural_key, part_named
from pixelproof.data.sources import ImageSource, as_source
from pixelproof.errors import InputError

_NO_OVERRIDES = Layout()


def read_catalogue(
    data: str | Path | tuple[Sequence[Any], Sequence[Any]], layout: Layout = _NO_OVERRIDES
) -> Catalogue:
    if isinstance(data, tuple):
        location, pairs = None, enumerate(zip(*data, strict=True))
        entries = [Entry(path=str(n), source=as_source(i), label=str(c)) for n, (i, c) in pairs]
    else:
        root = Path(data).absolute()
        location = str(root)
        entries = _idx_entries(root) if any(root.glob("*ubyte*")) else _folder_entries(root)
    classes = tuple(sorted({entry.label for entry in entries}, key=natural_key))
    description = f"Read {len(entries)} images in {len(classes)} classes."
    return Catalogue(
        location=location, entries=tuple(entries), classes=classes, description=description
    )


def _idx_entries(root: Path) -> list[Entry]:
    return [
        Entry(path=f"{part}/{n}", source=as_source(image), label=str(label), part=part_named(part))
        for part, (images, labels) in load_idx(root).items()
        for n, (image, label) in enumerate(zip(images, labels, strict=True))
    ]


def _folder_entries(root: Path) -> list[Entry]:
    paths = [path.relative_to(root) for path in _images_below(root)]
    if not paths:
        raise InputError(f"There are no images in {root}. Give a folder with a folder per class.")
    chains = [[name for name in path.parts[:-1] if not part_named(name)] for path in paths]
    depth = min(map(len, chains))
    level = next((n for n in range(depth) if len({c[n] for c in chains}) > 1), depth - 1)
    return [
        Entry(
            path=path.as_posix(),
            source=as_source(root / path),
            label=chain[level],
            part=next(filter(None, map(part_named, path.parts)), None),
            subfolder=chain[level + 1] if len(chain) > level + 1 else None,
        )
        for path, chain in zip(paths, chains, strict=True)
    ]


def _images_below(root: Path) -> list[Path]:
    found = (p for p in root.rglob("*") if p.suffix.lower() in (".jpg", ".jpeg", ".png"))
    return sorted(found, key=lambda path: natural_key(str(path)))


def find_images(
    paths: Sequence[str | Path], channel_pattern: str | None = None
) -> list[tuple[str, ImageSource]]:
    files = [f for p in map(Path, paths) for f in (_images_below(p) if p.is_dir() else [p])]
    return [(str(file), as_source(file)) for file in files]


def load_idx(data: str | Path) -> dict[str, tuple[NDArray[np.uint8], NDArray[np.int64]]]:
    def read(pattern: str, offset: int) -> NDArray[np.uint8]:
        raw = next(Path(data).glob(pattern)).read_bytes()
        raw = gzip.decompress(raw) if raw.startswith(b"\x1f\x8b") else raw
        return np.frombuffer(raw, np.uint8, offset=offset).copy()

    return {
        part: (
            read(f"{prefix}-images*", 16).reshape(-1, 28, 28),
            read(f"{prefix}-labels*", 8).astype(np.int64),
        )
        for part, prefix in (("train", "train"), ("test", "t10k"))
    }
