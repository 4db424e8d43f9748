"""Names for groups that came with the images: in columns, file names, folders and capture times."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from statistics import median_low

import numpy as np

from pixelproof.data import Entry, ImageInfo
from pixelproof.errors import InputError
from pixelproof.grouping.ids import Names, Rank, header_rank, id_or_none, ids_in_paths, one_spelling
from pixelproof.grouping.records import GroupSource, ListedImages
from pixelproof.splits.linkage import numbered
from pixelproof.stats.ids import GroupIds

_SEPARATORS = "- _.()"  # the hyphen is first, where a character class needs no escape for it
_MOST_PARTS = 5  # of a file's name, and of the folders above it
_PAUSES = (5, 30, 300)  # seconds between the shots of a burst, of one object, of one visit
_TIME = re.compile(r"time:(\d+)s")


@dataclass(frozen=True, kw_only=True)
class Naming:
    """One way to name each image's group."""

    source: GroupSource
    option: str  # the value of --groups that asks for it
    title: str  # for a sentence
    name_of: Callable[[Entry, ImageInfo], str | None]
    rank: Rank = Rank.GUESS
    pause: int | None = None  # the names are times, and a longer pause in seconds ends a group

    def names(self, dataset: ListedImages) -> Names:
        return list(map(self.name_of, dataset.entries, dataset.infos))

    def clusters(self, names: Names) -> GroupIds:
        if self.pause is None:
            return numbered(one_spelling(names))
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
    rank=Rank.FACTOR,
)


def asked_naming(asked: str, dataset: ListedImages) -> Naming:
    """What a value of --groups means for these images. Raises InputError if it does not fit."""
    naming = naming_for(asked, dataset)
    if naming.source == "pattern":
        # An image left alone in silence could carry its group across the split.
        for path in dataset.paths:
            if not re.search(asked, path):
                raise InputError(f"--groups {asked} does not match {path}. {_remedy(dataset)}")
    elif naming is SUBFOLDERS and not any(naming.names(dataset)):
        raise InputError(
            "--groups folder needs folders inside the class folders, and there are none. "
            "Make one for each group, or name a table's column or a pattern instead."
        )
    elif naming.source == "time" and not any(naming.names(dataset)):
        raise InputError(
            f"--groups {asked} needs EXIF capture times, and no image has one. Name a "
            "table's column or a pattern instead."
        )
    return replace(naming, rank=Rank.ASKED)


def naming_for(option: str, dataset: ListedImages) -> Naming:
    """What a value of --groups means, whether or not it names every image."""
    for header in dataset.catalogue.columns:
        if header.lower() == option.lower():
            return _column(header, dataset)
    if option == SUBFOLDERS.option:
        return SUBFOLDERS
    if pause := _TIME.fullmatch(option):
        return _capture_times(int(pause[1]))
    try:
        pattern = re.compile(option)
    except re.error as error:
        raise InputError(f"--groups {option} is not valid: {error}. {_remedy(dataset)}") from error
    if not pattern.groups:
        raise InputError(f"--groups {option} captures nothing. {_remedy(dataset)}")
    return _captured(option, f"the pattern {option}")


def _remedy(dataset: ListedImages) -> str:
    columns = dataset.catalogue.columns
    column = f"a column ({', '.join(columns)}), " if columns else ""
    return (
        f"Use folder, {column}or a regular expression whose first brackets capture the group, "
        r"such as 'patient(\d+)'."
    )


def possible_namings(dataset: ListedImages) -> Iterator[Naming]:
    """All that might mark groups. No column of labels is among them."""
    catalogue = dataset.catalogue
    yield from (_column(c, dataset) for c in catalogue.columns if c not in catalogue.label_columns)
    if any(entry.subfolder for entry in dataset.entries):
        yield SUBFOLDERS
    yield from path_ids(dataset.paths)
    yield from _folders(dataset)
    yield from _name_parts(dataset.paths)
    if any(info.taken for info in dataset.infos):
        yield from map(_capture_times, _PAUSES)


def path_ids(paths: Sequence[str]) -> Iterator[Naming]:
    """The ids that paths hold and announce as such."""
    for noun, expression, rank in ids_in_paths(paths):
        yield _captured(_for_all(expression, paths), f"the id after '{noun}' in the path", rank)
    if any(".rf." in path for path in paths):  # Roboflow's augmented copies
        expression = _for_all(r"([^/]+)\.rf\.[^/]*$", paths)
        yield _captured(expression, "the file's name before .rf.", Rank.ID)


def _column(header: str, dataset: ListedImages) -> Naming:
    return Naming(
        source="column",
        option=header,
        title=f"the column '{header}'",
        name_of=lambda entry, info: id_or_none(entry.columns[header]),
        rank=Rank.GROUP if header == dataset.catalogue.group_column else header_rank(header),
    )


def _capture_times(pause: int) -> Naming:
    return Naming(
        source="time",
        option=f"time:{pause}s",
        title=f"the time of capture, with pauses of up to {pause} seconds",
        name_of=lambda entry, info: info.taken.isoformat() if info.taken else None,
        pause=pause,
    )


def _captured(
    expression: str, title: str, rank: Rank = Rank.GUESS, *, in_name: bool = False
) -> Naming:
    pattern = re.compile(expression)

    def name_of(entry: Entry, info: ImageInfo) -> str | None:
        match = pattern.search(entry.path.rpartition("/")[2] if in_name else entry.path)
        return match[1] if match and match[1] else None

    return Naming(source="pattern", option=expression, title=title, name_of=name_of, rank=rank)


def _for_all(expression: str, texts: Sequence[str]) -> str:
    """--groups must match every path, so those that lack this part are let to match as empty."""
    return expression if all(map(re.compile(expression).search, texts)) else f"{expression}|$"


def _folders(dataset: ListedImages) -> Iterator[Naming]:
    """Counted from the file upwards, as far as they lie below any folder that is a label."""
    levels = min(path.count("/") for path in dataset.paths)
    if dataset.catalogue.labels_from == "folders":
        levels = min(_levels_below_subfolder(entry) for entry in dataset.entries)
    for level in range(1, min(levels, _MOST_PARTS) + 1):
        title = "the file's folder" if level == 1 else f"the folder {level} levels above the file"
        yield _captured(f"([^/]+){'/[^/]+' * level}$", title)


def _levels_below_subfolder(entry: Entry) -> int:
    folders = entry.path.split("/")[-2::-1]
    return folders.index(entry.subfolder) if entry.subfolder in folders else 0


def _name_parts(paths: Sequence[str]) -> Iterator[Naming]:
    names = [PurePosixPath(path).name for path in paths]
    stems = [name.rpartition(".")[0] or name for name in names]
    used = "".join(each for each in _SEPARATORS if each == "." or any(each in s for s in stems))
    part, gap = f"[^{used}/]+", f"[{used}]+"
    parts = median_low(len(re.findall(part, stem)) for stem in stems)
    expressions = {}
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
        yield _captured(_for_all(expression, names), title, in_name=True)
