"""Remarks on designs that run, but probably not as their author meant."""

from collections.abc import Iterator, Sequence

from pixelproof.nets.geometry import slides
from pixelproof.nets.spec import WINDOWED, Layer, Shape

_NONLINEAR = ("relu", "sigmoid", "softmax", "maxpool")


def find_notes(steps: Sequence[tuple[Layer, Shape]]) -> tuple[str, ...]:
    """`steps` pairs each layer with the shape that it is given."""
    notes = []
    linear = None  # the last layer with weights, until a non-linearity follows it
    for number, (layer, shape) in enumerate(steps, start=1):
        name = f"{number}, {layer.text},"
        notes += [f"Layer {name} {remark}" for remark in _window_remarks(layer, shape)]
        if layer.word in ("conv", "dense"):
            if linear:
                notes.append(
                    f"Layers {linear} and {name} have no non-linearity between them, so together "
                    "they are one linear map. Put relu between them."
                )
            linear = name
        elif layer.word in _NONLINEAR:
            linear = None
    return tuple(notes)


def _window_remarks(layer: Layer, shape: Shape) -> Iterator[str]:
    if layer.word not in WINDOWED:
        return
    if layer.word == "conv" and layer.kernel % 2 == 0:
        yield (
            "has an even kernel: it has no centre pixel, so its output sits half a pixel off. "
            f"A kernel of {layer.kernel - 1} or {layer.kernel + 1} has one."
        )
    down, across = slides(layer, shape)
    edges = [
        f"{slide.dropped} of {slide.size} {lines}"
        for slide, lines in ((down, "rows"), (across, "columns"))
        if slide.dropped
    ]
    if edges:
        yield (
            f"drops edge pixels: at stride {layer.stride} it never reaches the last "
            f"{' and '.join(edges)}. With padding=same it would."
        )
