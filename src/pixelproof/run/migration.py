"""Opening runs of earlier formats. Their files are never changed."""

from pathlib import Path

import numpy as np

from pixelproof.run import folder as names
from pixelproof.run.serialisation import Json

_BASELINES = {
    "dummy": "always the commonest class",
    "knn": "the classes of the nearest images, by pixels",
    "forest": "a random forest on pixels",
}


def migrated(stored: Json, folder: Path) -> Json:
    """The evidence with every key that the present format needs. Format 3 only added keys."""
    return _from_format_1(stored, folder) if stored["format"] == 1 else stored


def _from_format_1(stored: Json, folder: Path) -> Json:
    models = {
        name: model | _description(name, model["details"])
        for name, model in stored["models"].items()
    }
    files = {} if _is_its_model(stored, folder / names.MODEL) else {names.MODEL: "unknown"}
    new = {"task": "classification", "models": models, "clues": stored["shortcuts"], "files": files}
    return stored | new


def _is_its_model(stored: Json, path: Path) -> bool:
    """Format 1 has no digests, but two of its figures are constants of the graph."""
    figures = stored["calibration"]["temperature"], stored["unknown"]["threshold"]
    graph = path.read_bytes() if path.is_file() else b""
    return all(np.array(figure, "<f4").tobytes() in graph for figure in figures)


def _description(name: str, details: Json) -> Json:
    """Format 1 told the kinds of model apart by the keys of their details."""
    if name in _BASELINES:
        return {"kind": "baseline", "summary": _BASELINES[name]}
    size, backbone = details["size"], details.get("backbone")
    images = f"images resized to {size} × {size} pixels"
    if "spec" in details:
        kind, summary = "network", "a network trained from scratch"
        method = f"the network {details['spec']}, trained from scratch on {images}"
    elif "history" in details:
        kind, summary = "fine-tuned", "a pretrained network, trained further"
        method = f"{backbone}, fine-tuned on {images}"
    else:
        kind, summary = "head", "a linear model on pixels"
        if backbone:
            summary, view = "a pretrained network, frozen", details["features"]
            images = f"frozen {backbone} features ({view}, {details['precision']}) of {images}"
        method = (
            f"class-weighted logistic regression (C = {details['C']:g}) on standardised {images}"
        )
    pretrained = [{"name": backbone, "licence": details["licence"]}] if backbone else []
    about = {"kind": kind, "summary": summary, "method": method}
    return about | {"size": size, "pretrained": pretrained}
