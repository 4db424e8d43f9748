"""The ways in: DATA to a catalogue, and paths to the images below them."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from pixelproof.data.images.channel_sets import join_channels, split_channel
from pixelproof.data.labels.catalogue import Catalogue, Entry, Layout
from pixelproof.data.labels.classes import catalogue_of
from pixelproof.data.labels.containers import read_container
from pixelproof.data.labels.idx import IdxPart, read_idx
from pixelproof.data.labels.locating import Locator
from pixelproof.data.labels.named import fetch_mnist
from pixelproof.data.labels.sheets import TABLE_SUFFIXES, read_rows
from pixelproof.data.labels.tables import read_tables
from pixelproof.data.storage.formats import IMAGE_SUFFIXES, KNOWN_FORMATS
from pixelproof.data.storage.listing import Root, is_litter, list_files
from pixelproof.data.storage.remote import Address, is_address
from pixelproof.data.storage.sources import (
    ChannelFiles,
    FileSource,
    ImageSource,
    StoredFile,
    as_source,
)
from pixelproof.data.storage.zips import is_zip
from pixelproof.errors import InputError

_NO_OVERRIDES = Layout()
_WHAT_DATA_IS = "Give a folder with one folder a class, a CSV, TSV or xlsx table, or a zip."


def read_catalogue(
    data: str | Path | tuple[Sequence[Any], Sequence[Any]], layout: Layout = _NO_OVERRIDES
) -> Catalogue:
    """List the labelled images in a folder, table, zip or named set, or in `(images, labels)`."""
    if not isinstance(data, str | os.PathLike):
        return _from_memory(data)
    place = _locate(data)
    if place.name.lower().endswith((*TABLE_SUFFIXES, ".txt")) and (table := _file_at(place)):
        sheets = {place.name: read_rows(table)}
        catalogue = read_tables(sheets, Locator(place.parent, layout.channel_pattern), layout)
    else:
        catalogue = read_container(_require_container(place), layout)
    if layout.channel_pattern is not None:
        _require_channel_sets(catalogue, layout.channel_pattern)
    return replace(catalogue, location=str(place))


def load_idx(data: str | Path) -> dict[str, IdxPart]:
    """The "train" and "test" arrays of a folder or zip of IDX files, or of "mnist"."""
    parts = read_idx(list_files(_require_container(_locate(data))).others)
    if "train" not in parts or "test" not in parts:
        raise InputError(
            f"{data} does not hold the four IDX files, such as train-images-idx3-ubyte.gz and "
            "t10k-labels-idx1-ubyte.gz. Give a folder that does, or the name mnist."
        )
    return {"train": parts["train"], "test": parts["test"]}


def find_images(
    paths: Sequence[str | Path], channel_pattern: str | None = None
) -> list[tuple[str, ImageSource]]:
    """The images in files, folders and zips, each with the path to show for it."""
    files_in = cache(_files_in)
    images: dict[str, ImageSource] = {}
    for path in paths:
        if is_address(path):
            images |= _images_at(Address(str(path)))
        else:
            images |= _images_on_disk(Path(path), channel_pattern, files_in)
    if not images:
        listed = ", ".join(map(str, paths))
        raise InputError(f"There are no images in {listed}. Give {KNOWN_FORMATS} files.")
    return list(join_channels(images, channel_pattern).items())


def _images_at(address: Address) -> dict[str, ImageSource]:
    if (file := address.file()) and not _is_remote_zip(address):
        return {address.url: file}
    found = list_files(_require_container(address)).images
    return {address / inner: source for inner, source in found.items()}


def _images_on_disk(
    path: Path, channel_pattern: str | None, files_in: Callable[[Path, str], dict[str, list[Path]]]
) -> dict[str, ImageSource]:
    if not os.path.lexists(path):
        raise InputError(f"There is no file or folder {path}. Check the path.")
    if path.is_dir() or (path.is_file() and is_zip(path)):
        found = list_files(path).images
        return {(path / inner).as_posix(): source for inner, source in found.items()}
    files = [path]
    if channel_pattern is not None:  # one channel's file stands for its set
        shared, _ = split_channel(path.name, channel_pattern)
        files = files_in(path.parent, channel_pattern).get(shared, files)
    return {file.as_posix(): FileSource(str(file)) for file in files}


def _files_in(folder: Path, channel_pattern: str) -> dict[str, list[Path]]:
    """A folder's image files, by the name that the channels of one image share."""
    files: dict[str, list[Path]] = {}
    for file in folder.iterdir():
        if file.name.lower().endswith(IMAGE_SUFFIXES) and not is_litter(file.name):
            files.setdefault(split_channel(file.name, channel_pattern)[0], []).append(file)
    return files


def _locate(data: str | Path) -> Root:
    if is_address(data):
        return Address(str(data))
    path = Path(os.path.abspath(os.path.expanduser(data)))  # noqa: PTH100, PTH111 (keeps links)
    if str(data) and os.path.exists(path):  # noqa: PTH110 (never raises)
        return path
    if str(data).lower() == "mnist":
        return fetch_mnist()
    raise InputError(f"There is no file or folder {data}. {_WHAT_DATA_IS}")


def _file_at(place: Root) -> StoredFile | None:
    if isinstance(place, Address):
        return place.file()
    return FileSource(str(place)) if place.is_file() else None


def _is_remote_zip(address: Address) -> bool:
    return address.name.lower().endswith(".zip")


def _require_container(place: Root) -> Root:
    if isinstance(place, Address):
        if place.file() is None:
            return place
        if _is_remote_zip(place):  # read in place, each image would take several requests
            return _require_container(place.download())
    else:
        is_workbook = place.suffix.lower() in (".ods", ".numbers", ".xlsm")  # these are zips inside
        if place.is_dir() or (place.is_file() and is_zip(place) and not is_workbook):
            return place
    raise InputError(f"Cannot read labelled images from the file {place}. {_WHAT_DATA_IS}")


def _require_channel_sets(catalogue: Catalogue, pattern: str) -> None:
    sources = (entry.source for entry in catalogue.entries)
    if not any(isinstance(source, ChannelFiles) and len(source.channels) > 1 for source in sources):
        raise InputError(
            f"--channel-pattern '{pattern}' joins no files, such as {catalogue.entries[0].path}. "
            r"It must match all that differs: for a01_w1.tif and a01_w2.tif, use '_w(\d)'."
        )


def _from_memory(data: Any) -> Catalogue:
    is_pair = isinstance(data, tuple | list) and len(data) == 2
    if not is_pair or any(isinstance(half, str | Path | Image.Image) for half in data):
        raise InputError("Give DATA as a path, or as a pair: (images, labels).")
    images, labels = map(list, data)
    if len(images) != len(labels) or not images:
        raise InputError(
            f"There are {len(images)} images and {len(labels)} labels. Give one label an image."
        )
    entries = [
        Entry(
            path=str(n), source=as_source(image), label=text, problem=None if text else "no label"
        )
        for n, (image, text) in enumerate(zip(images, map(_label_text, labels), strict=True))
    ]
    return catalogue_of(entries, how="given from Python")


def _label_text(label: Any) -> str:
    values = np.asarray(label, dtype=object).ravel()
    if len(values) != 1:
        raise InputError(
            f"The label {label} is not one value. Several labels an image are not supported; "
            "for one-hot rows, give their argmax."
        )
    value = values[0]
    return "" if value is None or value != value else str(value).strip()  # NaN differs from itself
