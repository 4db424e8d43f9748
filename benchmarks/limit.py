"""The most images a second that this processor could embed, if it only multiplied matrices."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from pixelproof.features.backbones import open_backbone
from pixelproof.features.graphs import IR_VERSION, OPSET
from pixelproof.features.runtime import open_session
from pixelproof.workers import core_count

WIDTH, BLOCKS, PATCH = 384, 12, 14  # of DINOv2-S
ROWS, REPEATS = 512, 300


def dinov2_operations(size):
    """Multiplications and additions for one image: (with its blocks' weights, all the others)."""
    patches = (size // PATCH) ** 2
    tokens = patches + 1
    with_weights = (
        BLOCKS * tokens * 12 * WIDTH**2
    )  # 3 for attention's inputs, 1 after it, 8 the MLP
    others = BLOCKS * 2 * tokens**2 * WIDTH + patches * 3 * PATCH**2 * WIDTH
    return 2 * with_weights, 2 * others


def multiply_rate(*, integers):
    """Operations a second on all cores, for one large product in the runtime that we embed with."""
    rng = np.random.default_rng(0)
    left = rng.integers(0, 128, (ROWS, WIDTH)).astype(np.uint8 if integers else np.float32)
    right = rng.integers(-64, 64, (WIDTH, 4 * WIDTH)).astype(np.int8 if integers else np.float32)
    session = open_session(_product(left, right), threads=1)

    def rate(pool):
        started = time.perf_counter()
        for _ in pool.map(lambda _: session.run(None, {"left": left}) and None, range(REPEATS)):
            pass
        return REPEATS * 2 * ROWS * right.size / (time.perf_counter() - started)

    with ThreadPoolExecutor(core_count()) as pool:
        return float(np.median([rate(pool) for _ in range(3)]))


def _product(left, right):
    integers = left.dtype == np.uint8
    node = helper.make_node("MatMulInteger" if integers else "MatMul", ["left", "right"], ["out"])
    kinds = (TensorProto.UINT8, TensorProto.INT32) if integers else (TensorProto.FLOAT,) * 2
    first = helper.make_tensor_value_info("left", kinds[0], left.shape)
    last = helper.make_tensor_value_info("out", kinds[1], None)
    constant = numpy_helper.from_array(right, "right")
    graph = helper.make_graph([node], "product", [first], [last], [constant])
    opsets = [helper.make_opsetid("", OPSET)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION).SerializeToString()


def describe_limit():
    """Images a second with the weights in int8, as `dinov2` runs, and a sentence on that."""
    with_weights, others = dinov2_operations(size := open_backbone("dinov2").size)
    integer, floating = multiply_rate(integers=True), multiply_rate(integers=False)
    limit = 1 / (with_weights / integer + others / floating)
    return limit, (
        f"DINOv2-S at {size} px takes {(with_weights + others) / 1e9:.2f} billion operations. This "
        f"processor multiplies at {floating / 1e9:.0f} billion a second in fp32 and "
        f"{integer / 1e9:.0f} in int8, so the limit is {floating / (with_weights + others):.1f} "
        f"images a second in fp32, and {limit:.1f} with the weights in int8."
    )
