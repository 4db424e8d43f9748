"""Merging the spellings of one label, and noticing likely slips."""

import difflib
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from pixelproof.data.labels.catalogue import Entry
from pixelproof.data.labels.cells import names_in, renamed
from pixelproof.data.names import CODE_LENGTH, Part, cleaned, folded, plain, spelling_key, tidied
from pixelproof.stats.wording import counted, quoted

_Uses = Counter[tuple[str, Part | None]]  # how often each spelling occurs in each part

_MOST_COMPARED = 300  # distinct labels
_RARE = 0.2  # as often as the label that it resembles


def merge_spellings(
    entries: Sequence[Entry], *, typed: bool = False
) -> tuple[tuple[Entry, ...], tuple[str, ...]]:
    """The entries with one spelling for each label, and notes on what was merged or kept apart.

    `typed` says that labels were typed row by row, so that two spellings in one part are a slip;
    two folders side by side are not.
    """
    uses = Counter((name, e.part) for e in entries for name in sorted(names_in(e.annotation)))
    names: dict[str, str] = {}
    notes = []
    for alike in _grouped(uses, spelling_key):
        kinds = [alike]
        per_part = Counter(part for _, part in {(tidied(label), part) for label, part in alike})
        is_code = all(len(plain(label)) <= CODE_LENGTH for label, _ in alike)
        if max(per_part.values()) > 1 and (is_code or not typed):
            kinds = _grouped(alike, plain if typed else tidied)
        if len(kinds) > 1:
            notes.append(f"{_listed(alike)} differ only in case or marks, and stay separate.")
        for used in kinds:
            best, _ = max(
                used, key=lambda use: (use[1] == "train", used[use], _is_clean(use[0]), use[0])
            )
            names |= {label: tidied(best) for label, _ in used}
            if any(label != best for label, _ in used):
                notes.append(f"{_listed(used)} are read as one class, '{tidied(best)}'.")
    changed = {old: new for old, new in names.items() if old != new}
    counts: Counter[str] = Counter()
    for (name, _), count in uses.items():
        counts[names[name]] += count
    return tuple(_respelled(entry, changed) for entry in entries), (*notes, *_slips(counts))


def _respelled(entry: Entry, names: dict[str, str]) -> Entry:
    label = entry.annotation
    if not isinstance(label, str | frozenset) or names.keys().isdisjoint(names_in(label)):
        return entry
    return replace(entry, annotation=renamed(label, names))


def _is_clean(label: str) -> bool:
    return cleaned(label) == tidied(label)


def _grouped(uses: _Uses, key: Callable[[str], str]) -> list[_Uses]:
    groups: dict[str, _Uses] = defaultdict(Counter)
    for use, count in uses.items():
        groups[key(use[0])][use] = count
    return list(groups.values())


def _listed(uses: _Uses) -> str:
    return quoted(sorted({label for label, _ in uses}))


def _slips(counts: Counter[str]) -> list[str]:
    """Notes on rare labels that are about one letter away from a common one."""
    if len(counts) > _MOST_COMPARED:
        return []
    return [
        f"'{rare}' ({counted(counts[rare], 'image')}) is spelled nearly like '{common}' "
        f"({counts[common]:,}), and is read as another class. If that is a slip, correct it."
        for rare in counts
        for common in counts
        if counts[rare] <= _RARE * counts[common] and _is_near(folded(rare), folded(common))
    ]


def _is_near(one: str, other: str) -> bool:
    if one == other or len(other) < 3 or abs(len(one) - len(other)) > 1:
        return False
    same_numbers = re.findall(r"\d+", one) == re.findall(r"\d+", other)
    shared = sum(
        block.size for block in difflib.SequenceMatcher(None, one, other).get_matching_blocks()
    )
    return (
        same_numbers and any(map(str.isalpha, other)) and shared >= max(len(one), len(other), 4) - 1
    )
