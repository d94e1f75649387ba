"""What both small networks are built from, and how they are saved and loaded."""

from __future__ import annotations

import io
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn
from torch.nn import functional


class Conv(nn.Module):
    """With batch normalization. The kernel is kept as a matrix, which the Muon optimizer needs."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        size: int = 3,
        stride: int = 1,
        *,
        dilation: int = 1,
        bent: bool = True,
    ) -> None:
        super().__init__()
        self.matrix = nn.Parameter(
            torch.randn(outputs, size * size * inputs) / (size * inputs**0.5)
        )
        self.norm, self.bent = nn.BatchNorm2d(outputs), bent
        self.size = size
        self.steps = stride, dilation * (size - stride) // 2, dilation

    def forward(self, x: Tensor) -> Tensor:
        kernel = self.matrix.view(len(self.matrix), self.size, self.size, -1).permute(0, 3, 1, 2)
        x = self.norm(functional.conv2d(x, kernel, None, *self.steps))
        return x.relu() if self.bent else x


class Residual(nn.Module):
    def __init__(self, width: int, dilation: int = 1, second: int = 3) -> None:
        super().__init__()
        self.inner = nn.Sequential(
            Conv(width, width, dilation=dilation), Conv(width, width, second, bent=False)
        )

    def forward(self, x: Tensor) -> Tensor:
        return (x + self.inner(x)).relu()


def export(
    network: nn.Module, path: Path, inputs: dict[str, Tensor], outputs: list[str], free: list[int]
) -> None:
    """As ONNX with the `free` axes of any size. Weights are kept in half precision."""
    file, axes = io.BytesIO(), dict.fromkeys([*inputs, *outputs], free)
    torch.onnx.export(
        network.eval(), tuple(inputs.values()), file, input_names=list(inputs),
        output_names=outputs, dynamic_axes=axes, opset_version=18, dynamo=False,
    )  # fmt: skip
    model = onnx.load_from_string(file.getvalue())
    for each in model.graph.initializer:
        if (array := numpy_helper.to_array(each)).ndim > 1 and array.dtype == np.float32:
            cast = helper.make_node(
                "Cast", [f"{each.name}-half"], [each.name], to=onnx.TensorProto.FLOAT
            )
            each.CopyFrom(numpy_helper.from_array(array.astype(np.float16), cast.input[0]))
            model.graph.node.insert(0, cast)
    (draft := path.with_suffix(".draft")).write_bytes(model.SerializeToString())
    draft.replace(path)


def load(network: nn.Module, path: Path) -> None:
    """What `export` wrote, so that a run can go on from a shipped file."""
    graph = onnx.load(path).graph
    arrays = {
        each.name.removesuffix("-half"): torch.tensor(numpy_helper.to_array(each)).float()
        for each in graph.initializer
    }
    makers = {node.output[0]: node for node in graph.node}
    for node in graph.node:
        if node.op_type == "BatchNormalization":  # A kernel loses its name, but its norm does not.
            kernel = arrays.pop(makers[node.input[0]].input[1])
            name = node.input[1].replace("norm.weight", "matrix")
            arrays[name] = kernel.permute(0, 2, 3, 1).flatten(1)
    network.load_state_dict(arrays)
