"""`pixelproof filter`: a kernel, then ReLU, then pooling."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pixelproof.cli.options import option
from pixelproof.cli.output import say
from pixelproof.cli.pictures import (
    FigureOption,
    MatrixArgument,
    OutOption,
    check_outputs,
    is_matrix,
    parse_point,
    read_picture,
    show_matrix,
    show_range,
    write_figure,
    write_image,
)
from pixelproof.errors import InputError

if TYPE_CHECKING:
    from pixelproof.pixels import Products
    from pixelproof.pixels.arrays import Array

commands = typer.Typer()

_KERNEL_HELP = (
    "sobel-x, sobel-y, laplacian, sharpen, identity, gaussian:SIGMA, box:SIZE, binomial:SIZE, "
    "or rows: '1 0 / 0 -1'."
)
_BORDER_HELP = "zero, reflect, mirror, nearest, wrap or valid."
_SLIDING = "Applying the kernel"
_AFTER = "After the kernel"


@commands.command("filter")
def filter_image(
    image: MatrixArgument,
    kernel: Annotated[str | None, typer.Option(help=_KERNEL_HELP)] = None,
    flip: Annotated[
        bool,
        typer.Option(
            "--convolve/--correlate", help="Flip the kernel, or do not.", rich_help_panel=_SLIDING
        ),
    ] = True,
    gradient: Annotated[bool, typer.Option("--gradient", help="Sobel edge strength.")] = False,
    border: Annotated[str, option(_BORDER_HELP, _SLIDING)] = "zero",
    stride: Annotated[int, option("Step between the kernel's positions.", _SLIDING)] = 1,
    padding: Annotated[int | None, option("Per side; by default, keep the size.", _SLIDING)] = None,
    relu: Annotated[
        bool, typer.Option("--relu", help="Then set negatives to zero.", rich_help_panel=_AFTER)
    ] = False,
    max_pool: Annotated[int | None, option("Then keep each block's largest.", _AFTER)] = None,
    average_pool: Annotated[int | None, option("Then keep each block's mean.", _AFTER)] = None,
    grey: Annotated[
        bool, typer.Option("--grey", help="Filter luma, not R, G and B.", rich_help_panel=_SLIDING)
    ] = False,
    at: Annotated[
        str | None, typer.Option(metavar="ROW,COLUMN", help="Show the products at this output.")
    ] = None,
    out: OutOption = None,
    figure: FigureOption = None,
) -> None:
    """Filter an image or a typed matrix; then, if asked, apply ReLU and pooling."""
    from pixelproof import pixels

    check_outputs(image, out, figure, required=not (at or is_matrix(image)))
    if not kernel and (at or stride != 1 or padding is not None):
        raise InputError("--at, --stride and --padding describe a kernel. Add --kernel.")
    source = _read(image, grey=grey or bool(at))
    weights = pixels.parse_kernel(kernel, "--kernel") if kernel else None
    stages = {"Input": source}
    if weights is not None:
        slide, title = (pixels.convolve, "Convolved") if flip else (pixels.correlate, "Correlated")
        stages[title] = slide(source, weights, border, stride=stride, padding=padding)
    if gradient:
        stages["Gradient"] = pixels.gradient_magnitude(_last(stages), border)
    if relu:
        stages["ReLU"] = pixels.relu(_last(stages))
    for mode, size in (("max", max_pool), ("average", average_pool)):
        if size is not None:
            stages[f"{mode.title()} pooled"] = pixels.pool(_last(stages), size, mode)
    del stages["Input"]
    if not stages:
        raise InputError("No step was named. Add --kernel, --gradient, --relu or a pooling.")

    # Weights that cancel give a difference, not a picture: it has a sign and no fixed range.
    signed = gradient or (weights is not None and weights.sum() <= 1e-6 * abs(weights).sum())
    _show_stages(stages, in_full=is_matrix(image))
    _write_result(_last(stages), out, signed=signed)
    if at and weights is not None:
        products = pixels.products_at(
            source, weights, *parse_point(at), border, stride=stride, padding=padding, flip=flip
        )
        _show_products(products, figure)
    elif figure:
        from pixelproof.lessons.figures.filters import stages_figure

        write_figure(stages_figure(source, weights, stages, signed=signed), figure)


def _read(image: str, *, grey: bool) -> "Array":
    from pixelproof import pixels

    if is_matrix(image):
        return pixels.parse_matrix(image, "IMAGE")
    picture = read_picture(image)
    is_grey = all((picture[..., 0] == picture[..., channel]).all() for channel in (1, 2))
    return picture[..., 0] if is_grey else 255 * pixels.luma(picture) if grey else picture


def _last(stages: dict[str, "Array"]) -> "Array":
    return next(reversed(stages.values()))


def _show_stages(stages: dict[str, "Array"], *, in_full: bool) -> None:
    for title, values in stages.items():
        (show_matrix if in_full else show_range)(title, values)


def _write_result(result: "Array", out: Path | None, *, signed: bool) -> None:
    from pixelproof import pixels

    if not out:
        return
    limit = pixels.response_limit(result) if signed else 255
    if signed and result.min() < 0:
        say(f"In the image, black is {-limit:.1f}, mid-grey is 0 and white is {limit:.1f}.")
        write_image(result, out, lambda rows: pixels.centre_on_grey(rows, limit))
    else:
        say(f"In the image, black is 0 and white is {limit:.1f}.")
        write_image(result, out, lambda rows: rows / limit)


def _show_products(products: "Products", figure: Path | None) -> None:
    from pixelproof import pixels

    show_matrix("Pixels under the kernel", products.patch)
    show_matrix("The kernel, as it lies on them", products.weights)
    show_matrix("Products", products.terms)
    say(f"Sum: {pixels.format_number(float(products.total), 10)}")
    if figure:
        from pixelproof.lessons.figures.filters import products_figure

        write_figure(products_figure(products), figure)
