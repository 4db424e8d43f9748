import io
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def encode():
    """An array or PIL image as the bytes of a file."""

    def run(image, format="PNG", **options):
        stream = io.BytesIO()
        image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
        image.save(stream, format, **options)
        return stream.getvalue()

    return run


@pytest.fixture
def photo():
    """Smooth, so that lossy formats keep it; unlike itself when turned or mirrored."""
    rows, columns = np.mgrid[:48, :64]
    return np.dstack([rows * 5, columns * 4, 250 - rows * 2 - columns]).astype(np.uint8)


@pytest.fixture
def tree(tmp_path, encode):
    """Write a small, distinct image at each path, and give the folder that holds them."""

    def write(*paths):
        root = tmp_path / "data"
        for number, path in enumerate(paths):
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(encode(np.full((4, 4), number, np.uint8)))
        return root

    return write


@pytest.fixture
def scenes(tmp_path):
    """As `tree`, but with noise for photos; a path that ends in ! gets a black and white mask."""

    def write(*paths):
        root, random = tmp_path / "data", np.random.default_rng(0)
        for path in paths:
            pixels = random.integers(0, 256, (16, 16, 3), np.uint8)
            if path.endswith("!"):
                pixels = np.pad(np.full((8, 8), 255, np.uint8), 4)
            (file := root / path.rstrip("!")).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(file)
        return root

    return write


@pytest.fixture
def zipped(tmp_path):
    def pack(folder):
        with zipfile.ZipFile(tmp_path / "packed.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for path in sorted(folder.rglob("*")):
                archive.write(path, path.relative_to(folder.parent))
        return Path(archive.filename)

    return pack
