import pytest
from drawings import write_classes

import pixelproof


@pytest.fixture(scope="package")
def data(tmp_path_factory):
    return write_classes(tmp_path_factory.mktemp("data"), {"a": 40, "b": 40, "c": 40})


@pytest.fixture(scope="package")
def run(data, tmp_path_factory):
    return pixelproof.train(data, tmp_path_factory.mktemp("run"), models="pixels")
