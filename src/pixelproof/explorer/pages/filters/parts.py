"""What the topics of the Filters page share."""

import numpy as np
from nicegui import ui

from pixelproof import pixels
from pixelproof.errors import InputError
from pixelproof.explorer import frame, widgets
from pixelproof.lessons.figures.panels import MOST_NUMBERS
from pixelproof.lessons.figures.style import SIGNED
from pixelproof.pixels.arrays import Array

FIRST_MATRIX = "6 7 5 4 6\n4 5 7 0 7\n7 1 6 6 3"
_LARGEST_NUMBER = 1e6
_KERNELS = {
    "sobel-x": "Sobel: vertical edges",
    "sobel-y": "Sobel: horizontal edges",
    "laplacian": "Laplacian: spots",
    "sharpen": "Sharpen",
    "binomial:3": "Blur, 3 × 3",
    "binomial:5": "Blur, 5 × 5",
    "box:5": "Mean, 5 × 5",
    "identity": "Identity",
}


def grey(picture: widgets.Source, levels: int = 256) -> Array:
    """Luma in whole numbers, so that the arithmetic can be followed by hand."""
    return pixels.to_levels(pixels.luma(picture()), levels)


def kernel_field() -> ui.textarea:
    """A menu of kernels, which fills in a field that can then be edited."""
    texts = {name: _written(name) for name in _KERNELS}
    with frame.stack():
        return widgets.preset_field("Kernel", _KERNELS, "Weights", texts)


def read_kernel(text: str) -> Array:
    return _readable(pixels.parse_kernel(text, "Weights"), "Weights")


def read_image(text: str) -> Array:
    return _readable(pixels.parse_matrix(text, "Image"), "Image")


def _written(name: str) -> str:
    rows = pixels.parse_kernel(name)
    if len(rows) > 3:
        return name  # its numbers would not fit in the field, which reads names too
    return "\n".join(" ".join(f"{weight:2g}" for weight in row) for row in rows)


def _readable(matrix: Array, name: str) -> Array:
    """Refuse typed numbers that are too many or too large to write in their cells."""
    if max(matrix.shape) > MOST_NUMBERS or np.abs(matrix).max() > _LARGEST_NUMBER:
        raise InputError(
            f"{name}: this is {size(matrix)} and reaches {np.abs(matrix).max():g}. Keep to "
            f"{MOST_NUMBERS} × {MOST_NUMBERS} and a million here; pixelproof filter takes more."
        )
    return matrix


def size(values: Array) -> str:
    return f"{values.shape[0]} × {values.shape[1]}"


def finds_differences(kernel: Array) -> bool:
    """Weights that cancel give a signed response; others give a picture."""
    return bool(kernel.sum() <= 1e-6 * np.abs(kernel).sum())


def scale_for(
    response: Array, kernel: Array, white: float = 255
) -> tuple[str, tuple[float, float]]:
    """The colours and limits that suit this kernel's response."""
    if finds_differences(kernel):
        limit = pixels.response_limit(response)
        return SIGNED, (-limit, limit)
    return "gray", (0, white * float(kernel.sum()))


class Histogram(widgets.Chart):
    def __init__(self, name: str) -> None:
        super().__init__(name, x="level", y="pixels", x_axis={"max": "dataMax"}, height=13)

    def count(self, image: Array, levels: int) -> None:
        counts = pixels.histogram(image, levels)
        self.show([widgets.bars("", np.arange(levels), counts, large=True, largeThreshold=64)])
