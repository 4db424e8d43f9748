"""How the names of files, classes and parts are sorted, compared and recognised."""

import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Literal

from pixelproof.stats.wording import counted

Part = Literal["train", "val", "test"]
GOOD_NAMES = ("good", "ok", "normal", "pass", "healthy")  # of a class without defects

_PARTS: dict[str, Part] = {
    **dict.fromkeys(("train", "training", "trainval"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "validate", "dev", "eval"), "val"),
    **dict.fromkeys(("test", "testing", "holdout"), "test"),
}
_PART_WORD = re.compile(
    rf"(?<![a-z])({'|'.join(sorted(_PARTS, key=len, reverse=True))})(?=set|data|images|[^a-z]|$)"
)
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]+|\d+")
_GENERIC = re.compile(
    r"(jpe?g)?images?|imgs?|photos?|pictures?|pics?|videos?|clips?|frames?|scans?|files?|dicom|dcm"
    r"|data(set)?|set|jpe?g|png|raw|all|unknown|unlabell?ed|unsorted|" + "|".join(_PARTS)
)
_STORAGE = re.compile(
    r"(.*[\W_])?(part|batch|chunk|shard|vol(ume)?|dis[ck]|folder|dir|(sub)?set|fold|archive|upload"
    r"|export|images?|imgs?|photos?|data)([\W_]*\d+|[\W_]+[a-z])"
)
_UNLABELLED = re.compile(
    r"(unlabell?ed|unsorted|to[\W_]?(label|predict)|predict(ions?)?|inference)([\W_]?(images|data))?"
)
_DEFECTIVE = re.compile(
    r"defect\w*|anomal\w+|abnormal|bad|ng|nok|fail\w*|fault\w*|reject\w*|scrap|damaged?|broken"
)
CODE_LENGTH = 2  # in labels this short, such as a and A or Aa and AA, case is the meaning
_STRAY_MARKS = re.compile(r"""^['"‘“]+|[\s.,;:!。、'"’”]+$""")
_BETWEEN_WORDS = re.compile(r"(?<=[^\W\d_])[-_](?=[^\W\d_])")
_WHOLE_FLOAT = re.compile(r"^(-?\d+)\.0$")
_NUMBERS = re.compile(r"(\d{1,30})")


@lru_cache(maxsize=4096)  # folder names recur in every path
def natural_key(name: str) -> tuple[tuple[str | int, ...], str]:
    """Sort as people do: numbers by value, letters whatever their case.

    >>> sorted(["10", "b", "2", "A"], key=natural_key)
    ['2', '10', 'A', 'b']
    """
    pieces = _NUMBERS.split(folded(name))  # text and numbers alternate
    return tuple(int(piece) if place % 2 else piece for place, piece in enumerate(pieces)), name


def tidied(name: str) -> str:
    r"""A name without its outer spaces, in one Unicode form.

    >>> tidied(b" caf\xc3\xa9".decode("ascii", "surrogateescape"))
    'café'
    """
    # Under an ASCII locale, Python leaves the bytes of a UTF-8 file name undecoded.
    name = name.encode(errors="surrogateescape").decode(errors="surrogateescape")
    return unicodedata.normalize("NFC", name.strip())


def folded(name: str) -> str:
    """A tidied name without its letter case, and with any run of blanks as one space."""
    return tidied(" ".join(name.casefold().split()))


def cleaned(label: str) -> str:
    """Without what a keyboard, or a column of floats, adds. A number's other marks are meant."""
    text = unicodedata.normalize("NFKC", label).replace("\u200b", "").replace("\ufeff", "").strip()
    return (
        _STRAY_MARKS.sub("", text) if any(map(str.isalpha, text)) else _WHOLE_FLOAT.sub(r"\1", text)
    )


def plain(label: str) -> str:
    """
    >>> plain("ｇｏｏｄ."), plain("no_defect"), plain("-1."), plain("A+"), plain("2.0")
    ('good', 'no defect', '-1.', 'A+', '2')
    """
    return _BETWEEN_WORDS.sub(" ", cleaned(label))


def spelling_key(label: str) -> str:
    """The same for all spellings of a label."""
    return folded(plain(label))


def part_named(name: str) -> Part | None:
    return _PARTS.get(folded(name))


def part_within(name: str) -> tuple[Part, str] | None:
    """The part that a word of `name` stands for, and the rest of the name.

    >>> part_within("seg_Train"), part_within("contest")
    (('train', 'seg_'), None)
    """
    found = _PART_WORD.search(folded(name))
    return (_PARTS[found[1]], _PART_WORD.sub("", folded(name), count=1)) if found else None


def part_of_path(path: str) -> Part | None:
    """As in test.csv or test/metadata.csv."""
    return next((found[0] for found in map(part_within, path.split("/")[::-1]) if found), None)


def words(name: str) -> list[str]:
    """
    >>> words("ISIC2018_GroundTruth")
    ['isic', '2018', 'ground', 'truth']
    """
    return [word.casefold() for word in _WORDS.findall(name)]


@lru_cache(maxsize=4096)
def is_generic(name: str) -> bool:
    """Whether a name, such as images or test_data, says nothing of what an image shows."""
    own = [word for word in words(name) if not word.isdecimal()]
    return bool(own) and all(map(_GENERIC.fullmatch, own))


def is_storage(name: str) -> bool:
    """Whether a folder is named as one of several that share out the files, such as part_2."""
    return _STORAGE.fullmatch(folded(name)) is not None


def is_unlabelled(name: str) -> bool:
    return _UNLABELLED.fullmatch(folded(name)) is not None


def names_defects(name: str) -> bool:
    """
    >>> names_defects("Defective_parts"), names_defects("no defect"), names_defects("bottles")
    (True, False, False)
    """
    own = words(name)
    is_denied = not {"no", "non", "not", "without", "free"}.isdisjoint(own)
    return any(map(_DEFECTIVE.fullmatch, own)) and not is_denied


def numbered_names(stem: str, first: int = 1) -> Iterator[str]:
    """Names to try for something new: run, run-2, run-3 and so on."""
    return (stem if number == 1 else f"{stem}-{number}" for number in itertools.count(first))


def some_of(names: Iterable[str], at_most: int = 3) -> str:
    """
    >>> some_of("abcde")
    'a, b, c and 2 more'
    """
    listed = list(names)
    more = f" and {len(listed) - at_most:,} more" if len(listed) > at_most else ""
    return ", ".join(listed[:at_most]) + more


def left_out_note(paths: Sequence[str], noun: str, why: str = "") -> str:
    return f"Left out {counted(len(paths), noun)}{why}: {some_of(paths)}."
