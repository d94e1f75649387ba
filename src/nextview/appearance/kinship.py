"""Faces that are the same from many sides, and how little a difference between them proves.

A mask that loses a gray lid in some photos makes twins differ a great deal there, and a planner
would head for just those views. So between kin, a difference in the features counts only if the
photos next door show it too, and then only a little. The closer look does the rest.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextview.appearance.face import Face
from nextview.appearance.interpolation import held_out_stencil
from nextview.appearance.manifold import Manifold
from nextview.appearance.matching import ALIKE, lead_of, trust
from nextview.geometry.angles import commonest, turn

_MOST_LEAD = 0.2
_NEXT_DOOR = 21.0
_BEYOND_ACCIDENT = 2.5
_SAME_SHARE = 0.2


class Bond(NamedTuple):
    """How one face relates to its kin."""

    turn: float
    """The kin shows at azimuth a + turn what the face shows at a."""
    most_leads: NDArray[np.float32]
    """(photos,): the largest lead in score that a frame near each photo can give over the kin."""


class Kinship:
    """Only faces with closely spaced photos can be kin: the closer look needs those."""

    def __init__(self, faces: Sequence[Face], manifolds: Sequence[Manifold]) -> None:
        self._faces, self._manifolds = faces, manifolds
        self._bond = lru_cache(maxsize=32768)(self._compare)
        self._is_dense = lru_cache(maxsize=None)(self._has_close_photos)

    def bond(self, face: int, rival: int, expected_lead: float) -> Bond | None:
        if face == rival or expected_lead > _BEYOND_ACCIDENT:
            return None
        return self._bond(face, rival) if self._is_dense(face) and self._is_dense(rival) else None

    def _has_close_photos(self, face: int) -> bool:
        gaps = held_out_stencil(self._faces[face].views).gap[:, 0]
        return self._faces[face].kind == "photos" and bool(np.median(gaps) < _NEXT_DOOR)

    def _compare(self, face: int, rival: int) -> Bond | None:
        views = self._faces[face].views
        photos = np.arange(len(views))
        # A few photos settle most pairs.
        if self._imitation(face, photos[:: max(1, len(photos) // 5)], rival)[0].min() > 2 * ALIKE:
            return None
        leads, azimuths = self._imitation(face, photos, rival)
        if np.mean(same := leads < ALIKE) < _SAME_SHARE:
            return None
        near = held_out_stencil(views)
        next_door = np.where(near.gap < _NEXT_DOOR, leads[near.photos], np.inf).min(axis=1)
        most_leads = _MOST_LEAD * trust(np.minimum(leads, next_door) / 1.5)
        return Bond(commonest(turn(views[same, 0], azimuths[same]), 6.0), most_leads)

    def _imitation(
        self, face: int, photos: NDArray[np.intp], rival: int
    ) -> tuple[NDArray[np.float32], NDArray[np.float64]]:
        """Each photo's lead over the rival's best pose, and that pose's azimuth."""
        own, other = self._manifolds[face], self._manifolds[rival]
        nodes = np.array([other.score(own.points[photo]).argmax() for photo in photos])
        apart = np.square(own.points[photos] - other.means(nodes)).sum(axis=-1)
        leads = lead_of(apart, (own.noise + other.variance[nodes]) / 2).mean(axis=1)
        return leads, other.lattice.nodes[0][nodes]
