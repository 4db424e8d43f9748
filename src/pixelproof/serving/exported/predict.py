"""Answer for images with the model beside this file: python predict.py IMAGE...

It needs two packages: pip install onnxruntime pillow
"""

import csv
import io
import json
import os
import sys
from itertools import compress
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # before the runtime is imported

import numpy as np
import onnxruntime
from PIL import Image, ImageCms, ImageOps

GREY = (128, 128, 128)  # what lies under transparent pixels


def read(path: str, metadata: dict[str, Any]) -> Any:
    """Upright 8-bit sRGB, as the model saw its training images."""
    image: Image.Image = Image.open(path)
    image.draft(None, (max(224, int(np.min(metadata["size"]))),) * 2)  # decodes a JPEG smaller
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):
        low, high = np.array(metadata["value_range"] or [(0, 65535)]).T
        levels = (np.asarray(image, float)[..., None] - low) / (high - low)
        return np.broadcast_to(255 * levels.clip(0, 1) + 0.5, (*levels.shape[:2], 3)).astype("u1")
    colour = image if image.mode in ("L", "RGB", "CMYK") else image.convert("RGB")
    if profile := image.info.get("icc_profile"):
        srgb = ImageCms.createProfile("sRGB")
        try:
            colour = (
                ImageCms.profileToProfile(colour, io.BytesIO(profile), srgb, outputMode="RGB")
                or colour
            )
        except ImageCms.PyCMSError:  # a damaged profile, which browsers ignore too
            print(f"Ignored the colour profile of {path}.", file=sys.stderr)
    opacity, background = image.convert("RGBA").getchannel("A"), Image.new("RGB", image.size, GREY)
    return np.asarray(Image.composite(colour.convert("RGB"), background, opacity))


def answer(outputs: dict[str, Any], metadata: dict[str, Any]) -> dict[str, Any]:
    """One image's outputs as the columns of a table."""
    task = metadata.get("task", "classification")
    known = {"known": outputs["known"]} if "known" in outputs else {}
    if task == "anomaly":
        return {"label": "anomaly" if outputs["anomaly"] else "good", "score": outputs["score"]}
    if task == "regression":
        return {name: outputs[name] for name in ("value", "low", "high")} | known
    chances = dict(zip(metadata["classes"], outputs["probabilities"].tolist(), strict=True))
    if task == "multilabel":
        labels = ";".join(compress(chances, outputs["present"]))
        return {"labels": labels} | known | {f"p_{name}": each for name, each in chances.items()}
    label = max(chances, key=chances.__getitem__)
    row = {"label": label, "probability": round(chances[label], 4)}
    if metadata["catch"]:
        caught, threshold = metadata["catch"]
        row["flagged"] = flagged = chances[caught] >= threshold
        row["decision"] = next(name for name in chances if (name == caught) == flagged)
    return row | known


def as_text(value: Any) -> Any:
    """Keep a spreadsheet from running a name as a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip()[:1] in [*"=+-@"] else value


def main(paths: list[str]) -> None:
    session = onnxruntime.InferenceSession(str(Path(__file__).with_name("model.onnx")))
    stored = session.get_modelmeta().custom_metadata_map
    metadata = {key: json.loads(value) for key, value in stored.items()}
    names, table = (
        [each.name for each in session.get_outputs()],
        csv.writer(sys.stdout, lineterminator="\n"),
    )
    for number, path in enumerate(paths):
        batches = session.run(names, {"images": read(path, metadata)[None]})
        outputs = {name: batch[0] for name, batch in zip(names, batches, strict=True)}
        row = {"path": path, **answer(outputs, metadata)}
        if number == 0:
            table.writerow(map(as_text, row))
        table.writerow(map(as_text, row.values()))


if __name__ == "__main__":
    main(sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
