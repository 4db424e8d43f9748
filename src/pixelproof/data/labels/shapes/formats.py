"""The files of labelling tools, each to pages of shapes."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any
from xml.etree import ElementTree

import numpy as np

from pixelproof.data.labels.shapes.annotations import Size
from pixelproof.data.labels.shapes.geometry import (
    Page,
    Runs,
    Shape,
    ellipse,
    points_of,
    polygon,
    rectangle,
    region,
    rotated,
)

OBJECT = "object"  # the class of objects that are given none
_NO_AREA = points_of([])


class Unsupported(Exception):
    """A file holds shapes of a kind that is not read. The arguments are that kind and a remedy."""


@dataclass(frozen=True)
class Format:
    name: str
    suffix: str
    marker: bytes  # a pattern that tells it from other files with that suffix
    parse: Callable[[bytes], Iterator[Page]]
    is_per_image: bool = False

    def marks(self, content: bytes) -> bool:
        return re.search(self.marker, content) is not None


def _size(width: Any, height: Any) -> Size | None:
    """Some tools write 0, or nothing."""
    size = round(float(width or 0)), round(float(height or 0))
    return size if min(size) > 0 else None


def _yolo(content: bytes) -> Iterator[Page]:
    shapes = []
    for line in filter(str.strip, content.decode("utf-8-sig").splitlines()):
        number, *numbers = map(float, line.replace(",", " ").split())
        # A confidence, a track's number or keypoints may follow the shape.
        score = numbers[-1] if len(numbers) % 2 and 0 <= numbers[-1] <= 1 else None
        if len(numbers) >= 6 and not _are_keypoints(numbers[4:]):
            shape = polygon(str(int(number)), numbers[: len(numbers) // 2 * 2])
        else:
            centre, sides = points_of(numbers[:4])
            shape = Shape(str(int(number)), centre + np.outer([-0.5, 0.5], sides))
        shapes.append(replace(shape, score=score))
    yield Page(shapes=shapes)


def _are_keypoints(numbers: list[float]) -> bool:
    """Each has an x, a y, and a 2 if it is visible."""
    return len(numbers) % 3 == 0 and set(numbers[2::3]) <= {0, 1, 2} and 2 in numbers[2::3]


def _coco(content: bytes) -> Iterator[Page]:
    document = json.loads(content)
    if not isinstance(document, dict) or not document.keys() >= {"images", "annotations"}:
        return
    names = {str(each["id"]): str(each["name"]) for each in document.get("categories", [])}
    shapes = defaultdict(list)
    placed = [a for a in document["annotations"] if a.get("bbox") or a.get("segmentation")]
    if len(placed) < len(document["annotations"]) / 2:  # classes of whole images
        return
    for each in placed:
        category = str(each.get("category_id", OBJECT))
        if names and category not in names:
            raise ValueError(f"the category {category} is not among its categories")
        shapes[str(each["image_id"])].append(_coco_shape(names.get(category, category), each))
    for image in document["images"]:
        own, size = shapes.pop(str(image["id"]), []), _size(image.get("width"), image.get("height"))
        if size and any(shape.runs and shape.runs.size != size for shape in own):
            raise ValueError(f"{image['file_name']} has a mask of another size than its own")
        yield Page(image=str(image["file_name"]), shapes=own, size=size)
    for number, own in shapes.items():
        yield Page(image=f"(image id {number})", shapes=own)


def _coco_shape(label: str, annotation: dict[str, Any]) -> Shape:
    outline = annotation.get("segmentation") or []
    if isinstance(outline, dict):
        counts, (height, width) = outline["counts"], outline["size"]
        lengths = np.array(_coco_lengths(counts) if isinstance(counts, str) else counts, np.int64)
        shape = region(label, Runs(lengths, (width, height), "F"))
    else:
        is_flat = bool(outline) and not isinstance(outline[0], list)
        parts = map(points_of, [outline] if is_flat else outline)
        polygons = tuple(points for points in parts if len(points) > 2)
        shape = Shape(label, np.vstack([_NO_AREA, *polygons]), polygons)
    if annotation.get("bbox"):
        box = points_of(annotation["bbox"][:4]).cumsum(axis=0)
        if np.ptp(box, axis=0).any() or not shape.has_outline:
            shape = replace(shape, corners=box)
    if len(annotation.get("keypoints") or []) == 3 and not np.ptp(shape.corners, axis=0).any():
        shape = Shape(label, points_of(annotation["keypoints"][:2]))
    is_crowd = bool(int(annotation.get("iscrowd") or 0))
    score = float(annotation["score"]) if "score" in annotation else None
    return replace(shape, is_crowd=is_crowd, layer=float(annotation.get("z_order", 0)), score=score)


def _coco_lengths(text: str) -> list[int]:
    """Five bits a character, lowest first. From the fourth on, each is a signed difference."""
    lengths: list[int] = []
    value = shift = 0
    for bits in (ord(character) - 48 for character in text):
        value |= (bits & 0x1F) << shift
        shift += 5
        if not bits & 0x20:  # the last character of this number
            value -= (1 << shift) if bits & 0x10 else 0
            lengths.append(value + (lengths[-2] if len(lengths) > 2 else 0))
            value = shift = 0
    return lengths


def _voc(content: bytes) -> Iterator[Page]:
    root, shapes = ElementTree.fromstring(content), []
    for each in root.findall("object"):
        box = [each.findtext(f"bndbox/{tag}") for tag in ("xmin", "ymin", "xmax", "ymax")]
        is_difficult = each.findtext("difficult", "").strip() == "1"
        shapes.append(Shape(each.findtext("name") or OBJECT, points_of(box), is_crowd=is_difficult))
    yield Page(shapes=shapes, size=_size(root.findtext("size/width"), root.findtext("size/height")))


def _cvat(content: bytes) -> Iterator[Page]:
    root = ElementTree.fromstring(content)
    if root.find("track") is not None:
        raise Unsupported("tracks through a video", "Export it as 'CVAT for images' or as COCO")
    for image in root.findall("image"):
        shapes = [shape for each in image for shape in _cvat_shapes(each)]
        size = _size(image.get("width"), image.get("height"))
        yield Page(image=image.attrib["name"], shapes=shapes, size=size)


def _cvat_shapes(element: ElementTree.Element) -> list[Shape]:
    def numbers(*names: str) -> list[float]:
        return [float(n) for name in names for n in re.split("[,;]", element.attrib[name])]

    label, degrees = element.get("label", OBJECT), float(element.get("rotation", 0))
    match element.tag:
        case "box":
            corners = rectangle(numbers("xtl", "ytl", "xbr", "ybr"))
            shape = Shape(label, rotated(corners, degrees, corners.mean(axis=0)))
        case "ellipse":
            outline = ellipse(numbers("cx", "cy"), numbers("rx", "ry"))
            shape = polygon(label, rotated(outline, degrees, outline.mean(axis=0)))
        case "polygon":
            shape = polygon(label, numbers("points"))
        case "mask":
            width, height, left, top = map(int, numbers("width", "height", "left", "top"))
            lengths = np.array(numbers("rle"), np.int64)
            shape = region(label, Runs(lengths, (width, height), corner=(left, top)))
        case "points":
            return [Shape(label, points_of(point)) for point in points_of(numbers("points"))]
        case "tag":
            return []
        case _:
            shape = Shape(label, _NO_AREA)
    return [replace(shape, layer=float(element.get("z_order", 0)))]


def _cell_counter(content: bytes) -> Iterator[Page]:
    root, shapes = ElementTree.fromstring(content), []
    for kind in root.iter("Marker_Type"):
        label = kind.findtext("Name") or kind.findtext("Type") or OBJECT
        for marker in kind.iter("Marker"):
            point = [marker.findtext("MarkerX"), marker.findtext("MarkerY")]
            shapes.append(Shape(label, points_of(point)))
    yield Page(shapes=shapes)


def _labelme(content: bytes) -> Iterator[Page]:
    document, shapes = json.loads(content), []
    for layer, each in enumerate(document["shapes"]):  # it paints them in the order of its list
        label, points = str(each["label"]), points_of(each["points"])
        match each.get("shape_type") or "polygon":
            case "rectangle" | "rotation" | "point":
                shape = Shape(label, points)
            case "polygon":
                shape = polygon(label, points)
            case "circle":
                radius = float(np.linalg.norm(points[1] - points[0]))
                shape = polygon(label, ellipse(points[0], [radius, radius]))
            case "mask":
                raise Unsupported("masks inside its JSON", "Save them as polygons or PNG masks")
            case _:
                shape = Shape(label, _NO_AREA)
        shapes.append(replace(shape, layer=layer))
    size = _size(document.get("imageWidth"), document.get("imageHeight"))
    yield Page(shapes=shapes, size=size)


def _label_studio(content: bytes) -> Iterator[Page]:
    tasks = json.loads(content)
    for task in tasks if isinstance(tasks, list) else [tasks]:
        if "data" in task:
            done = [each for each in task.get("annotations", []) if not each.get("was_cancelled")]
            if not done:
                continue
            chosen = max(reversed(done), key=lambda each: bool(each.get("ground_truth")))
            # A region's label may stand in a result of its own, under the same id.
            merged: dict[Any, dict[str, Any]] = defaultdict(dict)
            for place, result in enumerate(chosen["result"]):
                merged[result.get("id", place)] |= result | result.get("value", {})
            data, values = task["data"], list(merged.values())
        else:  # the short form, JSON-MIN
            lists = (value for value in task.values() if isinstance(value, list))
            data, values = task, [each for own in lists for each in own if isinstance(each, dict)]
        values = [value for value in values if value.keys() & {"x", "points", "rle"}]
        sizes = (_size(v.get("original_width"), v.get("original_height")) for v in values)
        size = next(filter(None, sizes), None)
        texts = [text for text in data.values() if isinstance(text, str)]
        image = data.get("image") or next(text for text in texts if "." in text)
        shapes = [_label_studio_shape(value, size or (1, 1)) for value in values]
        yield Page(image=str(image), shapes=shapes, size=size)


def _label_studio_shape(value: dict[str, Any], size: Size) -> Shape:
    names = (names for key, names in value.items() if key.endswith("labels") and names)
    label, scale = str(next(names, [OBJECT])[0]), np.array(size) / 100  # it counts in percent
    if "rle" in value:
        raise Unsupported("brush strokes", "Export them as COCO, or as PNG masks")
    if "points" in value:
        return polygon(label, points_of(value["points"]) * scale)
    corner, degrees = points_of([value["x"], value["y"]]) * scale, value.get("rotation") or 0
    if "radiusX" in value:
        radii = points_of([value["radiusX"], value["radiusY"]]) * scale
        return polygon(label, rotated(ellipse(corner, radii), degrees, corner))
    if "height" not in value:
        return Shape(label, corner)
    far = corner + points_of([value["width"], value["height"]]) * scale
    return Shape(label, rotated(rectangle([corner, far]), degrees, corner))


def _unsupported(content: bytes) -> Iterator[Page]:
    """Such files would otherwise pass for tables of labels."""
    raise Unsupported("boxes or outlines in a nested form", "Export them as COCO or YOLO")


_YOLO_START = rb"\A(\xef\xbb\xbf)?\s*(\d+(\.0+)?([ \t,]+-?[\d.]+([eE][-+]?\d+)?){4}|\Z)"
_STUDIO_SHAPE = rb'"(original_width|(rectangle|polygon|brush|keypoint|ellipse)labels)"'

COCO = Format("COCO", ".json", rb'"(bbox|segmentation)"\s*:\s*[\[{]', _coco)
YOLO = Format("YOLO", ".txt", _YOLO_START, _yolo, is_per_image=True)
LABELME = Format("LabelMe", ".json", rb'"shapes"\s*:\s*\[', _labelme, is_per_image=True)
FORMATS = (  # where a set has several, the earlier ones say more
    COCO,
    Format("CVAT", ".xml", rb"<(box|polygon|mask|ellipse|points)\s[^>]*(label|frame)=", _cvat),
    Format("Label Studio", ".json", _STUDIO_SHAPE, _label_studio),
    LABELME,
    Format("Pascal VOC", ".xml", rb"<annotation[\s>]", _voc, is_per_image=True),
    YOLO,
    Format("Cell Counter", ".xml", rb"<CellCounter_Marker_File", _cell_counter, is_per_image=True),
    Format("Create ML", ".json", rb'"coordinates"\s*:\s*\{\s*"[xywh]', _unsupported),
    Format("Hugging Face", ".jsonl", rb'"objects"\s*:\s*\{[^}]*"bbox"', _unsupported),
    Format("Label Studio", ".csv", rb'""original_width""', _unsupported),
)
