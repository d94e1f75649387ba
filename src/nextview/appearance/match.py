"""One point's scores against the gallery."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from nextview.appearance.matching import expected_leads, rival_level, trust

if TYPE_CHECKING:
    from nextview.appearance.gallery import Gallery


class Match:
    """Scores the shortlist at once, and any other face when it is asked for."""

    def __init__(
        self, gallery: Gallery, point: NDArray[np.float32], faces: list[int] | None = None
    ) -> None:
        self._gallery, self.point = gallery, point
        self._scores: dict[int, NDArray[np.float32]] = {}
        self.faces = gallery.shortlist(point) if faces is None else faces
        scores = np.array([self.scores(face) for face in self.faces])
        self.nodes, self.tops = scores.argmax(axis=1), scores.max(axis=1)
        first = int(self.tops.argmax())
        self.face, self.node = self.faces[first], int(self.nodes[first])
        self.best = float(self.tops[first])

        leads = expected_leads(gallery.sighting(self.faces, self.nodes[None]))[0, first]
        lifts = (1 - trust(leads)) * (self.best - self.tops)
        self._lifts = dict(zip(self.faces, lifts, strict=True))
        self.lifted_best = self.tops + lifts
        rivals = gallery.owners[self.faces] != gallery.owners[self.face]
        self.rival_level = rival_level(self.tops[rivals], leads[rivals])

    def scores(self, face: int) -> NDArray[np.float32]:
        if face not in self._scores:
            self._scores[face] = self._gallery.manifolds[face].score(self.point)
        return self._scores[face]

    def lifted(self, face: int) -> NDArray[np.float32]:
        """The scores, with a look-alike of the leader raised to its level."""
        scores = self.scores(face)
        if face not in self._lifts:
            nodes = np.array([[self.node, scores.argmax()]])
            lead = expected_leads(self._gallery.sighting([self.face, face], nodes))[0, 0, 1]
            self._lifts[face] = (1 - trust(lead)) * (self.best - scores.max())
        return scores + self._lifts[face]

    def misfit(self, face: int, node: int) -> float:
        """The log of the squared distance over the variance. One bad channel raises it."""
        return math.log(self._gallery.manifolds[face].misfit(self.point, node).mean() + 0.1)
