"""The names of the files that `predict` writes for each image. None is ever overwritten."""

import hashlib
import os
import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path, PurePosixPath

from pixelproof.data.names import numbered_names

HEAT_MAP, MASK, OVERLAY = OWN_SUFFIXES = (".heatmap.png", ".mask.png", ".overlay.png")

_RESERVED = re.compile(r'[<>:"/\\|?*\x00-\x1f]|\.$')  # in a file's name, on one system or another
_NAME_BYTES = 230  # which leaves room for a number and the suffix within the usual 255


def write_new(stem: Path, suffix: str, content: bytes) -> None:
    """Under the first free one of NAME, NAME-2 and so on, unless one holds the same already."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    for numbered in numbered_names(stem.name):
        path = stem.with_name(numbered + suffix)
        try:
            with path.open("xb") as file:
                file.write(content)
            return
        except FileExistsError:
            if path.is_file() and path.read_bytes() == content:
                return


def output_path(folder: Path, path: str, given: Sequence[str]) -> Path:
    """Below `folder`, as the image lies below the paths that were given, so that none collide.

    >>> output_path(Path("maps"), "new/a/1.jpg", ["new"]).as_posix()
    'maps/a/1.jpg'
    """
    parts, *roots = (
        PurePosixPath(Path(each).absolute().as_posix()).parts for each in (path, *given)
    )
    levels = zip(parts[:-1], *roots, strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    *folders, name = map(safe_name, parts[shared:])
    return folder.joinpath(*folders, name)


def safe_name(name: str) -> str:
    """One that any disk takes, that leads out of no folder, and that differs as `name` does.

    >>> safe_name("a:b.png"), safe_name("..")
    ('a%3Ab.png', '.%2E')
    """
    safe = _RESERVED.sub(lambda match: f"%{ord(match[0]):02X}", name)
    encoded = os.fsencode(safe)
    if len(encoded) <= _NAME_BYTES:
        return safe
    digest = hashlib.sha256(encoded).hexdigest()[:8]
    return encoded[: _NAME_BYTES - 9].decode(errors="ignore") + f"~{digest}"
