"""Ids as people write them: in headers, in cells and in paths."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from enum import IntEnum
from pathlib import PurePosixPath

from pixelproof.data.names import words

Names = Sequence[str | None]  # None for an image that has no name

_PATIENTS = "patient|subject|participant|volunteer|donor"
_SUBJECTS = f"{_PATIENTS}|subj|person|individual|animal|mouse"
_THINGS = (
    "case|study|series|visit|exam|accession|lesion|specimen|slide|plant|object|video|clip"
    "|sequence|seq|burst|serial"
)
_ID = "(instance)?u?id|identifier|no|nr|num|number|name|code|key"
_FACTORS = re.compile(
    r"site|cent(er|re)|hospital|clinic|institution|camera|scanner|device|machine|instrument"
    r"|vendor|manufacturer|source|operator|session|batch|plate|\b(day|date|lot|lab)\b"
)
_MISSING = {"", "-", "?", "na", "n/a", "#n/a", "nan", "none", "null", "unknown"}


class Rank(IntEnum):
    """How surely a kind of name marks groups. Of two that cross, the first is kept."""

    ASKED = 0  # by --groups
    SUBJECT = 1  # a patient, an animal or the like
    GROUP = 2  # a column called so
    ID = 3  # a lesion, a clip or the like; it may be a mere counter within each subject
    GUESS = 4  # nothing says what it is
    DOUBTFUL = 5  # an ID that goes with neither the labels nor the looks
    FACTOR = 6  # a site, a day or the like


def header_rank(header: str) -> Rank:
    """
    >>> [header_rank(each).name for each in ("Anon Patient ID", "study", "patient_age", "site")]
    ['SUBJECT', 'ID', 'GUESS', 'FACTOR']
    """
    spaced = " ".join(word for word in words(header) if word.isalpha())
    for nouns, rank in ((f"{_SUBJECTS}|pat|pt|mrn|dicom study", Rank.SUBJECT), (_THINGS, Rank.ID)):
        if re.fullmatch(f"(dicom )?({nouns})|(.* )?({nouns}) ?(instance )?({_ID})", spaced):
            return rank
    return Rank.FACTOR if _FACTORS.search(spaced) else Rank.GUESS


def id_or_none(cell: str) -> str | None:
    return None if cell.strip().lower() in _MISSING else cell


def id_parts(name: str) -> tuple[str, ...]:
    """An id's words and numbers, whatever their case, padding and punctuation.

    >>> id_parts("P-007") == id_parts("p7.0"), id_parts("1_12") == id_parts("11_2")
    (True, False)
    """
    text = re.sub(r"(?<=\d)[.,]0+$", "", unicodedata.normalize("NFKC", name).strip().casefold())
    parts = re.findall(r"\d+|[^\W\d_]+", text)
    return tuple(part.lstrip("0") or "0" for part in parts) or (text,)


def one_spelling(names: Names) -> list[str | None]:
    """The same text for all spellings of an id. A prefix that is the only one may be left off.

    >>> one_spelling(["P7", "007", None]), one_spelling(["A7", "B7"])
    (['7', '7', None], ['a 7', 'b 7'])
    """
    parts = {name: id_parts(name) for name in set(names) if name is not None}
    prefixed = [name for name, own in parts.items() if len(own) > 1 and own[0].isalpha()]
    if len({parts[name][0] for name in prefixed}) == 1:
        parts |= {name: parts[name][1:] for name in prefixed}
    return [None if name is None else " ".join(parts[name]) for name in names]


def ids_in_paths(paths: Sequence[str]) -> Iterator[tuple[str, str, Rank]]:
    """Each word that announces an id, as in patient7_left.png, with its expression and its rank."""
    present = set(re.findall("[a-z]+", " ".join(paths).lower()))
    for nouns, rank in ((_SUBJECTS, Rank.SUBJECT), (f"{_THINGS}|sub|pat|pt|p", Rank.ID)):
        for noun in nouns.split("|"):
            if present.isdisjoint([noun, f"{noun}id"]):
                continue
            expression = rf"(?i)(?<![a-z]){noun}(?:[ _-]?id)?[ _-]*((?:(?<=[ _-])[a-z])?\d+)"
            is_patient = noun in _PATIENTS.split("|")
            if is_patient or _recurs_in_a_folder(re.compile(expression), paths):
                yield noun, expression, rank


def _recurs_in_a_folder(pattern: re.Pattern[str], paths: Sequence[str]) -> bool:
    """For most images. The files cat/case1.png and dog/case1.png are merely numbered alike."""
    matches = [pattern.search(path) for path in paths]
    found = [(PurePosixPath(match.string).parent, match[1]) for match in matches if match]
    return 2 * len(found) > len(paths) and len(set(found)) < len(found)
