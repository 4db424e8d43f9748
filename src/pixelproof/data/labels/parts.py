"""Which folders are the train, val and test parts."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

from pixelproof.data.names import (
    Part,
    is_generic,
    is_unlabelled,
    natural_key,
    part_named,
    part_within,
    some_of,
)
from pixelproof.errors import InputError

Chain = tuple[str, ...]  # the folders from DATA down to an image
Chains = Counter[Chain]  # with the number of images in each


def chain_of(path: str) -> Chain:
    return tuple(path.split("/")[:-1])


def chains_of(paths: Collection[str]) -> Chains:
    """Without the folders whose names say that they hold unlabelled images."""
    chains = Counter(map(chain_of, paths))
    return Counter({c: n for c, n in chains.items() if not any(map(is_unlabelled, c))}) or chains


def names_at(level: int, chains: Collection[Chain]) -> set[str]:
    return {chain[level] for chain in chains if level < len(chain)}


def parts_of(paths: Collection[str]) -> dict[str, Part | None]:
    """Each path's part. Where there are parts, the paths outside them are left out."""
    chains = chains_of(paths)
    found = by_part(chains, *find_parts(chains, None))
    parts = {chain: part for part, members in found.items() for chain in members}
    return {path: parts[chain_of(path)] for path in paths if chain_of(path) in parts}


def find_parts(chains: Chains, class_level: int | None) -> tuple[int | None, dict[str, Part]]:
    """The level of the train, val and test folders, and the part that each one stands for."""
    has_branched = False
    lone: tuple[int | None, dict[str, Part]] = None, {}
    for level in range(max(map(len, chains))):
        names = names_at(level, chains)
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
    # So is test1 or public_test, if nothing but parts lies beside train or train_images.
    loosely = {name: found[0] for name in names if (found := part_within(name))}
    has_train = any(p == "train" and (n in parts or is_generic(n)) for n, p in loosely.items())
    if has_train and len(loosely) == len(names) and len(set(loosely.values())) > 1:
        return loosely
    return parts


def _are_parts_among_others(chains: Chains, level: int, parts: Mapping[str, Part]) -> bool:
    """Tell train and test beside `extra` from the class `train` beside `car` and `bus`."""
    inner = [c for c in chains if len(c) > level + 1 and c[level] in parts]
    if len(names_at(level + 1, inner)) < 2 and len(set(parts.values())) == 1:
        return False
    if len(set(parts.values())) > 1:
        return bool(inner)
    others = sorted(names_at(level, chains) - set(parts), key=natural_key)
    if all(len(c) > level + 1 for c in chains if len(c) > level) and not (
        names_at(level + 1, inner) & names_at(level + 1, chains.keys() - inner)
    ):
        return False  # every folder has subfolders of its own, as classes with groups do
    name = some_of(parts)
    raise InputError(
        f"The folder {name} could be a class beside {some_of(others)}, or a part that holds the "
        f"classes. If it is a class, use --class-level {level + 1}. If not, give that folder as "
        "DATA, or name the others val and test."
    )


def by_part(
    chains: Chains, level: int | None, part_of: Mapping[str, Part]
) -> dict[Part | None, Chains]:
    if level is None:
        return {None: chains}
    found: dict[Part | None, Chains] = defaultdict(Counter)
    for chain, count in chains.items():
        if level < len(chain) and chain[level] in part_of:
            found[part_of[chain[level]]][chain] = count
    return found
