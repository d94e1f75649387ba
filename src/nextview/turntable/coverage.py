"""How much of a face its photos let a frame check. Their directions stand for its surface."""

from __future__ import annotations

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from nextview.geometry.lattice import Lattice
from nextview.inference.inspection import SIDE_DEGREES
from nextview.turntable.manifold import Manifold
from nextview.turntable.references import FARTHEST_REFERENCE

_PLACES = 120


def visible(manifold: Manifold, nodes: NDArray[np.intp] | int) -> NDArray[np.bool_]:
    """(nodes, places), or (places,) for one node."""
    facing = _facing(manifold.lattice, *manifold.heights)
    return facing[nodes] & (manifold.stencil.gap[nodes, :1] <= FARTHEST_REFERENCE)


@lru_cache(maxsize=64)
def _facing(lattice: Lattice, lowest: int, highest: int) -> NDArray[np.bool_]:
    """For each node, which of some even directions between two elevations are near its own."""
    share = (np.arange(_PLACES) + 0.5) / _PLACES
    low, high = np.sin(np.radians([lowest, highest]))
    spiral = np.arange(_PLACES) * 49 % _PLACES * (360 / _PLACES)
    azimuths, elevations = lattice.nodes
    if highest - lowest < 10:  # One ring shows its top from all sides; what counts is the turn.
        low, high, elevations = 0.0, 0.0, np.zeros_like(elevations)
    places = _directions(spiral, np.degrees(np.arcsin(low + share * (high - low))))
    cosines = _directions(azimuths, elevations) @ places.T
    return cosines >= np.cos(np.radians(SIDE_DEGREES + 0.01))


def _directions(azimuth: np.ndarray, elevation: np.ndarray) -> NDArray[np.float64]:
    around, up = np.radians(azimuth), np.radians(elevation)
    return np.column_stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)])
