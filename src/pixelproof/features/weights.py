"""Finding pretrained weights: in the user's folder, on this disk, or else by download."""

import os
from pathlib import Path
from typing import Any

from pixelproof.data import Size
from pixelproof.errors import InputError
from pixelproof.features.registry import pinned_revision, spec_of_weights


def own_weights(name: str, folder: Path | None) -> Path | None:
    """The user's file for the timm model `name`, if they named a folder of weights."""
    if folder is None:
        return None
    for path in (folder / f"{name}.safetensors", folder / name / "model.safetensors"):
        if path.is_file():
            return path
    raise InputError(
        f"{folder} holds no weights for {name}. Save model.safetensors from "
        f"https://huggingface.co/timm/{name} there as {name}.safetensors."
    )


def load_pretrained(
    name: str, folder: Path | None, size: Size | None = None, revision: str | None = None
) -> Any:
    """The timm model `name` with its weights, for inputs of `size` pixels.

    Its `pretrained_cfg` has the mean, the deviation and the licence that go with the weights,
    and their `file`. `revision` picks one version of them on the hub.
    """
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import timm
    from safetensors import SafetensorError

    specification = _specification(name)
    path = own_weights(name, folder) or _download(
        name, specification.hf_hub_id, revision or pinned_revision(name)
    )
    more: dict[str, Any] = {"img_size": size} if size and specification.fixed_input_size else {}
    if spec_of_weights(name).can_skip_init:
        more["weight_init"] = "skip"
    overlay = {"file": str(path), "custom_load": False}
    try:
        model = timm.create_model(name, True, pretrained_cfg_overlay=overlay, **more)
    except (RuntimeError, SafetensorError) as error:
        raise InputError(
            f"{path} does not hold weights for {name}: {str(error).splitlines()[0]} "
            "Replace the file with a fresh download."
        ) from error
    return model.eval()


def imagenet_labels() -> list[str]:
    from timm.data.imagenet_info import ImageNetInfo

    info = ImageNetInfo()
    return [info.index_to_description(index).split(",")[0] for index in range(info.num_classes())]


def _specification(name: str) -> Any:
    import timm

    if name not in timm.list_pretrained() and name not in timm.list_models(pretrained=False):
        raise InputError(
            f"timm has no model named {name!r}. Use a name from https://huggingface.co/timm, "
            "such as timm:resnet18.a1_in1k."
        )
    specification = timm.models.get_pretrained_cfg(name)
    if specification is None or not specification.hf_hub_id:
        raise InputError(f"timm has no pretrained weights for {name}. Choose another backbone.")
    return specification


def _download(name: str, repository: str, revision: str | None) -> Path:
    import huggingface_hub

    # Asking the hub whether a file is current would be a connection that nobody asked for.
    on_disk = huggingface_hub.try_to_load_from_cache(
        repository, "model.safetensors", revision=revision
    )
    if isinstance(on_disk, str):
        return Path(on_disk)
    try:
        return Path(
            huggingface_hub.hf_hub_download(repository, "model.safetensors", revision=revision)
        )
    except Exception as error:  # the hub's client lets its HTTP library's own errors through
        raise InputError(
            f"The weights of {name} could not be downloaded ({type(error).__name__}). Check the "
            f"connection, or fetch model.safetensors from https://huggingface.co/{repository} "
            f"elsewhere, save it in a folder as {name}.safetensors, and name that folder with "
            "--weights."
        ) from error
