"""The CSV file of a folder's labels. Every change is on the disk before it counts."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pixelproof.data import read_csv
from pixelproof.data.names import numbered_names
from pixelproof.errors import InputError
from pixelproof.run.corrections import replace_csv
from pixelproof.stats.wording import listed

Cells = dict[str, str]
Stamp = tuple[int, int] | None
HEADER = ("path", "label", "split", "labelled_by", "skipped")
PERSON, MODEL = "person", "model"


@dataclass(frozen=True, kw_only=True)
class SavedLabels:
    folder: Path
    file: Path
    labelled: int
    images: int


class LabelTable:
    """Rows by path, in the order in which they were labelled. Added columns and rows are kept.

    A hidden file beside it lists the classes, and so also shows that there was a table.
    """

    def __init__(self, folder: Path, home: Path) -> None:
        self._home, self._folder = home, folder
        names = (f"{stem}.csv" for stem in numbered_names(f"{folder.name}-labels"))
        self.file = next(home / name for name in names if self._may_use(home / name))
        self._classes_file = _classes_file(self.file)
        self._rows: dict[str, Cells] = {}
        self._stamp: Stamp = None

    def path_of(self, image: Path) -> str:
        """From the table's folder if the image is below it, so that the two can move together."""
        inside = image.is_relative_to(self._home)
        return (image.relative_to(self._home) if inside else image).as_posix()

    @property
    def stamps(self) -> tuple[Stamp, Stamp]:
        """These change whenever anyone saves the labels or the classes."""
        return stamp(self.file), stamp(self._classes_file)

    @property
    def is_lost(self) -> bool:
        """Whether it has been moved or deleted."""
        return self._classes_file.exists() and not self.file.exists()

    @property
    def rows(self) -> Mapping[str, Cells]:
        """As they are now, also if a spreadsheet has saved the file meanwhile."""
        if self.is_lost:
            raise InputError(f"Your labels are no longer in {self.file}. Put that file back.")
        now = stamp(self.file)
        if now is not None and now != self._stamp:
            rows = read_csv(self.file)
            if missing := [name for name in HEADER if rows and name not in rows[0]]:
                raise InputError(
                    f"{self.file} has lost the column {listed(missing)}. Restore that name in its "
                    "first row, and save it."
                )
            self._rows, self._stamp = {row["path"]: row for row in rows}, now
        return self._rows

    def update(self, changes: Mapping[str, Cells]) -> None:
        """Save these cells, by path. A row whose label is new goes after the other labels."""
        rows = dict(self.rows)
        for path, cells in changes.items():
            row = rows.get(path) or dict.fromkeys(HEADER, "") | {"path": path}
            if not label_by_person(row):
                rows.pop(path, None)
            rows[path] = row | cells
        self._write(rows)

    def restore(self) -> None:
        """Write a lost table again, with the rows that were last read from it, if any."""
        if self.is_lost:
            self._write(self._rows)

    def _write(self, rows: dict[str, Cells]) -> None:
        header = list(dict.fromkeys(itertools.chain(HEADER, *rows.values())))
        ordered = sorted(rows.values(), key=lambda row: not label_by_person(row))
        _save(self.file, header, ([row.get(name, "") for name in header] for row in ordered))
        self._rows, self._stamp = rows, stamp(self.file)

    def read_classes(self) -> list[str]:
        """In the order of their keys, and with those that have no label yet."""
        if not self._classes_file.exists():
            return []
        return [row["class"] for row in read_csv(self._classes_file)]

    def write_classes(self, names: Sequence[str]) -> None:
        _save(self._classes_file, ("number", "class"), enumerate(names, start=1))

    def _may_use(self, file: Path) -> bool:
        """Whether the name is free, or is this folder's own table, even a damaged one."""
        if not file.exists():
            return True
        has_classes = _classes_file(file).exists()
        with suppress(InputError, OSError):
            for row in read_csv(file)[:1]:
                is_table = has_classes or row.keys() >= set(HEADER)
                images = [self._home / cell for cell in row.values() if Path(cell).suffix]
                return is_table and any(each.is_relative_to(self._folder) for each in images)
        return has_classes


def saved_labels(home: Path) -> list[SavedLabels]:
    """The tables in `home` whose folders are still there, the latest first."""
    found = []
    for file in home.glob("*-labels*.csv"):
        with suppress(InputError, OSError, LookupError, StopIteration):
            rows, name = read_csv(file), file.stem.rpartition("-labels")[0]
            above = (home / rows[0]["path"]).parents
            folder = next(each for each in above if each.name == name and each.is_dir())
            labelled = sum(bool(label_by_person(row)) for row in rows)
            found.append(SavedLabels(folder=folder, file=file, labelled=labelled, images=len(rows)))
    return sorted(found, key=lambda each: stamp(each.file) or (0, 0), reverse=True)


def label_by_person(row: Cells) -> str:
    return "" if row["labelled_by"] == MODEL else row["label"]


def _classes_file(table: Path) -> Path:
    return table.with_name(f".{table.stem}-classes.csv")


def stamp(file: Path) -> Stamp:
    """It changes whenever the file is saved."""
    with suppress(OSError):
        status = file.stat()
        return status.st_mtime_ns, status.st_size
    return None


def _save(file: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    try:
        replace_csv(file, header, rows)
    except OSError as error:
        raise InputError(
            f"That was not saved in {file}: {error.strerror}. Close the file in other programs, "
            "check that you may write there, and try again."
        ) from error
