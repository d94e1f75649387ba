"""Laying a mesh's templates over the patches of a square of a frame, turned and scaled to fit.

Places are complex numbers, in patches from the middle of the square's first one.
"""

from __future__ import annotations

import cmath
import math
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from numba import njit
from numpy.typing import NDArray

from nextview.geometry.crop_pose import USUAL_NEARNESS, CropPose, rolled
from nextview.imaging.tones import resemblances, tones_of
from nextview.kernels import kernel
from nextview.meshes.clutter.patch_templates import PatchTemplates, patch_templates_of
from nextview.meshes.solid import Solid

_LAID, _KEPT = 60, 16
_SAME_POSE = 1 + 2 * math.cos(math.radians(20))
_COLOR_WEIGHT, _BY_CHANCE, _HIDDEN = 0.12, 0.15, -0.05
"""A patch counts by its cosine beyond chance and by its color. It may be hidden, so not below."""
_AREA_POWER, _USUAL_AREA = 0.65, 30.0
"""Neighboring patches share their errors, so a larger match counts less than its area."""
_NEAREST, _IN_PLACE = 3, 0.16
CUES = "likeness in place", "likeness anywhere", "best in place"
"""Means over a mesh's patches: the score where each lands, that of any patch of the mesh there,
and whether it matches nowhere better."""


class PatchGrid(NamedTuple):
    vectors: NDArray[np.float32]
    """(rows, columns, dimensions)."""
    tones: NDArray[np.float32]
    """(patches, 3)."""

    @classmethod
    def of(cls, rgb: NDArray[np.uint8], vectors: NDArray[np.float32]) -> PatchGrid:
        means = cv2.resize(rgb, vectors.shape[1::-1], interpolation=cv2.INTER_AREA)
        return cls(vectors, tones_of(means.reshape(-1, 3).astype(np.float32)))

    def color_scores(self, templates: PatchTemplates) -> NDArray[np.float32]:
        """What each patch's color adds to its cosines."""
        if not len(templates.paints):
            return np.zeros(len(self.tones), np.float32)
        return _COLOR_WEIGHT * (resemblances(self.tones, templates.paints) - np.float32(0.5))


class Overlay:
    """A mesh's templates over the patches of a square."""

    def __init__(self, solid: Solid, patches: PatchGrid) -> None:
        self._templates = templates = patch_templates_of(solid)
        self._symmetries, self._side = solid.symmetries, len(patches.vectors)
        self._vectors = patches.vectors.reshape(self._side**2, -1)
        self._offsets = patches.color_scores(templates) - np.float32(_BY_CHANCE)

    @cached_property
    def crop_poses(self) -> list[tuple[float, CropPose]]:
        """The likeliest and their scores. No two are near, or the same by symmetry."""
        templates, side = self._templates, self._side
        starts, covers = templates.starts, templates.covers
        peaks = templates.codes.peaks(self._vectors, self._offsets)
        ranks = np.add.reduceat(peaks * covers, starts[:-1]) / np.add.reduceat(covers, starts[:-1])
        laid = []
        for each in np.argsort(-ranks)[:_LAID].tolist():
            own, rotation = templates.patches_of(each), templates.rotations[each]
            scores, points = self._scores(own), templates.points[own]
            maps, best = scores.reshape(-1, side, side), scores.argmax(axis=1)
            laid.append((*_laid(maps, best, points, covers[own], rotation), each))
        found: list[tuple[float, CropPose]] = []
        taken = np.empty((0, 9))
        for score, zoom, middle, each in sorted(laid, key=lambda each: -each[0]):
            rotation = rolled(cmath.phase(zoom)) @ templates.rotations[each]
            if len(found) < _KEPT and (taken @ rotation.ravel() < _SAME_POSE).all():
                shift = (middle - (side - 1) * (0.5 + 0.5j)) / abs(zoom)
                crop_pose = CropPose(
                    rotation, shift.real, shift.imag, abs(zoom) / side, USUAL_NEARNESS
                )
                found.append((score, crop_pose))
                taken = np.vstack([taken, (rotation @ self._symmetries).reshape(-1, 9)])
        return found

    def cues(self, crop_pose: CropPose) -> NDArray[np.float64]:
        """The `CUES`, where this crop pose puts the patches of the nearest templates."""
        templates, side = self._templates, self._side
        nearest = templates.nearest(crop_pose.rotation, _NEAREST)
        own = np.concatenate([np.arange(each.start, each.stop) for each in nearest])
        scores, covers = self._scores(own), templates.covers[own]
        places = crop_pose.project(templates.points[own]) @ (1, 1j) * side - 0.5 - 0.5j
        rows, columns = np.divmod(scores.argmax(axis=1), side)
        placed = np.abs(columns + 1j * rows - places) < _IN_PLACE * _span(places)
        anywhere = np.broadcast_to(self._anywhere, (len(own), side, side))
        maps = scores.reshape(-1, side, side), anywhere
        means = (_mean_score(each, places, covers, 1 + 0j, 0j) for each in maps)
        return np.array([*means, covers @ placed / covers.sum()])

    def _scores(self, patches: slice | NDArray[np.intp]) -> NDArray[np.float32]:
        scores = self._templates.vectors[patches] @ self._vectors.T
        scores += self._offsets
        return scores

    @cached_property
    def _anywhere(self) -> NDArray[np.float32]:
        scores = (self._vectors @ self._templates.words.T).max(axis=1) + self._offsets
        return scores.reshape(self._side, self._side)


@kernel
def _laid(
    scores: np.ndarray,
    peaks: np.ndarray,
    points: np.ndarray,
    covers: np.ndarray,
    rotation: np.ndarray,
) -> tuple[float, complex, complex]:
    """The score, and the map from a template's places in diameters: zoom × place + middle.

    `peaks` are the flat places of each patch's best score.
    """
    places = np.empty(len(points), np.complex128)
    for i in range(len(points)):
        x = y = z = 0.0
        for axis in range(3):
            x += rotation[0, axis] * points[i, axis]
            y += rotation[1, axis] * points[i, axis]
            z += rotation[2, axis] * points[i, axis]
        places[i] = complex(x, y) / (1 + USUAL_NEARNESS * z)
    zoom, middle = _agreed(scores, peaks, places)
    area = covers.sum() * (_span(places) / 7) ** 2 / _USUAL_AREA
    best, stride = -1e9, 1.0
    for _ in range(4):
        before = best
        for way in (0j, 1 + 0j, 1j, -1 + 0j, -1j):
            for moved in range(2):
                tried = zoom * (1 + 0.12 * stride * way * (1 - moved))
                shifted = middle + stride * way * moved / 2
                score = _mean_score(scores, places, covers, tried, shifted)
                score *= (area * abs(tried) ** 2) ** _AREA_POWER
                if score > best:
                    best, zoom, middle = score, tried, shifted
        stride /= 1 + (best == before)
    return best, zoom, middle


@kernel
def _span(places: np.ndarray) -> float:
    return max(np.ptp(places.real), np.ptp(places.imag), 1e-3)


@kernel
def _agreed(scores: np.ndarray, peaks: np.ndarray, places: np.ndarray) -> tuple[complex, complex]:
    """The map that takes the most patches near their best matches, tried through pairs of them."""
    count, side = scores.shape[:2]
    matches, weights = np.empty(count, np.complex128), np.empty(count)
    for i in range(count):
        row, column = divmod(peaks[i], side)
        total, match, peak = 0.0, 0j, scores[i, row, column]
        for y in range(max(row - 1, 0), min(row + 2, side)):
            for x in range(max(column - 1, 0), min(column + 2, side)):
                weight = math.exp(15 * (scores[i, y, x] - peak))
                total, match = total + weight, match + weight * complex(x, y)
        matches[i], weights[i] = match / total, max(peak, 0.01)
    span = _span(places)
    best, zoom, middle = -1.0, complex(side / 2 / span), (side - 1) * (0.5 + 0.5j)
    for k in range(60):
        i, j = 7 * k % count, (13 * k + count // 2 + k // count) % count
        if abs(places[i] - places[j]) < span / 4:
            continue
        tried = (matches[i] - matches[j]) / (places[i] - places[j])
        length = abs(tried) * span
        if 0.28 * side < length < 1.1 * side and tried.real > abs(tried) / 2:
            shift, votes = matches[i] - tried * places[i], 0.0
            for each in range(count):
                miss = (tried * places[each] + shift - matches[each]) * (5 / length)
                votes += weights[each] * max(1 - miss.real**2 - miss.imag**2, 0)
            if votes > best:
                best, zoom, middle = votes, tried, shift
    for _ in range(3 * (best > 0)):
        shares = weights / (1 + np.abs(zoom * places + middle - matches) ** 2 / 0.7) ** 2
        shares /= shares.sum()
        center = (shares * places).sum()
        offsets = places - center
        zoom = (shares * matches * np.conj(offsets)).sum() / (shares * np.abs(offsets) ** 2).sum()
        middle = (shares * matches).sum() - zoom * center
    return zoom, middle


@kernel
def _mean_score(
    scores: np.ndarray, places: np.ndarray, covers: np.ndarray, zoom: complex, middle: complex
) -> float:
    total, last = 0.0, scores.shape[1] - 1.001
    for i in range(len(places)):
        place, score = zoom * places[i] + middle, _HIDDEN
        x, y = min(max(place.real, 0), last), min(max(place.imag, 0), last)
        if abs(place.real - x) + abs(place.imag - y) < 0.6:
            score = max(bilinear(scores[i], x, y), score)
        total += covers[i] * score
    return total / covers.sum()


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy", inline="always")
def bilinear(values: np.ndarray, x: float, y: float) -> float:
    row, column = int(y), int(x)
    down, across = y - row, x - column
    upper = values[row, column] * (1 - across) + values[row, column + 1] * across
    lower = values[row + 1, column] * (1 - across) + values[row + 1, column + 1] * across
    return upper * (1 - down) + lower * down
