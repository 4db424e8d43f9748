"""Labels from folder names: which level names the parts, and which the classes."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

from pixelproof.data.labels.catalogue import Catalogue, Entry
from pixelproof.data.labels.classes import catalogue_of
from pixelproof.data.names import (
    Part,
    folded,
    left_out_note,
    natural_key,
    part_named,
    part_within,
    some_of,
    tidied,
)
from pixelproof.data.storage.sources import ImageSource, MissingSource
from pixelproof.errors import InputError
from pixelproof.stats.wording import counted

Chain = tuple[str, ...]  # the folders from DATA down to an image
Chains = Counter[Chain]  # with the number of images in each


def read_folders(images: Mapping[str, ImageSource], class_level: int | None) -> Catalogue:
    """`class_level` counts folders below DATA from 1; None finds it."""
    chains = Counter(_chain(path) for path in images)
    forced = None if class_level is None else _checked(class_level, chains) - 1
    part_level, part_of = _find_parts(chains, forced)
    by_part = _by_part(chains, part_level, part_of)
    levels = (
        _class_levels(by_part, part_level) if forced is None else dict.fromkeys(by_part, forced)
    )
    places = {
        chain: (part, levels[part])
        for part, members in by_part.items()
        for chain in members
        if 0 <= levels[part] < len(chain)
    }
    if not places:
        raise InputError(
            "The images are not in class folders. Put each class in a folder of its own and give "
            "the folder above those, or give a table with a path and a label column."
        )
    entries = [
        _entry(path, source, *places[_chain(path)], part_level)
        for path, source in images.items()
        if _chain(path) in places
    ]
    example = next((entry for entry in entries if entry.part == "train"), entries[0])
    level = levels[example.part] + 1
    how = f"named by folder level {level}, as in {'/'.join(_chain(example.path)[:level])}"
    loose = {path: source for path, source in images.items() if _chain(path) not in places}
    notes = _loose_notes(loose) + (_level_note(entries, level) if forced is None else [])
    return catalogue_of(entries, how=how, notes=notes)


def _chain(path: str) -> Chain:
    return tuple(path.split("/")[:-1])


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
    chain = _chain(path)
    below = [name for place, name in enumerate(chain) if place > level and place != part_level]
    return Entry(
        path=path,
        source=source,
        label=chain[level],
        part=part,
        subfolder=tidied(below[0]) if below else None,
        problem=source.reason if isinstance(source, MissingSource) else None,
    )


def _names_at(level: int, chains: Collection[Chain]) -> set[str]:
    return {chain[level] for chain in chains if level < len(chain)}


def _find_parts(chains: Chains, class_level: int | None) -> tuple[int | None, dict[str, Part]]:
    """The level of the train, val and test folders, and the part that each one stands for."""
    has_branched = False
    lone: tuple[int | None, dict[str, Part]] = None, {}
    for level in range(max(map(len, chains))):
        names = _names_at(level, chains)
        parts = {} if level == class_level else _parts_among(names)
        inside = sum(n for c, n in chains.items() if level < len(c) and c[level] in parts)
        if has_branched:  # as in cat/train and dog/train; a lone cat/test is just a subfolder
            if len(set(parts.values())) > 1 and inside > 0.9 * chains.total():
                return level, parts
        elif parts and len(names) == 1:  # the only part, or a wrapper that is named like one
            lone = level, parts
        elif parts and (len(parts) == len(names) or _are_parts_among_others(chains, level, parts)):
            return level, parts
        has_branched = has_branched or len(names) > 1
    return lone


def _parts_among(names: Collection[str]) -> dict[str, Part]:
    parts = {name: part for name in names if (part := part_named(name))}
    # seg_train and seg_test are parts, as they share the rest; train_station and test_tube do not.
    by_rest: dict[str, dict[str, Part]] = defaultdict(dict)
    for name in names:
        if found := part_within(name):
            by_rest[found[1]][name] = found[0]
    for family in by_rest.values():
        if "train" in family.values() and len(set(family.values())) > 1:
            parts |= family
    return parts


def _are_parts_among_others(chains: Chains, level: int, parts: Mapping[str, Part]) -> bool:
    """Tell train and test beside `extra` from the class `train` beside `car` and `bus`."""
    inner = [c for c in chains if len(c) > level + 1 and c[level] in parts]
    if len(_names_at(level + 1, inner)) < 2 and len(set(parts.values())) == 1:
        return False
    if len(set(parts.values())) > 1:
        return bool(inner)
    others = sorted(_names_at(level, chains) - set(parts), key=natural_key)
    if all(len(c) > level + 1 for c in chains if len(c) > level) and not (
        _names_at(level + 1, inner) & _names_at(level + 1, chains.keys() - inner)
    ):
        return False  # every folder has subfolders of its own, as classes with groups do
    name = some_of(parts)
    raise InputError(
        f"The folder {name} could be a class beside {some_of(others)}, or a part that holds the "
        f"classes. If it is a class, use --class-level {level + 1}. If not, give that folder as "
        "DATA, or name the others val and test."
    )


def _by_part(
    chains: Chains, level: int | None, part_of: Mapping[str, Part]
) -> dict[Part | None, Chains]:
    if level is None:
        return {None: chains}
    by_part: dict[Part | None, Chains] = defaultdict(Counter)
    for chain, count in chains.items():
        if level < len(chain) and chain[level] in part_of:
            by_part[part_of[chain[level]]][chain] = count
    return by_part


def _class_levels(
    by_part: Mapping[Part | None, Chains], part_level: int | None
) -> dict[Part | None, int]:
    """The class level of each part, or -1. One part may have a wrapping folder of its own."""
    start = 0 if part_level is None else part_level + 1
    pooled: Chains = sum(by_part.values(), Counter())
    if part_level is not None and max(map(len, pooled)) == start:  # as in cat/train/1.jpg
        above = Counter(chain[:part_level] for chain in pooled)
        branches = _branching_level(above, 0)
        return dict.fromkeys(by_part, -1 if branches is None else branches)
    reference = by_part.get("train", pooled)
    level = _branching_level(reference, start)
    if level is None:  # a single class
        level = max(len(reference.most_common(1)[0][0]) - 1, start)
    classes = set(map(folded, _names_at(level, reference)))

    def best_level(chains: Chains) -> int:
        def shared(candidate: int) -> int:
            return len(classes.intersection(map(folded, _names_at(candidate, chains))))

        return max([level, *range(start, max(map(len, chains)))], key=shared)

    return {part: best_level(chains) for part, chains in by_part.items()}


def _branching_level(chains: Chains, start: int) -> int | None:
    levels = range(start, max(map(len, chains)))
    return next((level for level in levels if len(_names_at(level, chains)) > 1), None)


def _loose_notes(loose: Mapping[str, ImageSource]) -> list[str]:
    dead = [path for path, source in loose.items() if isinstance(source, MissingSource)]
    kinds = {"dead link": dead, "image": [path for path in loose if path not in dead]}
    why = " outside the class folders"
    return [left_out_note(paths, kind, why) for kind, paths in kinds.items() if paths]


def _level_note(entries: list[Entry], level: int) -> list[str]:
    subfolders: dict[str, set[str | None]] = defaultdict(set)
    for entry in entries:
        subfolders[entry.label].add(entry.subfolder)
    first, *others = subfolders.values()
    if not others or len(first) < 2 or None in first or any(other != first for other in others):
        return []
    names = some_of(sorted(map(str, first), key=natural_key))
    return [
        f"Every class has the same subfolders ({names}). "
        f"If those are the classes, use --class-level {level + 1}."
    ]
