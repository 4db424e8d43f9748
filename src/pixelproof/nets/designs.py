"""The networks that have names."""

from dataclasses import dataclass

from pixelproof.nets.spec import with_classes


@dataclass(frozen=True, kw_only=True)
class Regimen:
    """How a network's training images are varied, and so how often they can be shown."""

    light: float = 0.0  # the most that brightness and contrast change. Colour changes half as much
    augmented_share: float = 0.8  # of the steps
    showings: int = 0  # of images, which a small set takes more epochs to reach


PLAIN = Regimen()


@dataclass(frozen=True)
class Design:
    spec: str
    regimen: Regimen = PLAIN


DEEP = "deep"  # for photos; the others are for digits

DESIGNS = {
    "mlp": Design("flatten dense(16) relu dense(10)"),
    "cnn": Design("conv(8,5) relu maxpool(2) conv(16,5) relu maxpool(2) flatten dense(10)"),
    # Pooling straight after the first convolution keeps the costly layers on small maps.
    # Batch norm supplies each bias, so the convolutions spend no parameters on one.
    "tiny": Design(
        "conv(8,5,bias=false) maxpool(2) batchnorm relu "
        "conv(12,3,bias=false) batchnorm relu "
        "conv(16,3,bias=false) maxpool(2) batchnorm relu "
        "conv(16,3,bias=false) batchnorm relu flatten dense(10)"
    ),
    # It flattens rather than pools its last map, so that it keeps where things are.
    DEEP: Design(
        "".join(
            f"conv({filters},3,padding=1,bias=false) maxpool(2,padding=same) batchnorm relu "
            for filters in (16, 32, 64, 64)
        )
        + "flatten dense(64) relu dense(10)",
        Regimen(light=0.3, augmented_share=0.95, showings=60_000),
    ),
}
DIGIT_SHAPE = (1, 28, 28)  # what their summaries assume


def design(name: str, classes: int = 10) -> str:
    """The SPEC of `mlp`, `cnn`, `tiny` or `deep`.

    >>> design("mlp", classes=3)
    'flatten dense(16) relu dense(3)'
    """
    return with_classes(DESIGNS[name].spec, classes)


def working_size(image_side: int) -> int:
    """The side that images are resized to, where the user names none."""
    return min(max(image_side, DIGIT_SHAPE[-1]), 32)
