"""The pretrained network's tokens of one part, turned by any angle, with their places."""

from __future__ import annotations

import math
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.features.backbone import PATCH, WIDTH
from nextview.features.network import FITTED, tokens_of
from nextview.features.surface import MAP_SIDE, Reading
from nextview.imaging.canvas import Canvas

COARSE_PATCHES, DIMENSIONS = 144, 128
_FINE_PATCHES, _MARGIN = 384, 0.05
_SUMMARY_PLACES = np.float32(0.21) * (np.argwhere(np.ones((3, 3))) - 1).astype(np.float32)
_SUMMARY_REACH, _ON_PART = 0.03, 0.2


class Tokens(NamedTuple):
    tokens: NDArray[np.float32]
    """(rows, columns, channels)."""
    cover: NDArray[np.float32]
    """(rows, columns): how much of each is on the part."""
    matrix: NDArray[np.float64]
    """2×3, from the picture that they were made of to the frame."""


class Patches(NamedTuple):
    """Of a box that the part fills, so that a thin part gets as many as a round one."""

    vectors: NDArray[np.int8]
    """(COARSE_PATCHES, DIMENSIONS), of length 127."""
    cover: NDArray[np.float32]
    """(COARSE_PATCHES,); 0 off the part."""
    places: NDArray[np.float32]
    """(COARSE_PATCHES, 2), from the part's middle, in its diameters."""

    @classmethod
    def of(cls, canvas: Canvas, reading: Reading, roll: float = 0.0) -> Patches:
        """`roll` counts from the part's long axis, so that long parts line up exactly."""
        points = _points(reading)
        offsets = points - points.mean()
        turn = np.exp(1j * (roll + np.angle(np.square(offsets).sum()) / 2))
        middle, span = _box(points / turn)
        columns = int(np.clip(round(math.sqrt(COARSE_PATCHES * span.real / span.imag)), 5, 28))
        rows = COARSE_PATCHES // columns
        cell = max(span.real / columns, span.imag / rows)
        size = columns * PATCH, rows * PATCH
        tokens, cover, _ = _tokens(canvas, reading, middle * turn, cell / PATCH * turn, size)
        vectors = _reduced(tokens).reshape(-1, DIMENSIONS)
        cover = cover.ravel() * (cover.ravel() >= min(_ON_PART, cover.max()))
        places = np.argwhere(np.ones((rows, columns))) + 0.5
        places = (
            (places - cover @ places / (cover.sum() + 1e-9))
            * cell
            / (2.2 * np.abs(offsets).max() + 1)
        )
        spare = (0, COARSE_PATCHES - len(cover)), (0, 0)
        kept = np.rint(127 * vectors).astype(np.int8), places.astype(np.float32)
        return cls(np.pad(kept[0], spare), np.pad(cover, spare[0]), np.pad(kept[1], spare))

    @property
    def summary(self) -> NDArray[np.float32]:
        """A unit vector of the mean tokens around nine places."""
        apart = np.square(_SUMMARY_PLACES[:, None] - self.places).sum(axis=2)
        return unit((np.exp(-apart / _SUMMARY_REACH) * self.cover @ self.vectors).ravel())


def fine_tokens(canvas: Canvas, reading: Reading, roll: float) -> list[Tokens]:
    """Of a box that the turned part fills, on two grids that lie half a patch apart."""
    turn = np.exp(1j * roll)
    middle, span = _box(_points(reading) / turn)
    step = math.sqrt(span.real * span.imag / _FINE_PATCHES) / PATCH
    size = (
        math.ceil(span.real / step / PATCH) * PATCH,
        math.ceil(span.imag / step / PATCH) * PATCH,
    )
    middles = (middle + side * step * PATCH / 4 * (1 + 1j) for side in (1, -1))
    return [_tokens(canvas, reading, middle * turn, step * turn, size) for middle in middles]


def vectors_of(rgb: NDArray[np.uint8]) -> NDArray[np.float32]:
    """(rows, columns, DIMENSIONS) unit vectors."""
    return _reduced(tokens_of(rgb))


def _reduced(tokens: NDArray[np.float32]) -> NDArray[np.float32]:
    mean, basis = _eigenspace()
    return unit((tokens[..., -WIDTH:] - mean) @ basis)


def unit(vectors: NDArray[np.floating]) -> NDArray[np.float32]:
    return (vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)).astype(np.float32)


def _box(points: NDArray[np.complexfloating]) -> tuple[complex, complex]:
    """The middle and the sides of a box around the points, with a margin."""
    low, high = (complex(each(points.real), each(points.imag)) for each in (np.min, np.max))
    return (low + high) / 2, high - low + (2 * _MARGIN * abs(high - low) + 2) * (1 + 1j)


def _points(reading: Reading) -> NDArray[np.complexfloating]:
    """The part's places in the frame, as x + iy. Specks beside it are left out."""
    _, labels = cv2.connectedComponents(
        (reading.central >= reading.central.max() / 2).view(np.uint8)
    )
    areas = np.bincount(labels.ravel())
    rows, columns = np.nonzero((labels > 0) & (areas[labels] > areas[1:].max() / 20))
    return reading.window.in_frame((np.column_stack([columns, rows]) + 0.5) / MAP_SIDE) @ (1, 1j)


def _tokens(
    canvas: Canvas, reading: Reading, middle: complex, step: complex, size: tuple[int, int]
) -> Tokens:
    """`step` leads from one pixel of the picture to the next on its right."""
    corner = middle - step * complex(*size) / 2
    matrix = np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])
    to_map = np.column_stack([matrix[:, :2], matrix @ (0.5, 0.5, 1) - reading.window.box[:2]])
    to_map = to_map * MAP_SIDE / reading.window.side - [(0, 0, 0.5)]
    cover = cv2.warpAffine(
        reading.central, to_map, size, None, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    )
    cells = size[0] // PATCH, size[1] // PATCH
    tokens = tokens_of(canvas.warped(matrix, size)[0])
    return Tokens(tokens, cv2.resize(cover, cells, interpolation=cv2.INTER_AREA), matrix)


@cache
def _eigenspace() -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The mean and a whitened basis, fitted once for all to made-up parts."""
    table = np.load(FITTED / "patches.npy").astype(np.float32)
    return table[:, 0], table[:, 1:]
