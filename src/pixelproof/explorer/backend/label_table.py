"""The CSV file of a folder's labels. Every change is on the disk before it counts."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from pixelproof.data import read_csv
from pixelproof.data.names import numbered_names
from pixelproof.errors import InputError
from pixelproof.run.corrections import replace_csv

Cells = dict[str, str]
HEADER = ("path", "label", "split", "labelled_by", "skipped")
PERSON, MODEL = "person", "model"


class LabelTable:
    """Rows by path, in the order in which they were labelled. Added columns and rows are kept."""

    def __init__(self, folder: Path, home: Path) -> None:
        self._home, self._folder = home, folder
        names = (f"{stem}.csv" for stem in numbered_names(f"{folder.name}-labels"))
        self.file = next(home / name for name in names if self._may_use(home / name))
        self._classes_file = self.file.with_name(f".{self.file.stem}-classes.csv")
        self._rows: dict[str, Cells] = {}
        self._stamp: tuple[int, int] | None = None

    def path_of(self, image: Path) -> str:
        """From the table's folder if the image is below it, so that the two can move together."""
        inside = image.is_relative_to(self._home)
        return (image.relative_to(self._home) if inside else image).as_posix()

    @property
    def rows(self) -> Mapping[str, Cells]:
        """As they are now, also if a spreadsheet has saved the file meanwhile."""
        if self.file.exists() and (stamp := self._stamp_now()) != self._stamp:
            rows = read_csv(self.file)
            if rows and not rows[0].keys() >= set(HEADER):
                raise InputError(
                    f"{self.file} needs the columns {', '.join(HEADER)}. Restore them."
                )
            self._rows, self._stamp = {row["path"]: row for row in rows}, stamp
        return self._rows

    def update(self, changes: Mapping[str, Cells]) -> None:
        """Save these cells, by path. A row whose label is new goes after the other labels."""
        rows = dict(self.rows)
        for path, cells in changes.items():
            row = rows.get(path) or dict.fromkeys(HEADER, "") | {"path": path}
            if not label_by_person(row):
                rows.pop(path, None)
            rows[path] = row | cells
        header = list(dict.fromkeys(itertools.chain(HEADER, *rows.values())))
        ordered = sorted(rows.values(), key=lambda row: not label_by_person(row))
        _save(self.file, header, ([row.get(name, "") for name in header] for row in ordered))
        self._rows, self._stamp = rows, self._stamp_now()

    def read_classes(self) -> list[str]:
        """In the order of their keys, and with those that have no label yet."""
        if not (self.file.exists() and self._classes_file.exists()):
            return []
        return [row["class"] for row in read_csv(self._classes_file)]

    def write_classes(self, names: Sequence[str]) -> None:
        _save(self._classes_file, ("number", "class"), enumerate(names, start=1))

    def _stamp_now(self) -> tuple[int, int]:
        status = self.file.stat()
        return status.st_mtime_ns, status.st_size

    def _may_use(self, file: Path) -> bool:
        """Whether the name is free, or is this folder's own table."""
        with suppress(InputError, OSError):
            if not file.exists():
                return True
            rows = read_csv(file)
            is_ours = bool(rows) and rows[0].keys() >= set(HEADER)
            return is_ours and (self._home / rows[0]["path"]).is_relative_to(self._folder)
        return False


def _save(file: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    try:
        replace_csv(file, header, rows)
    except OSError as error:
        raise InputError(
            f"That was not saved in {file}: {error.strerror}. Close the file in other programs, "
            "check that you may write there, and try again."
        ) from error


def label_by_person(row: Cells) -> str:
    return "" if row["labelled_by"] == MODEL else row["label"]
