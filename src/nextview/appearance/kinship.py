"""Faces that may be the same from many sides, and how little a difference between them proves.

Of two twins, the one with a photo nearer to the frame fits it better. And a mask that loses a gray
lid in some photos makes twins differ a great deal there, which is just where a planner would go.
So one of them loses only a little by fitting worse, and only if the photos next door differ too.
If their photos interleave, it must also fit worse than its own variance allows. The closer look
does the rest.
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
from nextview.geometry.angles import seen_azimuth

USUAL_MISFIT = 0.3
"""A true hypothesis seldom has a misfit above this."""
_MOST_LEAD = 0.3
_NEXT_DOOR = 21.0
_BEYOND_ACCIDENT = 2.5
_SAME_RIG_SHARE = 0.25
_KIN_QUANTILE, _KIN_MISFIT = 0.4, 0.7
_SAMPLE = 12
_SAME_VIEW = 2.5


class Bond(NamedTuple):
    """How one face relates to its kin."""

    turn: float
    """The kin shows at azimuth a + turn what the face shows at a."""
    same_views: bool
    """Whether both were photographed from the same sides, which makes their scores comparable."""
    most_leads: NDArray[np.float32]
    """(photos,): the largest lead in score that a frame near each photo can give over the kin."""


class Kinship:
    """Rendered faces have no kin: they share their views, and their masks are exact."""

    def __init__(self, faces: Sequence[Face], manifolds: Sequence[Manifold]) -> None:
        self._faces, self._manifolds = faces, manifolds
        self._bond = lru_cache(maxsize=65536)(self._compare)

    def bond(self, face: int, rival: int, expected_lead: float) -> Bond | None:
        if face == rival or expected_lead > _BEYOND_ACCIDENT:
            return None
        photographed = self._faces[face].kind == self._faces[rival].kind == "photos"
        return self._bond(face, rival) if photographed else None

    def _compare(self, face: int, rival: int) -> Bond | None:
        own, other = self._manifolds[face], self._manifolds[rival]
        lattice, azimuths, elevations = own.lattice, own.views[:, 0], np.nan_to_num(own.views[:, 1])
        agreement = sum(
            lattice.seen_from(
                other.score(own.points[photo]).reshape(lattice.shape),
                azimuths[photo],
                elevations[photo : photo + 1],
            )[0]
            for photo in range(0, len(azimuths), 1 + (len(azimuths) - 1) // _SAMPLE)
        )
        turn = lattice.step * float(np.argmax(agreement))
        nodes = lattice.nearest(seen_azimuth(turn, azimuths), elevations)
        apart = np.square(own.points - other.means(nodes)).sum(axis=-1)
        # Both were enrolled on one rig, so only a part of the variance of conditions applies.
        expected = other.variance[nodes] - (1 - _SAME_RIG_SHARE) * other.noise
        misfits = np.log(apart / expected + 1e-3).mean(axis=1)
        if np.quantile(misfits, _KIN_QUANTILE) > _KIN_MISFIT:
            return None
        near = held_out_stencil(own.views)
        lasts = np.where(near.gap < _NEXT_DOOR, misfits[near.photos] > _KIN_MISFIT, True).all(
            axis=1
        )
        same_views = bool(np.median(other.stencil.gap[nodes, 0]) <= _SAME_VIEW)
        return Bond(turn, same_views, np.float32(_MOST_LEAD) * lasts)
