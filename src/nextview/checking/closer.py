"""The closer look: which poses of look-alikes a frame has been examined at, and to what end."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextview.checking.look import Look
from nextview.checking.references import FINE_STEP, References
from nextview.checking.rivals import penalties
from nextview.matching.scores import OTHER_POSE, WORSE

WINDOW, FLANK = 7.5, 24.0
"""Poses this near to an examined one share its result, and the worse ones on its flanks."""


class Examined(NamedTuple):
    references: References
    node: int
    nodes: NDArray[np.intp]
    """Those that share the result."""
    nats: float = 0.0


@dataclass(frozen=True, eq=False)
class CloserLook:
    """A value: examining more gives a new one."""

    look: Look
    symmetry: Callable[[int], int]
    examined: Sequence[Examined] = ()
    penalties: Mapping[int, NDArray[np.float32]] = field(default_factory=dict)
    """For some faces, the nats against each node; NaN where it has not been examined."""

    def at(self, poses: Sequence[tuple[int, int]]) -> CloserLook:
        """After examining these (face, node) too; itself if none is new."""
        tables = {face: nats.copy() for face, nats in self.penalties.items()}
        # The frame's own best match explains it, whatever the other frames have said of that.
        claimed = (self._claimed(*pose, tables) for pose in (self.look.match.pose, *poses))
        new = list(filter(None, claimed))
        if not new or not self.are_rivals([each.references.face for each in new]):
            return self
        examined = [*self.examined, *new]
        nats = penalties(self.look.comparison, [each.references for each in examined])
        self.look.comparison.shed()
        examined = [e._replace(nats=x) for e, x in zip(examined, nats - nats.min(), strict=True)]
        for references, _, nodes, own in examined:
            tables[references.face][nodes] = own
        return replace(self, examined=examined, penalties=tables)

    def are_rivals(self, new: Sequence[int]) -> bool:
        """Poses of one face are worth telling apart only by photos that are close together."""
        faces = [*new, *(each.references.face for each in self.examined)]
        if len(faces) < 2 or len(set(faces)) > 1:
            return len(faces) > 1
        node = int(self.look.match.believed(faces[0]).argmax())
        return self.look.references(faces[0], node).step < FINE_STEP

    def sound_nodes(self, face: int) -> list[int]:
        """The face's examined poses that fared about as well as its best."""
        own = [each for each in self.examined if each.references.face == face]
        least = min((each.nats for each in own), default=0.0)
        return [each.node for each in own if each.nats < least + 1]

    def _claimed(
        self, face: int, node: int, tables: dict[int, NDArray[np.float32]]
    ) -> Examined | None:
        """Mark the poses around one as examined, unless it has been or cannot be."""
        look, lattice = self.look, self.look.gallery.lattice
        scores = look.match.believed(face)
        # Detail means nothing at a pose that the frame does not show.
        if scores[node] < look.match.best - OTHER_POSE:
            return None
        if face not in tables:
            tables[face] = np.full(len(scores), np.nan, np.float32)
        table = tables[face]
        if not math.isnan(table[node]) or not (references := look.references(face, node)).are_near:
            return None
        near, flanks = (lattice.around(*lattice.pose_of(node), reach) for reach in (WINDOW, FLANK))
        nodes = np.concatenate([near, flanks[scores[flanks] < scores[node] - WORSE]])
        if (order := self.symmetry(face)) != 1:
            turns = np.arange(order) * 360 / order if order else lattice.azimuths
            nodes = np.unique(lattice.turned(nodes, turns[:, None]))
        nodes = nodes[np.isnan(table[nodes])]
        table[nodes] = 0
        return Examined(references, node, nodes)
