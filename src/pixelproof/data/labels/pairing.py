"""Finding the image that a mask or a label file belongs to."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from functools import lru_cache

from pixelproof.data.names import is_generic, part_named, part_of_path, some_of, words
from pixelproof.errors import InputError

_MASK_WORD = re.compile(
    r"\w*(masks?|annot|annotations?|labels?)|seg(m|s|map|ments?|mentations?)?|gts?|(ground)?truths?"
    r"|ann[os]?|lbls?|targets?|semantic|trimaps?|mattes?|alpha|lesion|roi|manual|binary|instances?"
)
_HINT = re.compile(r"(?i)ma[snt]|ann|label|seg|gt|tr[ui]|lbl|targ|alpha|lesion|roi|binary|inst")
_IMAGE_WORDS = re.compile(
    r"(?i)leftimg8bit|(?<![a-z])(image|img|rgb|raw|sat|training|test)s?(?![a-z])"
)
_FILLERS = frozenset(("ground", "fine", "class", "ids", "png", "jpg", "jpeg", "tif"))
_SECOND_BEST = re.compile(r"inst(ances?)?|objects?|colou?r(ed)?|rgb|vi[sz]\w*|overlays?|previews?")
_NO_CLASS = re.compile(r"\d+|.|rater|annotator|expert|reader|observer|old|new|pred\w*|copy|final")


def stem_of(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


@lru_cache(maxsize=4096)
def _place(folder: str) -> tuple[str, ...]:
    """What a folder's path says beyond the kind of its files."""
    own = [w for w in words(folder) if not _MASK_WORD.fullmatch(w) and w not in _FILLERS]
    return tuple(part_named(w) or w for w in own if part_named(w) or not is_generic(w))


def closest(path: str, images: Sequence[str]) -> str | None:
    """Of images with one name, the one that lies most like the file `path`, and in its part."""
    own, part = set(_place(posixpath.dirname(path))), part_of_path(posixpath.dirname(path))

    def likeness(image: str) -> tuple[int, ...]:
        theirs = set(_place(posixpath.dirname(image)))
        named = (stem_of(image) in path) + (posixpath.basename(image) in path)
        return len(own & theirs), "test" in theirs, -len(theirs), named

    ranks = {
        image: likeness(image)
        for image in images
        if part is None or part_of_path(posixpath.dirname(image)) in (part, None)
    }
    best = max(ranks.values(), default=None)
    found = [image for image, rank in ranks.items() if rank == best]
    return found[0] if len(found) == 1 else None


class Namesakes:
    """Images by a key of their names."""

    def __init__(self, images: Collection[str], key: Callable[[str], Hashable]) -> None:
        self._key = key
        self._anywhere: dict[Hashable, list[str]] = defaultdict(list)
        self._in_place: dict[Hashable, list[str]] = defaultdict(list)
        for image in images:
            name = key(stem_of(image))
            self._anywhere[name].append(image)
            self._in_place[name, _place(posixpath.dirname(image))].append(image)

    def find(self, path: str, name: str, may_be: Callable[[str], bool] = bool) -> str | None:
        """The image called `name` that the file `path` belongs to."""
        key, place = self._key(name), _place(posixpath.dirname(path))
        near = list(filter(may_be, self._in_place.get((key, place), [])))
        far = (image for image in self._anywhere.get(key, []) if not _lie_apart(path, image))
        return closest(path, near or list(filter(may_be, far)))


def _lie_apart(path: str, image: str) -> bool:
    """As labels/site2/ and images/site1/ do."""
    one, other = (_place(posixpath.dirname(each)) for each in (path, image))
    return len(one) == len(other) and one != other and path.count("/") == image.count("/") > 1


def mask_words(paths: Collection[str]) -> dict[str, tuple[str, ...]]:
    """The words that suggest a mask, for each path that has more of them than others have."""
    found = {
        path: tuple(filter(_MASK_WORD.fullmatch, words(path))) if _HINT.search(path) else ()
        for path in paths
    }
    fewest = min(found.values(), key=len, default=())  # as in a folder round the whole set
    return {
        path: tuple((Counter(own) - Counter(fewest)).elements())
        for path, own in found.items()
        if len(own) > len(fewest)
    }


def pair_masks(paths: Collection[str]) -> dict[str, list[str]]:
    """Each image's possible masks: its namesakes with more words for a mask in their paths."""
    marks = mask_words(paths)
    images, pairs = Namesakes(paths if marks else (), _bare_name), defaultdict(list)
    for mask in marks:
        if image := _image_of(mask, images, marks):
            pairs[image].append(mask)
    return pairs


def _bare_name(stem: str) -> tuple[str, ...]:
    """
    >>> _bare_name("IMG_007_mask"), _bare_name("7.jpg")
    (('7',), ('7',))
    """
    own = (w for w in words(_IMAGE_WORDS.sub(" ", stem)) if w not in _FILLERS)
    return tuple(word.lstrip("0") for word in own if not _MASK_WORD.fullmatch(word))


def _image_of(mask: str, images: Namesakes, marks: Mapping[str, Sequence[str]]) -> str | None:
    def find(name: str) -> str | None:
        return images.find(mask, name, lambda image: len(marks.get(image, ())) < len(marks[mask]))

    # A folder may hold all the masks of the image that it is named after.
    folder = next((name for name in mask.split("/")[-2:-4:-1] if _bare_name(name)), "")
    owner = find(folder) if folder else None
    if owner and folder not in owner.split("/")[:-1]:
        return owner
    own = words(stem := stem_of(mask))
    # Whatever follows a word for a mask may go, as in x_mask_2; so may a last word, as in x_L.
    ends = [n for n, word in enumerate(own) if n and _MASK_WORD.fullmatch(word)]
    if len(own) > 1 and own[-1].isalpha():
        ends.append(len(own) - 1)
    names = [stem, *(" ".join(own[:end]) for end in ends)]
    return next(filter(None, map(find, names)), owner)


def best_masks(masks: Sequence[str], image: str) -> list[str]:
    """Exports often hold the same masks again, by object or coloured for viewing."""

    def rank(mask: str) -> tuple[bool, bool]:
        kind = _kind(mask, image)  # Cityscapes' labelTrainIds are the ones to train on
        return not any(map(_SECOND_BEST.fullmatch, kind)), {"train", "ids"} <= set(kind)

    best = max(map(rank, masks)) if len(masks) > 1 else None
    return [mask for mask in masks if best is None or rank(mask) == best]


def choose_masks(pairs: Mapping[str, Sequence[str]]) -> dict[str, list[tuple[str, str]]]:
    """Of each image's masks, those to use, with a class where each class has its own files."""
    chosen = {image: best_masks(own, image) for image, own in pairs.items()}
    kinds = {mask: _kind(mask, image) for image, own in chosen.items() for mask in own}
    used = set(kinds.values())
    shared = set.intersection(*map(set, used or [()]))
    names = {kind: [word for word in _place(" ".join(kind)) if word not in shared] for kind in used}
    are_classes = len(used) > 1 and all(
        name and not any(_NO_CLASS.fullmatch(word) or part_named(word) for word in name)
        for name in names.values()
    )
    for image, own in chosen.items():
        if not are_classes and len({kinds[mask] for mask in own}) > 1:
            raise InputError(
                f"{image} has several masks ({some_of(own)}). Move all but one kind away, or give "
                "a table with a path and a mask column."
            )
    return {
        image: [(mask, "_".join(names[kinds[mask]]) if are_classes else "") for mask in own]
        for image, own in chosen.items()
    }


def _kind(mask: str, image: str) -> tuple[str, ...]:
    """The words that a mask's path adds to its image's. Numbered masks are of one kind."""
    added = words(posixpath.dirname(mask))
    if _bare_name(stem_of(image)) != _bare_name(posixpath.basename(posixpath.dirname(mask))):
        is_namesake = set(_bare_name(stem_of(image))) <= set(_bare_name(stem_of(mask)))
        added += [word for word in words(stem_of(mask)) if is_namesake and word.isalpha()]
    return tuple(Counter(added) - Counter(words(posixpath.splitext(image)[0])))
