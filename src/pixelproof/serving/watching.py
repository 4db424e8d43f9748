"""The images that appear in folders, each once, and only when it is completely written."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from pixelproof.data import DecodeOptions, ImageSource, UnreadableImage, decode
from pixelproof.data.storage.formats import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from pixelproof.data.storage.listing import list_files
from pixelproof.errors import InputError
from pixelproof.run.heatmaps import SUFFIX

_PAUSE = 0.5  # seconds between looks
_QUIET_LOOKS = 2  # after which an unchanged file that decodes is complete
_PATIENT_LOOKS = 120  # after which one that does not decode is reported as it is

Version = tuple[str, int, int]  # a file's path, size and time of change


class Watcher:
    """A camera that writes to one name again and again gives a new image each time."""

    def __init__(self, folders: Sequence[str], decoding: DecodeOptions) -> None:
        if other := next((each for each in folders if not Path(each).is_dir()), None):
            raise InputError(f"--watch needs folders on this machine, and {other} is not one.")
        if decoding.channel_pattern:
            raise InputError(
                "--watch cannot tell when all of an image's channel files are there. Run predict "
                "on the folder once they are."
            )
        self._folders, self._decoding = [Path(each) for each in folders], decoding
        self._waiting: dict[Version, int] = {}  # for how many looks each has stayed as it is
        self._done: set[Version] = set()

    def __iter__(self) -> Iterator[list[tuple[str, ImageSource]]]:
        while True:
            if complete := self.look():
                yield complete
            time.sleep(_PAUSE)

    def look(self) -> list[tuple[str, ImageSource]]:
        present = dict(self._files())
        self._done &= present.keys()
        new = (version for version in present if version not in self._done)
        self._waiting = {version: self._waiting.get(version, -1) + 1 for version in new}
        complete = [v for v, looks in self._waiting.items() if self._is_complete(present[v], looks)]
        self._done.update(complete)
        return [(version[0], present[version]) for version in complete]

    def _files(self) -> Iterator[tuple[Version, ImageSource]]:
        for folder in self._folders:
            for inner, source in list_files(folder, skip_locked=True).images.items():
                name = inner.lower()  # by its name, or a .part file would count before its rename
                if name.endswith((*IMAGE_SUFFIXES, *VIDEO_SUFFIXES)) and not name.endswith(SUFFIX):
                    with suppress(OSError):
                        status = (path := folder / inner).stat()
                        yield (path.as_posix(), status.st_size, status.st_mtime_ns), source

    def _is_complete(self, source: ImageSource, looks: int) -> bool:
        if looks < _QUIET_LOOKS or looks >= _PATIENT_LOOKS:
            return looks >= _PATIENT_LOOKS
        try:
            decode(source, self._decoding, at_least=1)
        except UnreadableImage:
            return False
        return True
