"""Names for groups that came with the images: in columns, file names, folders and capture times."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from statistics import median_low

import numpy as np

from pixelproof.data import Entry, ImageInfo
from pixelproof.errors import InputError
from pixelproof.pipeline.dataset import Dataset
from pixelproof.run.evidence import GroupSource
from pixelproof.splits.linkage import numbered
from pixelproof.stats.ids import GroupIds

Names = Sequence[str | None]  # None for an image that stands alone

_ID_HEADER = re.compile(
    r"(patient|pat|pt|subject|subj|participant|person|individual|donor|case|study|lesion|specimen"
    r"|slide|animal|mouse|plant|object|video|clip|serial)(id|uid|no|nr|num|number|name|code)?"
)
_FACTOR_WORDS = re.compile(
    r"site|cent(er|re)|hospital|clinic|institution|camera|scanner|device|machine|instrument"
    r"|vendor|manufacturer|source|operator|session|batch|plate|\b(day|date|lot|lab)\b"
)
_MISSING = {"", "-", "?", "na", "n/a", "nan", "none", "null", "unknown"}
_SEPARATORS = " _-.()"
_MOST_PARTS = 5  # of a file's name
_MOST_LEVELS = 4  # of folders
_PAUSES = (5, 30, 300)  # seconds between the shots of a burst, of one object, of one visit
_TIME = re.compile(r"time:(\d+)s")


@dataclass(frozen=True, kw_only=True)
class Naming:
    """One way to name each image's group."""

    source: GroupSource
    option: str  # the value of --groups that asks for it
    title: str  # for a sentence
    name_of: Callable[[Entry, ImageInfo], str | None]
    pause: int | None = None  # the names are times, and a longer pause in seconds ends a group
    is_id: bool = False  # its header says that it identifies a patient or the like
    is_factor: bool = False  # its header says that it is a site, a camera or the like

    def names(self, dataset: Dataset) -> Names:
        return list(map(self.name_of, dataset.entries, dataset.infos))

    def clusters(self, names: Names) -> GroupIds:
        if self.pause is None:
            return numbered(names)
        times = sorted({name for name in names if name})
        seconds = np.array(times, "datetime64[s]").astype(np.int64)
        runs = np.cumsum(np.diff(seconds, prepend=seconds[:1]) > self.pause)
        run_of: dict[str | None, int] = dict(zip(times, runs.tolist(), strict=True))
        return numbered([run_of.get(name) for name in names])


SUBFOLDERS = Naming(
    source="subfolders",
    option="folder",
    title="the subfolder",
    name_of=lambda entry, info: entry.subfolder,
)
CAPTURE_DAY = Naming(
    source="time",
    option="",
    title="the day of capture",
    name_of=lambda entry, info: info.taken.date().isoformat() if info.taken else None,
    is_factor=True,
)


def asked_naming(asked: str, dataset: Dataset) -> Naming:
    """What a value of --groups means for these images. Raises InputError if it does not fit."""
    if header := next((c for c in dataset.catalogue.columns if c.lower() == asked.lower()), None):
        return _column(header, missing={""})
    if asked == SUBFOLDERS.option:
        if not any(entry.subfolder for entry in dataset.entries):
            raise InputError(
                "--groups folder needs folders inside the class folders, and there are none. "
                "Make one for each group, or name a table's column or a pattern instead."
            )
        return SUBFOLDERS
    if pause := _TIME.fullmatch(asked):
        if not any(info.taken for info in dataset.infos):
            raise InputError(
                f"--groups {asked} needs EXIF capture times, and no image has one. Name a "
                "table's column or a pattern instead."
            )
        return _capture_times(int(pause[1]))
    return _pattern(asked, dataset)


def possible_namings(dataset: Dataset) -> Iterator[Naming]:
    """All that might mark groups. Nothing that holds the labels is among them."""
    catalogue = dataset.catalogue
    yield from (_column(c) for c in catalogue.columns if c not in catalogue.label_columns)
    if any(entry.subfolder for entry in dataset.entries):
        yield SUBFOLDERS
    yield from _folders(dataset)
    yield from _name_parts([PurePosixPath(path).name for path in dataset.paths])
    if any(info.taken for info in dataset.infos):
        yield from map(_capture_times, _PAUSES)


def _column(header: str, missing: set[str] = _MISSING) -> Naming:
    def name_of(entry: Entry, info: ImageInfo) -> str | None:
        return None if (cell := entry.columns[header]).lower() in missing else cell

    words = re.findall("[a-z]+", header.lower())
    return Naming(
        source="column",
        option=header,
        title=f"the column '{header}'",
        name_of=name_of,
        is_id=bool(_ID_HEADER.fullmatch("".join(words))),
        is_factor=bool(_FACTOR_WORDS.search(" ".join(words))),
    )


def _capture_times(pause: int) -> Naming:
    return Naming(
        source="time",
        option=f"time:{pause}s",
        title=f"the time of capture, with pauses of up to {pause} seconds",
        name_of=lambda entry, info: info.taken.isoformat() if info.taken else None,
        pause=pause,
    )


def _pattern(expression: str, dataset: Dataset) -> Naming:
    columns = dataset.catalogue.columns
    remedy = (
        f"Use folder, {'a column (' + ', '.join(columns) + '), ' if columns else ''}or a regular "
        r"expression whose first brackets capture the group, such as 'patient(\d+)'."
    )
    try:
        pattern = re.compile(expression)
    except re.error as error:
        raise InputError(f"--groups {expression} is not valid: {error}. {remedy}") from error
    if not pattern.groups:
        raise InputError(f"--groups {expression} captures nothing. {remedy}")
    # An image left alone in silence could carry its group across the split.
    if path := next((path for path in dataset.paths if not pattern.search(path)), None):
        raise InputError(f"--groups {expression} does not match {path}. {remedy}")
    return _captured(pattern, f"the pattern {expression}", lambda entry: entry.path)


def _captured(pattern: re.Pattern[str], title: str, text: Callable[[Entry], str]) -> Naming:
    def name_of(entry: Entry, info: ImageInfo) -> str | None:
        return (match[1] or None) if (match := pattern.search(text(entry))) else None

    return Naming(source="pattern", option=pattern.pattern, title=title, name_of=name_of)


def _folders(dataset: Dataset) -> Iterator[Naming]:
    """Counted from the file upwards, as far as they lie below any folder that is a label."""
    levels = min(path.count("/") for path in dataset.paths)
    if dataset.catalogue.labels_from == "folders":
        levels = min(_levels_below_subfolder(entry) for entry in dataset.entries)
    for level in range(1, min(levels, _MOST_LEVELS) + 1):
        pattern = re.compile(f"([^/]+){'/[^/]+' * level}$")
        title = "the file's folder" if level == 1 else f"the folder {level} levels above the file"
        yield _captured(pattern, title, lambda entry: entry.path)


def _levels_below_subfolder(entry: Entry) -> int:
    folders = entry.path.split("/")[-2::-1]
    return folders.index(entry.subfolder) if entry.subfolder in folders else 0


def _name_parts(names: Sequence[str]) -> Iterator[Naming]:
    stems = [name.rpartition(".")[0] or name for name in names]
    used = "".join(each for each in _SEPARATORS if each == "." or any(each in s for s in stems))
    used = "-" * ("-" in used) + used.replace("-", "")  # first, where it needs no escape
    part, gap = f"[^{used}/]+", f"[{used}]+"
    parts = median_low(len(re.findall(part, stem)) for stem in stems)
    expressions = {}
    if any(".rf." in name for name in names):  # Roboflow's augmented copies
        expressions["the file's name before .rf."] = r"([^/]+)\.rf\.[^/]*$"
    for count in range(1, min(parts, _MOST_PARTS + 1)):
        title = f"the first {'part' if count == 1 else f'{count} parts'} of the file's name"
        expressions[title] = f"({gap.join([part] * count)})[^/]*$"
    for count in range(2, min(parts, _MOST_PARTS) + 1):
        expressions[f"part {count} of the file's name"] = (
            f"{(part + gap) * (count - 1)}({part})[^/]*$"
        )
    expressions["the file's name up to its first number"] = r"([^/\d]*\d+)[^/]*$"
    expressions["the file's name without its last number"] = r"([^/]*?)\d+\)?\.\w+$"
    for title, expression in expressions.items():
        # --groups must match every path, so the names that lack this part match as empty.
        lacking = "" if all(map(re.compile(expression).search, names)) else "|$"
        pattern = re.compile(expression + lacking)
        yield _captured(pattern, title, lambda entry: entry.path.rpartition("/")[2])
