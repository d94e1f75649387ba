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
from nextview.features.outline import tight_mask
from nextview.features.surface import MAP_SIDE, SIDE, Region
from nextview.geometry.rigid import unit
from nextview.imaging.canvas import Canvas

COARSE_PATCHES, DIMENSIONS = 144, 128
_SHORTEST, _LONGEST, _BLUR = 7, 23, 0.008
_SOFTNESS = 1 / 130
"""The σ of a blur, in lengths of the part, after which it matters little how sharp a photo was."""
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
    """(COARSE_PATCHES, 2 * DIMENSIONS), of length 127."""
    cover: NDArray[np.float32]
    """(COARSE_PATCHES,); 0 off the part."""
    places: NDArray[np.float32]
    """(COARSE_PATCHES, 2), from the part's middle, in its diameters."""

    @classmethod
    def of(cls, canvas: Canvas, region: Region, roll: float = 0.0) -> Patches:
        """`roll` counts from the part's long axis, so that long parts line up exactly."""
        points = _points(region)
        offsets = points - points.mean()
        turn = np.exp(1j * (roll + np.angle(np.square(offsets).sum()) / 2))
        middle, span = _box(points / turn)
        short, long = sorted(np.ptp(each(points / turn)) + 1 for each in (np.real, np.imag))
        # All long parts get one scale for their length, whatever shadow their outlines hold.
        cell = max(span.real, span.imag) / min(math.sqrt(COARSE_PATCHES * long / short), _LONGEST)
        # An odd count lays a shank along one row of patches, and not between two.
        columns, rows = (max(int(side / cell) | 1, _SHORTEST) for side in (span.real, span.imag))
        size = columns * PATCH, rows * PATCH
        rgb, cover, _ = _picture(canvas, region, middle * turn, cell / PATCH * turn, size)
        rgb = cv2.GaussianBlur(_alone(rgb, cover), (0, 0), _SOFTNESS * max(size))
        tokens = tokens_of(rgb).reshape(rows * columns, -1)
        # The late tokens say what a place is, and the early ones how fine its texture is.
        early = unit(tokens[:, :WIDTH].reshape(len(tokens), -1, DIMENSIONS).sum(axis=1))
        vectors = np.hstack([_reduced(tokens), early])
        cover = _in_cells(cover).ravel()
        cover *= cover >= min(_ON_PART, cover.max())
        places = np.argwhere(np.ones((rows, columns))) + 0.5
        places -= cover @ places / (cover.sum() + 1e-9)
        places *= cell / (2.2 * np.abs(offsets).max() + 1)
        # Where the grid happens to cut a thread or a stud says nothing of the part.
        nearness = np.exp(-np.square(places[:, None] - places).sum(axis=2) / _BLUR)
        vectors = np.rint(127 * unit(nearness * cover @ vectors)).astype(np.int8)
        kept = np.argsort(-cover, kind="stable")[:COARSE_PATCHES]
        spare = (0, COARSE_PATCHES - len(kept)), (0, 0)
        return cls(
            np.pad(vectors[kept], spare),
            np.pad(cover[kept], spare[0]),
            np.pad(places[kept].astype(np.float32), spare),
        )

    @property
    def summary(self) -> NDArray[np.float32]:
        """A unit vector of the mean tokens around nine places."""
        apart = np.square(_SUMMARY_PLACES[:, None] - self.places).sum(axis=2)
        return unit((np.exp(-apart / _SUMMARY_REACH) * self.cover @ self.vectors).ravel())


def fine_tokens(canvas: Canvas, region: Region, roll: float) -> list[Tokens]:
    """Of a box that the turned part fills, on two grids that lie half a patch apart."""
    turn = np.exp(1j * roll)
    middle, span = _box(_points(region) / turn)
    step = math.sqrt(span.real * span.imag / _FINE_PATCHES) / PATCH
    size = (
        math.ceil(span.real / step / PATCH) * PATCH,
        math.ceil(span.imag / step / PATCH) * PATCH,
    )
    middles = (middle + side * step * PATCH / 4 * (1 + 1j) for side in (1, -1))
    pictures = (_picture(canvas, region, middle * turn, step * turn, size) for middle in middles)
    return [Tokens(tokens_of(rgb), _in_cells(cover), matrix) for rgb, cover, matrix in pictures]


def _reduced(tokens: NDArray[np.float32]) -> NDArray[np.float32]:
    mean, basis = _eigenspace()
    return unit((tokens[..., -WIDTH:] - mean) @ basis)


def _box(points: NDArray[np.complexfloating]) -> tuple[complex, complex]:
    """The middle and the sides of a box around the points, with a margin."""
    low, high = (complex(each(points.real), each(points.imag)) for each in (np.min, np.max))
    return (low + high) / 2, high - low + (2 * _MARGIN * abs(high - low) + 2) * (1 + 1j)


def _points(region: Region) -> NDArray[np.complexfloating]:
    """The part's places in the frame, as x + iy."""
    places = (np.argwhere(tight_mask(region))[:, ::-1] + 0.5) / SIDE
    return region.window.in_frame(places) @ (1, 1j)


def _picture(
    canvas: Canvas, region: Region, middle: complex, step: complex, size: tuple[int, int]
) -> tuple[NDArray[np.uint8], NDArray[np.float32], NDArray[np.float64]]:
    """With its cover and matrix. `step` leads from one of its pixels to the next on the right."""
    corner = middle - step * complex(*size) / 2
    matrix = np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])
    to_map = np.column_stack([matrix[:, :2], matrix @ (0.5, 0.5, 1) - region.window.box[:2]])
    to_map = to_map * MAP_SIDE / region.window.side - [(0, 0, 0.5)]
    cover = cv2.warpAffine(
        region.central, to_map, size, None, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    )
    return canvas.warped(matrix, size)[0], cover, matrix


def _in_cells(cover: NDArray[np.float32]) -> NDArray[np.float32]:
    return cv2.resize(cover, None, fx=1 / PATCH, fy=1 / PATCH, interpolation=cv2.INTER_AREA)


def _alone(rgb: NDArray[np.uint8], cover: NDArray[np.float32]) -> NDArray[np.uint8]:
    """On a plain backdrop, as every token also tells of the tray and the neighbors."""
    own = cover >= cover.max() / 2
    if own.all():
        return rgb
    share = cv2.dilate(own.astype(np.float32), np.ones((PATCH // 2,) * 2, np.uint8))
    share = cv2.GaussianBlur(share, (0, 0), PATCH / 5)[..., None]
    return np.rint(rgb * share + np.median(rgb[~own], axis=0) * (1 - share)).astype(np.uint8)


@cache
def _eigenspace() -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The mean and a whitened basis, fitted once for all to made-up parts."""
    table = np.load(FITTED / "patches.npy").astype(np.float32)
    return table[:, 0], table[:, 1:]
