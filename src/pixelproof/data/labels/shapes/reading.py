"""The way in: whether DATA holds boxes, points or masks, and if so its catalogue."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from pixelproof.data.images.channel_sets import split_channel
from pixelproof.data.labels.annotations import SHAPE_KINDS
from pixelproof.data.labels.catalogue import Catalogue, Entry, Layout
from pixelproof.data.labels.folders import read_folders
from pixelproof.data.labels.headers import NEVER_LABEL, key_of
from pixelproof.data.labels.locating import Locator
from pixelproof.data.labels.notation import Notation
from pixelproof.data.labels.pairing import choose_masks, pair_masks
from pixelproof.data.labels.reconciling import are_numbered
from pixelproof.data.labels.records import read_sheet
from pixelproof.data.labels.shapes.finding import Files, find_shapes, tables_with
from pixelproof.data.labels.shapes.flaws import flaws_of
from pixelproof.data.labels.shapes.geometry import Found, Page
from pixelproof.data.labels.shapes.naming import NAME_FILES, parse_classes
from pixelproof.data.labels.shapes.settling import Settling
from pixelproof.data.labels.shapes.shape_tables import MARKER
from pixelproof.data.labels.shapes.supplied_parts import supplied_parts
from pixelproof.data.labels.sheets import SPREADSHEET_SUFFIXES
from pixelproof.data.labels.table_files import find_tables
from pixelproof.data.labels.tables import read_tables
from pixelproof.data.names import GOOD_NAMES, folded, is_generic, is_storage, part_of_path, some_of
from pixelproof.data.storage.formats import is_named_as_image
from pixelproof.data.storage.listing import path_key
from pixelproof.data.storage.remote import without_credentials
from pixelproof.errors import InputError

_MASK_COLUMN = re.compile(rb"(?i)\A[^\n]*(mask|segmentation|(label|annotation|gt)_?(file|path))")
_NO_LABEL = re.compile(r"patient|subject|case|site|camera|source|video|scene|fold|date|rle|encoded")
_WHAT_TO_GIVE = {
    "masks": "Segmentation needs masks, such as masks/ beside images/, or polygons from COCO, "
    "YOLO, CVAT, LabelMe or Label Studio",
    "objects": "Detection needs boxes from YOLO, COCO, Pascal VOC, CVAT or Label Studio, or a "
    "table with a path and xmin, ymin, xmax and ymax, or x and y",
}


class ImagesElsewhere(InputError):
    """Most of the images that the annotations name were not found."""


def read_shapes(
    locator: Locator, layout: Layout, told: Notation | None, given: Files | None = None
) -> Catalogue | None:
    """None where DATA's labels are of whole images.

    told: the kind that is asked for, with the legend of any earlier run.
    given: the one file that DATA is, if it is not a folder or an archive.
    """
    search = _Search(locator, layout, given)
    if told is None:
        is_overridden = layout.class_level is not None or layout.label_pattern is not None
        found = None if is_overridden else search.inferred()
        if found is None:
            return None
        return search.catalogue(found, Notation("masks" if found.has_regions else "objects"))
    if told.kind not in SHAPE_KINDS:
        return None
    for found in search.readings(asked=True):
        is_outlined = found.boxes_are_regions or any(shape.has_outline for shape in found.shapes)
        if told.kind == "objects" or found.has_regions or is_outlined:
            return search.catalogue(found, told)
    raise no_shapes(told.kind)


def no_shapes(kind: str) -> InputError:
    return InputError(f"{_WHAT_TO_GIVE[kind]}. DATA has none. Add them, or change --task.")


@dataclass
class _Search:
    locator: Locator
    layout: Layout
    given: Files | None

    def readings(self, *, asked: bool) -> Iterator[Found]:
        files = self.given or self.locator.listing.others
        yield from find_shapes(files, self.locator, self.layout, asked=asked)
        has_column = any(tables_with(_MASK_COLUMN, files))
        rows = self.rows.values() if has_column or asked else ()
        masks = {e.path: [(e.mask, "")] for e in rows if e.mask and e.mask != e.source}
        if not masks and (rows or not self.given):
            images, pairs = self.locator.listing.images, self.locator.masks.paths_of_image
            if self.layout.channel_pattern:  # a mask is named as the channels are together
                paths = {
                    split_channel(p, self.layout.channel_pattern)[0]: p for p in self.locator.images
                }
                shared = pair_masks([*paths, *self.locator.masks.paths])
                pairs = {paths[name]: own for name, own in shared.items() if name in paths}
            for image, own in choose_masks(pairs).items():
                if not self.given or image in self.rows:
                    masks[image] = [(images[path], layer) for path, layer in own]
        if masks:
            origin = f"masks such as {posixpath.basename(min(masks.items())[1][0][0].name)}"
            # Sets of defects have no masks for their good images.
            good = [p for p in self.locator.images if not _folders(p).isdisjoint(GOOD_NAMES)]
            pages = [Page(image=p, is_found=True, masks=masks.get(p, ())) for p in {*masks, *good}]
            pages.sort(key=lambda page: path_key(page.image))
            yield Found(pages=pages, origin=origin, is_per_image=True)

    def inferred(self) -> Found | None:
        """Class folders and tables of labels keep their meaning, unless the shapes say more."""
        try:
            readings = list(self.readings(asked=False))
        except InputError:
            if self.given or not self.class_folders:
                raise
            return None
        if not readings:
            return None
        most = max(len(each.pages) for each in readings)
        found = max(readings, key=lambda each: each.has_regions and 2 * len(each.pages) >= most)
        if found.convention or (self.given and found.shapes):
            return found
        if self.layout.label_column or (self.table and _has_labels(self.table)):
            return None
        if self.given:
            return found
        labels = defaultdict[str, set[str]](set)
        for page in (page for page in found.pages if page.image in self.class_folders):
            labels[self.class_folders[page.image]].update(shape.label for shape in page.shapes)
        are_mixed = sum(len(own) > 1 for own in labels.values()) > len(labels) / 2
        if not found.has_regions and len(labels) > 1 and len(set().union(*labels.values())) == 1:
            raise InputError(
                f"The labels could be the folders {some_of(labels)} (--task classification), or "
                f"the objects in {found.origin} (--task detection). Give one of these options."
            )
        return found if are_mixed or not labels else None

    @cached_property
    def class_folders(self) -> dict[str, str]:
        """Each image's class, if the folders name classes and not patients, sites or batches."""
        try:
            entries = read_folders(self.locator.images, None).entries
        except InputError:
            return {}
        classes = {e.path: e.label for e in entries if e.label and not _is_plain(e.label)}
        names = set(classes.values())
        are_ids = all(re.search(r"\d{3}", n) for n in names) and len({n[:3] for n in names}) == 1
        are_classes = 1 < len(names) < len(classes) and not are_ids
        return classes if are_classes and not are_numbered(names) else {}

    @cached_property
    def table(self) -> Catalogue | None:
        """The tables with a row an image, which may give its mask, part, group or label."""
        files = self.given or self.locator.listing.others
        names = {path for path in files if path.lower().endswith(SPREADSHEET_SUFFIXES)}
        if not self.given and self.locator.masks.paths:  # then no list is one of shapes
            names = set(files)
        names -= {*filter(NAME_FILES.search, names), *tables_with(MARKER, files, ".csv")}
        if not names:
            return None
        if self.given:
            sheets = [read_sheet(name, files[name]) for name in names]
        else:
            sheets = [
                s for s in find_tables(self.locator, everywhere=False).sheets if s.name in names
            ]
        for known in ((), None) if sheets else ():  # then without a search for labels
            with suppress(InputError):
                return read_tables(sheets, self.locator, self.layout, known)
        return None

    @cached_property
    def rows(self) -> dict[str, Entry]:
        return {entry.path: entry for entry in self.table.entries} if self.table else {}

    def catalogue(self, found: Found, told: Notation) -> Catalogue:
        lost = [without_credentials(page.image) for page in found.pages if not page.is_found]
        if 2 * len(lost) > len(found.pages):
            raise ImagesElsewhere(
                f"{len(lost):,} of the {len(found.pages):,} images in {found.origin} are not in "
                f"DATA ({some_of(lost)}). Give a folder that holds both images and annotations."
            )
        pages = [self._with_row(page) for page in found.pages if page.is_found]
        pages.sort(key=lambda page: path_key(page.image))
        found = replace(found, pages=pages)
        settling = Settling(self.locator, parse_classes(self.layout.classes), told.legend)
        settling.flaws += [("no image", path) for path in lost] + self._unannotated(found)
        legend = settling.settle(found, as_masks=told.kind == "masks")
        parts, notes = supplied_parts(pages, self.locator, are_masks=told.kind == "masks")
        empty = {path for kind, path in settling.flaws if kind in ("empty mask", "no objects")}
        if parts and empty.issuperset(path for path, part in parts.items() if part == "train"):
            parts, notes = {}, ["The supplied split is not used: its training set shows no object."]
        columns = tuple(dict.fromkeys(column for page in pages for column in page.columns))
        entries = (
            Entry(
                path=page.image,
                source=self.locator.source(page.image),
                annotation=settling.annotations.get(page.image),
                part=parts.get(page.image),
                subfolder=subfolder,
                columns={column: page.columns.get(column, "") for column in columns},
                problem=settling.problems.get(page.image),
            )
            for page, subfolder in zip(pages, _subfolders(pages), strict=True)
        )
        flaws = flaws_of(settling.flaws)
        return Catalogue(
            entries=tuple(entries),
            labels_from="shapes",
            how=f"from {found.origin}",
            notes=(*settling.notes, *notes, *(flaw.note for flaw in flaws)),
            columns=columns,
            group_column=self.table.group_column if self.table else found.group_column,
            notation=Notation(told.kind, legend=legend),
            kind_reason=f"the labels are {legend.kind}",
            flaws=flaws,
            coco_files=found.coco_files,
        )

    def _with_row(self, page: Page) -> Page:
        if (row := self.rows.get(page.image)) is None:
            return page
        return replace(page, part=row.part or page.part, columns={**row.columns, **page.columns})

    def _unannotated(self, found: Found) -> list[tuple[str, str]]:
        """A whole folder with no annotations is unlabelled, unless it is meant for training."""
        listed = {page.image for page in found.pages}
        folders = set(map(posixpath.dirname, listed))
        masks = {file.name for page in found.pages for file, _ in page.masks}
        flaws = []
        for path, source in self.locator.images.items():
            folder = posixpath.dirname(path)
            if path in listed or source.name in masks or (self.given and folder not in folders):
                continue
            is_needed = folder in folders or part_of_path(folder) == "train"
            is_missing = is_needed and found.is_per_image and not self.given
            flaws.append(("missing" if is_missing else "unlisted", path))
        missing = [path for kind, path in flaws if kind == "missing"]
        # Pascal VOC lists the few images that have masks.
        is_chosen = any("ImageSets/Segmentation/" in path for path in self.locator.listing.others)
        if len(missing) > len(listed) and not is_chosen:
            raise InputError(
                f"{len(missing):,} of {len(missing) + len(listed):,} images have no mask or label "
                f"file ({some_of(missing)}). If they show no object, give each an empty one. If "
                "they are not labelled yet, move them to a folder of their own."
            )
        return flaws


def _has_labels(table: Catalogue) -> bool:
    columns = map(key_of, table.label_columns)
    may_label = any(not (NEVER_LABEL.fullmatch(c) or _NO_LABEL.match(c)) for c in columns)
    return may_label and not all(map(is_named_as_image, table.labels))


def _folders(path: str) -> set[str]:
    return set(map(folded, path.split("/")[:-1]))


def _is_plain(folder: str) -> bool:
    return is_storage(folder) or is_generic(folder) or part_of_path(folder) is not None


def _subfolders(pages: Sequence[Page]) -> list[str | None]:
    """The first folder that tells images apart by more than their part, such as a patient's."""
    chains = [
        [name for name in page.image.split("/")[:-1] if is_storage(name) or not _is_plain(name)]
        for page in pages
    ]
    shared = len(posixpath.commonprefix(chains))
    return [chain[shared] if len(chain) > shared else None for chain in chains]
