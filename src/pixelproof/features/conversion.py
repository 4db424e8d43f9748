"""Converting a backbone to ONNX, once for each size."""

import hashlib
import json
import logging
import shutil
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec
from filelock import BaseFileLock, FileLock

from pixelproof.data import Size, sides
from pixelproof.errors import InputError
from pixelproof.features.registry import pinned_revision, spec_of_weights
from pixelproof.features.runtime import onnx_runtime
from pixelproof.features.weights import imagenet_labels, load_pretrained, own_weights
from pixelproof.folders import backbone_folder
from pixelproof.progress import one_step

_CONVERSION_VERSION = 3  # raise it when the graphs change
FLOAT_GRAPH, INT8_GRAPH, CLASSIFIER_GRAPH = "float.onnx", "int8.onnx", "classifier.onnx"
_RECORD = "backbone.json"


@dataclass(frozen=True, kw_only=True)
class Converted:
    """What is known of a converted backbone without loading it."""

    name: str
    size: Size
    pieces: dict[str, int]  # the parts of the pooled features, in order, with their widths
    grid: list[int]  # rows, columns and channels of the patches
    parameters: int
    licence: str
    revision: str | None  # of its weights on the hub; None for the user's own
    graphs: dict[str, str]  # the digest of each file

    @property
    def digest(self) -> str:
        """Of the graph, so of the weights and the normalisation too."""
        return self.graphs[FLOAT_GRAPH]

    @property
    def has_int8(self) -> bool:
        return INT8_GRAPH in self.graphs


def convert(name: str, size: Size | None, weights: Path | None) -> tuple[Path, Converted]:
    """The folder of a backbone's graphs. Without `size`, it gets the one it was trained at."""
    own = own_weights(name, weights)
    recipe = [_CONVERSION_VERSION, name, pinned_revision(name), size, own and _digest(own)]
    key = hashlib.sha256(json.dumps(recipe).encode()).hexdigest()[:12]
    folder = backbone_folder() / f"{Path(name).name}-{key}"
    if (about := _intact(folder)) is None:
        with _converting():
            # Another run may have done it while this one waited.
            about = _intact(folder) or _convert_into(folder, name, size, weights)
    return folder, about


def convert_classifier(name: str, size: Size | None, weights: Path | None) -> Path:
    """The backbone with its ImageNet head, as a graph from `pixels` to `probabilities`.

    Its metadata hold the `labels`. It joins the backbone's other graphs when it is first wanted.
    """
    folder, about = convert(name, size, weights)
    if CLASSIFIER_GRAPH not in about.graphs:
        with _converting():
            if CLASSIFIER_GRAPH not in (_intact(folder) or about).graphs:
                _add_classifier(folder, about, weights)
    return folder / CLASSIFIER_GRAPH


def _converting() -> BaseFileLock:
    return FileLock(backbone_folder() / "converting.lock")


def _intact(folder: Path) -> Converted | None:
    """None where the conversion is missing or damaged."""
    try:
        about = msgspec.json.decode((folder / _RECORD).read_bytes(), type=Converted)
        whole = all(_digest(folder / name) == digest for name, digest in about.graphs.items())
    except (OSError, ValueError):
        return None
    return about if whole else None


def pooled_module(about: Converted, weights: Path | None) -> Any:
    """The PyTorch module that a backbone's graphs were made from, with the very same weights."""
    from pixelproof.features.pooling import Pooled

    network = load_pretrained(about.name, weights, about.size, about.revision)
    return Pooled(network)


def _convert_into(folder: Path, name: str, size: Size | None, weights: Path | None) -> Converted:
    with one_step("Converting a backbone, once"):
        network = load_pretrained(name, weights, size)
        draft = folder.with_name("unfinished")
        shutil.rmtree(draft, ignore_errors=True)  # what a killed conversion left
        draft.mkdir()
        size = size or network.pretrained_cfg["input_size"][-1]
        try:
            converted = _write_graphs(draft, network, name, size)
        except (RuntimeError, AssertionError, AttributeError, IndexError, TypeError) as error:
            cause = str(error).partition("\n")[0]
            raise InputError(
                f"{name} cannot be converted to ONNX at {size} pixels: {cause} Choose another "
                "backbone or size."
            ) from error
        if weights is None:  # the hub's client keeps a file in a folder named for its revision
            revision = Path(network.pretrained_cfg["file"]).parent.name
            converted = replace(converted, revision=revision)
        _write_record(draft, converted)
        shutil.rmtree(folder, ignore_errors=True)
        draft.rename(folder)
    return converted


def _add_classifier(folder: Path, about: Converted, weights: Path | None) -> None:
    with one_step("Converting a classifier, once"):
        import onnx
        import torch

        from pixelproof.features.export import to_onnx
        from pixelproof.features.pooling import Normalise

        network = load_pretrained(about.name, weights, about.size, about.revision)
        layers = Normalise(network.pretrained_cfg), network, torch.nn.Softmax(1)
        graph = to_onnx(torch.nn.Sequential(*layers), about.size, ["probabilities"])
        onnx.helper.set_model_props(graph, {"labels": json.dumps(imagenet_labels())})
        path = folder / CLASSIFIER_GRAPH
        path.write_bytes(graph.SerializeToString())
        _write_record(folder, replace(about, graphs=about.graphs | {path.name: _digest(path)}))


def _write_record(folder: Path, about: Converted) -> None:
    draft = folder / "unfinished.json"  # other runs read the record without the lock
    draft.write_text(json.dumps(asdict(about)))
    draft.replace(folder / _RECORD)


def _write_graphs(folder: Path, network: Any, name: str, size: Size) -> Converted:
    import torch

    from pixelproof.features.export import to_onnx
    from pixelproof.features.pooling import Pooled

    network.reset_classifier(0)
    parameters = sum(each.numel() for each in network.parameters())
    module = Pooled(network)
    with torch.no_grad():
        pieces, patches = module.pieces(torch.zeros((1, *sides(size), 3), dtype=torch.uint8))
    graph = to_onnx(module, size, ["pooled", "patches"])
    (folder / FLOAT_GRAPH).write_bytes(graph.SerializeToString())
    if module.is_transformer:
        _quantise(folder / FLOAT_GRAPH, folder / INT8_GRAPH, spec_of_weights(name).float_layers)
    return Converted(
        name=name,
        size=size,
        pieces={piece: values.shape[1] for piece, values in pieces.items()},
        grid=list(patches.shape[1:]),
        parameters=parameters,
        licence=network.pretrained_cfg.get("license") or "not stated",
        revision=None,
        graphs={path.name: _digest(path) for path in sorted(folder.glob("*.onnx"))},
    )


def _quantise(source: Path, target: Path, float_layers: tuple[str, ...]) -> None:
    onnx_runtime()
    import onnx
    from onnxruntime.quantization import quantize_dynamic

    from pixelproof.features.graphs import image_by_image

    nodes = [node.name for node in onnx.load(source).graph.node]
    logging.disable(logging.WARNING)  # it advises its caller through the root logger
    try:
        # Full 8-bit weights overflow the multiply instruction of processors without VNNI.
        quantize_dynamic(
            source,
            target,
            op_types_to_quantize=["MatMul"],
            per_channel=True,
            reduce_range=True,
            nodes_to_exclude=[node for node in nodes if any(each in node for each in float_layers)],
        )
    finally:
        logging.disable(logging.NOTSET)
    # int8 scales a batch as a whole, and an image's features must not depend on its company.
    onnx.save(image_by_image(onnx.load(target)), target)


def _digest(path: Path) -> str:
    status = path.stat()
    return _digest_of_version(path, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=32)
def _digest_of_version(path: Path, changed: int, size: Size) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
