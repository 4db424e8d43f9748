from pathlib import Path

import pytest
from drawings import write_classes

import pixelproof


@pytest.fixture(scope="package")
def data(tmp_path_factory):
    return write_classes(tmp_path_factory.mktemp("data"), {"left": 20, "right": 20})


@pytest.fixture(scope="package")
def run(data, tmp_path_factory):
    return pixelproof.train(data, tmp_path_factory.mktemp("run"), models="pixels")


@pytest.fixture(params=["present", "format-1", "format-1-network"])
def any_run(request, run):
    stored = Path(__file__).parents[1] / "stored" / request.param
    return run if request.param == "present" else pixelproof.load(stored)
