"""Telling segmentation masks from the images that they belong to."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pixelproof.data.images.decoding import decode
from pixelproof.data.images.opening import Picture, blaming, open_content
from pixelproof.data.images.options import DecodeOptions
from pixelproof.data.names import is_generic, words
from pixelproof.data.storage.sources import ImageSource, UnreadableImage

_SURE = r"masks?|seg(?:m|s|mentations?|mask|map)?|gt|ground[\W_]?truths?"
_MAYBE = r"labels?|ann(?:o|ot|otations?)?|trimaps?|mattes?|alpha|lesion|roi|manual|binary"
_WORD = re.compile(rf"(?:^| )({_SURE}|{_MAYBE})(?: |$)")
_AFFIX = re.compile(
    rf"(?i)(?:[\W_]+|(?<=\d))({_SURE}|{_MAYBE})[\W_]*\d*$|^({_SURE}|{_MAYBE})(?![a-z])"
)
_IMAGE_AFFIX = re.compile(r"(?i)[\W_]+(?:image|img|rgb|raw|sat)$|^(?:image|img)[\W_]*")
_SAMPLE = 5
_MOST_LEVELS = 32


@dataclass(frozen=True)
class Masks:
    paths: frozenset[str]
    of_image: Mapping[str, ImageSource]


@dataclass(frozen=True)
class _Union:
    """One image's several masks, as one."""

    name: str
    masks: tuple[ImageSource, ...]

    def content(self) -> NDArray[np.uint8]:
        layers = [decode(mask, DecodeOptions()).max(axis=-1) for mask in self.masks]
        marked = [Image.fromarray(layer > layer.max() / 4) for layer in layers]
        union = np.any([np.asarray(each.resize(marked[0].size)) for each in marked], axis=0)
        return np.where(union, 255, 0).astype(np.uint8)


def find_masks(files: Mapping[str, ImageSource]) -> Masks:
    """A name only suggests a mask, since `masks/` may hold photos of face masks.

    Files that are named alike count as masks if their place leaves no doubt, or if they look like
    masks while the other images do not.
    """
    kinds: dict[tuple[str, str], list[str]] = defaultdict(list)
    folders = {folder: _mask_folder(folder) for folder in set(map(posixpath.dirname, files))}
    for path in files:
        affix = _AFFIX.search(_stem(path))
        word = (affix[1] or affix[2]).lower() if affix else ""
        kinds[folders[posixpath.dirname(path)], word].append(path)
    if len(kinds) == 1 or not (images := kinds.pop(("", ""), [])):
        return Masks(frozenset(), {})
    by_stem = defaultdict(list)
    for path in images:
        by_stem[_shared_name(_stem(path))].append(path)
    paths, of_image = set(), dict[str, ImageSource]()
    for (folder, word), named in kinds.items():
        pairs = {path: image for path in named if (image := _image_of(path, by_stem))}
        is_paired = len(pairs) >= len(named) / 2
        is_sure = any(re.fullmatch(_SURE, name) for name in (word, *words(folder), folder.lower()))
        if (is_paired and is_sure and _is_placed_as_mask(folder, word, pairs)) or (
            (is_paired or is_sure)
            and look_like_masks(named, files)
            and not look_like_masks(images, files)
        ):
            paths.update(named)
            own = defaultdict(list)
            for path, image in pairs.items():
                own[image].append(files[path])
            of_image = {image: _as_one(masks) for image, masks in own.items()} | of_image
    return Masks(frozenset(paths), of_image)


def _as_one(masks: Sequence[ImageSource]) -> ImageSource:
    return masks[0] if len(masks) == 1 else _Union(masks[0].name, tuple(masks))


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def _shared_name(stem: str) -> str:
    return " ".join(words(_IMAGE_AFFIX.sub("", stem)))


def _mask_folder(folder: str) -> str:
    """The last folder on the way that is named as if it held masks."""
    return next(
        (name for name in folder.split("/")[::-1] if _WORD.search(" ".join(words(name)))), ""
    )


def _image_of(mask: str, by_stem: Mapping[str, list[str]]) -> str | None:
    """Of the images with the mask's name, the one whose folders are most like the mask's."""
    stem = _shared_name(_AFFIX.sub("", _stem(mask), count=1))
    own = set(words(posixpath.dirname(mask)))

    def likeness(image: str) -> tuple[int, bool, int]:
        theirs = set(words(posixpath.dirname(image)))
        return len(own & theirs), "test" in theirs - own, -len(theirs - own)

    # In ground_truth/crack/003/000.png, the folder names the image, unless one is 003/000.png.
    folder = posixpath.basename(posixpath.dirname(mask))
    namesakes = by_stem.get(stem, [])
    if not _mask_folder(folder) and not any(folder in path.split("/") for path in namesakes):
        namesakes = by_stem.get(_shared_name(folder)) or namesakes
    return max(namesakes, key=likeness, default=None)


def _is_placed_as_mask(folder: str, word: str, pairs: Mapping[str, str]) -> bool:
    """As in x_mask.png beside x.png, masks/ beside images/, or ground_truth/."""
    if "truth" in folder.lower():
        return True
    mask, image = (path.split("/")[:-1] for path in next(iter(pairs.items())))
    own = set(image) - set(mask)
    return (bool(word) and mask == image) or (bool(folder and own) and all(map(is_generic, own)))


def look_like_masks(paths: Sequence[str], files: Mapping[str, ImageSource]) -> bool:
    sample = paths[:: 1 + len(paths) // _SAMPLE]
    return sum(_has_few_levels(files[path]) for path in sample) > len(sample) / 2


def _has_few_levels(source: ImageSource) -> bool:
    try:
        with blaming(source):
            opened = open_content(source.content(), None)
            pixels = np.atleast_3d(
                np.asarray(opened.load() if isinstance(opened, Picture) else opened.values)
            )
    except UnreadableImage:
        return False
    step = 1 + min(pixels.shape[:2]) // 256
    pixels = pixels[::step, ::step].reshape(-1, pixels.shape[2])
    if opened.format == "JPEG":  # which blurs the edges of a black and white mask
        return bool(np.mean((pixels < 24) | (pixels > 231)) > 0.95)
    return len(np.unique(pixels, axis=0)) <= _MOST_LEVELS
