"""Things on a smooth tray, by their pixels. The networks miss thin ones in a whole frame."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.imaging.canvas import Canvas

_SIDE = 320
_LEAST_STEP, _GRAINS, _FAINTEST = 6.0, 2.5, 24.0
"""An edge is a step of this many gray levels and times the grain. Rougher trays hide faint ones."""
_THIN, _FEWEST_PLACES = 0.04, 10
"""A thickness, in lengths of the frame."""
_SQUARE = np.ones((3, 3), np.uint8)


class Marks(NamedTuple):
    """The places of a frame's map that are not bare tray. Hard shadows are among them."""

    thin: NDArray[np.bool_]
    thick: NDArray[np.bool_]
    """Both have tray all round them."""
    vague: NDArray[np.bool_]
    """What the frame's edge cuts, and scraps of the outline of what is as light as the tray."""

    @classmethod
    def on_tray(cls, rgb: NDArray[np.uint8], inside: NDArray[np.bool_]) -> Marks:
        """The tray is the largest area that no edge divides."""
        steps, (islands, vague) = steps_in(rgb), np.zeros((2, *inside.shape), bool)
        edge = _LEAST_STEP + _GRAINS * np.median(steps[inside]) if inside.any() else np.inf
        if edge > _FAINTEST:
            return cls(islands, islands, inside)
        _, areas = cv2.connectedComponents((inside & (steps <= edge)).view(np.uint8), None, 4)
        tray = areas == 1 + np.bincount(areas.ravel())[1:].argmax()
        rim = cv2.erode(inside.view(np.uint8), _SQUARE, borderValue=0) == 0
        for cells in _pieces(inside & ~tray):
            around = rgb[(cv2.dilate(cells.view(np.uint8), _SQUARE) > 0) & tray].astype(np.int16)
            if (cells & rim).any() or not len(around):
                vague |= cells
            elif steps[cells].max() > 2 * edge:
                # A scrap of an outline has the part on one side, and the tray on the other.
                usual = np.median(around, axis=0)
                uneven = np.percentile(np.abs(around - usual).max(axis=1), 80)
                is_island = np.abs(rgb[cells] - usual).max() > max(2 * edge, 3 * uneven)
                (islands if is_island else vague)[cells] = True
        # A step shows on both of its sides, which would join neighbors.
        cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
        return cls.of(cv2.erode(islands.view(np.uint8), cross) > 0, inside)._replace(vague=vague)

    @classmethod
    def of(cls, islands: NDArray[np.bool_], inside: NDArray[np.bool_]) -> Marks:
        marks = cls(*np.zeros((3, *inside.shape), bool))
        depths = cv2.distanceTransform(islands.view(np.uint8), cv2.DIST_L2, 3)
        for cells in _pieces(islands):
            is_thin = 2 * depths[cells].max() < _THIN * max(
                cv2.boundingRect(inside.view(np.uint8))[2:]
            )
            (marks.thin if is_thin else marks.thick)[cells] = True
        return marks


def overview(canvas: Canvas) -> tuple[NDArray[np.uint8], NDArray[np.bool_], float]:
    """A small picture of the whole frame, which of it can be seen, and its scale."""
    scale = _SIDE / max(canvas.size)
    width, height = (max(round(side * scale), 1) for side in canvas.size)
    return *canvas.warped(np.eye(2, 3) / scale, (width, height)), scale


def steps_in(rgb: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """How far the color changes within a pixel of each, in gray levels."""
    return cv2.morphologyEx(rgb, cv2.MORPH_GRADIENT, _SQUARE).max(axis=2)


def _pieces(cells: NDArray[np.bool_]) -> list[NDArray[np.bool_]]:
    _, labels = cv2.connectedComponents(cells.view(np.uint8))
    large = 1 + np.flatnonzero(np.bincount(labels.ravel())[1:] >= _FEWEST_PLACES)
    return [labels == label for label in large]
