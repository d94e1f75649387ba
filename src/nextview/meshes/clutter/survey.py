"""Where a mesh may be in a frame that is too full for every thing in it to be read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.features.backbone import PATCH
from nextview.features.descriptors import descriptors_of
from nextview.geometry.rigid import unit
from nextview.imaging.canvas import Canvas, Window
from nextview.meshes.clutter.patch_templates import PatchTemplates
from nextview.meshes.clutter.template_matching import PatchGrid

_CELLS, _TILE = 46, 16
"""The frame's length in patches, and a tile's at most, as attention's cost grows fast."""
_COLOR_WEIGHT = 1.3
_BLUR, _OF_ITS_PEAK, _BLOB_MARGIN = 0.8, 0.5, 1.6
_CENTER, _SURROUND, _APART, _MARGIN = 0.13, 0.5, 0.55, 1.25
"""In diameters of the mesh."""

Spot = tuple[float, Window]
"""How much it resembles a mesh, and the window around it."""


class Survey:
    """The patches of a whole frame."""

    def __init__(self, canvas: Canvas) -> None:
        left, top, right, bottom = canvas.region
        cell = max(right - left, bottom - top) / _CELLS
        width, height = (
            max(round(side / cell), 2) * PATCH for side in (right - left, bottom - top)
        )
        self._cell, self._corner = cell, np.array([left, top])
        matrix = np.column_stack([np.eye(2) * cell / PATCH, self._corner])
        self._canvas, rgb = canvas, canvas.warped(matrix, (width, height))[0]
        tiles = [[descriptors_of(tile) for tile in _split(row, 1)] for row in _split(rgb, 0)]
        self._patches = PatchGrid.of(rgb, np.vstack([np.hstack(row) for row in tiles]))
        self._places = np.argwhere(np.ones(self._patches.vectors.shape[:2]))[:, ::-1] + 0.5
        # What much of this frame shows tells little, so its own spread is divided out.
        vectors = self._patches.vectors.reshape(len(self._patches.tones), -1)
        variances, axes = np.linalg.eigh(np.cov(vectors.T))
        self._mean = vectors.mean(axis=0)
        self._whitening = (axes / np.sqrt(variances + variances.mean() + 1e-9)).astype(np.float32)
        self._vectors = self._whitened(vectors)
        self._heats: dict[PatchTemplates, NDArray[np.float32]] = {}

    def blobs(self, templates: PatchTemplates) -> Iterator[Spot]:
        """Of any size, the likeliest first."""
        heat = cv2.GaussianBlur(self._heat(templates), (0, 0), _BLUR)
        while (height := float(heat.max())) > 0:
            labels = cv2.connectedComponents(
                (heat > _OF_ITS_PEAK * height).view(np.uint8), connectivity=4
            )[1]
            own = (labels == labels.flat[heat.argmax()]).view(np.uint8)
            corners = np.reshape(cv2.boundingRect(own), (2, 2)).cumsum(axis=0)
            box = (corners * self._cell + self._corner).ravel().tolist()
            yield height, self._canvas.window(tuple(box), _BLOB_MARGIN)
            heat[cv2.dilate(own, np.ones((3, 3), np.uint8)) > 0] = 0

    @property
    def pixels(self) -> NDArray[np.float64]:
        """(patches, 2): the middle of each."""
        return self._places * self._cell + self._corner

    def heat_at(
        self, templates: PatchTemplates, pixels: NDArray[np.float64]
    ) -> NDArray[np.float32]:
        """How much the frame resembles the mesh around each of (places, 2); NaN outside it."""
        heat = cv2.GaussianBlur(self._heat(templates), (0, 0), _BLUR)
        places = ((pixels[None] - self._corner) / self._cell - 0.5).astype(np.float32)
        return cv2.remap(heat, places, None, cv2.INTER_NEAREST, borderValue=np.nan)[0]

    def spots(
        self,
        templates: PatchTemplates,
        lengths: NDArray[np.float64],
        elsewhere: Sequence[np.ndarray],
    ) -> Iterator[Spot]:
        """The likeliest first. For each patch, `lengths` are the mesh's diameter in pixels, and
        `elsewhere` the heat of the same place in other frames."""
        own, places = self._heat(templates), self._places
        lengths = (lengths / self._cell).clip(2, _CELLS)
        heat = np.nanmean([own.ravel(), *elsewhere], axis=0).reshape(own.shape)
        usual = float(np.median(lengths))
        center, surround = (cv2.GaussianBlur(heat, (0, 0), usual * s) for s in (_CENTER, _SURROUND))
        heat = (center - surround / 2).ravel()
        while (height := float(heat[peak := heat.argmax()])) > 0:
            near = np.linalg.norm(places - places[peak], axis=1) < _APART * lengths[peak]
            middle = np.average(places[near], axis=0, weights=(heat[near] - 0.3 * height).clip(0))
            box = (middle + np.array([[-0.5], [0.5]]) * lengths[peak]) * self._cell + self._corner
            yield height, self._canvas.window(tuple(box.ravel().tolist()), _MARGIN)
            heat[near] = 0

    def likeness(
        self, templates: PatchTemplates, own: slice, pixels: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        """For each row of (tries, patches, 2), the mean score of a template's patches there."""
        rows, columns = self._patches.vectors.shape[:2]
        scores = self._whitened(templates.vectors[own]) @ self._vectors.T
        scores = (scores + self._patches.color_scores(templates)).clip(0, None)
        x, y = np.moveaxis(np.floor((pixels - self._corner) / self._cell).astype(int), -1, 0)
        within = (x >= 0) & (x < columns) & (y >= 0) & (y < rows)
        found = scores[np.arange(len(scores)), (y * columns + x) * within]
        return np.where(within, found, scores.mean()).mean(axis=1)

    def _heat(self, templates: PatchTemplates) -> NDArray[np.float32]:
        """How much each patch resembles some patch of the mesh."""
        if templates not in self._heats:
            heat = (self._vectors @ self._whitened(templates.words).T).max(axis=1)
            heat += _COLOR_WEIGHT * self._patches.color_scores(templates)
            self._heats[templates] = (heat - np.median(heat)).reshape(
                self._patches.vectors.shape[:2]
            )
        return self._heats[templates]

    def _whitened(self, vectors: np.ndarray) -> np.ndarray:
        return unit((vectors - self._mean) @ self._whitening)


def _split(rgb: NDArray[np.uint8], axis: int) -> list[NDArray[np.uint8]]:
    cells = rgb.shape[axis] // PATCH
    cuts = np.linspace(0, cells, -(-cells // _TILE) + 1).round().astype(int)[1:-1]
    return np.split(rgb, PATCH * cuts, axis)
