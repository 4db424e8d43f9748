"""From labels as they were spelled to one list of classes."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from pixelproof.data.labels.catalogue import Catalogue, Entry
from pixelproof.data.limits import MAX_CLASSES
from pixelproof.data.names import Part, folded, natural_key, some_of, tidied
from pixelproof.errors import InputError
from pixelproof.stats.wording import counted

_CODE_LENGTH = 2  # in labels this short, such as a and A or Aa and AA, case is the meaning


def catalogue_of(
    entries: Sequence[Entry], *, how: str, notes: Sequence[str] = (), typed: bool = False
) -> Catalogue:
    """Merge the spellings of each class and describe the result.

    `how` ends the description. `typed` says that labels were typed row by row, so that two
    spellings in one part are a slip; two folders side by side are not.
    """
    names, merge_notes = _class_names(entries, typed)
    entries = [
        entry if names[entry.label] == entry.label else replace(entry, label=names[entry.label])
        for entry in entries
    ]
    usable = [entry for entry in entries if entry.problem is None]
    classes = tuple(sorted({entry.label for entry in usable}, key=natural_key))
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"There are {len(classes):,} classes ({some_of(classes)}); the limit is "
            f"{MAX_CLASSES:,}. If these are not the classes, use --class-level or --label-column."
        )
    found = f"{counted(len(entries), 'image')} in {counted(len(classes), 'class')}"
    return Catalogue(
        location=None,
        entries=tuple(entries),
        classes=classes,
        description=f"Found {found}, {how}; {_parts_phrase(entries)}.",
        notes=(*notes, *merge_notes),
    )


def _class_names(entries: Sequence[Entry], typed: bool) -> tuple[dict[str, str], list[str]]:
    """The class of each spelling, and notes on those that were merged or kept apart."""
    uses: dict[str, Counter[tuple[str, Part | None]]] = defaultdict(Counter)
    for (label, part), count in Counter((entry.label, entry.part) for entry in entries).items():
        uses[folded(label)][label, part] = count
    names: dict[str, str] = {}
    notes = []
    for key, used in uses.items():
        spellings = sorted({label for label, _ in used})
        listed = " and ".join(f"'{spelling}'" for spelling in spellings)
        per_part = Counter(part for _, part in {(tidied(label), part) for label, part in used})
        if max(per_part.values()) > 1 and (not typed or len(key) <= _CODE_LENGTH):
            names |= {spelling: tidied(spelling) for spelling in spellings}
            notes.append(f"{listed} differ only in case or spacing, and stay separate classes.")
            continue
        best, _ = max(used, key=lambda use: (use[1] == "train", used[use], use[0]))
        names |= dict.fromkeys(spellings, tidied(best))
        if len(spellings) > 1 and key:
            notes.append(f"{listed} are read as one class, '{tidied(best)}'.")
    return names, notes


def _parts_phrase(entries: Sequence[Entry]) -> str:
    counts = Counter(entry.part for entry in entries)
    parts: tuple[Part, ...] = ("train", "val", "test")
    sizes = [f"{counts[part]:,} {part}" for part in parts if counts[part]]
    return f"supplied as {', '.join(sizes)}" if len(sizes) > 1 else "no split is supplied"
