"""Camera frames as class folders, with one subfolder for each recording."""

import io
import itertools
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image

from pixelproof.data import Layout, read_image
from pixelproof.data.names import folded, numbered_names, tidied
from pixelproof.errors import InputError

FEWEST_RECORDINGS = 3  # of a class: one to test on, one to validate on and one to learn from
_LONGEST_NAME = 40
_TAKES = "*/recording-[0-9][0-9][0-9]"
_FOLDER_NAME = re.compile(r'[^\W_][^<>:"/\\|?*]*(?<!\.)')  # what every system allows
_WINDOWS_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?")


@dataclass(frozen=True)
class Recording:
    folder: Path

    @property
    def frames(self) -> list[Path]:
        return sorted(self.folder.glob("*.jpg"))

    def add(self, frame: bytes) -> None:
        """Keep one encoded picture. Raises UnreadableImage, and then writes nothing."""
        encoded = io.BytesIO()
        Image.fromarray(read_image(frame)).save(encoded, "JPEG", quality=92)
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / f"{len(self.frames) + 1:03}.jpg").open("xb") as file:
            file.write(encoded.getvalue())

    def delete(self) -> None:
        """Its frames, and the folders that this leaves empty."""
        for frame in self.frames:
            frame.unlink()
        with suppress(OSError):
            self.folder.rmdir()
            self.folder.parent.rmdir()


class Recordings:
    """A set of classes and their recordings: `folder`, or else a new one inside `parent`.

    A new set's folder is made at its first recording: recordings, recordings-2...
    """

    def __init__(self, parent: Path, folder: Path | None = None) -> None:
        self._parent, self.folder = parent, folder
        self._by_class: dict[str, list[Recording]] = {}
        takes = sorted(folder.glob(_TAKES), key=lambda take: take.name) if folder else []
        for take in takes:
            self._by_class.setdefault(take.parent.name, []).append(Recording(take))
        # Numbered across the classes, since a subfolder name that classes share is one group.
        self._numbers = itertools.count(int(takes[-1].name[-3:]) + 1 if takes else 1)

    @staticmethod
    def stored(parent: Path) -> list[Path]:
        """The sets that were recorded in `parent` before."""
        return sorted({take.parents[1] for take in parent.glob(f"recordings*/{_TAKES}")})

    @property
    def classes(self) -> dict[str, list[Recording]]:
        return {name: [r for r in made if r.frames] for name, made in self._by_class.items()}

    def add_class(self, name: str) -> str:
        self._by_class[name := self._new_name(name)] = []
        return name

    def rename(self, old: str, new: str) -> None:
        new = self._new_name(new, old)
        if self.folder and (self.folder / old).exists():
            try:
                (self.folder / old).rename(self.folder / new)
            except OSError as error:
                raise InputError(f"Cannot rename the folder {old}: {error.strerror}.") from error
        moved = [Recording(r.folder.parents[1] / new / r.folder.name) for r in self._by_class[old]]
        renamed = ((new, moved) if n == old else (n, made) for n, made in self._by_class.items())
        self._by_class = dict(renamed)

    def remove_class(self, name: str) -> None:
        """Only one that has no recording."""
        if not self.classes.get(name):
            self._by_class.pop(name, None)

    def _new_name(self, name: str, replacing: str = "") -> str:
        name = _folder_name(name)
        if folded(name) in (folded(each) for each in self._by_class if each != replacing):
            raise InputError(f'There is a class named "{name}" already. Choose another name.')
        return name

    def start(self, name: str) -> Recording:
        """A new recording of a class that `add_class` accepted."""
        made = self._by_class[name]
        self.folder = self.folder or _new_folder(self._parent)
        made.append(Recording(self.folder / name / f"recording-{next(self._numbers):03}"))
        return made[-1]

    def missing(self) -> str | None:
        """What to record before training; None when nothing is missing."""
        counts = {name: len(made) for name, made in self.classes.items()}
        if len(counts) < 2:
            return "Name two classes or more, and record each."
        short = [
            f"{FEWEST_RECORDINGS - n} of {c}" for c, n in counts.items() if n < FEWEST_RECORDINGS
        ]
        if not short:
            return None
        return (
            f"Make more recordings: {', '.join(short)}. The frames of one recording are nearly "
            "alike, so whole recordings are held out to check the model."
        )

    def training_options(self) -> dict[str, Any]:
        """Arguments for `train`. The level is fixed, so that a class may be named "test"."""
        if reason := self.missing():
            raise InputError(reason)
        return {"data": self.folder, "groups": "folder", "layout": Layout(class_level=1)}


def _folder_name(name: str) -> str:
    name = tidied(name)
    fits = len(name) <= _LONGEST_NAME and name.isprintable() and _FOLDER_NAME.fullmatch(name)
    if not fits or _WINDOWS_DEVICES.fullmatch(name.lower()):
        raise InputError(
            f'"{name[:_LONGEST_NAME]}" cannot name a class, because it cannot name a folder. Use '
            f'up to {_LONGEST_NAME} characters, with no final full stop and none of <>:"/\\|?*.'
        )
    return name


def _new_folder(parent: Path) -> Path:
    for name in numbered_names("recordings"):
        folder = parent.absolute() / name
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            continue
        except OSError as error:
            raise InputError(
                f"Cannot make {folder}: {error.strerror}. Start pixelproof explore in a folder "
                "that you may write to."
            ) from error
        return folder
    raise AssertionError("the numbers never run out")
