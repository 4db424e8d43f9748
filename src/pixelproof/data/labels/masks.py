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
from pixelproof.data.labels.pairing import best_masks, mask_words, pair_masks
from pixelproof.data.names import is_generic
from pixelproof.data.storage.sources import ImageSource, UnreadableImage

_SURE = re.compile(r"masks?|seg(m|s|mentations?|mask|map)?|gt|(ground)?truths?")
_SAMPLE = 5
_MOST_LEVELS = 32


@dataclass(frozen=True)
class Masks:
    paths: frozenset[str]
    paths_of_image: Mapping[str, Sequence[str]]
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
    marks, pairs = mask_words(files), pair_masks(files)
    images = [path for path in files if path not in marks]
    image_of = {mask: image for image, own in pairs.items() for mask in own}
    kinds = defaultdict(list)
    for path, own in marks.items():
        kinds[own].append(path)
    paths = set()
    for own, named in kinds.items():
        paired = [path for path in named if path in image_of]
        is_paired, is_sure = len(paired) >= len(named) / 2, any(map(_SURE.fullmatch, own))
        if (is_paired and _is_placed_as_mask(paired[0], image_of[paired[0]], own)) or (
            (is_paired or is_sure)
            and look_like_masks(named, files)
            and not look_like_masks(images, files)
        ):
            paths.update(named)
    by_image, joined = {}, {}
    for image, named in pairs.items():
        if image not in paths and (masks := [path for path in named if path in paths]):
            by_image[image] = masks
            joined[image] = _as_one([files[path] for path in best_masks(masks, image)])
    return Masks(frozenset(paths), by_image, joined)


def _as_one(masks: Sequence[ImageSource]) -> ImageSource:
    return masks[0] if len(masks) == 1 else _Union(masks[0].name, tuple(masks))


def _is_placed_as_mask(mask: str, image: str, marks: Sequence[str]) -> bool:
    """As in x_mask.png beside x.png, masks/ or labels/ beside images/, or ground_truth/."""
    folder, theirs = posixpath.dirname(mask), posixpath.dirname(image)
    own = set(theirs.split("/")) - set(folder.split("/"))
    is_beside = bool(own) and all(map(is_generic, own))
    if any(map(_SURE.fullmatch, marks)):
        return is_beside or folder == theirs or "truth" in folder.lower()
    return is_beside and any(word.startswith(("label", "ann")) for word in marks)


def look_like_masks(paths: Sequence[str], files: Mapping[str, ImageSource]) -> bool:
    sample = paths[:: 1 + len(paths) // _SAMPLE]
    return sum(_has_few_levels(files[path]) for path in sample) > len(sample) / 2


def _has_few_levels(source: ImageSource) -> bool:
    try:
        with blaming(source):
            opened = open_content(source.content(), None)
            pixels = np.atleast_3d(
                np.asarray(opened.image if isinstance(opened, Picture) else opened.values)
            )
    except UnreadableImage:
        return False
    step = 1 + min(pixels.shape[:2]) // 256
    pixels = pixels[::step, ::step].reshape(-1, pixels.shape[2])
    if opened.format == "JPEG":  # which blurs the edges of a black and white mask
        return bool(np.mean((pixels < 24) | (pixels > 231)) > 0.95)
    return len(np.unique(pixels, axis=0)) <= _MOST_LEVELS
