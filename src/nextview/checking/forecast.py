"""What a frame that has not been taken would say, by the same rules as one that has."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from functools import cached_property, lru_cache
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from nextview.checking.fitted import fitted
from nextview.checking.references import (
    FARTHEST_REFERENCE,
    Comparison,
    References,
    ReferenceViews,
)
from nextview.checking.rivals import most_nats
from nextview.geometry.angles import turn
from nextview.matching.gallery import Gallery
from nextview.matching.shortlist import ALIKE, trust

_CAUTION = 0.6
_SAME_SIDE = 12.0
_STAND_IN_DEGREES = 10.5
_SIZE_NATS, _OTHER_SIZE = 1.5, 0.04
_USUAL_GAP, _USUAL_RIVAL = 4, 6.0
"""What a real frame has, and a photo that stands in for it lacks: degrees, and gray levels."""


class Forecaster:
    """`nodes` are (views, hypotheses), with one of `faces` for each hypothesis."""

    def __init__(self, gallery: Gallery) -> None:
        self.gallery = gallery
        self.detail = lru_cache(maxsize=262144)(self._detail)
        self._references = lru_cache(maxsize=65536)(self._around)
        self._separation = lru_cache(maxsize=65536)(self._against)

    @cached_property
    def views(self) -> ReferenceViews:
        return ReferenceViews(self.gallery.faces)

    def separations(
        self, faces: Sequence[int], nodes: NDArray[np.intp], closely: NDArray[np.bool_]
    ) -> NDArray[np.float64]:
        """(views, truth, rival): the nats that a frame would give against the rival.

        The closer look is forecast for the pairs marked in `closely`, where they look alike.
        """
        gallery = self.gallery
        margins = gallery.expected_margins(gallery.sighting(faces, nodes))
        believed, theirs = margins * trust(margins), np.repeat(nodes[:, None], len(faces), axis=1)
        lattice, first = gallery.lattice, nodes[0].tolist()
        for own, rival in combinations(range(len(faces)), 2):
            if (
                turned := self._same_side(faces[own], first[own], faces[rival], first[rival])
            ) is not None:
                believed[:, own, rival] = believed[:, rival, own] = 0
                theirs[:, own, rival] = lattice.turned(nodes[:, own], turned)
        # Only other faces are raised to the leader's level; poses of one face keep their scores.
        face = np.asarray(faces)
        counted = np.where((face[:, None] == face) & ~closely, margins, believed)
        nats = (_CAUTION / gallery.calibration.temperature * counted).astype(np.float64)
        if closely.any():
            views, ones, others = np.nonzero(np.triu(closely & (believed < ALIKE), 1))
            pairs = face[ones], nodes[views, ones], face[others], theirs[views, ones, others]
            found = list(map(self.detail, *(each.tolist() for each in pairs)))
            nats[views, ones, others] += found
            nats[views, others, ones] += found
        return nats

    def by_size(self, faces: Sequence[int], nodes: NDArray[np.intp]) -> NDArray[np.float64]:
        """(truth, rival): the nats that any view adds towards telling them apart by size."""
        sizes = np.array(
            [self.gallery.placement(f, nodes[:, i])[:, 0] for i, f in enumerate(faces)]
        )
        larger = (sizes[:, None] - sizes).mean(axis=-1)
        return _SIZE_NATS * (np.abs(larger) > _OTHER_SIZE) * np.not_equal.outer(faces, faces)

    def _detail(self, face: int, node: int, rival: int, rival_node: int) -> float:
        """The closer look's nats against whichever of two hypotheses is false."""
        own, other = self._references(face, node), self._references(rival, rival_node)
        if not (own.are_near and other.are_near):
            return 0.0
        gap, rival_gap = own.gaps[0], other.gaps[0]
        most = min(most_nats(own, rival_gap), most_nats(other, gap))
        if rival_gap < gap - 3 or (rival_gap <= gap + 3 and rival < face):
            face, node, rival, rival_node, own = rival, rival_node, face, node, other
        # The nearest photo stands in for the frame, so both hypotheses move to where it was taken.
        gallery = self.gallery
        lattice, photo = gallery.lattice, own.photos[0]
        if lattice.rows == 1 and own.gaps[1] <= _STAND_IN_DEGREES:
            photo = own.photos[photo % 2]  # Of photos this close, every other one is enough.
        moved = int(gallery.manifolds[face].photo_nodes[photo])
        rival_node = lattice.moved_along(rival_node, node, moved)
        nats = self._separation(face, photo, self._references(rival, rival_node))
        return min(nats, most) * (1 - own.gaps[0] / (2 * FARTHEST_REFERENCE))

    def _same_side(self, face: int, node: int, rival: int, rival_node: int) -> float | None:
        """The turn that lays near-duplicates exactly over each other, if these poses nearly do."""
        pairing, step = self.gallery.near_duplicates.of(face).get(rival), self.gallery.lattice.step
        if pairing and abs(turn(node * step + pairing.turn, rival_node * step)) < _SAME_SIDE:
            return pairing.turn
        return None

    def _around(self, face: int, node: int) -> References:
        return References.around(face, self.gallery.manifolds[face].stencil, node)

    def _against(self, face: int, photo: int, rival: References) -> float:
        """The nats against a rival if a photo were the frame, and its own face explained it."""
        # A copy, so that what a frame works out does not pile up in the photos.
        comparison = Comparison(self.views, copy(self.views.patch(face, photo)))
        tolerance = fitted().among_rivals
        if rival.gaps[0] <= _USUAL_GAP:
            residual = comparison.glance(rival)._replace(gap=_USUAL_GAP)
        else:
            residual = comparison.residual(rival)
        return max(tolerance.most(residual, _USUAL_RIVAL), 0)
