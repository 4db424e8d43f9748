"""What a network costs, whichever way it is named."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from pixelproof.data import sides
from pixelproof.errors import InputError
from pixelproof.features.registry import BACKBONES, SMALL, backbone_spec
from pixelproof.nets.count import Summary, count
from pixelproof.nets.designs import DESIGNS, DIGIT_SHAPE, design
from pixelproof.nets.spec import Shape, parse, parse_shape, shape_text, with_classes

if TYPE_CHECKING:
    from torch import nn

_PRETRAINED = (*BACKBONES, "finetune")
_WITHOUT_LAYERS = ("dummy", "knn", "forest")
_LARGEST_INPUT = (16, 1024, 1024)  # a backbone is counted by running it, with gradients
_MOST_CLASSES = 100_000


def summary(
    network: "str | Path | nn.Module",
    input: str | int | Shape | None = None,
    *,
    classes: int | None = None,
) -> Summary:
    """Each layer's output shape, parameters, receptive field and multiply-accumulates.

    network: a SPEC, a model name, a run folder, a saved network, or any `torch.nn.Module`.
    input:   such as "1x28x28", (1, 28, 28) or 4, with no batch axis. A SPEC and a module need it.
    classes: sizes the last layer of a SPEC or a named model.

    >>> summary("cnn").parameters, summary("dense(3) relu dense(1)", 4).parameters
    (5994, 19)
    """
    if not isinstance(network, str | Path):
        return _of_module(network, None if input is None else parse_shape(input, any_rank=True))
    shape = None if input is None else parse_shape(input)
    if isinstance(network, str) and _is_model_name(network):
        return _of_model(network, shape, classes)
    if _names_a_file(network):
        path = Path(network)
        return _of_run(path, shape) if path.is_dir() else _of_saved(path, shape)
    spec = str(network) if classes is None else with_classes(str(network), classes)
    parse(spec)  # a mistyped word matters more than a missing shape
    return count(spec, _required(shape))


def _is_model_name(name: str) -> bool:
    known = (*DESIGNS, *_PRETRAINED, *_WITHOUT_LAYERS, "pixels")
    return name in known or name.startswith("timm:")


def _names_a_file(network: str | Path) -> bool:
    try:
        if Path(network).exists() and network != "":
            return True
    except (OSError, ValueError):  # a long SPEC is no valid file name
        return False
    if isinstance(network, Path) or ("(" not in network and any(c in network for c in "/\\.")):
        raise InputError(f"{network} does not exist. Give a run folder, a model name or a SPEC.")
    return False


def _required(shape: Shape | None) -> Shape:
    if shape is None:
        raise InputError(
            "The input shape is missing. Give --input 1x28x28 (channels, height, width), or "
            "--input 4 for a vector."
        )
    return shape


def _of_module(module: "nn.Module", shape: Shape | None) -> Summary:
    from torch import nn

    from pixelproof.nets.build import Network
    from pixelproof.nets.measure import measure

    if isinstance(module, Network):
        return count(module.spec, parse_shape(shape or module.input_shape))
    if not isinstance(module, nn.Module):
        raise InputError(
            f"Cannot summarise a {type(module).__name__}. Give a SPEC, a model name, a run folder "
            "or a torch.nn.Module."
        )
    return measure(module, _required(shape))


def _of_model(name: str, shape: Shape | None, classes: int | None) -> Summary:
    if name in _WITHOUT_LAYERS:
        networks = ", ".join((*DESIGNS, "pixels", *_PRETRAINED))
        raise InputError(f"{name} has no layers to count. These have: {networks} and timm:NAME.")
    if name == "pixels":
        return count(f"flatten dense({classes or 10})", shape or DIGIT_SHAPE)
    if name in DESIGNS:
        return count(design(name, classes or 10), shape or DIGIT_SHAPE)
    return _of_backbone(name, shape, classes)


def _of_backbone(name: str, shape: Shape | None, classes: int | None) -> Summary:
    """Counting needs no weights, so nothing is downloaded."""
    import timm

    from pixelproof.nets.measure import measure

    spec = backbone_spec(SMALL if name == "finetune" else name)
    name = spec.weights
    if name not in timm.list_pretrained() and name not in timm.list_models():
        raise InputError(f'timm has no model named "{name}". Try timm:resnet18.a1_in1k.')
    published = timm.models.get_pretrained_cfg(name)
    shape = shape or (published.input_size if published and not spec.size else (3, 224, 224))
    sized = {"img_size": shape[1:]} if published and published.fixed_input_size else {}
    if len(shape) != 3:
        raise InputError(f"{name} takes images, not vectors. Give an input such as 3x224x224.")
    too_large = any(size > most for size, most in zip(shape, _LARGEST_INPUT, strict=True))
    if too_large or (classes or 0) > _MOST_CLASSES:
        raise InputError(
            f"{name} is counted by running it. Give an input of at most "
            f"{shape_text(_LARGEST_INPUT)}, and at most {_MOST_CLASSES:,} classes."
        )
    model = timm.create_model(name, num_classes=classes, in_chans=shape[0], **sized)  # type: ignore[arg-type]
    return measure(model, shape, name)


def _of_saved(path: Path, shape: Shape | None) -> Summary:
    from pixelproof.nets.storage import read_header

    header = read_header(path)
    return count(header.spec, shape or header.input_shape)


def _of_run(run: Path, shape: Shape | None) -> Summary:
    """The run's chosen model. Its other networks are named in a note."""
    from pixelproof.run.saved import load

    opened = load(run)
    chosen, classes = opened.record.chosen, len(opened.classes)
    record, saved = opened.record.model, opened.networks("network")
    notes = [f"The run chose {chosen}, with {record.parameters:,} parameters."]
    if chosen in saved:
        result = _of_saved(saved.pop(chosen), shape)
    else:
        is_frozen = bool(record.pretrained)
        shape = shape or ((3, *sides(record.size)) if record.size else None)
        name = f"timm:{record.pretrained[0].name}" if is_frozen else chosen
        result = _of_model(name, shape, 0 if is_frozen else classes)
        if is_frozen:
            notes.append("This is its backbone, without the head for your classes.")
    notes += [f"For {name}, run: pixelproof summary {path}" for name, path in saved.items()]
    return replace(result, notes=(*result.notes, *notes))
