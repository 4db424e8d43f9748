"""Labels from file names, as in cat.0.jpg."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Mapping

from pixelproof.data.labels.catalogue import Catalogue, Entry
from pixelproof.data.labels.parts import parts_of
from pixelproof.data.labels.spelling import merge_spellings
from pixelproof.data.names import Part, folded, is_generic, natural_key, some_of
from pixelproof.data.storage.sources import ImageSource, problem_of
from pixelproof.errors import InputError

_USUAL_PATTERNS = (
    r"^(\D+?)[\W_]*\d",  # the words before a number
    r"^(\D+?)[\W_]+[^\W_]*\d",  # or before an id that may start with a letter
    r"\d[\W_]*([^\W\d_]\D*)\.\w+$",  # the words after the last number
)
_NO_LABEL = re.compile(
    r"(_?dsc[fn]?|dcim|pxl|dji|gopr|vid|mvi|mov|p|scan|screen ?shot|whatsapp|untitled|copy)"
    r"([\W_].*)?"
)
_EXAMPLE = r"For cat.12.jpg, use '^([a-z]+)\.'."


def read_file_names(images: Mapping[str, ImageSource], pattern: str) -> Catalogue:
    """The images that `pattern` matches, labelled by its first capture."""
    parts = parts_of(images)
    labels = _captured(_compiled(pattern), parts)
    if not labels:
        raise InputError(
            f"--label-pattern '{pattern}' matches no file, such as {next(iter(images))}. {_EXAMPLE}"
        )
    unlabelled = _unlabelled_parts(labels, parts)
    found = [
        Entry(
            path=path,
            source=(file := images[path]),
            annotation=label,
            part=part,
            problem=problem_of(file),
        )
        for path, label in labels.items()
        if (part := parts[path]) not in unlabelled
    ]
    entries, notes = merge_spellings(found, typed=True)
    how = f"taken from the file names, as '{entries[0].label}' from {entries[0].path}"
    return Catalogue(entries=entries, labels_from="file names", how=how, notes=notes)


def evident_pattern(paths: Collection[str]) -> str | None:
    """The usual pattern by which nearly all names give one of a few labels, if there is one."""
    parts = parts_of(paths)
    training = [path for path, part in parts.items() if part == "train"] or list(parts)
    readings: dict[tuple[tuple[str, str], ...], str] = {}
    for pattern in _USUAL_PATTERNS:
        labels = _captured(re.compile(pattern), training, whole_paths=False)
        is_new = not any(labels.items() <= set(earlier) for earlier in readings)
        if is_new and len(labels) >= 0.9 * len(training) and _are_labels(Counter(labels.values())):
            readings[tuple(labels.items())] = pattern
    if len(readings) > 1:
        choices = (
            f"{some_of(sorted({label for _, label in labels}, key=natural_key))} "
            f"(--label-pattern '{pattern}')"
            for labels, pattern in readings.items()
        )
        raise InputError(f"The file names could give the labels {' or '.join(choices)}. Give one.")
    return next(iter(readings.values()), None)


def _are_labels(counts: Counter[str]) -> bool:
    """As against ids, or the prefixes of two cameras."""
    if any(is_generic(label) or _NO_LABEL.fullmatch(folded(label)) for label in counts):
        return False
    shared = [count for count in counts.values() if count > 1]
    return len(shared) > 1 and sum(shared) >= 0.9 * counts.total()


def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise InputError(
            f"--label-pattern '{pattern}' is not a regular expression: {error}. {_EXAMPLE}"
        ) from error
    if not compiled.groups:
        raise InputError(f"--label-pattern '{pattern}' has no brackets round the label. {_EXAMPLE}")
    return compiled


def _captured(
    pattern: re.Pattern[str], paths: Collection[str], *, whole_paths: bool = True
) -> dict[str, str]:
    """From the file names; or from the whole paths, if the pattern matches no name."""
    matches = {path: pattern.search(posixpath.basename(path)) for path in paths}
    if whole_paths and not any(matches.values()):
        matches = {path: pattern.search(path) for path in paths}
    return {
        path: found[1].strip()
        for path, found in matches.items()
        if found and (found[1] or "").strip()
    }


def _unlabelled_parts(
    labels: Mapping[str, str], parts: Mapping[str, Part | None]
) -> set[Part | None]:
    """In test/12.jpg beside train/cat.1.jpg, what a pattern captures is no label."""
    trained = {folded(label) for path, label in labels.items() if parts[path] == "train"}
    if not any(character.isalpha() for label in trained for character in label):
        return set()  # measurements need not recur
    return set(parts.values()) - {
        parts[path] for path, label in labels.items() if folded(label) in trained
    }
