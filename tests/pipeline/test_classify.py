"""`classify`, against the network that it was converted from."""

import shutil
import subprocess
import sys

import huggingface_hub
import numpy as np
import pytest
import timm
import torch
from drawings import scene
from PIL import Image
from safetensors.torch import load_file, save_file
from timm.data.imagenet_info import ImageNetInfo

from pixelproof import pixels
from pixelproof.features.backbones import open_backbone
from pixelproof.features.conversion import CLASSIFIER_GRAPH
from pixelproof.features.registry import MOBILENET
from pixelproof.pipeline.classify import classify


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """At the network's own size, so that no resizing comes between it and PyTorch."""
    folder = tmp_path_factory.mktemp("classify")
    pictures = [Image.fromarray(pixels.example(name)) for name in ("coffee", "astronaut")]
    pictures += [scene(np.random.default_rng(seed)) for seed in range(3)]
    for number, picture in enumerate(pictures):
        picture.resize((224, 224)).save(folder / f"{number}.png")
    return folder


def test_the_top_five_are_pytorchs(photos):
    model, names = timm.create_model(MOBILENET.weights, pretrained=True).eval(), ImageNetInfo()
    mean, std = (np.array(model.pretrained_cfg[key]) for key in ("mean", "std"))
    batch = np.stack([Image.open(path) for path in sorted(photos.iterdir())])
    with torch.no_grad():
        logits = model(torch.tensor((batch / 255 - mean) / std).float().permute(0, 3, 1, 2))

    for guesses, row in zip(classify([photos]), logits.softmax(1), strict=True):
        labels, probabilities = zip(*guesses.top, strict=True)
        best = row.topk(5)
        expected = [names.index_to_description(index) for index in best.indices.tolist()]
        assert list(labels) == [each.split(",")[0] for each in expected]
        assert probabilities == pytest.approx(best.values.tolist(), abs=1e-4)


def test_once_converted_it_needs_neither_torch_nor_the_hub(photos):
    first = next(classify([photos]))
    script = """
import atexit, sys
atexit.register(lambda: print(*{name.split(".")[0] for name in sys.modules}))
from pixelproof.cli.app import main
main()
"""
    command = [sys.executable, "-c", script, "classify", photos]

    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout

    assert first.top[0][0] in printed
    assert not {"torch", "timm", "onnx", "huggingface_hub"} & set(printed.splitlines()[-1].split())


def test_named_weights_are_used_and_the_backbone_stays_as_it_was(photos, tmp_path, monkeypatch):
    download = huggingface_hub.hf_hub_download(
        f"timm/{MOBILENET.weights}", "model.safetensors", revision=MOBILENET.revision
    )
    tensors = load_file(download)
    tensors["classifier.bias"][1] += 100  # ImageNet's class 1
    save_file(tensors, tmp_path / f"{MOBILENET.weights}.safetensors")
    monkeypatch.setenv("PIXELPROOF_BACKBONES", str(tmp_path / "backbones"))
    before = open_backbone("mobilenet", weights=tmp_path)
    written = before.graph_path.stat().st_mtime_ns

    assert next(classify([photos], tmp_path)).top[0][0] == "goldfish"
    assert open_backbone("mobilenet", weights=tmp_path).key == before.key
    assert before.graph_path.stat().st_mtime_ns == written

    (before.folder / CLASSIFIER_GRAPH).write_bytes(b"cut short")
    assert next(classify([photos], tmp_path)).top[0][0] == "goldfish"


def test_an_unreadable_file_gets_a_row_and_the_others_their_labels(photos, cli, tmp_path):
    shutil.copy(photos / "0.png", tmp_path)
    (tmp_path / "1.png").write_bytes(b"not a picture")

    done = cli("classify", tmp_path)

    assert (done.returncode, done.stdout.count("unreadable: ")) == (2, 1)
    assert next(classify([photos])).top[0][0] in done.stdout
