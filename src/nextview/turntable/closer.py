"""The closer look: which poses of look-alikes a frame has been examined at, and to what end."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextview.geometry.lattice import Lattice
from nextview.turntable.lasting import shades_behind
from nextview.turntable.match import TurntableMatch
from nextview.turntable.ranking import OTHER_POSE, WORSE
from nextview.turntable.references import FINE_STEP, References
from nextview.turntable.rivals import penalties

WINDOW, FLANK = 7.5, 24.0
"""Poses this near to an examined one share its result, and the worse ones on its flanks."""
_UNEXAMINED = -1


class Examined(NamedTuple):
    face: int
    node: int
    references: References


@dataclass(frozen=True, eq=False)
class CloserLook:
    """A value: examining more gives a new one."""

    match: TurntableMatch
    symmetry: Callable[[int], int]
    examined: Sequence[Examined] = ()
    nats: NDArray[np.float32] = field(default_factory=lambda: np.zeros(1, np.float32))
    """Against each of `examined`, and last a 0 for `_UNEXAMINED`."""
    results: Mapping[int, NDArray[np.intp]] = field(default_factory=dict)
    """For some faces, which of `nats` each node shares."""
    shades: Mapping[int, float] = field(default_factory=dict)

    def at(self, poses: Sequence[tuple[int, int]]) -> CloserLook:
        """After examining these (face, node) too; itself if none is new."""
        match, examined, results = self.match, list(self.examined), dict(self.results)
        # The frame's own best match explains it, whatever the other frames have said of that.
        for face, node in (match.ranking.pose, *poses):
            if face in results and results[face][node] != _UNEXAMINED:
                continue
            # Detail means nothing at a pose that the frame does not show.
            is_shown = match.ranking.believed(face)[node] >= match.ranking.best - OTHER_POSE
            if is_shown and match.views.own(face, node).are_near:
                results[face] = self._claimed(face, node, results.get(face), len(examined))
                examined.append(Examined(face, node, match.views.shared(face, node)))
        new = [each.face for each in examined[len(self.examined) :]]
        if not new or not self.are_rivals(new):
            return self
        looks = list(dict.fromkeys(each.references for each in examined))
        found, aligned = penalties(match.comparison, match.views, looks)
        against = dict(zip(looks, (found - found.min()).tolist(), strict=True))
        nats = np.array([*(against[each.references] for each in examined), 0], np.float32)
        family = match.ranking.near_duplicates
        nearest = {f: r.photos[0] for f, _, r in reversed(examined) if f in family and r in aligned}
        shades = shades_behind(
            match.comparison,
            nearest | {match.ranking.face: match.references.photos[0]},
        )
        match.comparison.shed()
        return replace(self, examined=examined, nats=nats, results=results, shades=shades)

    def are_rivals(self, new: Sequence[int]) -> bool:
        """Poses of one face are worth telling apart only by photos that are close together."""
        faces = [*new, *(each.face for each in self.examined)]
        if len(faces) < 2 or len(set(faces)) > 1:
            return len(faces) > 1
        node = int(self.match.ranking.believed(faces[0]).argmax())
        return self.match.views.own(faces[0], node).step < FINE_STEP

    def sound_nodes(self, face: int) -> list[int]:
        """The face's examined poses that fared about as well as its best."""
        own = {each.node: self.nats[i] for i, each in enumerate(self.examined) if each.face == face}
        least = min(own.values(), default=0.0)
        return [node for node, nats in own.items() if nats < least + 1]

    def _claimed(
        self, face: int, node: int, before: NDArray[np.intp] | None, result: int
    ) -> NDArray[np.intp]:
        """With this result at the poses around `node` that have none."""
        scores = self.match.ranking.believed(face)
        near, flanks = _surroundings(self.match.gallery.lattice, node, self.symmetry(face))
        own = np.where(near | flanks & (scores < scores[node] - WORSE), result, _UNEXAMINED)
        return own if before is None else np.where(before == _UNEXAMINED, own, before)


@lru_cache(maxsize=4096)
def _surroundings(lattice: Lattice, node: int, symmetry: int) -> NDArray[np.bool_]:
    """(2, nodes): the window and the flanks of a node and of its equivalents."""
    turns = np.arange(symmetry) * 360 / symmetry if symmetry else lattice.azimuths
    masks = np.zeros((2, lattice.rows * lattice.columns), np.bool_)
    for mask, reach in zip(masks, (WINDOW, FLANK), strict=True):
        mask[lattice.turned(lattice.around(*lattice.pose_of(node), reach), turns[:, None])] = True
    return masks
