"""The pretrained network with its products in 8 bits.

A few channels are so large that they would leave no bits for the rest, so the tokens are kept in
turned axes, which share them out (Ashkboos et al. 2024).
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from nextview.features.backbone import RUNTIME, WIDTH, Affine, Graph, Weights

_NORMAL_STEP, _LEAST_GELU, _GELU_ZERO = 4 / 127, 0.17, 16

_Bytes = tuple[str, np.ndarray, np.ndarray]
"""A value in the graph, its step and its zero."""


class ByteGraph(Graph):
    def __init__(self, weights: Weights) -> None:
        super().__init__(weights)
        # Any rotation that keeps a token's mean, so that normalizing is the same after it.
        draws = np.random.default_rng(0).standard_normal((2, WIDTH, WIDTH))
        draws[..., 0] = 1
        one, other = np.linalg.qr(draws)[0]
        self._turn = (one @ other.T).astype(np.float32)

    def entered(self, x: str) -> str:
        return self("MatMul", x, self._turn)

    def left(self, x: str) -> str:
        return self("MatMul", super().left(x), self._turn.T)

    def reader(self, x: str, norm: str) -> Callable[[Affine], str]:
        normal = self("LayerNormalization", x, np.ones(WIDTH, np.float32), epsilon=1e-6)
        seen = self._rounded(normal, _NORMAL_STEP, 128)
        back, offset = self._turn.T * self.weights[f"{norm}.weight"], self.weights[f"{norm}.bias"]
        return lambda layer: self._product(seen, back @ layer[0], offset @ layer[0] + layer[1])

    def change(self, y: str, layer: Affine, *, is_gelu: bool) -> str:
        """Each row is rounded on a scale of its own."""
        zero = _GELU_ZERO if is_gelu else 128
        most = self("ReduceMax", y if is_gelu else self("Abs", y), np.array([1], np.int64))
        if is_gelu:
            most = self("Max", most, np.array(_LEAST_GELU * (255 - zero) / zero, np.float32))
        rows = self._rounded(self("Div", y, most), 1 / (255 - zero), zero)
        scaled = self("Mul", self._product(rows, layer[0] @ self._turn), most)
        return self("Add", scaled, layer[1] @ self._turn)

    def _rounded(self, x: str, step: float, zero: int) -> _Bytes:
        grid = np.array(step, np.float32), np.array(zero, np.uint8)
        return self("QuantizeLinear", x, *grid), *grid

    def _product(self, x: _Bytes, weight: np.ndarray, *bias: np.ndarray) -> str:
        (whole, steps), (name, step, zero) = in_bytes(weight), x
        grids = step, steps, zero, np.zeros(len(steps), np.int8)
        return self("MatMulIntegerToFloat", name, whole, *grids, *bias, domain=RUNTIME)


def in_bytes(weight: NDArray[np.float32]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """(inputs, outputs) as bytes, and each output's step.

    Processors without VNNI add the products of two neighboring inputs in 16 bits. No pair of
    weights may pass 128, or that sum would overflow.
    """
    one, other = weight[::2], weight[1::2]
    most = np.max([np.abs(each).max(axis=0) for each in (one, other, one + other)], axis=0)
    steps = most / np.float32(127) + np.float32(1e-20)
    return np.rint(weight / steps).astype(np.int8), steps
