"""Six small sets for the manual's pictures, cut from public data whose licences allow that.

Each function writes one set into `to`, with a test part, and gives the options that `train` needs.
"""

import csv
import json
import shutil
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import yaml
from PIL import Image

TILE = 288  # pixels; a white cell is about 200 wide


def copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)


def write_table(to: Path, column: str, rows: list[tuple[Path, object, str]]) -> None:
    """Copy the images of rows of (image, label, part), and list them in labels.csv."""
    for image, _, _ in rows:
        copy(image, to / "images" / image.name)
    with (to / "labels.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["path", column, "split"])
        writer.writerows((f"images/{image.name}", label, part) for image, label, part in rows)


def aquarium_photos(data: Path, part: str) -> list[tuple[Path, list[tuple[str, str]]]]:
    """Each photo of a part, with the class name and the YOLO coordinates of each box."""
    source = data / "boxes/aquarium"
    names = yaml.safe_load((source / "data.yaml").read_text())["names"]
    photos = []
    for image in sorted((source / part / "images").iterdir()):
        lines = (source / part / "labels" / f"{image.stem}.txt").read_text().splitlines()
        boxes = [line.split(maxsplit=1) for line in lines]
        photos.append((image, [(names[int(number)], place) for number, place in boxes]))
    return photos


def classification(data: Path, to: Path) -> list[str]:
    """Five varieties of apple."""
    for part in ("train", "test"):
        for image in (data / "photos/grocery-apples" / part).rglob("*.jpg"):
            copy(image, to / part / image.parent.name / image.name)
    return []


def multilabel(data: Path, to: Path) -> list[str]:
    """Which animals an aquarium photo shows."""
    rows = []
    for source, part in (("train", "train"), ("valid", "test")):
        for image, boxes in aquarium_photos(data, source):
            animals = sorted({name for name, _ in boxes})
            rows.append((image, ";".join(animals) or "(none)", part))
    write_table(to, "animals", rows)
    return ["--split", "random"]  # keeps the supplied parts, though they share some videos


def regression(data: Path, to: Path) -> list[str]:
    """How many nuclei an image shows."""
    with (data / "truth/nuclei-points.csv").open() as file:
        counts = Counter(row["path"] for row in csv.DictReader(file))
    source = data / "masks/nuclei"
    write_table(to, "nuclei", [(source / p, n, p.split("/")[0]) for p, n in counts.items()])
    return []


def anomaly(data: Path, to: Path) -> list[str]:
    """One tile of each blood smear. Good tiles hold no white cell."""
    source = data / "boxes/blood"
    for number, annotation in enumerate(sorted((source / "Annotations").iterdir())):
        cells = [
            [int(cell.findtext(f"bndbox/{edge}")) for edge in ("xmin", "ymin", "xmax", "ymax")]
            for cell in ElementTree.parse(annotation).findall("object[name='WBC']")
        ]
        if len(cells) != 1:
            continue
        left, top, right, bottom = cells[0]
        smear = Image.open(source / "JPEGImages" / f"{annotation.stem}.jpg")
        y = min(max((top + bottom - TILE) // 2, 0), smear.height - TILE)
        if number % 10 == 0:
            folder = "test/white-cell"
            x = min(max((left + right - TILE) // 2, 0), smear.width - TILE)
        elif left > TILE or right < smear.width - TILE:
            folder = "test/good" if number % 5 == 1 else "train/good"
            x = 0 if left > TILE else smear.width - TILE
        else:
            continue
        (to / folder).mkdir(parents=True, exist_ok=True)
        smear.crop((x, y, x + TILE, y + TILE)).save(to / folder / f"{annotation.stem}.png")
    return []


def segmentation(data: Path, to: Path) -> list[str]:
    """The parts of 60 buildings, and 20 more to test on."""
    for part, kept in (("train", 60), ("test", 20)):
        source = data / "masks/facades" / part
        coco = json.loads((source / "_annotations.coco.json").read_text())
        coco["images"] = coco["images"][:kept]
        ids = {image["id"] for image in coco["images"]}
        coco["annotations"] = [each for each in coco["annotations"] if each["image_id"] in ids]
        for image in coco["images"]:
            copy(source / image["file_name"], to / part / image["file_name"])
        (to / part / "_annotations.coco.json").write_text(json.dumps(coco))
    return []


def detection(data: Path, to: Path) -> list[str]:
    """Aquarium photos that show penguins or jellyfish, and nothing else."""
    names = ["jellyfish", "penguin"]
    for source, part in (("train", "train"), ("valid", "test")):
        (to / part / "labels").mkdir(parents=True)
        for image, boxes in aquarium_photos(data, source):
            if boxes and all(name in names for name, _ in boxes):
                copy(image, to / part / "images" / image.name)
                lines = [f"{names.index(name)} {place}\n" for name, place in boxes]
                (to / part / "labels" / f"{image.stem}.txt").write_text("".join(lines))
    layout = {"train": "train/images", "test": "test/images", "names": names}
    (to / "data.yaml").write_text(yaml.safe_dump(layout))
    return ["--split", "random"]


SETS = {
    "classification": classification,
    "multilabel": multilabel,
    "regression": regression,
    "anomaly": anomaly,
    "segmentation": segmentation,
    "detection": detection,
}
