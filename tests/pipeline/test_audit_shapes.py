"""`audit` on boxes and masks, which needs no training."""

import json
import shutil

import numpy as np
from annotated_sets import voc, write
from task_sets import blobs, masks

import pixelproof


def test_faulty_boxes_and_a_leak_are_in_the_terminal_the_json_and_the_page(tmp_path, cli):
    rng, files = np.random.default_rng(0), {}
    for number in range(12):
        pixels, found = blobs(rng)
        faulty = [found[0], ("red", 5, 5, 5, 9), ("red", 90, 5, 99, 9)] if number == 3 else []
        name = f"{'train' if number < 9 else 'valid'}/{number}"
        files |= {f"{name}.png": pixels, f"{name}.xml": voc(*found, *faulty, size=(84, 84))}
    data = write(tmp_path / "data", files)
    for suffix in ("png", "xml"):
        shutil.copy(data / f"train/0.{suffix}", data / f"valid/copy.{suffix}")

    shown = cli("audit", data, "--report", tmp_path / "audit.html")
    found = json.loads(cli("audit", data, "--format", "json").stdout)

    assert "Found 13 images with boxes of 2 classes" in found["description"]
    assert found["flaws"] == [
        {"kind": kind, "paths": ["train/3.png"], "count": 1}
        for kind in ("empty box", "doubled", "outside")
    ]
    assert {"test": "valid/copy.png", "train": "train/0.png", "kind": "copy"} in found["leaks"]
    assert "Dropped 1 object outside the image: train/3.png." in shown.stdout
    page = (tmp_path / "audit.html").read_text()
    section = page.partition('id="annotations"')[2].partition("</section>")[0]
    assert section.count("<use ") == 6
    assert "Dropped 1 object of no size" in section


def test_faulty_masks_are_found(tmp_path):
    data = masks(tmp_path, np.random.default_rng(0), count=12)
    (data / "masks/000.png").unlink()
    faulty = {"001": np.zeros((84, 84)), "002": np.ones((9, 84)), "003": np.eye(84) * 77}
    write(data, {f"masks/{name}.png": mask.astype(np.uint8) for name, mask in faulty.items()})

    found = pixelproof.audit(data)

    assert {flaw["kind"]: flaw["paths"] for flaw in found["flaws"]} == {
        "missing": ["images/000.png"],
        "empty mask": ["images/001.png", "images/003.png"],
        "other shape": ["images/002.png"],
        "stray values": ["images/003.png"],
    }
    assert found["legend"]["classes"] == ["0", "1", "2"]
