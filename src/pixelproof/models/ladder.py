"""From model names to models."""

from collections.abc import Sequence

from pixelproof.errors import InputError
from pixelproof.models.base import Context, Model
from pixelproof.models.baselines import BASELINES
from pixelproof.models.linear import LinearModel
from pixelproof.models.views import PixelView, backbone_views
from pixelproof.nets.designs import DESIGN_NAMES, design
from pixelproof.nets.spec import parse

DEFAULT_MODELS = ("dummy", "pixels", "mobilenet", "dinov2")
NAMES = ("dummy", "pixels", "knn", "forest", *DESIGN_NAMES, "mobilenet", "dinov2", "finetune")
OWN_NETWORK = "net"  # the name that the user's SPEC goes by


def ladder_names(models: Sequence[str] | None, net: str | None) -> list[str]:
    """The names to compare, checked before any work starts. `dummy` is always the first."""
    own = [] if net is None else [OWN_NETWORK]
    names = list(dict.fromkeys(["dummy", *(models or DEFAULT_MODELS), *own]))
    if net is not None:
        parse(net)
    elif OWN_NETWORK in names:
        raise InputError(
            f"The model {OWN_NETWORK!r} is your own network. Give its SPEC with --net."
        )
    for name in names:
        if name not in (*NAMES, *own) and not name.startswith("timm:"):
            raise InputError(
                f"There is no model named {name!r}. Choose from {', '.join(NAMES)} and timm:NAME."
            )
    # A run must save something, and the baselines are never saved.
    return [*names, "pixels"] if set(names) <= set(BASELINES) else names


def build_ladder(names: Sequence[str], net: str | None, context: Context) -> list[Model]:
    return [_build(name, net, context) for name in names]


def _build(name: str, net: str | None, context: Context) -> Model:
    if name in BASELINES:
        return BASELINES[name]
    if name == "pixels":
        return LinearModel(name, [PixelView()])
    if name in (*DESIGN_NAMES, OWN_NETWORK, "finetune"):
        return _trained(name, net, context)
    return LinearModel(name, backbone_views(context.backbone(name)))


def _trained(name: str, net: str | None, context: Context) -> Model:
    # Imported here, so that a ladder of frozen models never waits for torch.
    if name == "finetune":
        from pixelproof.models.finetune import finetune_model

        return finetune_model(context)
    from pixelproof.models.networks import network_model

    return network_model(name, net if net and name == OWN_NETWORK else design(name), context)
