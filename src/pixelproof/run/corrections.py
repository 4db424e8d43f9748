"""`corrections.csv`: the user's decisions on labels. The images themselves are never touched."""

import hashlib
import os
import secrets
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Literal, cast, get_args

from pixelproof.data import read_csv, write_csv
from pixelproof.errors import InputError

Action = Literal["keep", "relabel", "drop"]
HEADER = ("path", "action", "label")


@dataclass(frozen=True)
class Correction:
    path: str  # relative to DATA
    action: Action
    label: str = ""  # the new one, for `relabel`


def is_absolute(path: str) -> bool:
    """A table may name its images so, and such paths are not for a page that is sent on."""
    return PurePosixPath(path).is_absolute() or PureWindowsPath(path).is_absolute()


def redact_path(path: str) -> str:
    """A name for the image that corrections accept, and that gives no folder away.

    >>> redact_path("cat/1.jpg"), redact_path("/scans/1.jpg")[:6]
    ('cat/1.jpg', '1.jpg#')
    """
    if not is_absolute(path):
        return path
    return f"{PureWindowsPath(path).name}#{hashlib.sha256(os.fsencode(path)).hexdigest()[:12]}"


def read_corrections(path: Path) -> dict[str, Correction]:
    """The decisions by image path; a later row replaces an earlier one."""
    if not path.is_file():
        raise InputError(f"There is no corrections file at {path}. Check the path.")
    corrections = [_parse(row, path) for row in read_csv(path)]
    return {each.path: each for each in corrections}


def write_corrections(path: Path, corrections: Iterable[Correction]) -> None:
    replace_csv(path, HEADER, map(astuple, corrections))


def replace_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Replace the file in one step, so that no decision is ever half written."""
    path = path.resolve()  # a link stays one
    draft = path.with_name(f".{secrets.token_hex(8)}")
    try:
        with draft.open("x", encoding="utf-8", newline="") as stream:
            write_csv(stream, header, rows)
            stream.flush()
            os.fsync(stream.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _parse(row: dict[str, str], source: Path) -> Correction:
    cells = {name.strip().lower(): value for name, value in row.items()}
    image, label = cells.get("path", ""), cells.get("label", "")
    action = cells.get("action", "").strip().lower() or "relabel"
    if not image or action not in get_args(Action) or (action == "relabel" and not label):
        raise InputError(
            f"{source} has a row that is not a correction: {', '.join(row.values())}. Use the "
            "columns path, action and label; an action is keep, drop, or relabel with a label."
        )
    return Correction(image, cast(Action, action), label if action == "relabel" else "")
