"""A file in several rows of a table: a repeat, a conflict, or one row for each of its labels."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from pixelproof.data.labels.annotations import Numbers
from pixelproof.data.labels.catalogue import Entry
from pixelproof.data.labels.cells import is_fraction
from pixelproof.data.labels.tags import LABEL_SEPARATOR, Tags, split
from pixelproof.data.names import some_of, spelling_key
from pixelproof.errors import InputError
from pixelproof.stats.wording import counted

_FEWEST_WITH_SEVERAL = 3  # images; fewer than this, or than a tenth, are slips


def one_entry_a_file(
    entries: Sequence[Entry], by_annotators: bool
) -> tuple[list[Entry], list[str]]:
    """The entries, and notes.

    A row given twice counts once. In two parts it stays in the held-out one.
    """
    files: dict[str, dict[Tags | None, Entry]] = defaultdict(dict)
    for entry in sorted(entries, key=lambda entry: (entry.part == "test", entry.part == "val")):
        files[entry.path][_meaning(entry)] = entry
    kept = [
        [e for e in rows.values() if e.label is not None] or [rows[None]] for rows in files.values()
    ]
    several = [rows for rows in kept if len(rows) > 1 and not rows[0].problem]
    is_most = len(several) > len(kept) / 2
    is_meant = is_most or len(several) >= max(_FEWEST_WITH_SEVERAL, len(kept) / 10)
    found = f"The table lists {counted(len(several), 'file')} under more than one label"
    found += f" ({some_of(rows[0].path for rows in several)})"
    are_rivals = by_annotators or any(map(_is_measured, entries))
    if is_meant and not are_rivals:
        whole = [replace(rows[-1], annotation=_all_labels(rows)) for rows in kept]
        return whole, [f"{found}, which is read as several labels an image."]
    conflict = f"{found}. Keep one row for each, with any further labels after a ';' in its cell."
    if is_most:
        raise InputError(conflict)
    return [entry for rows in kept for entry in rows], [conflict] if several else []


def _is_measured(entry: Entry) -> bool:
    return isinstance(entry.annotation, Numbers) or is_fraction(entry.label or "")


def _meaning(entry: Entry) -> Tags | None:
    """The same for labels that differ only in spelling, or in the order of what they list."""
    if (label := entry.label) is None:
        return None
    if isinstance(entry.annotation, Numbers):
        return frozenset([label])
    pieces = [label] if is_fraction(label) else re.split(r"[;|,]", label)
    return frozenset(word for piece in pieces for word in spelling_key(piece).split())


def _all_labels(rows: Sequence[Entry]) -> Tags | None:
    if rows[0].label is None:
        return None
    return frozenset(name for row in rows for name in split(row.label or "", LABEL_SEPARATOR))
