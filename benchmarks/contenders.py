"""The programs that the speed benchmark compares. Each run is one whole process."""

import json
import os
import shutil
import sys
import venv
from dataclasses import dataclass
from itertools import product

from harness import HERE, PIXELPROOF, run_process
from photo_sets import RANDOMLY_SPLIT

from pixelproof.features.backbones import input_shape, open_backbone
from pixelproof.features.registry import CONVOLUTIONAL, DINOV2, GENERAL, LARGE, MOBILENET, SMALL
from pixelproof.models.presets import HIGHER, SIDE, SIDE_FOR_MANY

FAST, BALANCED, BEST = PRESETS = ("fast", "balanced", "best")
MOBILENET_SCRIPT, DINOV2_SCRIPT, FASTAI = "MobileNetV3 script", "DINOv2 script", "fastai"
NAMES = (*PRESETS, MOBILENET_SCRIPT, DINOV2_SCRIPT, FASTAI)

_TALL = 2.5  # the commutators' height over their width
_FASTAI_WEIGHTS = "convnext_tiny.fb_in22k"


@dataclass(frozen=True)
class Outcome:
    seconds: float
    megabytes: float
    errors: int


def run_contender(name, photos, workspace):
    """`photos` holds train/ and test/. The peers' environment is built in `workspace`, once."""
    if name in PRESETS:
        split = "random" if photos.name in RANDOMLY_SPLIT else "related"
        options = ("--no-cache", "--preset", name, "--split", split)
        return run_pixelproof(photos, run_folder(name, photos.name, workspace), *options)
    if name == FASTAI:
        command = (peer_python(workspace), HERE / "peers/fastai_script.py")
    else:
        backbone = DINOV2 if name == DINOV2_SCRIPT else MOBILENET
        command = (sys.executable, HERE / "peers/timm_script.py", backbone.weights)
    offline = {**os.environ, "HF_HUB_OFFLINE": "1"}  # no peer waits for the network
    done = run_process(*command, photos / "train", photos / "test", environment=offline)
    return Outcome(done.seconds, done.megabytes, int(done.output.split()[-1]))


def run_folder(preset, set_name, workspace):
    return workspace / "runs" / f"{set_name}-{preset}"


def run_pixelproof(photos, run, *options, environment=None):
    """The run is kept in the folder `run`, in place of an earlier repeat."""
    shutil.rmtree(run, ignore_errors=True)
    run.parent.mkdir(exist_ok=True)
    done = run_process(PIXELPROOF, "train", photos, "--out", run, *options, environment=environment)
    evidence = json.loads((run / "evidence.json").read_bytes())
    test = evidence["models"][evidence["chosen"]]["test"]
    if test["images"] != len(list(photos.glob("test/*/*"))):
        sys.exit(f"pixelproof did not keep the test part of {photos}, so no peer compares with it.")
    return Outcome(done.seconds, done.megabytes, test["errors"])


def download_for_peers(*weights):
    """As timm does, since a peer that is offline would not find our pinned revisions."""
    import timm

    for name in weights:
        timm.create_model(name, pretrained=True)


def prepare_weights(names):
    """Downloads and conversion happen once, and are not timed."""
    if set(names) - set(PRESETS):
        download_for_peers(DINOV2.weights, MOBILENET.weights, _FASTAI_WEIGHTS)
    usual, higher = ([side, input_shape(side, _TALL, DINOV2.stride)] for side in (SIDE, HIGHER))
    needed = {
        FAST: product((GENERAL, SMALL), [None]),
        BALANCED: product((GENERAL, SMALL), [None, SIDE_FOR_MANY, *usual]),
        BEST: [
            *product((GENERAL, SMALL, LARGE, CONVOLUTIONAL), usual),
            *product([GENERAL], [None, *higher]),
        ],
    }
    for model, size in (each for name in names for each in needed.get(name, ())):
        open_backbone(model, size=size)


def peer_python(workspace):
    """Of an environment with all the peers, which is built once."""
    environment = workspace / "peers"
    python = environment / "bin/python"
    if not (environment / "installed").exists():
        venv.create(environment, with_pip=True)
        peers = ("fastai", "timm", "anomalib", "segmentation-models-pytorch", "ultralytics")
        run_process(python, "-m", "pip", "install", *peers)
        run_process(python, "-c", "import fastai.vision.all, timm")  # fills the font cache
        (environment / "installed").touch()
    return python
