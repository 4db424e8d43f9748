"""The usual names of columns, and finding the row that holds a table's header."""

import re
from collections.abc import Callable, Sequence

from pixelproof.data.labels.catalogue import Layout
from pixelproof.data.labels.sheets import Row, Sheet
from pixelproof.data.names import folded
from pixelproof.data.storage.formats import is_named_as_image
from pixelproof.errors import InputError

Finder = Callable[[str], list[str]]  # the files that a cell may mean

# Headers are compared without case, spaces or punctuation.
PATH = re.compile(
    r"(image|img|photo|picture|file|video|clip)s?(file)?(path|name|id|url)?|(rel|relative)?path"
)
LABEL = re.compile(r"(class)?labels?(name)?|(class|category)(name)?|target|diagnosis")
ALSO_LABEL = re.compile(
    r"dx|choices?|tags?|findings?(labels?)?|groundtruth|gt|classes|categories"
    r"|(label|class|category)(id|idx|index)"
)
SPLIT = re.compile(r"split")
MAYBE_SPLIT = re.compile(r"part|partition|set|subset|dataset|usage|phase|stage")
GROUP = re.compile(r"group(id)?")
MASK = re.compile(r"(mask|segmentation)(file)?(path|name)?|(label|annotation|gt)(file|path)")
LABEL_STUDIO = re.compile(r"annotationid|leadtime")
BOX = re.compile(r"(b?box)?(xmin|minx|xtl|xcent(er|re))|b?box[xw]?")
SIZE = re.compile(r"(image|img)?(width|height)")
_ANNOTATOR = re.compile(r"(annotator|rater|labell?er|reviewer)(id)?")
NEVER_LABEL = re.compile(  # unless the table has no other column
    rf"id|idx|index|unnamed0|uuid|url|{SIZE.pattern}|notes?|comments?|groups"
    r"|remarks?|(annotation|task|patient|subject|lesion|study|case)id|leadtime|(created|updated)at"
    rf"|agreement|labelledby|skipped|{_ANNOTATOR.pattern}|{PATH.pattern}"
)
_TOP_ROWS = 50


def names_labels(sheet: Sheet) -> bool:
    """Whether a header near the top says that this is a table of labels."""
    if sheet.label_column:
        return True
    top = [sheet.header] if sheet.header else [row.cells for row in sheet.rows[:_TOP_ROWS]]
    return any(matching(LABEL, cells) or matching(ALSO_LABEL, cells) for cells in top)


def has_annotators(header: Sequence[str]) -> bool:
    return bool(matching(_ANNOTATOR, header))


def key_of(header: str) -> str:
    return re.sub(r"[\W_]", "", folded(header)) or header


def matching(pattern: re.Pattern[str], header: Sequence[str]) -> list[str]:
    return [column for column in header if pattern.fullmatch(key_of(column))]


def header_and_body(sheet: Sheet, layout: Layout, find: Finder) -> tuple[list[str], list[Row]]:
    if not (rows := sheet.rows):
        raise InputError(f"{sheet.name} has no rows. List one image a row, with its label.")
    if sheet.header:
        return sheet.header, rows
    top = [row.cells for row in rows[:_TOP_ROWS]]
    place, first = _header_place(top, layout, find)
    if place is None:
        width = max(len(cells) for cells in top[first : first + 2])
        return [str(number + 1) for number in range(width)], rows[first:]
    body = [row for row in rows[place + 1 :] if row.cells != top[place]]
    if not body:
        raise InputError(f"{sheet.name} has a header but no rows. List one image a row.")
    return _distinct(top[place]), body


def _header_place(top: list[list[str]], layout: Layout, find: Finder) -> tuple[int | None, int]:
    """The place of the header, if there is one, and of the first row that lists an image."""
    wide = [n for n, cells in enumerate(top) if sum(map(bool, cells)) > 1] or range(len(top))
    if (place := next((n for n in wide if _is_header(top[n], layout)), None)) is not None:
        return place, place + 1

    def lists_image(n: int) -> bool:
        # The header id,0,1 may seem to name the files 0.png and 1.png.
        may_list = n in wide and not _names_images(top[n][:1])
        return any(map(is_named_as_image, top[n])) or (may_list and any(map(find, top[n])))

    first = next(filter(lists_image, range(len(top))), wide[0] + 1)
    above = [n for n in wide if n < first]
    return max([n for n in above if _names_images(top[n])] or above, default=None), first


def _names_images(cells: Sequence[str]) -> bool:
    return bool(matching(PATH, cells)) or "id" in map(key_of, cells)


def _is_header(cells: Sequence[str], layout: Layout) -> bool:
    def has(given: str | None, pattern: re.Pattern[str]) -> bool:
        return key_of(given) in map(key_of, cells) if given else bool(matching(pattern, cells))

    return has(layout.path_column, PATH) and has(layout.label_column, LABEL)


def _distinct(cells: Sequence[str]) -> list[str]:
    """Number a repeated header, so that no column hides another."""
    names = [cell.strip() for cell in cells]
    return [
        f"{name} ({names[: n + 1].count(name)})" if name and name in names[:n] else name
        for n, name in enumerate(names)
    ]
