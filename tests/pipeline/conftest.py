import pytest
from drawings import write_classes

import pixelproof


@pytest.fixture(autouse=True)
def own_looks(tmp_path, monkeypatch):
    monkeypatch.setenv("PIXELPROOF_STATE", str(tmp_path / "state"))


@pytest.fixture(scope="session")
def marks(tmp_path_factory):
    return write_classes(tmp_path_factory.mktemp("marks"), {"2": 30, "10": 30, "left": 20})


@pytest.fixture(scope="session")
def marks_run(marks, tmp_path_factory):
    return pixelproof.train(marks, tmp_path_factory.mktemp("runs") / "run", models="pixels,knn")


@pytest.fixture
def train(tmp_path_factory):
    """Train a `pixels` model into a new folder."""

    def run(data, **options):
        options.setdefault("models", "pixels")
        return pixelproof.train(data, tmp_path_factory.mktemp("run"), **options)

    return run
