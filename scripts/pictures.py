"""Trains the six tasks, and draws their answers for test images into docs/images.

    python scripts/pictures.py DATA [WORK]

DATA holds the public sets that docs/benchmarks.md lists. The sets and runs are kept in WORK, so a
second call only draws.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from matplotlib.font_manager import FontProperties, findfont
from picture_sets import SETS
from PIL import Image, ImageDraw, ImageFont, ImageOps

import pixelproof
from pixelproof.data import read_csv
from pixelproof.stats.wording import chance_text

IMAGES = Path(__file__).resolve().parents[1] / "docs/images"
PIXELPROOF = Path(sys.executable).with_name("pixelproof")
TITLES = {
    "classification": "Classification",
    "multilabel": "Multi-label",
    "regression": "Regression",
    "anomaly": "Anomaly detection",
    "segmentation": "Segmentation",
    "detection": "Object detection",
}
DRAWN = {"anomaly": "--heatmaps", "segmentation": "--overlays", "detection": "--overlays"}
# The test images that are shown, by their place in the order of paths. They were picked by eye for
# being easy to make out. The first is in the overview too.
SHOWN = {
    "classification": (110, 60, 250),
    "multilabel": (34, 56, 72, 30),
    "regression": (27, 24, 18),
    "anomaly": (57, 40, 74),
    "segmentation": (0, 12, 16),
    "detection": (14, 16, 15, 7),
}
GAP, CAPTION = 12, 70  # pixels
INK, FAINT, PAPER = "#1b1f24", "#4c5561", "#f2f4f7"


@dataclass(frozen=True)
class Result:
    picture: Image.Image
    answer: str
    truth: str


def describe(task: str, answer: dict, row: dict[str, str]) -> tuple[str, str]:
    """The model's answer and the true label, in words."""
    truth = f"Truth: {row['label'].replace(';', ', ')}"
    if task == "classification":
        return f"{answer['label']}, {chance_text(answer['probability'])}", truth
    if task == "multilabel":
        return answer["labels"].replace(";", ", "), truth
    if task == "regression":
        return "{value:.0f} nuclei ({low:.0f} to {high:.0f})".format(**answer), truth
    if task == "anomaly":
        return "{label}, score {score:.1f}".format(**answer), truth
    names = [key.removeprefix("true_") for key in row if key.startswith("true_")]
    if task == "detection":
        name = max(names, key=lambda name: answer[f"count_{name}"])
        return f"{name}: {answer[f'count_{name}']} found", f"Truth: {row[f'true_{name}']}"
    pixels = sum(answer[f"area_{name}"] for name in names)
    found, true = answer["area_window"] / pixels, float(row["true_window"]) / pixels
    return f"windows: {found:.0%} of the photo", f"Truth: {true:.0%}"


def results(task: str, data: Path, run: Path) -> list[Result]:
    tested = [row for row in read_csv(run / "images.csv") if row["part"] == "test"]
    tested.sort(key=lambda row: row["path"])
    found = []
    for place in SHOWN[task]:
        row = tested[place]
        image = data / row["path"]
        with tempfile.TemporaryDirectory() as folder:
            drawing = [DRAWN[task], folder] if task in DRAWN else []
            command = [PIXELPROOF, "predict", run, image, "--format", "json", *drawing]
            (answer,) = json.loads(subprocess.check_output(command))
            shown = next(Path(folder).iterdir(), image)
            picture = Image.fromarray(pixelproof.read_image(shown))
        if task == "regression":
            picture = ImageOps.autocontrast(picture, cutoff=0.5)
        found.append(Result(picture, *describe(task, answer, row)))
    return found


def card(picture: Image.Image, title: str, line: str) -> Image.Image:
    sheet = Image.new("RGB", (picture.width, picture.height + CAPTION), PAPER)
    sheet.paste(picture)
    pen = ImageDraw.Draw(sheet)
    for text, weight, colour, top in ((title, "bold", INK, 8), (line, "normal", FAINT, 37)):
        face = findfont(FontProperties(family=["DejaVu Sans"], weight=weight))
        pen.text((12, picture.height + top), text, colour, ImageFont.truetype(face, 20))
    return sheet


def save(rows: list[list[Image.Image]], name: str) -> None:
    """Cards of one height, on a clear ground that suits light and dark pages."""
    width = max(sum(each.width + GAP for each in row) for row in rows) - GAP
    step = rows[0][0].height + GAP
    sheet = Image.new("RGBA", (width, len(rows) * step - GAP))
    for number, row in enumerate(rows):
        left = 0
        for each in row:
            sheet.paste(each, (left, number * step))
            left += each.width + GAP
    sheet.save(IMAGES / f"{name}.webp", quality=78, method=6)


def main(data: Path, work: Path) -> None:
    overview = []
    for task, write in SETS.items():
        folder, run = work / "sets" / task, work / "runs" / task
        if not run.exists():
            options = write(data, folder)
            subprocess.run([PIXELPROOF, "train", folder, "--out", run, *options], check=True)
        shown = results(task, folder, run)
        cards = []
        for each in shown:
            width = round(400 * each.picture.width / each.picture.height)
            cards.append(card(each.picture.resize((width, 400)), each.answer, each.truth))
        save([cards], task)
        first = shown[0]
        overview.append(card(ImageOps.fit(first.picture, (420, 260)), TITLES[task], first.answer))
    save([overview[:3], overview[3:]], "tasks")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path, nargs="?", default=Path("build/pictures"))
    main(**vars(parser.parse_args()))
