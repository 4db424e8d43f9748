"""The images that appear in folders, each once, and only when it is completely written."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from pixelproof.data import DecodeOptions, ImageSource, UnreadableImage, decode
from pixelproof.data.storage.formats import is_named_as_image
from pixelproof.data.storage.listing import list_files
from pixelproof.errors import InputError
from pixelproof.progress import note
from pixelproof.run.output_files import OWN_SUFFIXES

_PAUSE = 0.5  # seconds between looks
_QUIET_LOOKS = 2  # after which an unchanged file that decodes is complete
_PATIENT_LOOKS = 120  # after which one that does not decode is reported as it is

Version = tuple[str, int, int]  # a file's path, size and time of change


class Watcher:
    """A camera that writes to one name again and again gives a new image each time."""

    def __init__(self, folders: Sequence[str], decoding: DecodeOptions) -> None:
        for each in folders:
            if not Path(each).is_dir():
                raise InputError(f"--watch needs folders on this machine, and {each} is not one.")
        if decoding.channel_pattern:
            raise InputError(
                "--watch cannot tell when all of an image's channel files are there. Run predict "
                "on the folder once they are."
            )
        self._folders, self._decoding = [Path(each) for each in folders], decoding
        self._waiting: dict[Version, int] = {}  # for how many looks each has stayed as it is
        # Never emptied, or a share that drops out would be answered again. Hashes keep it small.
        self._done: set[int] = set()
        self._away: set[Path] = set()

    def __iter__(self) -> Iterator[list[tuple[str, ImageSource]]]:
        while True:
            complete = self.look()
            if complete:
                yield complete
            time.sleep(_PAUSE)

    def look(self) -> list[tuple[str, ImageSource]]:
        present = dict(self._files())
        new = (version for version in present if hash(version) not in self._done)
        self._waiting = {version: self._waiting.get(version, -1) + 1 for version in new}
        complete = [v for v, looks in self._waiting.items() if self._is_complete(present[v], looks)]
        self._done.update(map(hash, complete))
        return [(version[0], present[version]) for version in complete]

    def _files(self) -> Iterator[tuple[Version, ImageSource]]:
        for folder in self._folders:
            for inner, source in self._images_in(folder).items():
                if _has_final_name(inner) and not inner.endswith(OWN_SUFFIXES):
                    path = folder / inner
                    with suppress(OSError):
                        status = path.stat()
                        yield (path.as_posix(), status.st_size, status.st_mtime_ns), source

    def _images_in(self, folder: Path) -> dict[str, ImageSource]:
        try:
            images = list_files(folder, skip_locked=True).images
        except OSError:
            if folder not in self._away:
                note(f"{folder} is out of reach. Waiting for it to come back.")
            self._away.add(folder)
            return {}
        self._away.discard(folder)
        return images

    def _is_complete(self, source: ImageSource, looks: int) -> bool:
        if looks < _QUIET_LOOKS or looks >= _PATIENT_LOOKS:
            return looks >= _PATIENT_LOOKS
        try:
            decode(source, self._decoding, at_least=1)
        except UnreadableImage:
            return False
        return True


def _has_final_name(path: str) -> bool:
    """Not so while a file is copied as `a.png.part`. DICOM files often have no suffix, or a number.

    >>> [_has_final_name(each) for each in ("a.png", "IM0001", "1.2.840.77", "a.png.part")]
    [True, True, True, False]
    """
    return is_named_as_image(path) or not Path(path).suffix[1:].isalpha()
