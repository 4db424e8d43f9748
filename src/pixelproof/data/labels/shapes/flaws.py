"""What was wrong with a set's boxes or masks, and what was done about it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from pixelproof.data.names import some_of
from pixelproof.stats.wording import counted

# For each kind: what is counted, and the sentence.
_FAULTS = {
    "missing": ("image", "Left out {} with no mask or label file"),
    "unlisted": ("image", "Left out {} that the annotations do not list"),
    "no image": ("annotation", "Left out {} whose image was not found"),
    "damaged": ("image", "Left out {} whose annotation cannot be read"),
    "other shape": ("image", "Left out {} annotated at another size and shape"),
    "other size": ("image", "Scaled the annotations of {}, which were made at another size"),
    "stray values": ("mask", "Ignored stray values in {}"),
    "empty mask": ("empty mask", "Kept {}, with nothing but background"),
    "empty box": ("object", "Dropped {} of no size"),
    "doubled": ("object", "Dropped {} that repeated another"),
    "outside": ("object", "Dropped {} outside the image"),
    "clipped": ("object", "Clipped {} at the edge of the image"),
    "other kind": ("shape", "Dropped {} of another kind than the rest, such as lines or points"),
}
_REMARKS = {
    "turned": ("photo", "Turned the annotations of {}, which were made before the EXIF rotation"),
    "no objects": ("image", "Kept {} with no object"),
    "crowd": ("object", "Ignored {} marked as a crowd or as difficult, in learning and scoring"),
    "no outline": ("object", "Ignored the pixels of {} with a box but no outline"),
}


@dataclass(frozen=True)
class Flaw:
    kind: str
    paths: tuple[str, ...]  # of the images
    count: int  # of objects, where those are at fault

    @property
    def is_fault(self) -> bool:
        """As against a remark on how sound data was read."""
        return self.kind in _FAULTS

    @property
    def summary(self) -> str:
        noun, sentence = (_FAULTS | _REMARKS)[self.kind]
        return sentence.format(counted(self.count, noun))

    @property
    def note(self) -> str:
        return f"{self.summary}: {some_of(self.paths)}."


def flaws_of(found: Iterable[tuple[str, str]]) -> tuple[Flaw, ...]:
    """From a kind and a path for each time that one was seen."""
    paths = defaultdict(list)
    for kind, path in found:
        paths[kind].append(path)
    kinds = [kind for kind in _FAULTS | _REMARKS if kind in paths]
    return tuple(Flaw(kind, tuple(dict.fromkeys(paths[kind])), len(paths[kind])) for kind in kinds)
