"""Objects as COCO or YOLO files, which labelling tools import for correction."""

from collections.abc import Mapping, Sequence
from typing import Any

from pixelproof.data.labels.shapes.annotations import Objects

WEAKER = "annotations_below_threshold"  # a key that labelling tools pass over


def coco_document(
    images: Mapping[str, Objects], classes: Sequence[str], thresholds: Sequence[float] = ()
) -> dict[str, Any]:
    """For `json.dump`. `images` go by path. A point is one keypoint with no size."""
    numbers = {name: number for number, name in enumerate(classes, start=1)}
    listed, annotations = [], list[dict[str, Any]]()
    for image, (path, objects) in enumerate(images.items(), start=1):
        listed.append(
            {"id": image, "file_name": path, "width": objects.size[0], "height": objects.size[1]}
        )
        for place, (left, top, right, bottom) in enumerate(objects.boxes.tolist()):
            box = [round(value, 2) for value in (left, top, right - left, bottom - top)]
            annotation = {
                "id": len(annotations) + 1,
                "image_id": image,
                "category_id": numbers[objects.labels[place]],
                "bbox": box,
                "area": round(box[2] * box[3], 2),
                "segmentation": [],
                "iscrowd": int(objects.ignored[place]),
            }
            if objects.are_points:
                annotation |= {"keypoints": [*box[:2], 2], "num_keypoints": 1}
            if objects.scores is not None:
                annotation["score"] = float(str(objects.scores[place]))
            annotations.append(annotation)
    categories = [{"id": n, "name": name, "supercategory": ""} for name, n in numbers.items()]
    if any(objects.are_points for objects in images.values()):
        categories = [each | {"keypoints": ["centre"], "skeleton": []} for each in categories]
    document: dict[str, Any] = {
        "info": {},
        "licenses": [],
        "categories": categories,
        "images": listed,
        "annotations": annotations,
    }
    if thresholds:
        document["annotations"], document[WEAKER] = [], []
        for category, threshold in zip(categories, thresholds, strict=True):
            category["threshold"] = threshold
        for each in annotations:
            counts = each["score"] >= thresholds[each["category_id"] - 1]
            document["annotations" if counts else WEAKER].append(each)
    return document


def yolo_text(objects: Objects, classes: Sequence[str]) -> str:
    """One image's label file, to go with a classes.txt of `classes`. It cannot hold crowds."""
    lines = []
    for label, box, is_ignored in zip(objects.labels, objects.boxes, objects.ignored, strict=True):
        corners = box.reshape(2, 2).astype(float) / objects.size
        numbers = (*corners.mean(axis=0), *(corners[1] - corners[0]))
        if not is_ignored:
            lines.append(f"{classes.index(label)} {' '.join(f'{n:.6f}' for n in numbers)}\n")
    return "".join(lines)
