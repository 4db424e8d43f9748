"""`split`: the parts, groups and folds that `train` would use, as a table for any model."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from PIL import Image

from pixelproof.data import Entry, Layout, decode, with_groups, write_csv
from pixelproof.data.labels.annotations import Numbers
from pixelproof.data.labels.linked import LINKS, PATH_THERE
from pixelproof.data.storage.remote import is_address
from pixelproof.data.storage.sources import ChannelFiles, FileSource, StoredFile
from pixelproof.errors import InputError
from pixelproof.options import Options
from pixelproof.pipeline.dataset import Data, Dataset
from pixelproof.pipeline.labelling import grouped
from pixelproof.pipeline.splitting import split_dataset
from pixelproof.progress import track
from pixelproof.run.output_files import safe_name
from pixelproof.splits.parts import Parts
from pixelproof.stats.wording import counted


@dataclass(frozen=True, kw_only=True)
class SplitTable:
    task: str
    rows: list[dict[str, Any]]
    numbers: list[str]  # the columns of a regression that has several
    notes: list[str]


def split(
    data: Data,
    to: str | Path | None = None,
    *,
    task: str | None = None,
    groups: str | Iterable[Any] | None = None,
    seed: int = 0,
    layout: Layout | None = None,
    **options: Any,
) -> Any:
    """Give the split that `train` would make, as a pandas DataFrame. Nothing is trained.

    Its columns are `path`, `label`, `group`, `part` and `fold`. The training rows have an
    attribute `cv`, which scikit-learn takes.

    >>> table = split("photos")  # doctest: +SKIP
    >>> learning = table[table.part == "train"]  # doctest: +SKIP
    >>> cross_val_score(model, features, learning.label, cv=learning.cv)  # doctest: +SKIP

    data: labelled images, in any form that `train` takes.
    to: a new CSV file to write the table to as well.
    task: what the labels mean, if that is not to be inferred.
    groups: "folder", a table's column, a regular expression on the path, or an array.
    seed: changes the folds, and not the test part.
    layout: overrides how `data` is read.
    options: the other options of `pixelproof split`, such as `corrections`.
    """
    from pixelproof.pipeline.split_frame import SplitFrame  # it needs pandas

    data, groups = with_groups(data, groups)
    parsed = Options.parse(layout, task=task, groups=groups, seed=seed, **options)
    table = run_split(data, parsed, None if to is None else Path(to))
    return SplitFrame(table.rows).astype({"fold": "Int64"} | dict.fromkeys(table.numbers, float))


def run_split(data: Data, options: Options, to: Path | None) -> SplitTable:
    """The rows that it gives have absolute paths, and those that it writes have relative ones."""
    if to:
        _require_new(to)
    labelled, grouping = grouped(data, options)
    dataset, made = labelled.dataset, split_dataset(labelled, grouping, options.seed)
    folds = dict(
        zip(np.flatnonzero(made.parts.train).tolist(), made.examples.folds.tolist(), strict=True)
    )
    places = {entry.path: place for place, entry in enumerate(dataset.catalogue.entries)}
    used = np.flatnonzero(made.parts.train | made.parts.test).tolist()
    used.sort(key=lambda row: places[dataset.paths[row]])
    link, titles = _link(dataset), _within_parts(grouping.titles, made.parts)
    files, copies = _files(dataset, used, to)

    def rows(written: Callable[[Path], str]) -> list[dict[str, Any]]:
        return [
            {
                "path": written(files[row]) if row in files else dataset.paths[row],
                "label": dataset.labels[row],
                "group": titles[row],
                "part": "train" if row in folds else "test",
                "fold": folds.get(row),
                **_numbers(dataset.entries[row]),
                **({link[0]: written(link[1]), PATH_THERE: dataset.paths[row]} if link else {}),
            }
            for row in used
        ]

    if to:
        relative = rows(lambda file: _from(to.parent, file))
        with to.open("x", encoding="utf-8", newline="") as stream:
            write_csv(stream, list(relative[0]), (list(row.values()) for row in relative))
    reasons = Counter(reason for _, reason in (*dataset.unreadable, *dataset.left_out))
    reasons.update(made.parts.reasons.values())
    notes = [
        dataset.catalogue.description,
        *dataset.notes,
        grouping.names.announcement,
        *(f"Left out {counted(count, 'image')}: {reason}." for reason, count in reasons.items()),
        copies,
    ]
    return SplitTable(
        task=labelled.task.name,
        rows=rows(str),
        numbers=list(dataset.catalogue.notation.columns),
        notes=[*filter(None, notes)],
    )


def _numbers(entry: Entry) -> dict[str, str]:
    """Several numbers get a column each, besides their label."""
    label = entry.annotation
    cells = dict(zip(label.columns, label.cells, strict=True)) if isinstance(label, Numbers) else {}
    if taken := cells.keys() & {"path", "label", "group", "part", "fold"}:
        raise InputError(f"The table needs the name '{min(taken)}' for itself. Rename that column.")
    return cells


def _within_parts(titles: Sequence[str], parts: Parts) -> list[str]:
    """A supplied split may divide look-alikes. In a table, one name on both sides means a leak."""
    divided = set(compress(titles, parts.train)) & set(compress(titles, parts.test))
    new = {title: f"#{len(titles) + number}" for number, title in enumerate(sorted(divided), 1)}
    pairs = zip(titles, parts.test, strict=True)
    return [new.get(title, title) if is_test else title for title, is_test in pairs]


def _require_new(to: Path) -> None:
    if to.suffix.lower() != ".csv":
        raise InputError(f"--to is {to}. The table is a CSV file, so end its name in .csv.")
    if to.exists():
        raise InputError(
            f"{to} already exists, and pixelproof never overwrites anything. Name a new file."
        )
    to.parent.mkdir(parents=True, exist_ok=True)


def _link(dataset: Dataset) -> tuple[str, Path] | None:
    """For masks and objects, the column that says where they are, and that place."""
    catalogue = dataset.catalogue
    column = next((name for name, kind in LINKS.items() if kind == catalogue.notation.kind), None)
    if column is None:
        return None
    if not catalogue.location or is_address(catalogue.location):
        raise InputError("A table can point only to masks and boxes on a disk. Copy DATA to one.")
    return column, Path(catalogue.location)


def _files(dataset: Dataset, rows: list[int], to: Path | None) -> tuple[dict[int, Path], str]:
    """Each row's file. An image that has none, as in an archive, is copied beside the table."""
    files, held = {}, []
    for row in rows:
        source = dataset.entries[row].source
        if isinstance(source, ChannelFiles):  # one channel's file stands for its set
            source = next(iter(source.channels.values()))
        if isinstance(source, FileSource):
            files[row] = Path(source.name).absolute()
        else:
            held.append(row)
    if not held or not to:
        return files, ""
    folder = to.absolute().with_name(f"{to.stem}-images")
    if folder.exists():
        raise InputError(f"The images are to be copied to {folder}, which exists. Change --to.")
    for row in track(held, "Copying images", len(held)):
        files[row] = _copy(dataset.entries[row], dataset, folder)
    return files, f"Copied {counted(len(held), 'image')} to {folder}, so that each has a path."


def _copy(entry: Entry, dataset: Dataset, folder: Path) -> Path:
    source = entry.source
    sources = list(source.channels.values()) if isinstance(source, ChannelFiles) else [source]
    path = folder.joinpath(*map(safe_name, PurePosixPath(entry.path).parts))
    path.parent.mkdir(parents=True, exist_ok=True)
    for each in sources:
        if isinstance(each, StoredFile):
            if len(sources) > 1:
                path = path.with_name(safe_name(PurePosixPath(each.name).name))
            path.write_bytes(each.whole())
        else:
            path = path.with_name(f"{path.name}.png")
            Image.fromarray(decode(each, dataset.images.decoding)).save(path)
    return path


def _from(folder: Path, file: Path) -> str:
    # Links are followed, since .. leads from where a folder really is.
    start, end = folder.resolve(), file.parent.resolve() / file.name
    return Path(os.path.relpath(end, start) if start.anchor == end.anchor else end).as_posix()
