"""The first blocks of DINOv2 with registers (Oquab et al. 2024; Darcet et al. 2024) as ONNX.

The graph is built from the publisher's weights, so that no converted copy has to be trusted.
Its products are in 8 bits. A few channels are so large that they would leave no bits for the rest,
so the tokens are kept in turned axes, which share them out (Ashkboos et al. 2024).
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

if TYPE_CHECKING:
    from onnx import ModelProto

BLOCKS = (4, 7, 10)
"""The tokens after these blocks are kept, each normalized, side by side."""
PATCH, WIDTH, REGISTERS = 14, 384, 4
MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
SPREAD = np.array([0.229, 0.224, 0.225], np.float32) * 255
_HEADS = 6
_NORMAL_STEP = 4 / 127
"""Of a normalized token as bytes."""
_LEAST_GELU, _GELU_ZERO = 0.17, 16
_RUNTIME = "com.microsoft"

Weights = Mapping[str, NDArray[np.float32]]
_Affine = tuple[np.ndarray, np.ndarray]
"""(inputs, outputs) weights, and the bias."""
_Bytes = tuple[str, np.ndarray, np.ndarray]
"""A value in the graph, its step and its zero."""


def patches_of(rgb: NDArray[np.uint8]) -> NDArray[np.float32]:
    """The graph's first input: a row for each patch of an image whose sides they divide."""
    rows, columns = rgb.shape[0] // PATCH, rgb.shape[1] // PATCH
    tiles = ((rgb - MEAN) / SPREAD).reshape(rows, PATCH, columns, PATCH, 3)
    return tiles.transpose(0, 2, 4, 1, 3).reshape(rows * columns, -1)


def positions(learned: NDArray[np.float32], rows: int, columns: int) -> NDArray[np.float32]:
    """Its second input: the `learned` position embeddings, resampled as transformers does."""
    side = round((learned.shape[1] - 1) ** 0.5)
    unit = Image.fromarray(np.eye(side, dtype=np.float32))
    down, across = (
        np.asarray(unit.resize((side, count), Image.Resampling.BICUBIC))
        for count in (rows, columns)
    )
    by_row = (down @ learned[0, 1:].reshape(side, -1)).reshape(rows, side, WIDTH)
    return (across @ by_row).reshape(-1, WIDTH) @ _turn()


@cache
def _turn() -> NDArray[np.float32]:
    """Any rotation that keeps a token's mean, so that normalizing is the same after it."""
    draws = np.random.default_rng(0).standard_normal((2, WIDTH, WIDTH))
    draws[..., 0] = 1
    one, other = np.linalg.qr(draws)[0]
    return (one @ other.T).astype(np.float32)


def in_bytes(weight: NDArray[np.float32]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """(inputs, outputs) as bytes, and each output's step.

    Processors without VNNI add the products of two neighboring inputs in 16 bits. No pair of
    weights may pass 128, or that sum would overflow.
    """
    one, other = weight[::2], weight[1::2]
    steps = (np.maximum(np.abs(one + other), np.maximum(np.abs(one), np.abs(other)))).max(axis=0)
    steps = steps / np.float32(127) + np.float32(1e-20)
    return np.rint(weight / steps).astype(np.int8), steps


class _Graph:
    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self.nodes: list[Any] = []
        self.constants: dict[str, np.ndarray] = {}

    def __call__(self, operation: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        from onnx.helper import make_node

        names = []
        for each in inputs:
            if isinstance(each, np.ndarray):
                self.constants[name := f"c{len(self.constants)}"] = np.asarray(each, order="C")
            names.append(each if isinstance(each, str) else name)
        self.nodes.append(make_node(operation, names, [f"v{len(self.nodes)}"], **attributes))
        return f"v{len(self.nodes) - 1}"

    def affine(self, layer: str, scale: np.ndarray | float = 1.0) -> _Affine:
        weight, bias = self.weights[f"{layer}.weight"], self.weights[f"{layer}.bias"]
        return weight.reshape(len(bias), -1).T * scale, bias * scale

    def normalized(self, x: str) -> str:
        return self("LayerNormalization", x, np.ones(WIDTH, np.float32), epsilon=1e-6)

    def rounded(self, x: str, step: float, zero: int) -> _Bytes:
        grid = np.array(step, np.float32), np.array(zero, np.uint8)
        return self("QuantizeLinear", x, *grid), *grid

    def product(self, x: _Bytes, weight: np.ndarray, *bias: np.ndarray) -> str:
        (whole, steps), (name, step, zero) = in_bytes(weight), x
        inputs: tuple[Any, ...] = (
            name,
            whole,
            step,
            steps,
            zero,
            np.zeros(len(steps), np.int8),
            *bias,
        )
        return self("MatMulIntegerToFloat", *inputs, domain=_RUNTIME)

    def reader(self, x: str, norm: str) -> Callable[[_Affine], str]:
        """Applies layers to the normalized tokens."""
        seen = self.rounded(self.normalized(x), _NORMAL_STEP, 128)
        gain, offset = (self.weights[f"{norm}.{name}"] for name in ("weight", "bias"))
        back = _turn().T * gain
        return lambda layer: self.product(seen, back @ layer[0], offset @ layer[0] + layer[1])

    def added(self, x: str, y: str, most: str, zero: int, layer: _Affine) -> str:
        """The tokens plus a layer of `y`, whose rows are rounded on scales of their own."""
        rows = self.rounded(self("Div", y, most), 1 / (255 - zero), zero)
        change = self("Mul", self.product(rows, layer[0] @ _turn()), most)
        return self("Add", x, self("Add", change, layer[1] @ _turn()))

    def block(self, x: str, layer: str) -> str:
        read, depth = self.reader(x, f"{layer}.norm1"), WIDTH // _HEADS

        def heads(role: str, order: list[int], scale: float = 1.0) -> str:
            flat = read(self.affine(f"{layer}.attention.attention.{role}", scale))
            return self("Transpose", self("Reshape", flat, _ints(-1, _HEADS, depth)), perm=order)

        scores = self("MatMul", heads("query", [1, 0, 2], depth**-0.5), heads("key", [1, 2, 0]))
        mixed = self("MatMul", self("Softmax", scores), heads("value", [1, 0, 2]))
        mixed = self("Reshape", self("Transpose", mixed, perm=[1, 0, 2]), _ints(-1, WIDTH))
        first, second = (self.weights[f"{layer}.layer_scale{n}.lambda1"] for n in (1, 2))
        most = self("ReduceMax", self("Abs", mixed), _ints(1))
        x = self.added(x, mixed, most, 128, self.affine(f"{layer}.attention.output.dense", first))
        wide = self("Gelu", self.reader(x, f"{layer}.norm2")(self.affine(f"{layer}.mlp.fc1")))
        enough = np.array(_LEAST_GELU * (255 - _GELU_ZERO) / _GELU_ZERO, np.float32)
        most = self("Max", self("ReduceMax", wide, _ints(1)), enough)
        return self.added(x, wide, most, _GELU_ZERO, self.affine(f"{layer}.mlp.fc2", second))


def build(weights: Weights) -> ModelProto:
    """The graph from `patches` and `positions` to (patches, channels)."""
    from onnx import TensorProto, helper, numpy_helper

    graph = _Graph(weights)
    summary = weights["embeddings.cls_token"][0] + weights["embeddings.position_embeddings"][0, :1]
    extra = np.vstack([summary, weights["embeddings.register_tokens"][0]]) @ _turn()
    embedding = (each @ _turn() for each in graph.affine("embeddings.patch_embeddings.projection"))
    x = graph("Add", graph("Gemm", "patches", *embedding), "positions")
    x, kept = graph("Concat", extra, x, axis=0), []
    for index in range(BLOCKS[-1]):
        x = graph.block(x, f"encoder.layer.{index}")
        if index + 1 in BLOCKS:
            kept.append(graph("MatMul", graph.normalized(x), _turn().T))
    tokens = graph("Slice", graph("Concat", *kept, axis=1), _ints(len(extra)), _ints(2**31))

    initializers = [numpy_helper.from_array(each, name) for name, each in graph.constants.items()]
    *inputs, output = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["count", None])
        for name in ("patches", "positions", tokens)
    )
    whole = helper.make_graph(graph.nodes, "dinov2", inputs, [output], initializers)
    operators = [helper.make_opsetid("", 20), helper.make_opsetid(_RUNTIME, 1)]
    return helper.make_model(whole, opset_imports=operators, ir_version=9)


def _ints(*values: int) -> NDArray[np.int64]:
    return np.array(values, np.int64)
