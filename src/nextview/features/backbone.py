"""The first blocks of DINOv2 with registers (Oquab et al. 2024; Darcet et al. 2024) as ONNX.

The graph is built from the publisher's weights, so that no converted copy has to be trusted.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

BLOCKS = (4, 7, 10)
"""The tokens after these blocks are kept, each normalized, side by side."""
PATCH, WIDTH = 14, 384
MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
SPREAD = np.array([0.229, 0.224, 0.225], np.float32) * 255
_DEPTH, _HEADS, RUNTIME = 12, 6, "com.microsoft"
_INPUTS = {"patches": np.float32, "positions": np.float32}

Weights = Mapping[str, NDArray[np.float32]]
Affine = tuple[np.ndarray, np.ndarray]
"""(inputs, outputs) weights, and the bias."""


def patches_of(rgb: NDArray[np.uint8]) -> NDArray[np.float32]:
    """The graph's first input: a row for each patch of an image whose sides they divide."""
    rows, columns = rgb.shape[0] // PATCH, rgb.shape[1] // PATCH
    tiles = rgb.reshape(rows, PATCH, columns, PATCH, 3).transpose(0, 2, 4, 1, 3)
    planes = tiles.reshape(rows * columns, 3, -1)
    return ((planes - MEAN[:, None]) / SPREAD[:, None]).reshape(rows * columns, -1)


def positions(learned: NDArray[np.float32], rows: int, columns: int) -> NDArray[np.float32]:
    """Its second input: the `learned` position embeddings, resampled as transformers does."""
    side = round((learned.shape[1] - 1) ** 0.5)
    unit = Image.fromarray(np.eye(side, dtype=np.float32))
    down, across = (
        np.asarray(unit.resize((side, count), Image.Resampling.BICUBIC))
        for count in (rows, columns)
    )
    by_row = (down @ learned[0, 1:].reshape(side, -1)).reshape(rows, side, WIDTH)
    return (across @ by_row).reshape(-1, WIDTH)


class Graph:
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

    def finished(self, inputs: Mapping[str, type], output: str) -> tuple[bytes, Weights]:
        """The model, and its large constants, which the runtime takes with no second copy."""
        from onnx import TensorProto, helper, numpy_helper

        large, initializers = {}, []
        for name, array in self.constants.items():
            if array.ndim == 2 and array.dtype == np.float32:
                large[name] = array
                tensor = TensorProto(name=name, dims=array.shape, data_type=TensorProto.FLOAT)
                tensor.data_location = TensorProto.EXTERNAL
                tensor.external_data.add(key="location", value="memory")
            else:
                tensor = numpy_helper.from_array(array, name)
            initializers.append(tensor)
        *given, found = (
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(t)), None)
            for name, t in {**inputs, output: np.float32}.items()
        )
        graph = helper.make_graph(self.nodes, "nextview", given, [found], initializers)
        operators = [helper.make_opsetid("", 20), helper.make_opsetid(RUNTIME, 1)]
        model = helper.make_model(graph, opset_imports=operators, ir_version=9)
        return model.SerializeToString(), large

    def affine(self, layer: str, scale: np.ndarray | float = 1.0) -> Affine:
        weight, bias = self.weights[f"{layer}.weight"], self.weights[f"{layer}.bias"]
        return weight.reshape(len(bias), -1).T * scale, bias * scale

    def entered(self, x: str) -> str:
        """The tokens in the axes that the blocks work in."""
        return x

    def left(self, x: str) -> str:
        """Normalized, in the publisher's axes."""
        return self("LayerNormalization", x, np.ones(WIDTH, np.float32))

    def reader(self, x: str, norm: str) -> Callable[[Affine], str]:
        """Applies layers to the normalized tokens."""
        gain, offset = self.weights[f"{norm}.weight"], self.weights[f"{norm}.bias"]
        seen = self("LayerNormalization", x, gain, offset, epsilon=1e-6)
        return lambda layer: self("Gemm", seen, *layer)

    def change(self, y: str, layer: Affine, *, is_gelu: bool) -> str:
        """What a layer of `y` adds to the tokens."""
        return self("Gemm", y, *layer)

    def block(self, x: str, layer: str) -> str:
        read, depth = self.reader(x, f"{layer}.norm1"), WIDTH // _HEADS

        def heads(role: str, order: list[int], scale: float = 1.0) -> str:
            flat = read(self.affine(f"{layer}.attention.attention.{role}", scale))
            return self("Transpose", self("Reshape", flat, _ints(-1, _HEADS, depth)), perm=order)

        scores = self("MatMul", heads("query", [1, 0, 2], depth**-0.5), heads("key", [1, 2, 0]))
        mixed = self("MatMul", self("Softmax", scores), heads("value", [1, 0, 2]))
        mixed = self("Reshape", self("Transpose", mixed, perm=[1, 0, 2]), _ints(-1, WIDTH))
        first, second = (self.weights[f"{layer}.layer_scale{n}.lambda1"] for n in (1, 2))
        dense = self.affine(f"{layer}.attention.output.dense", first)
        x = self("Add", x, self.change(mixed, dense, is_gelu=False))
        wide = self("Gelu", self.reader(x, f"{layer}.norm2")(self.affine(f"{layer}.mlp.fc1")))
        narrowing = self.affine(f"{layer}.mlp.fc2", second)
        return self("Add", x, self.change(wide, narrowing, is_gelu=True))


def build(graph: Graph) -> tuple[bytes, Weights]:
    """The graph from `patches` and `positions` to (patches, channels), and its constants."""
    x, extra = _embedded(graph)
    kept = graph("Concat", *_after_blocks(graph, x, BLOCKS), axis=1)
    return graph.finished(_INPUTS, graph("Slice", kept, _ints(extra), _ints(2**31)))


def build_whole(graph: Graph) -> tuple[bytes, Weights]:
    """The same with the publisher's output beside it, and the class token and registers first."""
    *kept, last = _after_blocks(graph, _embedded(graph)[0], (*BLOCKS, _DEPTH))
    gain, offset = graph.weights["layernorm.weight"], graph.weights["layernorm.bias"]
    published = graph("Add", graph("Mul", last, gain), offset)
    return graph.finished(_INPUTS, graph("Concat", *kept, published, axis=1))


def _after_blocks(graph: Graph, x: str, blocks: Sequence[int]) -> Iterator[str]:
    for index in range(blocks[-1]):
        x = graph.block(x, f"encoder.layer.{index}")
        if index + 1 in blocks:
            yield graph.left(x)


def _embedded(graph: Graph) -> tuple[str, int]:
    """The tokens before the first block, and how many come before the patches."""
    weights = graph.weights
    summary = weights["embeddings.cls_token"][0] + weights["embeddings.position_embeddings"][0, :1]
    extra = np.vstack([summary, weights["embeddings.register_tokens"][0]])
    x = graph("Gemm", "patches", *graph.affine("embeddings.patch_embeddings.projection"))
    return graph.entered(graph("Concat", extra, graph("Add", x, "positions"), axis=0)), len(extra)


def _ints(*values: int) -> NDArray[np.int64]:
    return np.array(values, np.int64)
