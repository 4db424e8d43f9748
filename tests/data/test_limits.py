import os
import struct
import subprocess
import sys
import zipfile
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image, PngImagePlugin

import pixelproof
from pixelproof.data import DecodeOptions, as_source, decode, read_catalogue
from pixelproof.errors import InputError

CAPPED = """
import resource, sys
from pixelproof.data import *
from pixelproof.errors import InputError
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
try:
    print(*(decode(source, DecodeOptions(), 224).shape for _, source in find_images(sys.argv[1:])))
except InputError as error:
    print(error)
"""


def read_under_caps(path):
    """Read in a process with 1 GB of address space and 30 seconds."""
    if sys.platform != "linux":
        pytest.skip("only Linux enforces the cap on memory")
    command = ["env", "OPENBLAS_NUM_THREADS=1", sys.executable, "-W", "error", "-c", CAPPED, path]
    return subprocess.check_output(command, text=True, timeout=30)


@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_a_100_megapixel_photo_is_fine(suffix, tmp_path):
    Image.new("L", (12_000, 8_400), 90).save(tmp_path / f"large.{suffix}", compress_level=1)

    assert read_under_caps(tmp_path / f"large.{suffix}") == "(263, 375, 3)\n"


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_too_many_pixels_are_refused_from_the_header(dtype, tmp_path, encode):
    content = bytearray(encode(np.zeros((4, 4), dtype)))
    content[16:24] = struct.pack(">2I", 60_000, 60_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "huge.png").write_bytes(content)

    assert "over the limit of 250 megapixels" in read_under_caps(tmp_path / "huge.png")


def test_too_large_a_stack_is_refused_from_the_header(tmp_path):
    tile = zlib.compress(bytes(2 * 1024**2))
    tiles = (tile for _ in range(1100))
    options = {"shape": (1100, 1024, 1024), "tile": (1024, 1024), "compression": "zlib"}
    tifffile.imwrite(tmp_path / "stack.tif", tiles, dtype=np.uint16, **options)

    assert "over the limit of 2 GB once unpacked" in read_under_caps(tmp_path / "stack.tif")


def test_a_zip_that_expands_too_far_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "set.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a/1.png", bytes(1000))
        archive.filelist[0].file_size = 3_000_000_000

    assert "the limit is 200 times" in read_under_caps(tmp_path / "set.zip")


def test_a_huge_file_that_is_no_image_is_not_loaded(tmp_path):
    with (tmp_path / "video.jpg").open("wb") as stream:
        stream.truncate(1_500_000_000)

    assert "not an image" in read_under_caps(tmp_path / "video.jpg")


def test_too_many_classes_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"2,001 classes.*limit is 2,000"):
        pixelproof.train(
            (np.zeros((2001, 2, 2), np.uint8), range(2001)), tmp_path / "run", task="classification"
        )


def test_a_196_megapixel_tiff_is_read(tmp_path):
    tiles = (zlib.compress(bytes([90]) * 2000**2),) * 49
    options = {"shape": (14_000, 14_000), "tile": (2000, 2000), "compression": "zlib"}
    tifffile.imwrite(tmp_path / "slide.tif", iter(tiles), dtype=np.uint8, **options)

    assert read_under_caps(tmp_path / "slide.tif") == "(438, 438, 3)\n"


def test_a_png_with_long_metadata_is_read_up_to_the_limit(photo, encode):
    def read(length):
        (info := PngImagePlugin.PngInfo()).add_itxt("XML:com.adobe.xmp", "x" * length, zip=True)
        return decode(as_source(encode(photo, pnginfo=info)), DecodeOptions())

    np.testing.assert_array_equal(read(1_200_000), photo)
    with pytest.raises(InputError, match="limit of 64 MB of metadata"):
        read(68_000_000)


def test_a_long_cell_is_read(tree):
    root = tree("1.png", "2.png")
    (root / "t.csv").write_text(f"path,label,outline\n1.png,a,{'7 ' * 100_000}\n2.png,b,\n")

    for data in (root, root / "t.csv"):
        assert read_catalogue(data).labels == ["a", "b"]


def test_folders_nested_too_deep_are_refused(tree):
    root = tree("a/1.png", "b/1.png")
    folders = [f"{root}/b{'/d' * depth}" for depth in range(1, 1101)]
    for folder in folders:
        os.mkdir(folder)  # noqa: PTH102
    try:
        with pytest.raises(InputError, match="nested over 100 deep"):
            read_catalogue(root)
    finally:  # shutil.rmtree would pass the recursion limit
        for folder in reversed(folders):
            os.rmdir(folder)  # noqa: PTH106
