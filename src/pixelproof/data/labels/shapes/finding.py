"""Which of DATA's files hold boxes, points or polygons, and which image each is about."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from xml.etree.ElementTree import ParseError

from pixelproof.data.labels.catalogue import Layout
from pixelproof.data.labels.locating import Locator
from pixelproof.data.labels.pairing import Namesakes, closest, stem_of
from pixelproof.data.labels.records import read_sheet
from pixelproof.data.labels.shapes.formats import COCO, FORMATS, LABELME, YOLO, Format, Unsupported
from pixelproof.data.labels.shapes.geometry import Found, Page
from pixelproof.data.labels.shapes.naming import yolo_names
from pixelproof.data.labels.shapes.shape_tables import MARKER, read_shape_table
from pixelproof.data.labels.shapes.supplied_parts import PARTS
from pixelproof.data.labels.sheets import SPREADSHEET_SUFFIXES
from pixelproof.data.labels.table_files import MOST_IN_A_FOLDER, NO_LABELS
from pixelproof.data.names import folded, part_of_path, some_of
from pixelproof.data.storage.formats import is_named_as_image
from pixelproof.data.storage.sources import StoredFile, UnreadableImage
from pixelproof.errors import InputError
from pixelproof.progress import track

Files = Mapping[str, StoredFile]

_SAMPLE = 30
_HEAD_BYTES = 4096
_SIDECAR_BYTES = 5_000_000  # LabelMe may put a copy of the image first
_MALFORMED = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    ParseError,
    RuntimeError,
    OverflowError,
    UnreadableImage,
)


def find_shapes(files: Files, locator: Locator, layout: Layout, *, asked: bool) -> Iterator[Found]:
    """Each reading that `files` allow. A set may come in several formats at once."""
    kinds = {path: (posixpath.dirname(path), posixpath.splitext(path)[1]) for path in files}
    counts = Counter(kinds.values())
    few = [path for path in files if counts[kinds[path]] <= MOST_IN_A_FOLDER]
    if len(files) > 1:
        few = [path for path in few if not NO_LABELS.search(posixpath.basename(path))]
    for format in FORMATS:
        paths = files if format.is_per_image else few
        own = {path: files[path] for path in paths if path.lower().endswith(format.suffix)}
        read = _read_sidecars if format.is_per_image else _read_documents
        if (found := read(format, own, locator)) and found.shapes:
            yield found
    tables = [
        read_shape_table(read_sheet(path, files[path]), locator, layout, asked=asked)
        for path in tables_with(MARKER, {path: files[path] for path in few})
    ]
    if any(tables):
        yield _joined([table for table in tables if table])


def tables_with(marker: re.Pattern[bytes], files: Files, *suffixes: str) -> Iterator[str]:
    """The spreadsheets that may start with `marker`. A workbook's text is packed, so it may."""
    for path, file in files.items():
        if path.lower().endswith(suffixes or SPREADSHEET_SUFFIXES):
            head = _content(file, _HEAD_BYTES)
            if marker.search(head) or head.startswith(b"PK"):
                yield path


def _content(file: StoredFile, at_most: int | None = None) -> bytes:
    """For a look at a file that may have nothing to do with the set."""
    try:
        return file.read(at_most) if at_most else file.whole()
    except UnreadableImage:
        return b"unreadable"


def _pages(format: Format, path: str, content: bytes) -> list[Page]:
    """One image's damaged file sets that image aside; any other fault stops the command."""
    try:
        return list(format.parse(content)) if format.marks(content) else []
    except Unsupported as error:
        kind, remedy = error.args
        raise InputError(f"{path} holds {kind}, which cannot be read. {remedy}.") from error
    except _MALFORMED as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        problem = f"Cannot read {path} as {format.name}: {cause}"
        if format.is_per_image:
            return [Page(problem=problem)]
        raise InputError(f"{problem}. Fix it, or export it again.") from error


def _read_documents(format: Format, files: Files, locator: Locator) -> Found | None:
    """Files that each describe many images."""
    found = []
    for path, file in files.items():
        if stem_of(path).startswith(("person_keypoints", "stuff_")) and len(files) > 1:
            continue  # COCO's, beside its instances
        pages = [_located(page, path, locator) for page in _pages(format, path, _content(file))]
        if pages:
            found.append(Found(pages=pages, origin=path))
    used = {each.origin: files[each.origin] for each in found if format is COCO}
    return replace(_joined(found), coco_files=used) if found else None


def _located(page: Page, path: str, locator: Locator) -> Page:
    base, name = posixpath.split(path)
    paths = locator.find(page.image, base) or locator.guess(page.image, base)
    # The file's name may give the part, as instances_val.json does.
    image = paths[0] if len(paths) == 1 else closest(f"{path}/", paths)
    return replace(page, image=image or page.image, is_found=bool(image), part=part_of_path(name))


def _joined(parts: Sequence[Found]) -> Found:
    """The files of one set. An image in two parts stays in the held-out one."""

    def content(page: Page) -> object:
        return sorted((shape.label, shape.corners.tolist()) for shape in page.shapes)

    rows = [(page, each.origin) for each in parts for page in each.pages]
    pages: dict[str, tuple[Page, str]] = {}
    for page, origin in sorted(rows, key=lambda row: PARTS.index(row[0].part)):
        rival, its_origin = pages.get(page.image, (None, ""))
        if rival and page.is_found and rival.part == page.part and content(rival) != content(page):
            if origin != its_origin:
                raise InputError(
                    f"{its_origin} and {origin} give {page.image} different objects. Give the "
                    "right one as DATA, or move the other away."
                )
            page = replace(page, problem=f"has two sets of objects in {origin}")
        pages[page.image] = page, origin
    origin = some_of(each.origin for each in parts)
    return replace(parts[0], pages=[page for page, _ in pages.values()], origin=origin)


def _read_sidecars(format: Format, files: Files, locator: Locator) -> Found | None:
    """Files that each describe the image of their name."""
    sample = list(files.values())[:: 1 + len(files) // _SAMPLE]
    if not any(format.marks(_content(file, _SIDECAR_BYTES)) for file in sample):
        return None
    namesakes, pages = Namesakes(locator.images, folded), []
    for path, file in track(files.items(), "Reading labels", len(files)):
        name = stem_of(path).removeprefix("CellCounter_")
        image = namesakes.find(path, stem_of(name) if is_named_as_image(name) else name)
        for page in _pages(format, path, _content(file)):
            if image or page.shapes:
                pages.append(replace(page, image=image or path, is_found=bool(image)))
    found = _joined([Found(pages=pages, origin=f"{format.name} files", is_per_image=True)])
    if format is not YOLO:
        return replace(found, boxes_are_regions=format is LABELME)
    return _as_yolo(found, locator) if any(page.is_found for page in pages) else None


def _as_yolo(found: Found, locator: Locator) -> Found:
    shapes, example = found.shapes, found.pages[0].image
    if 2 * sum(shape.corners.max(initial=0) > 2 for shape in shapes) > len(shapes):
        raise InputError(
            f"The labels of images such as {example} look like pixels, but YOLO's are fractions "
            "from 0 to 1. Divide them by the image's width and height, or give a table with "
            "path, xmin, ymin, xmax and ymax."
        )
    source, names = yolo_names(locator.listing.others, example)
    for page in found.pages if names else ():
        if unnamed := [shape.label for shape in page.shapes if shape.label not in names]:
            raise InputError(
                f"{page.image} has an object of class {unnamed[0]}, but {source} names only the "
                f"classes {some_of(names, 12)}. Add the missing name, or correct the number."
            )
    return replace(found, names=names, are_fractions=True)
