"""Masks that are images: their values, and which class each value stands for."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixelproof.data.images.opening import Picture, blaming, open_content, orientation_of
from pixelproof.data.images.planes import upright
from pixelproof.data.labels.shapes.annotations import BACKGROUND, IGNORE, IGNORED, Legend, Size
from pixelproof.data.labels.shapes.formats import OBJECT
from pixelproof.data.labels.shapes.geometry import Frame, Shape, points_of
from pixelproof.data.labels.shapes.naming import class_name, key_of, valued_names
from pixelproof.data.names import folded, some_of
from pixelproof.data.storage.sources import ImageSource, UnreadableImage
from pixelproof.errors import InputError

# A value is an id or a grey level, or else a colour as minus its 24 bits.
Values = NDArray[Any]

_BACKGROUNDS = frozenset((BACKGROUND, "0", "bg", "unlabeled", "unlabelled"))
_MOST_VALUES = 70_000  # in one mask; more is a photo
_SMALL = 32  # ids below this look black
_JPEG_STEP = 32  # wider than the ripples that JPEG adds


def _read(source: ImageSource) -> tuple[NDArray[Any], str, list[int]]:
    """The stored numbers as H x W x C, upright; the format; and the palette."""
    with blaming(source):
        opened, palette = open_content(source.content(), None), []
        if isinstance(opened, Picture):
            image = opened.image
            image.load()
            palette = image.getpalette() or []
            stored = np.asarray(image.convert("L") if image.mode == "1" else image)
            pixels, opacity = np.atleast_3d(upright(stored, orientation_of(image))), None
            if pixels.shape[2] in (2, 4):
                pixels, opacity = pixels[..., :-1], pixels[..., -1]
        else:
            pixels, opacity = opened.values, opened.opacity
    if opacity is not None and opacity.min() < opacity.max():  # painted on a clear layer
        is_painted = opacity[..., np.newaxis] > 127
        pixels = np.where(is_painted, pixels if (pixels * is_painted).any() else np.uint8(255), 0)
    if pixels.dtype.kind == "f":
        pixels = np.nan_to_num(pixels, nan=-1).round()
    if pixels.dtype != np.uint8:
        pixels = np.where(pixels < 0, IGNORE, pixels).astype(np.int64)
    return pixels, opened.format, palette


def _values(pixels: NDArray[Any]) -> Values:
    is_grey = (pixels[..., 1:] == pixels[..., :1]).all(axis=2)
    if pixels.shape[2] < 3 or is_grey.all():
        return pixels[..., 0]
    red, green, blue = np.moveaxis(pixels.astype(np.int32), 2, 0)
    return np.asarray(np.where(is_grey, red, -(red << 16 | green << 8 | blue)))


def key_of_value(value: int) -> str:
    return str(value) if value >= 0 else f"#{-value:06x}"


def _colour(value: int) -> list[int]:
    return [value] * 3 if value >= 0 else list((-value & 0xFFFFFF).to_bytes(3))


def _tally(values: Values) -> dict[int, int]:
    found, counts = np.unique(values, return_counts=True)
    return dict(zip(found.tolist(), counts.tolist(), strict=True))


@dataclass(frozen=True, kw_only=True)
class Look:
    """What one mask holds."""

    source: ImageSource
    size: Size
    pixels: dict[int, int]  # of each value
    solid: set[int]  # the values that fill areas, as against the blur along an edge
    is_jpeg: bool
    palette: bytes

    @classmethod
    def at(cls, source: ImageSource) -> "Look":
        pixels, kind, palette = _read(source)
        if kind == "JPEG":
            pixels = np.minimum(np.round(pixels / _JPEG_STEP) * _JPEG_STEP, 255).astype(np.uint8)
        values = _values(pixels)
        if len(tally := _tally(values)) > _MOST_VALUES:
            raise UnreadableImage("a photo, not a mask", source.name)
        inner = values[1:-1, 1:-1]
        around = (values[:-2, :-2], values[:-2, 2:], values[2:, :-2], values[2:, 2:])
        flat = _tally(inner[np.logical_and.reduce([inner == each for each in around])])
        return cls(
            source=source,
            size=(values.shape[1], values.shape[0]),
            pixels=tally,
            solid={value for value, count in flat.items() if count > tally[value] / 5},
            is_jpeg=kind == "JPEG",
            palette=bytes(palette),
        )


@dataclass(frozen=True, kw_only=True)
class Coding:
    """How a set's masks are read."""

    names: Mapping[str, str]  # of each value; "*" names the rest
    threshold: int | None = None  # which first makes a blurred mask 0 and 255

    def name(self, value: int) -> str | None:
        return self.names.get(key_of_value(value), self.names.get("*"))

    def indexed(self, source: ImageSource, layer: str) -> tuple[NDArray[Any], list[str | None]]:
        """An index for each pixel, and the class of each index."""
        pixels = _read(source)[0]
        if self.threshold is not None:
            pixels = (pixels.max(axis=2, keepdims=True) > self.threshold) * np.uint8(255)
        values = _values(pixels)
        found = np.arange(256) if values.dtype == np.uint8 else np.union1d(values, [0])
        names = [layer if layer and value else self.name(value) for value in found.tolist()]
        return values if values.dtype == np.uint8 else np.searchsorted(found, values), names


@dataclass(frozen=True, eq=False)
class MaskFiles:
    """Paints an image's mask from its files, each over the one before."""

    files: Sequence[tuple[ImageSource, str]]
    coding: Coding
    frame: Frame

    def paint(self, positions: Mapping[str, int]) -> NDArray[np.uint8]:
        background = self.coding.name(0)
        mask = np.full(self.frame.size[::-1], positions.get(background or "", IGNORE), np.uint8)
        for file in self.files:
            index, names = self.coding.indexed(*file)
            index = self.frame.fitted(index)
            table = np.array([positions.get(name or "", IGNORE) for name in names], np.uint8)
            is_drawn = np.array([name != background for name in names])
            np.copyto(mask, table[index], where=is_drawn[index])
        return mask

    def boxes(self, background: str | None) -> list[Shape]:
        """One for each connected region, or for each number where masks number their objects."""
        from skimage.measure import label, regionprops

        shapes = []
        for file in self.files:
            index, names = self.coding.indexed(*file)
            index = self.frame.fitted(index)
            is_object = np.array([name not in (None, IGNORED, background) for name in names])
            regions = np.where(is_object[index], index.astype(np.int32) + 1, 0)
            is_numbered = "*" in self.coding.names and self.coding.threshold is None
            for each in regionprops(regions if is_numbered else label(regions)):
                top, left, bottom, right = each.bbox
                name = names[index[each.slice][each.image][0]]
                shapes.append(Shape(str(name), points_of([left, top, right, bottom])))
        return shapes


def find_coding(
    looks: Sequence[Look], given: Mapping[str, str], lines: Sequence[str], stored: Legend | None
) -> tuple[Coding, str]:
    """The coding, and a note on it.

    given: names from --classes, which win. lines: of a file that lists classes. stored: a run's.
    """
    pixels: Counter[int] = Counter()
    for look in looks:
        pixels.update(look.pixels)
    solid = set[int]().union(*(look.solid for look in looks))
    threshold, values = _without_blur(looks, pixels, solid)
    if threshold is not None and stored and len(stored.classes) > 2:
        raise _several_in_jpeg(looks)
    values.sort(key=lambda value: (value < 0, abs(value)))
    listed = _listed(lines, values, looks[0].palette)
    if stored and not listed:
        names = stored.values or {str(place): name for place, name in enumerate(stored.classes)}
    elif not (listed or "1" in given or threshold) and _number_objects(looks, values):
        names = {"0": BACKGROUND, "*": class_name(lines[0]) if len(lines) == 1 else OBJECT}
        if 255 in values and 254 not in values and max(values) == 255:
            names["255"] = IGNORED
    else:
        names = _default_names(looks, values, {*given, *listed}) | listed
    if stored and listed:  # under the names that the run gave them
        names = {key: stored.values.get(key, name) for key, name in names.items()}
    if "*" in given:
        names = {key: name for key, name in names.items() if key == "0" or name == IGNORED}
    names = {key: given.get(name, name) for key, name in names.items()} | _by_value(given)
    coding = Coding(names=names, threshold=threshold)
    _require_fit(coding, values, given, listed.values())
    return coding, _note(coding, values)


def _by_value(given: Mapping[str, str]) -> dict[str, str]:
    return {key: name for key, name in given.items() if key[0] in "#*" or key.isdecimal()}


def _without_blur(
    looks: Sequence[Look], pixels: Counter[int], solid: set[int]
) -> tuple[int | None, list[int]]:
    """A threshold if the masks are binary with soft edges; and the values that are meant."""
    is_jpeg = any(look.is_jpeg for look in looks)
    tones = [value for value, _ in pixels.most_common() if max(_colour(value)) >= _SMALL]
    brightest = max(max(_colour(value)) for value in pixels)
    # Tiny numbered objects fill no area either, but their commonest number is not a bright one.
    is_bright = bool(tones) and (tones[0] < 0 or 255 >= tones[0] >= max(0.9 * brightest, 128))
    is_blurred = is_bright and len(pixels.keys() - solid) > max(8, len(solid))
    if not is_jpeg and not is_blurred:
        return None, list(pixels)
    filled = [_colour(value) for value in tones if value in solid] or [[brightest] * 3]
    level = int(np.max(filled))
    halfway = sum(
        n for value, n in pixels.items() if level / 4 < max(_colour(value)) < level * 0.75
    )
    if tones and np.ptp(filled, axis=0).max() <= _JPEG_STEP and halfway < pixels.total() / 5:
        return level // 2, [0, 255]
    if is_jpeg:
        raise _several_in_jpeg(looks)
    return None, list(solid)


def _several_in_jpeg(looks: Sequence[Look]) -> InputError:
    name = max(looks, key=lambda look: (look.is_jpeg, len(look.solid))).source.name
    return InputError(
        f"Masks such as {name} are JPEG or blurred, and do not hold one bright class on black. "
        "Blur mixes the values of several classes. Export the masks again, as PNG."
    )


def _number_objects(looks: Sequence[Look], values: Sequence[int]) -> bool:
    """Whether each value is one object, as against a class that may lie in many places."""
    from skimage.measure import label

    held = [look.pixels.keys() - {0, 255} for look in looks]
    counts = {len(each) for each in held}
    # Classes leave gaps in an image's ids and recur; objects count up, or get random colours.
    count_up = sum(each == set(range(1, len(each) + 1)) for each in held) > 0.9 * len(held)
    are_fresh = len(values) > min(IGNORE, max(20, sum(map(len, held)) / 2))
    if not (are_fresh or max(counts) > 30 or (count_up and max(counts) > 4 and len(counts) > 2)):
        return False
    sample = [_values(_read(look.source)[0]) for look in looks[:: 1 + len(looks) // 10]]
    regions = sum(int(label(each).max()) for each in sample)
    return regions <= 2 * sum(len(set(np.unique(each)) - {0}) for each in sample)


def _without_strays(looks: Sequence[Look], values: list[int], named: set[str]) -> list[int]:
    """A value that hardly any mask has is a slip, unless it continues the ids as a rare class."""
    if len(looks) < 8:
        return values
    files = Counter(value for look in looks for value in look.pixels)
    with_ids = sum(any(0 < value < _SMALL for value in look.pixels) for look in looks)
    are_binary = with_ids <= files[255] / 5

    def is_stray(value: int) -> bool:
        if 0 < value < _SMALL and are_binary:
            return True
        return files[value] <= max(1, len(looks) / 200) and not (value > 0 and value - 1 in values)

    return [v for v in values if v in (0, 255) or key_of_value(v) in named or not is_stray(v)]


def _default_names(looks: Sequence[Look], values: list[int], named: set[str]) -> dict[str, str]:
    common = _without_strays(looks, values, named)
    others = [value for value in common if value]
    if len(others) == 1 and not 0 < others[0] < _SMALL:
        return {"0": BACKGROUND, key_of_value(others[0]): "foreground"}
    if min(common, default=0) < 0:
        colours = {key_of_value(value): "#" + bytes(_colour(value)).hex() for value in others}
        return ({"0": BACKGROUND} if 0 in common else {}) | colours
    names = {str(value): str(value) for value in common}
    ids = [value for value in others if value != 255]
    if 255 in common and max(ids) < max(_SMALL, 2 * len(ids)):
        is_mixed = ids == [1] and not any(look.pixels.keys() >= {1, 255} for look in looks)
        if is_mixed and "255" not in named:
            raise InputError(
                "Some masks hold 0 and 1, and others 0 and 255. If both mark one class, give "
                "--classes 1=foreground,255=foreground. If 255 marks pixels to ignore, give "
                "--classes 255=ignore."
            )
        names["255"] = IGNORED
    return names


def _listed(lines: Sequence[str], values: Sequence[int], palette: bytes) -> dict[str, str]:
    """The names that a file of classes gives, if it fits these masks."""
    lines = [line for line in lines if line != "__ignore__"]  # LabelMe's, which has no id
    by_value = valued_names(lines)
    ids = [value for value in values if value not in (0, 255)]
    if any(key.startswith("#") for key in by_value) and palette:
        keys = {str(value): key_of("#" + palette[3 * value :][:3].hex()) for value in values}
        if all(keys[str(value)] in by_value for value in ids):
            return {index: by_value[key] for index, key in keys.items() if key in by_value}
    if by_value and any(key_of_value(value) in by_value for value in values if value):
        return by_value
    names = list(by_value.values()) or [class_name(line) for line in lines]
    if len(values) == 2 and values[0] == 0 and not 0 < values[1] < _SMALL:
        fits = len(names) in (1, 2)
        return dict(zip((key_of_value(values[1]), "0"), names[::-1], strict=False)) if fits else {}
    if not ids or min(ids) < 0 or max(ids) > len(names):
        return {}
    if max(ids) == len(names) and folded(names[0]) not in _BACKGROUNDS:  # it lists no background
        names = [BACKGROUND, *names]
    return {str(place): name for place, name in enumerate(names)}


def _require_fit(
    coding: Coding, values: Sequence[int], given: Collection[str], listed: Iterable[str]
) -> None:
    """Some value but 0 must have a class, and some name in --classes must mean something."""
    keys = [key_of_value(value) for value in values]
    known = {"*", *keys, *listed, BACKGROUND, OBJECT, "foreground"}
    asked = set(given) - {"0"}
    is_unknown = any(values) and not any(coding.name(value) for value in values if value)
    if is_unknown or (asked and known.isdisjoint(asked)):
        raise InputError(
            f"The masks hold the values {some_of(keys, 12)}, but the names are for "
            f"{some_of(given or coding.names, 12)}. Name those that they hold with --classes."
        )


def _note(coding: Coding, values: Sequence[int]) -> str:
    names = {
        key: coding.names[key] for key in (*map(key_of_value, values), "*") if key in coding.names
    }
    listed = [key if key == name else f"{key}={name}" for key, name in names.items()]
    sentences = [f"Each value in the masks is read as a class: {some_of(listed, 12)}."]
    if coding.threshold is not None:
        sentences.append(f"Their edges are soft, so levels over {coding.threshold} count as 255.")
    if "*" in names:
        sentences.append("The * stands for all other values, such as the numbers of objects.")
    if IGNORED in names.values():
        sentences.append("Ignored pixels are neither learned nor scored.")
    if unnamed := [key for key, name in names.items() if name in (key, "foreground", OBJECT)]:
        sentences.append(f"To name a class, use --classes '{unnamed[-1]}=NAME'.")
    return " ".join(sentences)


def legend_of(coding: Coding, present: Iterable[str], layers: Iterable[str]) -> Legend:
    """The classes that occur, with any background first."""
    zero = coding.name(0) or IGNORED
    held = set(present)
    named = [name for name in dict.fromkeys([*coding.names.values(), *layers]) if name in held]
    is_binary = len(named) == 2 and coding.names.keys() <= {"0", "255", "*"}
    backgrounds = [n for n in named if folded(n) in _BACKGROUNDS or (is_binary and n == zero)]
    classes = tuple(dict.fromkeys([*backgrounds[:1], *named]))
    return Legend(
        kind="masks", classes=classes, has_background=bool(backgrounds), values=dict(coding.names)
    )
