"""DINOv2 as an ONNX graph that takes an image of any size and gives features for each patch.

Attention costs the square of the area, so a large image goes through in overlapping tiles, whose
features are blended. The graph is assembled from the weights, since a traced one has one size.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper

from pixelproof.dense.geometry import CODE_WIDTH, LARGEST_TILE, PATCH, TILE_OVERLAP
from pixelproof.features.graphs import BICUBIC, FLOAT, UINT8, GraphBuilder, empty_model
from pixelproof.features.registry import DINOV2
from pixelproof.features.runtime import CpuForward
from pixelproof.features.weights import load_pretrained

CODE_STEP = 1 / 20  # of a stored feature, whose mean square is about 1
CODE_LIMIT = 127 * CODE_STEP
POOLED = slice(768, 1536)  # the features whose means describe a whole image: the later two blocks

_WIDEST = 1.6  # the deviation of any component, so that four of them fit in a byte
BLOCKS = (2, 5, 8, 11)  # whose outputs are joined: from texture to meaning
_HEAD_WIDTH = 64
_INT64 = onnx.TensorProto.INT64

Weights = Mapping[str, NDArray[np.float32]]


class Encoder:
    """From uint8 `pixels` (N, H, W, 3), in whole patches, to `patches` (N, rows, columns, C)."""

    def __init__(self, network: Any, *, int8: bool = True) -> None:
        """`network` is timm's DINOv2-S."""
        weights = {name: value.numpy() for name, value in network.state_dict().items()}
        self.parameters = sum(each.size for each in weights.values())
        self.licence: str = network.pretrained_cfg["license"]
        self._graph = _encoder_graph(weights, network.pretrained_cfg, int8).SerializeToString()
        self._forward = CpuForward(self._graph)

    def __call__(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        """One image (H, W, 3) to (rows, columns, C). Called from several threads at once."""
        patches: NDArray[np.float32] = self._forward(pixels[np.newaxis], ["patches"])[0][0]
        return patches

    def graph(self) -> onnx.ModelProto:
        return onnx.load_from_string(self._graph)


@lru_cache(maxsize=1)
def open_encoder(weights_folder: Path | None) -> Encoder:
    """Kept for the next run of this process, since it takes seconds to assemble."""
    return Encoder(load_pretrained(DINOV2.weights, weights_folder))


@dataclass(frozen=True, kw_only=True)
class Projection:
    """From a patch's features to fewer, uncorrelated ones: `features @ matrix + offset`."""

    matrix: NDArray[np.float32]
    offset: NDArray[np.float32]

    def codes(self, patches: NDArray[np.float32]) -> NDArray[np.int8]:
        """The projected features in one byte each, as multiples of `CODE_STEP`."""
        flat = patches.reshape(-1, patches.shape[-1]) @ self.matrix + self.offset
        codes = np.rint(flat / CODE_STEP).clip(-127, 127).astype(np.int8)
        return codes.reshape(*patches.shape[:-1], -1)


def fit_projection(samples: Sequence[NDArray[np.float32]]) -> Projection:
    """Principal components, half whitened: full whitening would make noise as loud as signal."""
    points = np.concatenate([each.reshape(-1, each.shape[-1]) for each in samples])
    mean, deviation = points.mean(axis=0), points.std(axis=0) + 1e-3
    points -= mean
    points /= deviation
    variances, directions = np.linalg.eigh(points.T @ points / len(points))
    variances = variances[: -CODE_WIDTH - 1 : -1].clip(1e-2)
    gains = variances**-0.25 / np.sqrt(np.sqrt(variances).mean())
    gains = np.minimum(gains, _WIDEST / np.sqrt(variances))
    matrix = directions[:, : -CODE_WIDTH - 1 : -1] * gains / deviation[:, np.newaxis]
    return Projection(matrix=matrix, offset=-mean @ matrix)


def pooled(patches: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(patches[..., POOLED].mean(axis=(0, 1)))


class _Tiling(NamedTuple):
    """Along one axis, as names of tensors."""

    indices: str  # (tiles, side): the patches of each tile
    side: str  # (1,)
    blend: str  # (patches, tiles * side): each patch as a weighted mean of its copies


def _encoder_graph(weights: Weights, config: Mapping[str, Any], int8: bool) -> onnx.ModelProto:
    model = empty_model(PATCH)
    model.graph.input[0].CopyFrom(
        helper.make_tensor_value_info("pixels", UINT8, ["N", "height", "width", 3])
    )
    graph = GraphBuilder(model, "encoder")
    add = graph.add
    width = weights["cls_token"].shape[-1]
    mean, deviation = (255 * np.reshape(config[key], (3, 1, 1)) for key in ("mean", "std"))
    planes = add("Cast", add("Transpose", "pixels", perm=[0, 3, 1, 2]), to=FLOAT)
    planes = add("Div", add("Sub", planes, mean), deviation)
    embedding = weights["patch_embed.proj.weight"], weights["patch_embed.proj.bias"]
    grid = add("Transpose", add("Conv", planes, *embedding, strides=[PATCH] * 2), perm=[0, 2, 3, 1])

    down, across = (_tiling(graph, add("Shape", grid, start=a, end=a + 1)) for a in (1, 2))
    tiles = add("Gather", add("Gather", grid, across.indices, axis=2), down.indices, axis=1)
    tiles = add("Transpose", tiles, perm=[0, 1, 3, 2, 4, 5])  # (N, down, across, h, w, C)
    tile_shape = add("Concat", down.side, across.side, axis=0)
    placed = add("Add", tiles, _positions(graph, weights["pos_embed"][0, 1:], tile_shape))
    sequences = add("Concat", [-1], add("Mul", down.side, across.side), [width], axis=0)
    # One tile at a time bounds the memory, and int8 then scales each tile by itself.
    body = _transformer(weights, int8)
    features = add("Scan", add("Reshape", placed, sequences), body=body, num_scan_inputs=1)

    channels = len(BLOCKS) * width
    features = add("Reshape", features, add("Concat", add("Shape", tiles, end=5), [-1], axis=0))
    features = add("Transpose", features, perm=[0, 1, 3, 2, 4, 5])  # (N, down, h, across, w, C)
    stacked = add("Concat", [0], add("Shape", down.blend, start=1), [-1], axis=0)
    features = add("MatMul", down.blend, add("Reshape", features, stacked))
    add("MatMul", across.blend, add("Reshape", features, [0, 0, -1, channels]), name="patches")
    graph.set_outputs({"patches": (np.float32, ["N", "rows", "columns", channels])})
    return model


def _tiling(graph: GraphBuilder, patches: str) -> _Tiling:
    """As `geometry.tiles`, for a length that is known only when the graph runs."""
    add = graph.add
    length = add("Cast", add("Squeeze", patches), to=FLOAT)
    new = add("Sub", length, float(TILE_OVERLAP))
    count = add("Max", add("Ceil", add("Div", new, float(LARGEST_TILE - TILE_OVERLAP))), 1.0)
    side = add("Add", add("Ceil", add("Div", new, count)), float(TILE_OVERLAP))
    spread = add("Mul", add("Range", 0.0, count, 1.0), add("Sub", length, side))
    starts = add("Floor", add("Div", spread, add("Max", add("Sub", count, 1.0), 1.0)))
    within = add("Range", 0.0, side, 1.0)
    indices = add("Add", add("Unsqueeze", starts, [1]), within)
    # A copy counts for more the further it lies from its tile's edge, so no seam shows.
    margin = add("Min", add("Add", within, 1.0), add("Sub", side, within))
    is_copy = add("Equal", add("Unsqueeze", add("Range", 0.0, length, 1.0), [1, 2]), indices)
    shares = add("Flatten", add("Where", is_copy, margin, 0.0))
    return _Tiling(
        indices=add("Cast", indices, to=_INT64),
        side=add("Unsqueeze", add("Cast", side, to=_INT64), [0]),
        blend=add("Div", shares, add("ReduceSum", shares, [1])),
    )


def _positions(graph: GraphBuilder, trained: NDArray[np.float32], shape: str) -> str:
    """The position embedding, stretched over a tile: (h, w, C)."""
    planes = trained.T.reshape(1, -1, LARGEST_TILE, LARGEST_TILE)
    size = graph.add("Concat", planes.shape[:2], shape, axis=0)
    resized = graph.add("Resize", planes, "", "", size, **BICUBIC)
    return graph.add("Transpose", graph.add("Squeeze", resized, [0]), perm=[1, 2, 0])


def _transformer(weights: Weights, int8: bool) -> onnx.GraphProto:
    """From one tile's tokens (T, C) to the normalised outputs of the chosen blocks (T, 4C)."""
    graph = GraphBuilder(empty_model(PATCH), "tile")
    add, body = graph.add, graph.model.graph
    width = weights["cls_token"].shape[-1]
    body.input[0].CopyFrom(helper.make_tensor_value_info("tile/tokens", FLOAT, ["T", width]))

    def norm(values: str, name: str) -> str:
        affine = weights[f"{name}.weight"], weights[f"{name}.bias"]
        return add("LayerNormalization", values, *affine, epsilon=1e-6)

    def linear(values: str, name: str, gain: Any = 1.0) -> str:
        matrix, bias = weights[f"{name}.weight"].T * gain, weights[f"{name}.bias"] * gain
        product = _int8_product(graph, values, matrix) if int8 else add("MatMul", values, matrix)
        return add("Add", product, bias)

    class_token = weights["cls_token"][0] + weights["pos_embed"][0, :1]
    tokens, kept = add("Concat", class_token, "tile/tokens", axis=0), []
    query_gain = np.repeat([_HEAD_WIDTH**-0.5, 1, 1], width)
    starts = np.arange(0, 3 * width, _HEAD_WIDTH).reshape(3, -1).T  # of each head's columns
    for number in range(BLOCKS[-1] + 1):
        block = f"blocks.{number}"
        stacked = linear(norm(tokens, f"{block}.norm1"), f"{block}.attn.qkv", query_gain)
        mixed = add("Concat", *(_attention(graph, stacked, *each) for each in starts), axis=1)
        mixed = linear(mixed, f"{block}.attn.proj", weights[f"{block}.ls1.gamma"])
        tokens = add("Add", tokens, mixed)
        hidden = _gelu(graph, linear(norm(tokens, f"{block}.norm2"), f"{block}.mlp.fc1"))
        hidden = linear(hidden, f"{block}.mlp.fc2", weights[f"{block}.ls2.gamma"])
        tokens = add("Add", tokens, hidden)
        if number in BLOCKS:
            kept.append(norm(tokens, "norm"))
    patches = add("Slice", add("Concat", *kept, axis=1), [1], [np.iinfo(np.int64).max], [0])
    body.output.append(helper.make_tensor_value_info(patches, FLOAT, None))
    return body


def _attention(graph: GraphBuilder, stacked: str, *starts: int) -> str:
    """One head. They go one by one, since all at once would take six times the memory."""
    add = graph.add
    queries, keys, values = (add("Slice", stacked, [s], [s + _HEAD_WIDTH], [1]) for s in starts)
    return add("MatMul", add("Softmax", add("Gemm", queries, keys, transB=1)), values)


def _gelu(graph: GraphBuilder, values: str) -> str:
    """In the form that the runtime fuses into one operation."""
    gate = graph.add("Add", graph.add("Erf", graph.add("Div", values, 2**0.5)), 1.0)
    return graph.add("Mul", graph.add("Mul", values, gate), 0.5)


def _int8_product(graph: GraphBuilder, values: str, matrix: NDArray[Any]) -> str:
    # Full 8-bit weights overflow the multiply instruction of processors without VNNI.
    steps = np.abs(matrix).max(axis=0).clip(1e-12) / 64
    levels = graph.add("DynamicQuantizeLinear", values)
    step, zero = f"{levels}/step", f"{levels}/zero"
    graph.model.graph.node[-1].output.extend([step, zero])
    codes = np.rint(matrix / steps).astype(np.int8)
    product = graph.add("MatMulInteger", levels, codes, zero, np.zeros(len(steps), np.int8))
    return graph.add("Mul", graph.add("Cast", product, to=FLOAT), graph.add("Mul", step, steps))
