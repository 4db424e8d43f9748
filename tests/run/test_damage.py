"""A run whose files do not belong together is refused with a message."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import pixelproof

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(params=["format 1", "present format"])
def folder(request, run, tmp_path):
    source = STORED / "format-1" if request.param == "format 1" else run.folder
    return shutil.copytree(source, tmp_path / "run")


def test_another_runs_model_is_refused_on_loading(folder):
    shutil.copy(STORED / "format-1-network/model.onnx", folder)
    with pytest.raises(pixelproof.InputError, match=r"model\.onnx is missing, damaged or from"):
        pixelproof.load(folder)


@pytest.mark.parametrize("name", ["images.csv", "signatures.npy", "model.onnx"])
@pytest.mark.parametrize("kept", [0, 0.5, 0.99])
def test_a_truncated_file_is_never_used(folder, data, name, kept, cli):
    content = (folder / name).read_bytes()
    (folder / name).write_bytes(content[: int(kept * len(content))])

    result = cli("evaluate", folder, data)

    assert result.returncode == 2
    assert f"{name} is missing, damaged or from another run" in result.stderr


def test_another_runs_embeddings_are_refused(folder):
    width = np.load(folder / "features.npy").shape[1]
    np.save(folder / "features.npy", np.zeros((3, width)))
    with pytest.raises(pixelproof.InputError, match=r"features\.npy"):
        pixelproof.load(folder).nearest(np.zeros(width))


@pytest.mark.parametrize("key", ["models", "chosen", "classes", "split", "catch", "conclusion"])
def test_a_missing_key_is_refused_on_loading(folder, key):
    evidence = json.loads((folder / "evidence.json").read_bytes())
    del evidence[key]
    (folder / "evidence.json").write_text(json.dumps(evidence))
    with pytest.raises(pixelproof.InputError, match=r"evidence\.json is missing, damaged"):
        pixelproof.load(folder)


def test_a_table_that_a_spreadsheet_sorted_and_saved_is_the_same_table(folder):
    before = pixelproof.load(folder).images
    header, *rows = (folder / "images.csv").read_text().splitlines()
    (folder / "images.csv").write_bytes("\r\n".join([header, *rows[::-1]]).encode("utf-8-sig"))
    assert pixelproof.load(folder).images == before
