"""What a frame that has not been taken would say, by the same rules as one that has."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from nextview.geometry.angles import turn
from nextview.turntable.gallery import Gallery
from nextview.turntable.references import FARTHEST_REFERENCE
from nextview.turntable.rivals import most_nats
from nextview.turntable.shared_views import GalleryViews
from nextview.turntable.shortlist import ALIKE, trust

_CAUTION = 0.6
_SAME_SIDE = 12.0
_SIZE_NATS, _OTHER_SIZE = 1.5, 0.04


class Forecaster:
    """`nodes` are (views, hypotheses), with one of `faces` for each hypothesis."""

    def __init__(self, gallery: Gallery) -> None:
        self.gallery = gallery
        self.detail = lru_cache(maxsize=262144)(self._detail)

    @cached_property
    def views(self) -> GalleryViews:
        return GalleryViews(self.gallery)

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

    def by_size(self, faces: Sequence[int]) -> NDArray[np.float64]:
        """(truth, rival): the nats that any view adds towards telling them apart by size."""
        sizes = np.array([self.gallery.embeddings[face].size for face in faces])
        return _SIZE_NATS * (np.abs(sizes[:, None] - sizes) > _OTHER_SIZE)

    def _detail(self, face: int, node: int, rival: int, rival_node: int) -> float:
        """The closer look's nats against whichever of two hypotheses is false."""
        own, other = self.views.own(face, node), self.views.own(rival, rival_node)
        if not (own.are_near and other.are_near):
            return 0.0
        gap, rival_gap = own.gaps[0], other.gaps[0]
        most = min(most_nats(own, rival_gap), most_nats(other, gap))
        if rival_gap < gap - 3 or (rival_gap <= gap + 3 and rival < face):
            face, node, rival, rival_node, own = rival, rival_node, face, node, other
        # The nearest photo takes the frame's place, so both hypotheses move to where it was taken.
        moved = int(self.gallery.manifolds[face].photo_nodes[own.photos[0][1]])
        rival_node = self.gallery.lattice.moved_along(rival_node, node, moved)
        nats = self.views.nats_against(own.photos[0], rival, rival_node)
        return min(nats, most) * (1 - own.gaps[0] / (2 * FARTHEST_REFERENCE))

    def _same_side(self, face: int, node: int, rival: int, rival_node: int) -> float | None:
        """The turn that lays near-duplicates exactly over each other, if these poses nearly do."""
        pairing, step = self.gallery.near_duplicates.of(face).get(rival), self.gallery.lattice.step
        if pairing and abs(turn(node * step + pairing.turn, rival_node * step)) < _SAME_SIDE:
            return pairing.turn
        return None
