"""Tables with a row for each box or point."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pixelproof.data.labels import headers
from pixelproof.data.labels.catalogue import Layout
from pixelproof.data.labels.columns import Table
from pixelproof.data.labels.headers import header_and_body, key_of, matching
from pixelproof.data.labels.locating import Locator
from pixelproof.data.labels.matching import match_rows
from pixelproof.data.labels.shapes.formats import OBJECT
from pixelproof.data.labels.shapes.geometry import Found, Page, Shape, points_of
from pixelproof.data.labels.shapes.supplied_parts import PARTS
from pixelproof.data.labels.sheets import Sheet
from pixelproof.data.labels.tables import stated_part, understood
from pixelproof.data.names import part_of_path
from pixelproof.data.storage.formats import is_named_as_image
from pixelproof.errors import InputError

# The headers of each convention, compared without case, punctuation or a prefix such as bbox_.
_LEFT, _TOP = "xmin|minx|x1|x0|left|xtl|bx", "ymin|miny|y1|y0|top|ytl|by"
_SIDES = ("w|(?<=box)width", "h|(?<=box)height"), ("width", "height")
_CENTRE = tuple(f"{a}(c|cent(er|re)|m)|(c|cent(er|re|roid)){a}" for a in "xy")
_CONVENTIONS = (
    ("corners", ("x0", "y0", "x1", "y1")),
    ("corners", (_LEFT, _TOP, "xmax|maxx|x2|right|xbr", "ymax|maxy|y2|bottom|ybr")),
    *(("corner", (_LEFT, _TOP, *sides)) for sides in _SIDES),
    *(("centre", (*_CENTRE, *sides)) for sides in _SIDES),
    *(("corner or centre", ("x", "y", *sides)) for sides in _SIDES),
    ("corner", ("b?box",)),
    ("point", ("x", "y")),
    ("point", _CENTRE),
)
_CLASS = re.compile(r"(label|class|category)(id|idx|index)|name|type|species|counter|object|tag")
_SCORE = re.compile(r"score|conf(idence)?")
_NUMBER = re.compile(r"[-+]?\d*\.?\d+(?:[eE][-+]?\d+)?")
# A quick test of a file's first lines, which spares ordinary tables a second reading.
MARKER = re.compile(
    rb'(?im)(^|[,;\t_" ])([cb]?x[01]?|x_?(min|tl|m|c\w*)|(min|cent\w+)x|left|b?box)'
    rb"\W*(px\W*)?[,;\t]|[,;\t]\W*b?box\W*$|\A[^,\n]+\.\w{3,4}(,[\d.]+){4},[^,\n]*$"
)


def read_shape_table(
    sheet: Sheet, locator: Locator, layout: Layout, *, asked: bool
) -> Found | None:
    """None for a table of labels."""
    header, body = header_and_body(sheet, layout, locator.find)
    convention, columns = _coordinates(header, body[0].cells)
    paths = [c for c, cell in zip(header, body[0].cells, strict=False) if is_named_as_image(cell)]
    names_images = paths or matching(headers.PATH, header) or layout.path_column
    if not columns or not names_images or (layout.label_column in columns and not asked):
        return None
    path = layout.path_column or (paths[0] if len(paths) == 1 else None)
    table = understood(sheet, locator, replace(layout, path_column=path), known=None)
    rest = [c for c in table.header if c not in (table.path, *columns)]
    label = next(iter(table.labels or _class_columns(rest, has_header=header[0] != "1")), None)
    rows = defaultdict(list)
    for number, files in match_rows(table, locator, ()).files.items():
        is_found = len(files) == 1
        rows[files[0] if is_found else table.rows[number][table.path], is_found].append(number)
    # With one row an image, x and y may say where a labelled image was taken, or be two tags.
    are_flags = all(row[c] in ("", "0", "1") for row in table.rows.values() for c in columns)
    is_one_each = len(rows) == len(table.rows)
    if convention == "point" and not asked and is_one_each and (label or are_flags):
        return None
    pages = []
    for (image, is_found), numbers in rows.items():
        shapes = [_shape(table, number, convention, columns, label) for number in numbers]
        parts = [stated_part(table, number) for number in numbers]
        part = max(parts, key=PARTS.index) or part_of_path(posixpath.basename(table.name))
        shared = _shared_cells(table, numbers, [c for c in rest if c != label])
        own = [shape for shape in shapes if shape]
        pages.append(Page(image=image, is_found=is_found, shapes=own, part=part, columns=shared))
    return Found(pages=pages, origin=sheet.name, convention=convention, group_column=table.group)


def _coordinates(header: Sequence[str], first: Sequence[str]) -> tuple[str, list[str]]:
    if header[0] == "1" and len(first) == 6 and all(map(_NUMBER.fullmatch, first[1:5])):
        left, top, right, bottom = map(float, first[1:5])  # RetinaNet's, which has no header
        if right > left + 1 and bottom > top + 1:
            return "corners", list(header[1:5])
    for convention, patterns in _CONVENTIONS:
        found = [matching(re.compile(f"(b?box|point)?({p})(px)?"), header) for p in patterns]
        if all(found):
            return convention, [columns[0] for columns in found]
    return "", []


def _class_columns(rest: list[str], *, has_header: bool) -> list[str]:
    return matching(headers.LABEL, rest) + matching(_CLASS, rest) if has_header else rest


def _shared_cells(table: Table, numbers: Sequence[int], columns: Sequence[str]) -> dict[str, str]:
    """Those that are the same in all of an image's rows, such as its patient."""
    cells = {c: {table.rows[number][c] for number in numbers} - {""} for c in columns}
    return {column: own.pop() if len(own) == 1 else "" for column, own in cells.items()}


def _shape(
    table: Table, number: int, convention: str, columns: Sequence[str], label: str | None
) -> Shape | None:
    row = table.rows[number]
    cells = [row[column].replace(",", ".") for column in columns]
    if len(columns) == 1:
        cells = _NUMBER.findall(row[columns[0]])
    if all(cell.lower() in ("", "nan", "na") for cell in cells):
        return None  # how a table lists an image with no object
    try:
        points = points_of(np.array(cells, float).reshape(2 if convention == "point" else 4))
    except ValueError as error:
        raise InputError(
            f"Row {number} of {table.name} has no usable numbers in {', '.join(columns)}. Fill "
            "them in, or leave them all empty for an image with no object."
        ) from error
    if convention == "centre":
        points = points[0] + np.outer([-0.5, 0.5], points[1])
    elif convention in ("corner", "corner or centre"):
        points = points.cumsum(axis=0)
    scores = [row[c] for c in row if _SCORE.fullmatch(key_of(c)) and _NUMBER.fullmatch(row[c])]
    return Shape(row.get(label or "") or OBJECT, points, score=float(scores[0]) if scores else None)
