"""The rotations that leave a shape looking the same.

A symmetry takes corners of the hull to corners like them, which gives the candidates. They are
judged by pictures, so that tessellation and hidden differences do not count, and colors do.
"""

from __future__ import annotations

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.geometry.crop_pose import CropPose, degrees_between
from nextview.render.shape import Shape, around, hull_vertices

_SLACK = 0.004
"""In diameters."""
_SAME_DEGREES, _MOST_TRIED = 3.0, 600
_SIDE, _VIEWS, _VISIBLE = 112, 20, 0.45


def symmetries_of(shape: Shape) -> NDArray[np.float64]:
    """(symmetries, 3, 3), the identity first. A round shape has as many as its facets allow."""
    views = around(_VIEWS)[::-1]
    pictures = [_Picture(shape, view) for view in views]
    found = np.eye(3)[None]
    for rotation in _candidates(hull_vertices(shape.vertices)):
        if degrees_between(found, rotation).min() < _SAME_DEGREES:
            continue
        pairs = zip(views, pictures, strict=True)
        if all(picture.explains(shape, view @ rotation) for view, picture in pairs):
            found = _closed(found, rotation)
    return found


def looks_the_same(shape: Shape, rotation: NDArray[np.float64]) -> bool:
    return all(_Picture(shape, view).explains(shape, view @ rotation) for view in around(_VIEWS))


def are_one_shape(one: Shape, other: Shape) -> bool:
    """Whether two shapes differ by no more than two simplifications of one mesh do."""
    apart = [np.abs(_drawn(one.bare, view) - _drawn(other.bare, view)) for view in around(_VIEWS)]
    return bool(np.mean(np.greater(apart, _VISIBLE)) < _SLACK)


class _Picture:
    """The range that each number of a surface map takes under a shift of one pixel."""

    def __init__(self, shape: Shape, view: NDArray[np.float64]) -> None:
        maps, window = _drawn(shape, view), np.ones((3, 3), np.uint8)
        self._low = cv2.erode(maps, window) - _VISIBLE
        self._high = cv2.dilate(maps, window) + _VISIBLE

    def explains(self, shape: Shape, view: NDArray[np.float64]) -> bool:
        maps = _drawn(shape, view)
        return int(np.count_nonzero((maps < self._low) | (maps > self._high))) <= 3


def _drawn(shape: Shape, view: NDArray[np.float64]) -> NDArray[np.float32]:
    return shape.drawn(CropPose(view, 0, 0, 1, 0), _SIDE)


def _candidates(corners: NDArray[np.float64]) -> list[NDArray[np.float64]]:
    radii = np.linalg.norm(corners, axis=1)
    one = corners[radii.argmax()]
    other = corners[np.linalg.norm(np.cross(corners, one), axis=1).argmax()]
    ones, others = (
        corners[np.abs(radii - np.linalg.norm(each)) < _SLACK][:2000] for each in (one, other)
    )
    misfits = np.abs(np.linalg.norm(ones[:, None] - others, axis=2) - np.linalg.norm(one - other))
    misfits += np.abs(np.linalg.norm(ones, axis=1) - np.linalg.norm(one))[:, None]
    misfits += np.abs(np.linalg.norm(others, axis=1) - np.linalg.norm(other))
    best = np.argsort(misfits, axis=None)[: min(np.count_nonzero(misfits < _SLACK), _MOST_TRIED)]
    start = _axes(one, other)
    return [
        _axes(ones[i], others[j]) @ start.T
        for i, j in zip(*np.divmod(best, len(others)), strict=True)
    ]


def _axes(one: NDArray[np.float64], other: NDArray[np.float64]) -> NDArray[np.float64]:
    axes = np.column_stack([one, np.cross(one, other), np.cross(one, np.cross(one, other))])
    return axes / (np.linalg.norm(axes, axis=0) + 1e-300)


def _closed(group: NDArray[np.float64], rotation: NDArray[np.float64]) -> NDArray[np.float64]:
    """With the rotation's products too, which spares drawing them."""
    for product in group @ rotation:
        if degrees_between(group, product).min() >= _SAME_DEGREES:
            group = np.concatenate([group, product[None]])
    return group
