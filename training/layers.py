"""What both small networks are built from, fitted with, and saved as."""

from __future__ import annotations

import io
from collections.abc import Callable

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn
from torch.nn import functional

from nextview.features.network import FITTED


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


def descent(network: nn.Module, rate: float) -> Callable[[Tensor, float], None]:
    """Gives the function that takes one step on a loss, at some share of the way through."""
    matrices = [p for name, p in network.named_parameters() if name.endswith("matrix")]
    others = [p for name, p in network.named_parameters() if not name.endswith("matrix")]
    optimizers = (
        torch.optim.Muon(matrices, rate, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, rate, weight_decay=0),
    )

    def step(loss: Tensor, progress: float) -> None:
        network.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = rate * min(
                0.02 + 100 * progress, 1, 1.5 * (1.005 - progress)
            )
            optimizer.step()

    return step


def export(
    network: nn.Module, name: str, inputs: dict[str, Tensor], outputs: list[str], free: list[int]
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
    FITTED.mkdir(exist_ok=True)
    (draft := FITTED / "draft").write_bytes(model.SerializeToString())
    draft.replace(FITTED / f"{name}.onnx")
