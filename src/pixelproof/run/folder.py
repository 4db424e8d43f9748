"""A run folder appears whole or not at all, and never replaces anything."""

import hashlib
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from pixelproof.data.names import numbered_names
from pixelproof.errors import InputError

EVIDENCE = "evidence.json"
SCORE = "score.json"  # instead of the evidence, in a folder that `score` wrote
IMAGES = "images.csv"
MODEL = "model.onnx"
REPORT = "report.html"
FEATURES = "features.npy"
SIGNATURES = "signatures.npy"
DESCRIPTORS = "descriptors.npy"
GROUP_NAMES = "group_names.npy"
SHARPNESS = "sharpness.npz"
ANSWERS = "answers.npz"
CORRECTIONS = "corrections.csv"
_DRAFT = ".pixelproof-unfinished-"
_RENAME_PAUSES = (0.1, 0.4, 1.5)  # seconds; a virus scanner or a sync client may hold a new file


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Destination:
    """Where a new run goes: the folder `out`, or else the first free one of runs/NAME, NAME-2..."""

    def __init__(self, out: str | Path | None, name: str, option: str = "--out") -> None:
        self._chosen_by_user = out is not None
        self.path = Path("runs", name) if out is None else Path(out)
        if self._chosen_by_user and _is_taken(self.path):
            raise InputError(
                f"{self.path} already exists, and pixelproof never overwrites anything. "
                f"Name a new folder with {option}."
            )
        self.path.parent.mkdir(parents=True, exist_ok=True)

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """A hidden folder to fill. It takes its real name if the block ends without an error."""
        parent = self.path.absolute().parent
        _remove_abandoned_drafts(parent)
        # Not mkdtemp: on Windows, the run would inherit its owner-only access and keep it.
        holder = parent / f"{_DRAFT}{uuid.uuid4().hex[:12]}"
        holder.mkdir()
        try:
            with FileLock(holder / "lock"):
                (holder / "run").mkdir()
                yield holder / "run"
                (holder / "finished").touch()
                self.path = self._publish_patiently(holder / "run")
        finally:
            if not _holds_finished_run(holder):
                shutil.rmtree(holder, ignore_errors=True)

    def _publish_patiently(self, draft: Path) -> Path:
        for pause in _RENAME_PAUSES:
            with suppress(OSError):
                return self._publish(draft)
            time.sleep(pause)
        try:
            return self._publish(draft)
        except OSError as error:
            raise InputError(
                f"The run is finished, but could not be named {self.path}: {error.strerror}. It is "
                f"whole in {draft}; move it from there."
            ) from error

    def _publish(self, draft: Path) -> Path:
        # Even a name that the user chose may have been taken meanwhile; the work is kept anyway.
        wanted = self.path.absolute() if self.path.name in ("", "..") else self.path
        for path in map(wanted.with_name, numbered_names(wanted.name)):
            try:
                if path.is_dir():
                    path.rmdir()  # succeeds on an empty folder only
                if not path.exists():
                    return draft.rename(path)
            except OSError:
                if not path.exists():
                    raise
        raise AssertionError("the numbers never run out")


def _remove_abandoned_drafts(parent: Path) -> None:
    """A killed run cannot tidy up, but its lock dies with it."""
    for draft in parent.glob(f"{_DRAFT}*/run"):
        with suppress(OSError):  # a living run holds the lock, or the draft is another account's
            FileLock(draft.with_name("lock")).acquire(blocking=False).lock.release()
            if not _holds_finished_run(draft.parent):
                shutil.rmtree(draft.parent)


def _holds_finished_run(holder: Path) -> bool:
    return (holder / "finished").exists() and (holder / "run").exists()


def _is_taken(path: Path) -> bool:
    return path.exists() and (not path.is_dir() or any(path.iterdir()))
