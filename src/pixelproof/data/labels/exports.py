"""Labelling tools' own files, where they label whole images: each becomes a list of records."""

from collections import defaultdict
from typing import Any
from xml.etree import ElementTree

from pixelproof.errors import InputError

Records = list[dict[str, Any]]
Export = tuple[Records, str | None]  # with the column that holds the labels, if only one can

_GEOMETRY = frozenset(("bbox", "segmentation", "keypoints"))


def from_label_studio(tasks: Records) -> Export | None:
    """Each of a task's annotations becomes a record. Its predictions do not."""
    if not all(isinstance(task.get("data"), dict) for task in tasks):
        return None
    if not any(isinstance(task.get("annotations"), list) for task in tasks):
        return None
    answered = [(task["data"], list(_answers(task)) or [{}]) for task in tasks]
    questions = {name for _, answers in answered for each in answers for name in each}
    records = []
    for data, answers in answered:
        # What was imported with a task is no annotation, even if it is called label.
        imported = {f"data.{k}" if k in {"label", *questions} else k: v for k, v in data.items()}
        records += [imported | each for each in answers]
    questions.discard("annotator")
    return records, questions.pop() if len(questions) == 1 else None


def _answers(task: dict[str, Any]) -> Records:
    found = []
    for annotation in task.get("annotations") or []:
        if not isinstance(annotation, dict) or annotation.get("was_cancelled"):
            continue
        answers: dict[str, list[Any]] = defaultdict(list)
        for result in annotation.get("result") or []:
            value = result.get("value", {}).get(result.get("type", "choices"))
            if value is not None:
                listed = value if isinstance(value, list) else [value]
                answers[result.get("from_name", "label")] += listed
        found.append({**answers, "annotator": str(annotation.get("completed_by"))})
    return found


def from_coco(content: dict[str, Any], name: str) -> Export | None:
    """COCO's layout, as camera traps use it: each annotation gives an image a category."""
    if not all(isinstance(content.get(key), list) for key in ("images", "annotations")):
        return None
    try:
        annotations = content["annotations"]
        outlined = sum(any(map(each.get, _GEOMETRY)) for each in annotations)
        if 2 * outlined > len(annotations):
            raise InputError(f"{name} gives objects in the images, and no label for a whole image.")
        categories = {each["id"]: each["name"] for each in content["categories"]}
        labels = defaultdict(list)
        for each in annotations:
            labels[each["image_id"]].append(categories[each["category_id"]])
        records = [
            {key: value for key, value in image.items() if key != "id"}
            | {"label": labels.get(image["id"])}
            for image in content["images"]
        ]
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{name} is not complete COCO JSON: it fails at {error}. Export it again."
        ) from error
    return records, "label"


def from_cvat(text: str, name: str) -> Export:
    """The tags of "CVAT for images". An image with none is unlabelled."""
    try:
        images = ElementTree.fromstring(text).findall("image")
    except ElementTree.ParseError as error:
        raise InputError(f"{name} is not valid XML: {error}. Export it again.") from error
    records = [
        {
            "path": image.get("name"),
            "label": [tag.get("label") for tag in image.findall("tag")] or None,
            "subset": image.get("subset"),
        }
        for image in images
    ]
    if not any(record["label"] for record in records):
        raise InputError(f"{name} gives no image a tag. Export the task as 'CVAT for images'.")
    return records, "label"
