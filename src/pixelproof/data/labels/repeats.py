"""A file in several rows of a table: a repeat, a conflict, or one row for each of its labels."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from pixelproof.data.labels.catalogue import Entry
from pixelproof.data.labels.cells import is_fraction, joined
from pixelproof.data.names import some_of
from pixelproof.errors import InputError
from pixelproof.stats.wording import counted

_FEWEST_WITH_SEVERAL = 3  # images; fewer than this, or than a tenth, are slips


def one_entry_a_file(
    entries: Sequence[Entry], by_annotators: bool
) -> tuple[list[Entry], bool, list[str]]:
    """The entries, whether a file's rows were joined as its several labels, and notes.

    A row given twice counts once. In two parts it stays in the held-out one.
    """
    files: dict[str, dict[str | None, Entry]] = defaultdict(dict)
    for entry in sorted(entries, key=lambda entry: (entry.part == "test", entry.part == "val")):
        files[entry.path][entry.label] = entry
    kept = [
        [e for e in rows.values() if e.label is not None] or [rows[None]] for rows in files.values()
    ]
    several = [rows for rows in kept if len(rows) > 1 and not rows[0].problem]
    is_most = len(several) > len(kept) / 2
    is_meant = is_most or len(several) >= max(_FEWEST_WITH_SEVERAL, len(kept) / 10)
    found = f"The table lists {counted(len(several), 'file')} under more than one label"
    found += f" ({some_of(rows[0].path for rows in several)})"
    are_rivals = by_annotators or any(is_fraction(entry.label or "") for entry in entries)
    if is_meant and not are_rivals:
        whole = [replace(rows[-1], label=_all_labels(rows)) for rows in kept]
        return whole, True, [f"{found}, which is read as several labels an image."]
    conflict = f"{found}. Keep one row for each, with any further labels after a ';' in its cell."
    if is_most:
        raise InputError(conflict)
    return [entry for rows in kept for entry in rows], False, [conflict] * bool(several)


def _all_labels(rows: Sequence[Entry]) -> str | None:
    return None if rows[0].label is None else joined(sorted(e.label for e in rows if e.label))
