"""The pretrained backbones that have short names."""

from dataclasses import dataclass

from pixelproof.errors import InputError

TIMM_PREFIX = "timm:"


@dataclass(frozen=True, kw_only=True)
class BackboneSpec:
    weights: str  # timm's name
    title: str = ""
    revision: str | None = None  # of the weights on the hub; None for the newest
    size: int | None = None  # the usual working resolution; None for the one it was trained at
    stride: int = 1  # pixels to one patch
    needs_whole_patches: bool = False  # whether a size must be a multiple of the stride
    can_skip_init: bool = False  # whether timm can leave out its slow random first weights
    stages: tuple[int, ...] = ()  # five depths to look at
    float_layers: tuple[str, ...] = ()  # those whose inputs have outliers that int8 cannot hold


MOBILENET = BackboneSpec(
    weights="mobilenetv3_small_100.lamb_in1k",
    title="MobileNetV3: convolutions",
    revision="76b303ec28c466e9df37f4745dfb7aef20ab87ae",
    size=224,
    stride=32,
    stages=(0, 1, 2, 3, 4),
)
DINOV2 = BackboneSpec(
    weights="vit_small_patch14_dinov2.lvd142m",
    title="DINOv2: a transformer",
    revision="4610ca143709d58a633b6397a74412c2c3842454",
    size=154,
    stride=14,
    needs_whole_patches=True,
    can_skip_init=True,
    stages=(0, 2, 5, 8, 11),
)
DINOV2_BASE = BackboneSpec(
    weights="vit_base_patch14_dinov2.lvd142m",
    title="DINOv2-B: a larger transformer",
    revision="4685c99dabffe5affac90bd99dbffd25801ae58d",
    size=154,
    stride=14,
    needs_whole_patches=True,
    can_skip_init=True,
    float_layers=("blocks.8/mlp/fc2", "blocks.11/mlp/fc2"),
)
CONVNEXT = BackboneSpec(
    weights="convnext_tiny.fb_in22k",
    title="ConvNeXt-T: larger convolutions",
    revision="342f2588bb2ea79d793d0712c9be16ec6ae0149a",
    size=224,
    stride=32,
)
BACKBONES = {"mobilenet": MOBILENET, "dinov2": DINOV2}  # those that the default run uses
LARGE, CONVOLUTIONAL = "dinov2-base", "convnext"
NAMED = BACKBONES | {LARGE: DINOV2_BASE, CONVOLUTIONAL: CONVNEXT}
SMALL, GENERAL = "mobilenet", "dinov2"  # the quickest; the one that finds related images


def backbone_spec(model: str) -> BackboneSpec:
    if model.startswith(TIMM_PREFIX):
        return BackboneSpec(weights=model.removeprefix(TIMM_PREFIX))
    if model not in NAMED:
        raise InputError(
            f"{model!r} is not a frozen backbone. Use {', '.join(NAMED)} or timm:NAME."
        )
    return NAMED[model]


def spec_of_weights(weights: str) -> BackboneSpec:
    named = (each for each in NAMED.values() if each.weights == weights)
    return next(named, BackboneSpec(weights=weights))


def pinned_revision(weights: str) -> str | None:
    return spec_of_weights(weights).revision
