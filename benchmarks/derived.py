"""Tags, counts and areas that are derived from boxes and polygons, by validation alone.

Only the sets' training parts are used, so these cases may guide the choice of a method.
"""

import csv
import json
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from harness import chosen, parser, scratch, train
from PIL import Image

ANIMALS = ("fish", "jellyfish", "penguin", "puffin", "shark", "starfish", "stingray")
EVERYWHERE = ("facade", "window", "street")
PASTED, SIDE, CELLS = 200, 448, 6  # images; their pixels; the places along a side


def aquarium(data):
    """For each image, rows of class, centre x, centre y, width and height."""
    folder = data / "boxes/aquarium/train"
    for path in sorted(folder.glob("images/*")):
        numbers = (folder / "labels" / f"{path.stem}.txt").read_text().split()
        yield path, np.array(numbers, float).reshape(-1, 5)


def facades(data):
    """For each image, the class of each polygon and its percentage of the area."""
    folder = data / "masks/facades/train"
    coco = json.loads(next(folder.rglob("*.json")).read_bytes())
    names = {each["id"]: each["name"] for each in coco["categories"]}
    paths = {path.name: path for path in folder.rglob("*.jpg")}
    for image in coco["images"]:
        percent = image["width"] * image["height"] / 100
        own = (each for each in coco["annotations"] if each["image_id"] == image["id"])
        shapes = [(names[each["category_id"]], each["area"] / percent) for each in own]
        yield paths[Path(image["file_name"]).name], shapes


def pasted(data, folder):
    """Small animals on landscapes, where no tank gives their kind away. Gives their classes."""
    rng, crops = np.random.default_rng(0), {number: [] for number in range(len(ANIMALS))}
    for path, boxes in aquarium(data):
        with Image.open(path) as photo:
            for number, *box in boxes:
                centre, size = np.reshape(box, (2, 2)) * photo.size
                if size.min() > 35 and len(crops[number]) < 150:
                    crops[number].append(photo.crop((*(centre - size / 2), *(centre + size / 2))))
    for path in sorted(data.glob("tables/scenes/images/*"))[::3][:PASTED]:
        with Image.open(path) as photo:
            image = photo.convert("RGB").resize((SIDE, SIDE))
        count = min(25, int(rng.lognormal(0.9, 0.9)))
        numbers = rng.choice(len(ANIMALS), count, p=(0.3, 0.2, 0.15, 0.12, 0.1, 0.08, 0.05))
        for number, cell in zip(numbers, rng.permutation(CELLS**2), strict=False):
            crop = crops[number][rng.integers(len(crops[number]))]
            zoom = rng.uniform(40, 64) / max(crop.size)
            corner = [at * (SIDE // CELLS) + rng.integers(12) for at in divmod(cell, CELLS)[::-1]]
            image.paste(crop.resize((int(zoom * crop.width), int(zoom * crop.height))), corner)
        image.save(folder / path.name, "JPEG", quality=92)
        yield folder / path.name, numbers


def animals(numbers):
    return ";".join(sorted({ANIMALS[int(number)] for number in numbers}))


def tables(data, folder):
    """By task and case, each image's label."""
    tanks, fronts, collages = dict(aquarium(data)), dict(facades(data)), dict(pasted(data, folder))

    def areas(path, wanted):
        return [area for name, area in fronts[path] if name == wanted]

    tags = {
        "aquarium": {path: animals(boxes[:, 0]) for path, boxes in tanks.items()},
        "facades": {
            path: ";".join(sorted({name for name, _ in shapes if name not in EVERYWHERE}))
            for path, shapes in fronts.items()
        },
        "pasted animals": {path: animals(numbers) for path, numbers in collages.items()},
    }
    numbers = {
        "aquarium, animals": {path: len(boxes) for path, boxes in tanks.items()},
        "aquarium, fish": {path: np.sum(boxes[:, 0] == 0) for path, boxes in tanks.items()},
        "aquarium, the largest box": {
            path: round(100 * boxes[:, 3:].prod(axis=1).max(), 2)
            for path, boxes in tanks.items()
            if len(boxes)
        },
        "facades, windows": {path: len(areas(path, "window")) for path in fronts},
        "facades, vegetation": {path: round(sum(areas(path, "vegetation")), 2) for path in fronts},
        "pasted animals": {path: len(numbers) for path, numbers in collages.items()},
    }
    return {"multilabel": tags, "regression": numbers}


def validated(task, labels, folder):
    """The chosen model, and its mean average precision or its share of the median's error."""
    with (folder / "labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("path", "label"), *labels.items()])
    run = train(folder / "labels.csv", folder, task=task, test=False, pictures=False)
    scores = chosen(run)["validation"]
    if task == "multilabel":
        return run.record.chosen, scores["mean_average_precision"]
    median = run.evidence["models"]["dummy"]["validation"]["mean_absolute_error"]
    return run.record.chosen, scores["mean_absolute_error"] / median


if __name__ == "__main__":
    arguments = parser(__doc__).parse_args()
    with scratch() as folder:
        for task, cases in tables(arguments.data.resolve(), folder).items():
            scores = []
            for case, labels in cases.items():
                model, score = validated(task, labels, folder)
                scores.append(score)
                print(f"| {task}: {case} | {score:.1%} by {model} |", flush=True)
            print(f"| {task}: the geometric mean | {geometric_mean(scores):.1%} |")
