"""The appearance of objects that were photographed from known views."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nextview.detection.single import cutout_for
from nextview.evidence.backend import Backend
from nextview.imaging.frame import Frame
from nextview.imaging.plate import is_bare_plate
from nextview.inference.evidence import FrameQuality, Sights
from nextview.turntable.coverage import visible
from nextview.turntable.forecast import Forecaster
from nextview.turntable.gallery import Gallery
from nextview.turntable.match import TurntableMatch
from nextview.turntable.observation import TurntableObservation
from nextview.turntable.symmetry import symmetry_of


class TurntableBackend(Backend):
    """The gallery proposes, and the enrolled photos near each proposal check it."""

    def __init__(self, gallery: Gallery) -> None:
        self.gallery, self.faces, self.lattice = gallery, gallery.faces, gallery.lattice
        self.forecaster = Forecaster(gallery)
        self._symmetries: dict[int, int] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return TurntableBackend, (self.gallery,)

    def observe(self, frame: Frame) -> TurntableObservation | None:
        if (cutout := cutout_for(frame, self.gallery.features)) is None:
            return None
        match = TurntableMatch(self.forecaster.views, cutout, frame.view)
        observation = TurntableObservation(match, self.symmetry, frame.anomaly_limit)
        is_empty = observation.quality is not FrameQuality.OK and is_bare_plate(cutout)
        return None if is_empty else observation

    def forecast(self, sights: Sights) -> NDArray[np.float64]:
        faces, nodes = sights.face.tolist(), self.lattice.nearest(sights.azimuth, sights.elevation)
        owners = self.gallery.owners[faces]
        rivals = np.not_equal.outer(owners, owners)
        nats = self.forecaster.separations(faces, nodes, rivals)
        if rivals.any():
            nats += self.forecaster.by_size(faces)
        return -nats[:, :, None, :]

    def clarity(self, sights: Sights) -> NDArray[np.float64]:
        nodes = self.lattice.nearest(sights.azimuth, sights.elevation)
        manifolds = self.gallery.manifolds
        gaps = [manifolds[f].stencil.variance[nodes[:, i]] for i, f in enumerate(sights.face)]
        return np.exp(-3.0 * np.array(gaps, np.float64).T)

    def visible(
        self, face: int, azimuth: NDArray[np.float64], elevation: NDArray[np.float64]
    ) -> NDArray[np.bool_]:
        return visible(self.gallery.manifolds[face], self.lattice.nearest(azimuth, elevation))

    def symmetry(self, face: int) -> int:
        if face not in self._symmetries:
            self._symmetries[face] = symmetry_of(self.forecaster, face)
        return self._symmetries[face]
