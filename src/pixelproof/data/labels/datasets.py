"""The ways in: DATA to a catalogue, and paths to the images below them."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from pixelproof.data.images.channel_sets import join_channels, split_channel
from pixelproof.data.labels.annotating import annotated
from pixelproof.data.labels.annotations import SHAPE_KINDS, Kind
from pixelproof.data.labels.catalogue import Catalogue, Layout
from pixelproof.data.labels.columns import column_list, image_cells, with_all_amounts
from pixelproof.data.labels.containers import read_container
from pixelproof.data.labels.csv_files import read_csv
from pixelproof.data.labels.idx import IdxPart, read_idx
from pixelproof.data.labels.linked import PATH_THERE, link_in, read_linked
from pixelproof.data.labels.locating import Locator, normalised
from pixelproof.data.labels.memory import read_memory
from pixelproof.data.labels.named import fetch_mnist
from pixelproof.data.labels.notation import Notation
from pixelproof.data.labels.patients import with_patients
from pixelproof.data.labels.records import SHEET_SUFFIXES, read_sheet
from pixelproof.data.labels.shapes.reading import ImagesElsewhere, no_shapes, read_shapes
from pixelproof.data.labels.sheets import Sheet
from pixelproof.data.labels.tables import read_tables
from pixelproof.data.names import some_of
from pixelproof.data.storage.archives import ARCHIVE_SUFFIXES, is_archive
from pixelproof.data.storage.formats import IMAGE_SUFFIXES, KNOWN_FORMATS, is_named_as_image
from pixelproof.data.storage.listing import Root, is_litter, list_files
from pixelproof.data.storage.remote import Address, is_address, require_no_credentials
from pixelproof.data.storage.sources import (
    ChannelFiles,
    FileSource,
    ImageSource,
    StoredFile,
)
from pixelproof.errors import InputError

_NO_OVERRIDES = Layout()
_SAMPLE_ROWS = 30
_HEADER_BYTES = 1000
_WHAT_DATA_IS = "Give a folder with one folder a class, a table, or a zip or tar archive."


def read_catalogue(
    data: Any,
    layout: Layout = _NO_OVERRIDES,
    *,
    kind: Kind | Notation | None = None,
    unlabelled: bool = False,
) -> Catalogue:
    """List the images in DATA with their labels.

    data: the path of a folder, table or archive, the name of a known set, or data from Python.
    layout: overrides how it is read.
    kind: what the labels are, or an earlier run's notation. By default the training rows tell.
    unlabelled: also list a folder's images that have no label, and accept DATA with no labels.
    """
    _require_one_source(layout)
    told = Notation(kind) if isinstance(kind, str) else kind
    if unlabelled:  # such images are given a label each, never a box or a mask
        told = told or Notation()
    if told and told.columns:
        named = layout.label_column or column_list(told.columns)
        layout = replace(layout, label_column=named, task="regression")
    if linked := _read_linked(data, layout, told):
        catalogue = linked
    elif isinstance(data, str | os.PathLike):
        read = partial(_read_place, _locate(data), told=told, unlabelled=unlabelled)
        catalogue = with_all_amounts(read, layout)
    else:
        catalogue = read_memory(data, layout)
    if catalogue.labels_from == "shapes":
        return with_patients(catalogue)
    if told and told.kind in SHAPE_KINDS:
        raise no_shapes(told.kind)
    if layout.classes is not None:
        raise InputError(
            "--classes names the values of masks or the labels of objects, and DATA is read as "
            "neither. Leave it out, or give --task segmentation or --task detection."
        )
    if not unlabelled:
        _require_labels(catalogue)
    return with_patients(annotated(catalogue, kind, unlabelled=unlabelled))


def _read_linked(data: Any, layout: Layout, told: Notation | None) -> Catalogue | None:
    """The table that `split` gives for masks or objects, as a file or as a data frame."""
    file = None
    if isinstance(data, str | os.PathLike) and str(data).lower().endswith(".csv"):
        file = None if is_address(data) else Path(str(_locate(data)))
    if file and file.is_file() and PATH_THERE.encode() in FileSource(str(file)).read(_HEADER_BYTES):
        rows = read_csv(file)
    elif hasattr(data, "to_dict") and link_in(getattr(data, "columns", ())):
        rows = data.astype(str).to_dict("records")
    else:
        return None
    if not rows or not (link := link_in(rows[0])):
        return None

    def read(place: str, kind: Kind) -> Catalogue:
        there = (file.parent if file else Path()).joinpath(place).resolve()
        if there == (file and file.resolve()):
            raise InputError(f"The column '{link}' names the table itself. Name the annotations.")
        return read_catalogue(there, layout, kind=told if told and told.kind == kind else kind)

    catalogue = read_linked(rows, link, read)
    return replace(catalogue, location=str(file)) if file else catalogue


def _read_place(
    place: Root, layout: Layout, told: Notation | None, *, unlabelled: bool
) -> Catalogue:
    if place.name.lower().endswith((".yaml", ".yml")) and _file_at(place):
        place = place.parent  # YOLO's data.yaml stands for its folder
    if place.name.lower().endswith(SHEET_SUFFIXES) and (table := _file_at(place)):
        if layout.label_pattern is not None:
            raise InputError(
                "--label-pattern is for a folder. Give the folder as DATA, not a table."
            )
        catalogue = _read_shape_file(place, table, layout, told) or _read_table(
            place, table, layout
        )
    else:
        catalogue = read_container(_require_container(place), layout, told, unlabelled=unlabelled)
    if layout.channel_pattern is not None and catalogue.entries:
        _require_channel_sets(catalogue, layout.channel_pattern)
    return replace(catalogue, location=str(place))


def _read_shape_file(
    place: Root, file: StoredFile, layout: Layout, told: Notation | None
) -> Catalogue | None:
    """Its images may lie beside its folder, as those of annotations/train.json do."""
    locator = Locator(place.parent, layout.channel_pattern)
    try:
        return read_shapes(locator, layout, told, {place.name: file})
    except ImagesElsewhere:
        if locator.images or not place.parent.name:
            raise
    above = Locator(place.parent.parent, layout.channel_pattern)
    return read_shapes(above, layout, told, {f"{place.parent.name}/{place.name}": file})


def _read_table(place: Root, file: StoredFile, layout: Layout) -> Catalogue:
    sheet = read_sheet(place.name, file)
    locator = Locator(_start_of_paths(sheet, place.parent), layout.channel_pattern)
    return read_tables([sheet], locator, layout)


def _start_of_paths(sheet: Sheet, folder: Root) -> Root:
    """The table's folder; or, if it is kept apart from the images, the one that its paths fit."""
    if not isinstance(folder, Path):
        return folder
    rows = sheet.rows[:: 1 + len(sheet.rows) // _SAMPLE_ROWS]
    paths = [normalised(c, "") for row in rows for c in row.cells if is_named_as_image(c)]

    def fits(start: Path) -> int:
        return sum(os.path.isfile(start / path) for path in paths)  # noqa: PTH113 (never raises)

    starts = (folder.parent, folder.parent / "images", folder.parent.parent)
    if fits(folder) or not (fitting := [each for each in starts if 2 * fits(each) > len(paths)]):
        return folder
    own = Locator(folder, None)  # the images below the table come first, however they are named
    return folder if own.find(paths[-1]) or own.guess(paths[-1]) else fitting[0]


def _require_one_source(layout: Layout) -> None:
    given = [layout.names_columns, layout.class_level is not None, layout.label_pattern is not None]
    if sum(given) > 1:
        raise InputError(
            "Labels come from folders (--class-level), from file names (--label-pattern) or from "
            "a table's columns. Give the options for one of these."
        )


def _require_labels(catalogue: Catalogue) -> None:
    if not catalogue.entries:
        raise InputError(
            "The images are not in class folders. Put each class in a folder of its own, give a "
            "table with a path and a label column, or give --label-pattern if names hold labels."
        )
    if catalogue.columns and not catalogue.labels:
        raise InputError(
            f"No row has a label. The columns are {some_of(catalogue.columns, 20)}. Fill in a "
            "label column, or name the right one with --label-column."
        )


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
    """The images in files, folders and archives, each with the path to show for it."""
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
    if (file := address.file()) and not _is_remote_archive(address):
        return {address.url: file}
    found = list_files(_require_container(address)).images
    return {address / inner: source for inner, source in found.items()}


def _images_on_disk(
    path: Path, channel_pattern: str | None, files_in: Callable[[Path, str], dict[str, list[Path]]]
) -> dict[str, ImageSource]:
    if not os.path.lexists(path):
        require_no_credentials(str(path))
        raise InputError(f"There is no file or folder {path}. Check the path.")
    if path.is_dir() or (path.is_file() and is_archive(path)):
        found = list_files(path).images
        return {(path / inner).as_posix(): source for inner, source in found.items()}
    if path.suffix.lower() == ".parquet":
        sheet = read_sheet(path.as_posix(), FileSource(str(path)))
        cells = image_cells(sheet, None, lambda cell: []) if sheet.images else []
        return {cell: sheet.images[cell] for cell in cells if cell in sheet.images}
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


def _locate(data: str | os.PathLike[str]) -> Root:
    if is_address(data):
        return Address(str(data))
    path = Path(os.path.abspath(os.path.expanduser(data)))  # noqa: PTH100, PTH111 (keeps links)
    if str(data) and os.path.exists(path):  # noqa: PTH110 (never raises)
        return path
    if str(data).lower() == "mnist":
        return fetch_mnist()
    require_no_credentials(str(data))
    raise InputError(f"There is no file or folder {data}. {_WHAT_DATA_IS}")


def _file_at(place: Root) -> StoredFile | None:
    if isinstance(place, Address):
        return place.file()
    return FileSource(str(place)) if place.is_file() else None


def _is_remote_archive(address: Address) -> bool:
    return address.name.lower().endswith(ARCHIVE_SUFFIXES)


def _require_container(place: Root) -> Root:
    if isinstance(place, Address):
        if place.file() is None:
            return place
        if _is_remote_archive(place):  # read in place, each image would take several requests
            return _require_container(place.download())
    else:
        is_workbook = place.suffix.lower() in (".ods", ".numbers", ".xlsm")  # these are zips inside
        if place.is_dir() or (place.is_file() and is_archive(place) and not is_workbook):
            return place
    raise InputError(f"Cannot read labelled images from the file {place}. {_WHAT_DATA_IS}")


def _require_channel_sets(catalogue: Catalogue, pattern: str) -> None:
    sources = (entry.source for entry in catalogue.entries)
    if not any(isinstance(source, ChannelFiles) and len(source.channels) > 1 for source in sources):
        raise InputError(
            f"--channel-pattern '{pattern}' joins no files, such as {catalogue.entries[0].path}. "
            r"It must match all that differs: for a01_w1.tif and a01_w2.tif, use '_w(\d)'."
        )
