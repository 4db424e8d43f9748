"""From model names to models."""

from collections.abc import Sequence

from pixelproof.errors import InputError
from pixelproof.features.backbones import open_backbone, quickest_faithful
from pixelproof.models.base import Context, Model
from pixelproof.models.baselines import BASELINES
from pixelproof.models.linear import LinearModel
from pixelproof.models.views import PixelView, backbone_views

DEFAULT_MODELS = ("dummy", "pixels", "mobilenet", "dinov2")
NAMES = ("dummy", "pixels", "knn", "forest", "mobilenet", "dinov2")


def ladder_names(models: Sequence[str] | None, net: str | None) -> list[str]:
    """The names to compare, checked before any work starts. `dummy` is always the first."""
    names = list(dict.fromkeys(["dummy", *(models or DEFAULT_MODELS)]))
    for name in names:
        if name not in NAMES and not name.startswith("timm:"):
            raise InputError(
                f"There is no model named {name!r}. Choose from {', '.join(NAMES)} and timm:NAME."
            )
    # A run must save something, and the baselines are never saved.
    return [*names, "pixels"] if set(names) <= set(BASELINES) else names


def build_ladder(names: Sequence[str], net: str | None, context: Context) -> list[Model]:
    return [_build(name, context) for name in names]


def _build(name: str, context: Context) -> Model:
    if name in BASELINES:
        return BASELINES[name]
    if name == "pixels":
        return LinearModel(name, [PixelView()])
    backbone = open_backbone(
        name, size=context.size, image_side=context.image_side, weights=context.weights
    )
    return LinearModel(name, backbone_views(quickest_faithful(backbone, context.images)))
