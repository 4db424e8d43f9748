"""Labels from folder names: which level names the classes."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from pixelproof.data.labels.catalogue import Catalogue, Entry
from pixelproof.data.labels.parts import (
    Chain,
    Chains,
    by_part,
    chain_of,
    chains_of,
    find_parts,
    names_at,
)
from pixelproof.data.labels.spelling import merge_spellings
from pixelproof.data.names import Part, folded, is_generic, is_storage, natural_key, some_of, tidied
from pixelproof.data.storage.sources import ImageSource, problem_of
from pixelproof.errors import InputError
from pixelproof.stats.wording import counted

_Places = dict[Chain, tuple[Part | None, int]]  # each folder's part and class level


def read_folders(images: Mapping[str, ImageSource], class_level: int | None) -> Catalogue:
    """The images that lie in class folders. `class_level` counts from 1; None finds it."""
    chains = chains_of(images) if class_level is None else Counter(map(chain_of, images))
    forced = None if class_level is None else _checked(class_level, chains) - 1
    part_level, part_of = find_parts(chains, forced)
    places = _places(by_part(chains, part_level, part_of), part_level, forced)
    found = [
        _entry(path, source, *places[chain_of(path)], part_level)
        for path, source in images.items()
        if chain_of(path) in places
    ]
    if not found:
        return Catalogue(entries=(), labels_from=None)
    example = chain_of(next((each for each in found if each.part == "train"), found[0]).path)
    level = places[example][1] + 1
    entries, notes = merge_spellings(found)
    if forced is None:
        _require_no_test_class(entries, level)
        notes += _level_note(entries, level)
    how = f"named by folder level {level}, as in '{'/'.join(example[:level])}'"
    return Catalogue(entries=entries, labels_from="folders", how=how, notes=notes)


def _checked(class_level: int, chains: Chains) -> int:
    deepest = max(map(len, chains))
    if not 1 <= class_level <= deepest:
        raise InputError(
            f"--class-level {class_level} does not exist: the images lie at most "
            f"{counted(deepest, 'folder')} deep. Level 1 is the folders directly in DATA."
        )
    return class_level


def _entry(
    path: str, source: ImageSource, part: Part | None, level: int, part_level: int | None
) -> Entry:
    chain = chain_of(path)
    below = [name for place, name in enumerate(chain) if place > level and place != part_level]
    return Entry(
        path=path,
        source=source,
        annotation=chain[level],
        part=part,
        subfolder=tidied(below[0]) if below else None,
        problem=problem_of(source),
    )


def _places(
    parts: Mapping[Part | None, Chains], part_level: int | None, forced: int | None
) -> _Places:
    levels = _class_levels(parts, part_level) if forced is None else dict.fromkeys(parts, forced)
    names = {
        p: names_at(levels[p], chains) if levels[p] >= 0 else set() for p, chains in parts.items()
    }
    classes = {name for found in names.values() if len(found) > 1 for name in found}
    return {
        chain: (part, levels[part])
        for part, chains in parts.items()
        # A lone folder such as val/images only holds the images, and is no class.
        if forced is not None or not all(is_generic(n) and n not in classes for n in names[part])
        for chain in chains
        if levels[part] < len(chain)
    }


def _class_levels(
    parts: Mapping[Part | None, Chains], part_level: int | None
) -> dict[Part | None, int]:
    """The class level of each part, or -1. One part may have a wrapping folder of its own."""
    start = 0 if part_level is None else part_level + 1
    pooled: Chains = sum(parts.values(), Counter())
    if part_level is not None and all(is_generic(n) for chain in pooled for n in chain[start:]):
        above = _branching_level(Counter(chain[:part_level] for chain in pooled), 0)
        if above is not None or max(map(len, pooled)) == start:  # as in cat/train/1.jpg
            return dict.fromkeys(parts, -1 if above is None else above)
    reference = parts.get("train", pooled)
    level = _branching_level(reference, start)
    if level is None:  # a single class
        chain = reference.most_common(1)[0][0]
        level = max(
            (n for n in range(start, len(chain)) if not is_generic(chain[n])), default=start
        )
    classes = set(map(folded, names_at(level, reference)))

    def best_level(chains: Chains) -> int:
        def shared(candidate: int) -> int:
            return len(classes.intersection(map(folded, names_at(candidate, chains))))

        return max([level, *range(start, max(map(len, chains)))], key=shared)

    return {part: best_level(chains) for part, chains in parts.items()}


def _branching_level(chains: Chains, start: int) -> int | None:
    levels = range(start, max(map(len, chains)))
    return next((level for level in levels if len(names_at(level, chains)) > 1), None)


def _require_no_test_class(entries: Sequence[Entry], level: int) -> None:
    classes = {str(entry.label) for entry in entries}
    for name in classes:
        if folded(name) in ("test", "testing") and len(classes) > 2:
            raise InputError(
                f"The folder {name} could be a class beside {some_of(sorted(classes - {name}))}, "
                f"or hold images to test on. If it is a class, use --class-level {level}. If not, "
                "move it out of DATA, or put the others in a folder named train."
            )


def _level_note(entries: Sequence[Entry], level: int) -> tuple[str, ...]:
    subfolders: dict[str, set[str | None]] = defaultdict(set)
    for entry in entries:
        subfolders[str(entry.label)].add(entry.subfolder)
    first, *others = subfolders.values()
    if not others or len(first) < 2 or None in first:
        return ()
    names = some_of(sorted(map(str, first), key=natural_key))
    if all(map(is_storage, subfolders)) and any(first & other for other in others):
        raise InputError(
            f"The classes could be {some_of(subfolders)} (--class-level {level}), or the folders "
            f"in them, {names} (--class-level {level + 1}). Give one of these options."
        )
    if any(other != first for other in others):
        return ()
    return (
        f"Every class has the same subfolders ({names}). "
        f"If those are the classes, use --class-level {level + 1}.",
    )
