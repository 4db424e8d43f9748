"""Reading and writing for the commands that take a picture and give a picture or a figure."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pixelproof.cli.options import option
from pixelproof.cli.output import note, say
from pixelproof.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from pixelproof.pixels.arrays import Array

_IMAGE_HELP = "An image file, or a built-in one: example:coffee, example:astronaut, example:rings"
ImageArgument = Annotated[str, typer.Argument(help=f"{_IMAGE_HELP}.")]
MatrixArgument = Annotated[str, typer.Argument(help=f"{_IMAGE_HELP}; or rows: '6 7 5 / 4 5 7'.")]
OutOption = Annotated[Path | None, option("Write the resulting image here.", None, "FILE")]
FigureOption = Annotated[Path | None, option("Write a labelled figure here.", None, "FILE")]
FigurePath = Annotated[Path, option("Write the figure here.", None, "FILE")]

_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".bmp")
_FIGURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".svg", ".pdf")
_LOSSY_SUFFIXES = (".jpg", ".jpeg", ".webp")
_MOST_PRINTED = 10_000


def read_picture(image: str) -> "Array":
    """(H, W, 3) uint8 sRGB from a path or "example:NAME"."""
    if image.startswith("example:"):
        from pixelproof import pixels

        return pixels.example(image.removeprefix("example:"))
    from pixelproof.data import as_source
    from pixelproof.lessons.pictures import read_with_note

    picture, remark = read_with_note(as_source(image))
    if remark:
        note(remark)
    return picture


def is_matrix(image: str) -> bool:
    """Whether the argument is rows of numbers rather than the name of a file."""
    from pixelproof.pixels.numerals import MINUS_SIGNS

    has_only_numbers = re.fullmatch(rf"[-+{MINUS_SIGNS}\deE.,;/\s\[\]]+", image)
    return bool(has_only_numbers and re.search(r"\d[\s,;]", image))


def check_outputs(
    image: str | None, out: Path | None, figure: Path | None, *, required: bool = False
) -> None:
    """Before any work: refuse to overwrite the input, or to write an unknown type of file."""
    if required and not (out or figure):
        raise InputError("There is nowhere to put the result. Add --out FILE or --figure FILE.")
    if out and figure and out.resolve() == figure.resolve():
        raise InputError(f"--out and --figure are both {out}. Give each its own file.")
    for path, suffixes in ((out, _IMAGE_SUFFIXES), (figure, _FIGURE_SUFFIXES)):
        if path and image and _is_same_file(path, image):
            raise InputError(f"{path} is the input image. Write to another file.")
        if path and path.suffix.lower() not in suffixes:
            raise InputError(f"Cannot tell how to write {path}. End it in {', '.join(suffixes)}.")


def _is_same_file(path: Path, image: str) -> bool:
    try:
        return path.samefile(image)
    except OSError:  # one of them is no file
        return False


def write_image(
    image: "Array", path: Path | None, curve: Callable[["Array"], "Array"] = lambda rows: rows
) -> None:
    """Save grey or colour sRGB, after any `curve` that gives it from the values of `image`."""
    from PIL import Image

    from pixelproof import pixels
    from pixelproof.pixels.encodings import encode_png

    if not path:
        return
    rounded = pixels.in_bands(lambda rows: pixels.to_bytes(curve(rows)), image)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix.lower() == ".png":
        path.write_bytes(encode_png(rounded))
    else:  # with as little loss as each format allows
        is_jpeg = path.suffix.lower() in (".jpg", ".jpeg")
        options = {"quality": 95, "subsampling": 0} if is_jpeg else {"lossless": True}
        Image.fromarray(rounded).save(path, None, **options)
    note(f"Wrote {path}")


def write_figure(figure: "Figure", path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    options = {"quality": 80} if path.suffix.lower() in _LOSSY_SUFFIXES else None
    figure.savefig(path, bbox_inches="tight", **({"pil_kwargs": options} if options else {}))  # type: ignore[arg-type]
    note(f"Wrote {path}")


def parse_point(text: str, option: str = "--at") -> tuple[int, int]:
    from pixelproof import pixels

    row, column = pixels.parse_numbers(text, option, 2)
    if min(row, column) < 0 or not (row.is_integer() and column.is_integer()):
        raise InputError(f"{option} {text} is not a position. Write ROW,COLUMN from 0: 40,120.")
    return int(row), int(column)


def show_range(title: str, values: "Array") -> None:
    size = " × ".join(map(str, values.shape))
    say(f"{title}: {size}, from {values.min():z.1f} to {values.max():z.1f}")


def show_matrix(title: str, values: "Array") -> None:
    """Print every number, or only the size and range where there are too many to read."""
    from pixelproof import pixels

    if values.size > _MOST_PRINTED:
        show_range(title, values)
        return
    cells = [[pixels.format_number(value, 10) for value in row] for row in values]
    width = 2 + max(len(cell) for row in cells for cell in row)
    say(title, "bold")
    for row in cells:
        say("".join(cell.rjust(width) for cell in row))
