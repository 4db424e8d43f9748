"""Data sets that are known by name, downloaded once."""

import gzip
import os
import shutil
import tempfile
import zlib
from pathlib import Path
from typing import Any

import platformdirs

from pixelproof.data.storage.remote import without_credentials
from pixelproof.errors import InputError
from pixelproof.progress import track

MNIST_URL = "https://ossci-datasets.s3.amazonaws.com/mnist/"
# SHA-256 after gunzip, so that a mirror which packed the files afresh passes too.
MNIST_FILES = {
    "train-images-idx3-ubyte": "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
    "train-labels-idx1-ubyte": "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
    "t10k-images-idx3-ubyte": "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
    "t10k-labels-idx1-ubyte": "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
}


def fetch_mnist() -> Path:
    """The folder of MNIST's four IDX files. Each is checked by its hash before it gets there."""
    default = platformdirs.user_cache_path("pixelproof") / "datasets"
    folder = Path(os.environ.get("PIXELPROOF_DATASETS") or default).absolute() / "mnist"
    url = os.environ.get("PIXELPROOF_MNIST_URL", MNIST_URL).rstrip("/")
    if missing := [name for name in MNIST_FILES if not (folder / name).is_file()]:
        for name in track(missing, "Downloading MNIST", len(missing)):
            _fetch(f"{url}/{name}.gz", folder, name)
    return folder


def _fetch(url: str, folder: Path, name: str) -> None:
    import pooch

    remedy = "Give a folder that holds the four IDX files, or set PIXELPROOF_MNIST_URL to a mirror."
    files = pooch.create(folder, "", registry={name: MNIST_FILES[name]}, urls={name: url})
    url = without_credentials(url)  # for messages
    logger = pooch.get_logger()
    level = logger.level
    logger.setLevel("WARNING")  # the progress bar says it already
    try:
        files.fetch(name, downloader=_download_unpacked)
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError) as error:
        raise InputError(f"{url} is not the published MNIST file. {remedy}") from error
    except OSError as error:
        cause = error.strerror or type(error).__name__
        raise InputError(f"Cannot download {url} to {folder} ({cause}). {remedy}") from error
    finally:
        logger.setLevel(level)


def _download_unpacked(url: str, destination: str, files: Any) -> None:
    import pooch

    with tempfile.TemporaryFile() as packed, Path(destination).open("wb") as unpacked:
        pooch.HTTPDownloader(timeout=30)(url, packed, files)
        packed.seek(0)
        shutil.copyfileobj(gzip.GzipFile(fileobj=packed, mode="rb"), unpacked)
