"""How to predict any view from the enrolled ones around it, and how far to trust that.

This is ordinary kriging over the distance between camera rotations, so rings, hemispheres,
irregular and repeated views are all one case.
"""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextview.geometry.angles import view_distance
from nextview.geometry.lattice import Lattice

_RANGE_DEG = 60.0
_SMOOTHNESS = 1.5
_NUGGET = 0.002


class Stencil(NamedTuple):
    """For each target view, the weights of its nearest photos. They sum to one."""

    photos: NDArray[np.int32]
    """(targets, neighbors), nearest first."""
    weights: NDArray[np.float32]
    """(targets, neighbors)."""
    variance: NDArray[np.float32]
    """(targets,): about 0 at a photo, and above 1 far from all."""
    gap: NDArray[np.float32]
    """(targets, neighbors): degrees to each photo."""


def lattice_stencil(views: NDArray[np.float64], lattice: Lattice) -> Stencil:
    """Predicts the lattice's nodes from photos at `views`, (photos, 2)."""
    return _stencil(views.tobytes(), lattice)


def held_out_stencil(views: NDArray[np.float64]) -> Stencil:
    """Predicts each photo from those taken at other views."""
    return _stencil(views.tobytes(), None)


@lru_cache(maxsize=4096)
def _stencil(packed_views: bytes, lattice: Lattice | None) -> Stencil:
    azimuth, elevation = np.frombuffer(packed_views).reshape(-1, 2).T
    at_azimuth, at_elevation = lattice.nodes if lattice else (azimuth, elevation)
    apart = view_distance(at_azimuth[:, None], at_elevation[:, None], azimuth, elevation)
    if lattice is None:
        apart[apart < 1] = 1e3
    count = min(8 if np.ptp(np.nan_to_num(elevation)) > 5 else 4, len(azimuth))
    photos = np.argsort(apart, axis=1, kind="stable")[:, :count]
    gap = np.take_along_axis(apart, photos, axis=1)
    a, e = azimuth[photos], elevation[photos]
    system = np.ones((len(photos), count + 1, count + 1))
    among = _variogram(view_distance(a[:, :, None], e[:, :, None], a[:, None], e[:, None]))
    excluded = 1e6 * (gap >= 1e3)[:, None]
    system[:, :count, :count] = among - np.eye(count) * (_NUGGET + excluded)
    system[:, count, count] = 0
    target = np.column_stack([_variogram(gap), np.ones(len(photos))])
    solution = np.linalg.solve(system, target[..., None])[..., 0]
    variance = np.maximum((solution * target).sum(axis=1), 0)
    return Stencil(
        photos.astype(np.int32),
        solution[:, :count].astype(np.float32),
        variance.astype(np.float32),
        gap.astype(np.float32),
    )


def _variogram(degrees: np.ndarray) -> np.ndarray:
    return 1 - np.exp(-((degrees / _RANGE_DEG) ** _SMOOTHNESS))
