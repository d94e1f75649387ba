"""Where some meshes may be in a frame that is too full for every thing in it to be read.

Each patch of the frame is compared with the patches of a few pictures of each mesh.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.features.backbone import PATCH
from nextview.features.patches import vectors_of
from nextview.geometry.placing import USUAL_NEARNESS, Placing
from nextview.imaging.canvas import Canvas
from nextview.imaging.cutout import Box
from nextview.matching.solid import Solid
from nextview.matching.unordered import traits_of_color
from nextview.render.shape import around

_FRAME_CELLS, _PICTURE_CELLS, _PICTURES = 46, 7, 18
_BACKDROPS = (60, 190)
_COLOR_WORTH, _COLOR_SIGMAS = 0.03, np.array([0.45, 0.035, 0.045], np.float32)
_MOST_SPOTS, _OF_ITS_PEAK, _OF_THE_BEST = 5, 0.42, 0.65


def spots(canvas: Canvas, solids: Sequence[Solid]) -> list[Box]:
    """The likeliest first."""
    left, top, right, bottom = canvas.region
    cell = max(right - left, bottom - top) / _FRAME_CELLS
    size = [max(round(side / cell), 2) * PATCH for side in (right - left, bottom - top)]
    rgb = canvas.warped(
        np.array([[cell / PATCH, 0, left], [0, cell / PATCH, top]]), (size[0], size[1])
    )[0]
    vectors, colors = vectors_of(rgb), _colors(rgb)
    found = [
        (height, (left + x * cell, top + y * cell, left + (x + w) * cell, top + (y + h) * cell))
        for solid in solids
        for height, (x, y, w, h) in _peaks(_heat(vectors, colors, solid))
    ]
    return [box for _, box in sorted(found, reverse=True)]


def _heat(
    vectors: NDArray[np.float32], colors: NDArray[np.float32], solid: Solid
) -> NDArray[np.float32]:
    known, own_colors = _patches(solid)
    cosines = vectors @ known.T
    if solid.textured:
        apart = (
            np.square(colors).sum(axis=2)[..., None]
            + np.square(own_colors).sum(axis=1)
            - 2 * colors @ own_colors.T
        )
        cosines -= _COLOR_WORTH * np.minimum(apart, 12)
    heat = cv2.GaussianBlur(cosines.max(axis=2), (0, 0), 0.7)
    return heat - np.median(heat)


def _peaks(heat: NDArray[np.float32]) -> Iterator[tuple[float, tuple[int, int, int, int]]]:
    left, best = heat.copy(), float(heat.max())
    for _ in range(_MOST_SPOTS):
        _, height, _, (x, y) = cv2.minMaxLoc(left)
        if height <= _OF_THE_BEST * best:
            return
        labels = cv2.connectedComponents((left > _OF_ITS_PEAK * height).view(np.uint8))[1]
        own = (labels == labels[y, x]).view(np.uint8)
        yield height, cv2.boundingRect(own)
        left[cv2.dilate(own, np.ones((3, 3), np.uint8)) > 0] = 0


@lru_cache(maxsize=256)
def _patches(solid: Solid) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Those on the mesh, and their colors."""
    vectors, colors = [], []
    for number, rotation in enumerate(around(_PICTURES)):
        rgba = solid.shape.picture(
            Placing(rotation, 0, 0, 1.0, USUAL_NEARNESS), _PICTURE_CELLS * PATCH
        )
        share = rgba[..., 3:] / np.float32(255)
        rgb = (rgba[..., :3] * share + _BACKDROPS[number % 2] * (1 - share)).astype(np.uint8)
        on_mesh = cv2.resize(share, (_PICTURE_CELLS,) * 2, interpolation=cv2.INTER_AREA)
        on_mesh = on_mesh >= 0.7 * on_mesh.max()
        vectors.append(vectors_of(rgb)[on_mesh])
        colors.append(_colors(rgb)[on_mesh])
    return np.concatenate(vectors), np.concatenate(colors)


def _colors(rgb: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Each patch's log lightness and two hues, in σ."""
    means = cv2.resize(rgb, None, fx=1 / PATCH, fy=1 / PATCH, interpolation=cv2.INTER_AREA)
    return traits_of_color(means.astype(np.float32)) / _COLOR_SIGMAS
