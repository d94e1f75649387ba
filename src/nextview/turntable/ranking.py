"""One point's scores against the gallery."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from nextview.turntable.gallery import Gallery
from nextview.turntable.shortlist import trust

WORSE, OTHER_POSE = 0.25, 0.6
"""Margins from which a fit is plainly worse, and is of another pose altogether."""
_OWN_HANDICAP = 0.1


class Ranking:
    """Scores the shortlist at once, and any other face when it is asked for."""

    def __init__(
        self, gallery: Gallery, point: NDArray[np.float32], faces: list[int] | None = None
    ) -> None:
        self._gallery, self.point = gallery, point
        self._scores: dict[int, NDArray[np.float32]] = {}
        self._believed: dict[int, NDArray[np.float32]] = {}
        self.faces = gallery.shortlist(point) if faces is None else faces
        scores = np.array([self.scores(face) for face in self.faces])
        nodes, tops = scores.argmax(axis=1), scores.max(axis=1)
        first = int(tops.argmax())
        self.face, self.node, self.best = self.faces[first], int(nodes[first]), float(tops[first])
        self.near_duplicates = gallery.near_duplicates.of(self.face)

        others = [
            i for i, f in enumerate(self.faces) if i != first and f not in self.near_duplicates
        ]
        faces, tops = [self.faces[i] for i in others], tops[others]
        margins = self._expected_margins(faces, nodes[others])
        trusts = trust(margins)
        self._trusts = dict(zip(faces, trusts.tolist(), strict=True))
        self.tops = dict.fromkeys([*self.faces, *self.near_duplicates], self.best)
        """The best believed score of each face on the shortlist, and of each near-duplicate."""
        self.tops |= zip(faces, (self.best - (self.best - tops) * trusts).tolist(), strict=True)

    @property
    def pose(self) -> tuple[int, int]:
        return self.face, self.node

    @property
    def best_faces(self) -> list[int]:
        return [face for face, top in self.tops.items() if top > self.best - WORSE]

    def best_near(self, face: int, azimuth: float, elevation: float, slack: float) -> int:
        """The node near a pose that the point fits best."""
        nodes = self._gallery.lattice.around(azimuth, elevation, slack)
        return int(nodes[self.believed(face)[nodes].argmax()])

    def scores(self, face: int) -> NDArray[np.float32]:
        if face not in self._scores:
            self._scores[face] = self._gallery.manifolds[face].score(self.point)
        return self._scores[face]

    def believed(self, face: int) -> NDArray[np.float32]:
        """The scores, with a look-alike of the leader raised towards its level."""
        if face not in self._believed:
            self._believed[face] = self._lifted(face)
        return self._believed[face]

    def looks_alike(self, face: int) -> bool:
        """Whether the scores cannot be relied on to tell this face from the leader."""
        return face == self.face or face in self.near_duplicates or self._trust(face) < 1

    def _lifted(self, face: int) -> NDArray[np.float32]:
        scores, lattice = self.scores(face), self._gallery.lattice
        if face == self.face:
            return scores
        if pairing := self.near_duplicates.get(face):
            leaders = self.believed(self.face).reshape(lattice.shape)
            own = scores + np.float32(self.best - scores.max() if pairing.rough else -_OWN_HANDICAP)
            return np.maximum(lattice.rolled(leaders, -pairing.turn).ravel(), own)
        return scores + np.float32((self.best - scores.max()) * (1 - self._trust(face)))

    def _trust(self, face: int) -> float:
        if face not in self._trusts:
            margins = self._expected_margins([face], np.array([self.scores(face).argmax()]))
            self._trusts[face] = trust(margins).item()
        return self._trusts[face]

    def _expected_margins(self, rivals: list[int], nodes: NDArray[np.intp]) -> NDArray[np.float32]:
        sighting = self._gallery.sighting(
            [self.face, *rivals], np.array([[self.node, *nodes.tolist()]])
        )
        return self._gallery.expected_margins(sighting)[0, 0, 1:]
