"""The appearance of objects that are known from their meshes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nextview.detection.single import is_fixture, parts_in
from nextview.evidence.backend import Backend
from nextview.evidence.confidence import Confidence
from nextview.geometry.crop_pose import rolled
from nextview.imaging.frame import Frame
from nextview.inference.evidence import Sights
from nextview.meshes.fitting import Fitted, MeshFitter
from nextview.meshes.forecast import nats_between, template_of
from nextview.meshes.mesh_set import MeshSet
from nextview.meshes.observation import MeshObservation
from nextview.meshes.solid import MeshFace
from nextview.render.symmetry import looks_the_same

_ODD_TURNS = 0.0873, 1.3439
"""In radians. No regular part repeats after both."""


class MeshBackend(Backend):
    faces: Sequence[MeshFace]

    def __init__(self, faces: Sequence[MeshFace], confidence: Confidence) -> None:
        self.meshes = MeshSet(faces, confidence)
        self.faces, self.lattice = faces, self.meshes.lattice
        self._symmetries = lru_cache(maxsize=None)(self._symmetry)
        self._picture = lru_cache(maxsize=2048)(self._drawn)
        self._nats = lru_cache(maxsize=2**18)(self._difference)

    def __reduce__(self) -> tuple[Any, ...]:
        return MeshBackend, (self.faces, self.meshes.confidence)

    def observe(self, frame: Frame) -> MeshObservation | None:
        if not (parts := frame.once(parts_in)):
            return None
        observation = MeshObservation(self.meshes, frame.once(self.look_at).continued(), frame)
        return None if is_fixture(parts[0], frame.canvas, observation.odds.known) else observation

    def look_at(self, frame: Frame) -> Fitted:
        return MeshFitter(self.meshes.solids, self.meshes.index, frame.once(parts_in)[0])

    def forecast(self, sights: Sights) -> NDArray[np.float64]:
        faces, nodes = sights.face.tolist(), self.lattice.nearest(sights.azimuth, sights.elevation)
        nats = np.zeros((len(nodes), len(faces), len(faces)))
        for view, row in enumerate(nodes.tolist()):
            for one in range(len(faces)):
                for other in range(one):
                    nats[view, one, other] = self._nats(
                        faces[one], row[one], faces[other], row[other]
                    )
        return -(nats + nats.swapaxes(1, 2))[:, :, None, :]

    def clarity(self, sights: Sights) -> NDArray[np.float64]:
        return np.ones(sights.azimuth.shape)

    def visible(
        self, face: int, azimuth: NDArray[np.float64], elevation: NDArray[np.float64]
    ) -> NDArray[np.bool_]:
        nodes = self.lattice.nearest(azimuth, elevation).tolist()
        return np.array([self.meshes.visible_at(face, node) for node in nodes])

    def symmetry(self, face: int) -> int:
        return self._symmetries(face)

    def _symmetry(self, face: int) -> int:
        solid, laid = self.faces[face].solid, self.faces[face].rotation
        order = int((laid[2] @ solid.symmetries @ laid[2] > 0.999).sum())
        turns = (laid.T @ rolled(radians) @ laid for radians in _ODD_TURNS)
        return 0 if all(looks_the_same(solid.shape, turn) for turn in turns) else order

    def _difference(self, face: int, node: int, rival: int, rival_node: int) -> float:
        return nats_between(self._picture(face, node), self._picture(rival, rival_node))

    def _drawn(self, face: int, node: int) -> NDArray[np.uint8]:
        return template_of(self.faces[face].solid.shape, self.meshes.crop_pose_at(face, node))
