"""Faces that are the same from most sides, whatever the lamp and the steps between their photos.

The scores of two such faces differ by the accidents of their photos: which has one nearer to the
frame, a better mask or a more similar lamp. So they share one set of scores, and only the residual
tells them apart.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextview.imaging.alignment import Aligner
from nextview.imaging.edges import edges
from nextview.imaging.face import Face
from nextview.imaging.patch import Patch
from nextview.turntable.interpolation import held_out_stencil
from nextview.turntable.manifold import Manifold
from nextview.turntable.periods import sampled_photos

_SAME_CENTER = 0.3
"""The squared distance that masks and noise put between the means of two turns of one object."""
_PER_GAP_VARIANCE, _MOST_SAMPLING = 60.0, 2.5
_COLOR_WEIGHT = 5.0
_QUANTILE = 0.4
_PLAINLY_SAME, _MOST_MISFIT = 0.25, 2.5
_COMPARABLE, _WIDE_GAP = 12.0, 18.0
"""Degrees between two faces' photos."""
_BETTER = 1.7
_SAME_EDGES, _PAIRS_COMPARED, _SIDE = 0.75, 3, 96
_MOST_NEAR_DUPLICATES = 48


class Pairing(NamedTuple):
    turn: float
    """The other face shows at azimuth a + turn what this one shows at a."""
    rough: bool
    """Whether the photos are too far apart for `turn` to be relied on."""


class _Overlay(NamedTuple):
    """One face's photos on another's manifold, at one turn."""

    turn: float
    nodes: NDArray[np.intp]
    gap: float
    distance: float
    misfit: float


class NearDuplicates:
    def __init__(self, faces: Sequence[Face], manifolds: Sequence[Manifold], colors: bool) -> None:
        """`colors` says whether the last channel is color, which another lamp changes."""
        self._faces, self._manifolds = faces, manifolds
        self._centers = np.array([manifold.center for manifold in manifolds])
        self._shape = slice(-1 if colors else None)
        self.of = lru_cache(maxsize=16384)(self._family)
        self._direct = lru_cache(maxsize=16384)(self._find)
        self._pairing = lru_cache(maxsize=65536)(self._compare)

    def _family(self, face: int) -> dict[int, Pairing]:
        """Two faces with few photos may be known as the same only through a third with many."""
        found = dict(self._direct(face))
        densest = max(found, key=lambda each: len(self._faces[each].views), default=face)
        if len(self._faces[densest].views) > len(self._faces[face].views):
            for rival, (turn, _) in self._direct(densest).items():
                found[rival] = Pairing(found[densest].turn + turn, rough=True)
            found.pop(face, None)
        return found

    def _find(self, face: int) -> dict[int, Pairing]:
        own, found = self._manifolds[face], {}
        apart = np.square(self._centers - own.center).sum(axis=-1)
        in_shape = apart[:, self._shape].sum(axis=1)
        for rival in np.argsort(in_shape)[: _MOST_NEAR_DUPLICATES + 1].tolist():
            if in_shape[rival] > _SAME_CENTER + _MOST_SAMPLING:
                break
            other = self._manifolds[rival]
            # Photos far apart have other means even on one object. Then color has to agree too.
            sampling = min(_sampling_error(own) + _sampling_error(other), _MOST_SAMPLING)
            in_color = apart[rival].sum() - in_shape[rival]
            near = in_shape[rival] < _SAME_CENTER + max(sampling - _COLOR_WEIGHT * in_color, 0)
            # The denser one's manifold is the better known.
            pair = sorted((face, rival), key=lambda each: (len(self._faces[each].views), each))
            if near and rival != face and (pairing := self._pairing(*pair)):
                found[rival] = pairing if pair[0] == face else pairing._replace(turn=-pairing.turn)
        return found

    def _compare(self, face: int, rival: int) -> Pairing | None:
        own, other = self._manifolds[face], self._manifolds[rival]
        lattice, photos = own.lattice, sampled_photos(own)
        turned = lattice.turned(own.photo_nodes[photos, None], lattice.azimuths)
        scores = np.array([other.score(point) for point in own.points[photos]])
        totals = np.take_along_axis(scores, turned, axis=1).sum(axis=0)
        best = self._overlay(own, other, totals)
        if best.gap > _COMPARABLE and lattice.rows > 1:
            # The variance between heights would excuse any two round things. So photos count as
            # interleaved only if that explains them clearly better.
            coincide = _middle(other.stencil.gap[turned, 0], 0.5) <= _COMPARABLE / 3
            at_photos = self._overlay(own, other, np.where(coincide, totals, -np.inf))
            if coincide.any() and at_photos.distance < _BETTER * best.distance:
                best = at_photos
        same = best.misfit < _PLAINLY_SAME or (
            best.misfit < _MOST_MISFIT and self._edges_agree(face, rival, best)
        )
        return Pairing(best.turn, other.widest_gap > _WIDE_GAP) if same else None

    def _overlay(self, own: Manifold, other: Manifold, totals: np.ndarray) -> _Overlay:
        turn = int(totals.argmax()) * own.lattice.step
        nodes = own.lattice.turned(own.photo_nodes, turn)
        apart = np.square(own.points - other.means(nodes)).sum(axis=-1)[:, self._shape]
        misfit = _middle((apart / other.variance[nodes][:, self._shape]).mean(axis=1), _QUANTILE)
        gap, distance = _middle(other.stencil.gap[nodes, 0], 0.5), _middle(apart.sum(axis=1), 0.5)
        return _Overlay(turn, nodes, float(gap), float(distance), float(misfit))

    def _edges_agree(self, face: int, rival: int, overlay: _Overlay) -> bool:
        """On most of a few sides, in the colors as they were seen, which no mask can spoil."""
        own, votes = self._faces[face], 0
        for count in range(_PAIRS_COMPARED):
            photo = count * len(own.views) // _PAIRS_COMPARED
            aligner, needed = Aligner(Patch.of(own.crops[photo], _SIDE)), _SAME_EDGES
            if overlay.gap > _COMPARABLE:  # Then it has to do as well as the face's next photo.
                next_door = held_out_stencil(own.views).photos[photo, 0]
                needed = min(needed, _alike(aligner, own.crops[next_door]))
            nearest = self._manifolds[rival].stencil.photos[overlay.nodes[photo], 0]
            votes += 1 if _alike(aligner, self._faces[rival].crops[nearest]) > needed else -1
            if abs(votes) > _PAIRS_COMPARED // 2:
                break
        return votes > 0


def _alike(aligner: Aligner, crop: NDArray[np.uint8]) -> float:
    laid = aligner.likeness(Patch.of(crop, _SIDE)).patch
    return edges(aligner.frame.half, [laid.half], aligner.frame.gain).whole


def _middle(values: np.ndarray, share: float) -> np.ndarray:
    """A quantile along the first axis; NumPy's own takes ten times as long."""
    return np.sort(values, axis=0)[math.floor(share * (len(values) - 0.5))]


def _sampling_error(manifold: Manifold) -> float:
    in_gaps = float((manifold.variance.mean(axis=0) - manifold.noise).sum())
    return _PER_GAP_VARIANCE * in_gaps / len(manifold.views) ** 2
