"""Small surface maps of each mesh from every direction, and the ones nearest to a frame's.

A template is centered and scaled by its moments. The frame's map is turned to every roll, so
the templates need only one. They are compared in an eigenspace.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.features.network import FITTED
from nextview.geometry.crop_pose import USUAL_NEARNESS, CropPose, rolled
from nextview.render.shape import Shape, around
from nextview.render.surface import COLOR, EDGE, LAYERS, MASK

DIRECTIONS, DIMENSIONS = 240, 192
ROLLS = np.linspace(0, 2 * np.pi, 48, endpoint=False)
_GRID, _REACH = 20, 1.9
"""A template's side, and half of what it spans in radii of gyration."""
_DRAWN, _SCALE = 56, 0.95
_EDGE_WEIGHT, _USUAL_FACING = 0.3, 0.7


class Moments(NamedTuple):
    """Of a coverage map, in shares of its side."""

    x: float
    y: float
    radius: float

    @classmethod
    def of(cls, mask: NDArray[np.float32]) -> Moments:
        sums, side = cv2.moments(np.ascontiguousarray(mask)), len(mask)
        area = sums["m00"] + 1e-6
        radius = math.sqrt((sums["mu20"] + sums["mu02"]) / area + 0.3)
        return cls(
            (sums["m10"] / area + 0.5) / side, (sums["m01"] / area + 0.5) / side, radius / side
        )


class Templates(NamedTuple):
    """Of one shape."""

    points: NDArray[np.float16]
    """(DIRECTIONS, DIMENSIONS)."""
    colors: NDArray[np.float16]
    """(DIRECTIONS, numbers); no numbers for a bare shape."""
    moments: NDArray[np.float32]
    """(DIRECTIONS, 3): those that each was normalized by."""

    @classmethod
    def of(cls, shape: Shape) -> Templates:
        vectors, colors, moments = zip(*drawings_of(shape), strict=True)
        points = projected(np.concatenate(vectors))
        return cls(
            points.astype(np.float16),
            np.concatenate(colors).astype(np.float16)[:, : None if shape.textured else 0],
            np.array(moments, np.float32),
        )


@cache
def directions() -> NDArray[np.float64]:
    return around(DIRECTIONS)


def drawings_of(shape: Shape) -> Iterator[tuple[NDArray[np.float32], NDArray[np.float32], Moments]]:
    for rotation in directions():
        maps = shape.drawn(CropPose(rotation, 0, 0, _SCALE, USUAL_NEARNESS), _DRAWN)
        moments = Moments.of(maps[..., MASK])
        yield *normalized(maps, moments, ROLLS[:1]), moments


@cache
def _eigenspace() -> NDArray[np.float32]:
    """(numbers, DIMENSIONS), fitted once for all to made-up parts."""
    return np.load(FITTED / "templates.npy").astype(np.float32)


def projected(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    return vectors @ _eigenspace()


def normalized(
    maps: NDArray[np.float32], moments: Moments, rolls: NDArray[np.float64]
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """(rolls, numbers) of shape and of color, as seen by a camera rolled by these radians."""
    side = len(maps)
    step = 2 * _REACH * moments.radius * side / _GRID
    smooth = cv2.GaussianBlur(maps, (0, 0), 0.55 * step)
    grid = (np.arange(_GRID) - (_GRID - 1) / 2) * step
    turns = np.exp(1j * rolls).astype(np.complex64)[:, None, None]
    places = turns * (grid + 1j * grid[:, None]) + complex(moments.x, moments.y) * side - 0.5 - 0.5j
    pairs = places.astype(np.complex64).view(np.float32).reshape(-1, _GRID, 2)

    def turned(layers: slice) -> NDArray[np.float32]:
        found = cv2.remap(np.ascontiguousarray(smooth[..., layers]), pairs, None, cv2.INTER_LINEAR)
        return np.moveaxis(found.reshape(len(rolls), _GRID, _GRID, -1), 3, 0)

    mask, x, y, z = turned(slice(EDGE))
    sideways, edges = (x + 1j * y) / turns, _EDGE_WEIGHT * step * turned(slice(EDGE, EDGE + 1))[0]
    shape = np.stack([mask, sideways.real, sideways.imag, z + _USUAL_FACING * mask, edges], axis=1)
    colors = (
        np.zeros((3, len(rolls), _GRID, _GRID), np.float32)
        if maps.shape[2] == LAYERS
        else turned(COLOR)
    )
    coarse = colors.reshape(3, len(rolls), _GRID // 2, 2, _GRID // 2, 2).sum(axis=(3, 5)) / 2
    return shape.reshape(len(rolls), -1), coarse.swapaxes(0, 1).reshape(len(rolls), -1)


def crop_pose_of(
    direction: int, roll: float, drawn: NDArray[np.float32], seen: Moments
) -> CropPose:
    """The crop pose at which a template, with the moments `drawn`, lies over what was `seen`."""
    turn = rolled(roll)
    scale = _SCALE * seen.radius / float(drawn[2])
    x, y = (np.array(seen[:2]) - 0.5) / scale - turn[:2, :2] @ (drawn[:2] - 0.5) / _SCALE
    return CropPose(turn @ directions()[direction], x, y, scale, USUAL_NEARNESS)
