"""The programs that the speed benchmark compares. Each run is one whole process."""

import json
import os
import sys
import tempfile
import venv
from dataclasses import dataclass
from pathlib import Path

from harness import HERE, PIXELPROOF, run_process

from pixelproof.features.backbones import open_backbone
from pixelproof.features.registry import DINOV2, MOBILENET
from pixelproof.features.weights import load_pretrained

DEFAULTS, OUR_DINOV2 = "pixelproof", "pixelproof --models dinov2"
MOBILENET_SCRIPT, DINOV2_SCRIPT, FASTAI = "MobileNetV3 script", "DINOv2 script", "fastai"
NAMES = (DEFAULTS, OUR_DINOV2, MOBILENET_SCRIPT, DINOV2_SCRIPT, FASTAI)

_FASTAI_WEIGHTS = "convnext_tiny.fb_in22k"


@dataclass(frozen=True)
class Outcome:
    seconds: float
    megabytes: float
    errors: int


def run_contender(name, photos, workspace):
    """`photos` holds train/ and test/. fastai's environment is built in `workspace`, once."""
    if name in (DEFAULTS, OUR_DINOV2):
        return run_pixelproof(photos, "--no-cache", *name.split()[1:])
    if name == FASTAI:
        command = (fastai_python(workspace / "fastai"), HERE / "peers/fastai_script.py")
    else:
        backbone = DINOV2 if name == DINOV2_SCRIPT else MOBILENET
        command = (sys.executable, HERE / "peers/timm_script.py", backbone.weights)
    offline = {**os.environ, "HF_HUB_OFFLINE": "1"}  # no peer waits for the network
    done = run_process(*command, photos / "train", photos / "test", environment=offline)
    return Outcome(done.seconds, done.megabytes, int(done.output.split()[-1]))


def run_pixelproof(photos, *options, environment=None):
    with tempfile.TemporaryDirectory() as folder:
        run = Path(folder) / "run"
        done = run_process(
            PIXELPROOF, "train", photos, "--out", run, *options, environment=environment
        )
        evidence = json.loads((run / "evidence.json").read_bytes())
    test = evidence["models"][evidence["chosen"]]["test"]
    if test["images"] != len(list(photos.glob("test/*/*"))):
        sys.exit(f"pixelproof did not keep the test part of {photos}, so no peer compares with it.")
    return Outcome(done.seconds, done.megabytes, test["errors"])


def prepare_weights():
    """Downloads and conversion happen once, and are not timed."""
    for name in (DINOV2.weights, MOBILENET.weights, _FASTAI_WEIGHTS):
        load_pretrained(name, None)
    for model in ("dinov2", "mobilenet"):
        open_backbone(model)


def fastai_python(environment):
    python = environment / "bin/python"
    if not (environment / "installed").exists():
        venv.create(environment, with_pip=True)
        run_process(python, "-m", "pip", "install", "fastai", "timm")
        run_process(python, "-c", "import fastai.vision.all, timm")  # fills the font cache
        (environment / "installed").touch()
    return python
