"""The default appearance model: every face's manifold, and what can be asked of them together."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nextview.appearance.calibration import Calibration, calibrate_on_trials
from nextview.appearance.detail import Inspector
from nextview.appearance.eigenspace import Eigenspace
from nextview.appearance.evidence import FrameEvidence
from nextview.appearance.face import Face, owners_of, spans
from nextview.appearance.features import Features
from nextview.appearance.fitting import Embedding, embed, fit, lattice_for
from nextview.appearance.forecast import Forecaster
from nextview.appearance.kinship import Kinship
from nextview.appearance.manifold import Manifold
from nextview.appearance.matching import Shortlister, Sighting, expected_leads
from nextview.appearance.seam import Evidence, Sights
from nextview.appearance.symmetry import symmetry_of
from nextview.imaging.types import Cutout
from nextview.workers import Work

_GROWTH = 1.5
"""The eigenspace serves until there are this many times the faces that it was fitted to."""


class Gallery:
    def __init__(
        self,
        faces: Sequence[Face],
        features: Features,
        eigenspace: Eigenspace,
        embeddings: Sequence[Embedding],
        calibration: Calibration,
        fitted_faces: int,
        enrolled_calibration: Calibration | None = None,
    ) -> None:
        self.faces, self.features, self.eigenspace = faces, features, eigenspace
        self.embeddings, self.calibration, self._fitted_faces = (
            embeddings,
            calibration,
            fitted_faces,
        )
        self.enrolled_calibration = enrolled_calibration or calibration
        """As it was before any calibration on the user's rig."""
        self.lattice = lattice_for(faces)
        self.owners = owners_of(faces)[1]
        noise = np.array(calibration.noise, np.float32)
        weights = eigenspace.channel_weights
        by_channels = {
            n: (noise[:n], weights[:n] / weights[:n].sum()) for n in range(1, len(noise) + 1)
        }
        self.manifolds = []
        for face, embedding in zip(faces, embeddings, strict=True):
            channels = len(noise) - (face.kind == "bare" and features.ends_with_color)
            points = np.ascontiguousarray(embedding.points[:, :channels])
            self.manifolds.append(
                Manifold(points, face.views, self.lattice, *by_channels[channels])
            )
        self._symmetries: dict[int, int] = {}
        self.forecaster = Forecaster(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return Gallery.restore, (self.faces, self.features, *self.stored())

    @classmethod
    def fit(cls, faces: Sequence[Face], features: Features, work: Work) -> Gallery:
        eigenspace, noise, embeddings, trials = fit(faces, features, work)
        calibration = Calibration(noise.tolist())
        gallery = cls(faces, features, eigenspace, embeddings, calibration, len(faces))
        gallery.calibration = gallery.enrolled_calibration = calibrate_on_trials(gallery, trials)
        return gallery

    def edited(self, faces: Sequence[Face], work: Work) -> Gallery:
        """The gallery of `faces`, which reuses what it can of this one."""
        known = dict(zip(self.faces, self.embeddings, strict=True))
        new = [face for face in faces if face not in known]
        kinds = {face.kind for face in self.faces}
        fitted = min(self._fitted_faces, len(faces) - len(new))
        if len(faces) >= _GROWTH * fitted or any(face.kind not in kinds for face in new):
            return self.fit(faces, self.features, work)
        known.update(zip(new, embed(new, self.features, self.eigenspace, work), strict=True))
        embeddings = [known[face] for face in faces]
        parts = faces, self.features, self.eigenspace, embeddings
        return Gallery(*parts, self.calibration, fitted, self.enrolled_calibration)

    def calibrated(self, calibration: Calibration) -> Gallery:
        parts = self.faces, self.features, self.eigenspace, self.embeddings
        return Gallery(*parts, calibration, self._fitted_faces, self.enrolled_calibration)

    def stored(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        values = {
            "calibration": vars(self.calibration),
            "enrolled_calibration": vars(self.enrolled_calibration),
            "fitted_faces": self._fitted_faces,
        }
        by_photo = {
            name: np.concatenate([getattr(each, name) for each in self.embeddings])
            for name in vars(self.embeddings[0])
        }
        return values, {**vars(self.eigenspace), **by_photo}

    @classmethod
    def restore(
        cls,
        faces: Sequence[Face],
        features: Features,
        values: Mapping[str, Any],
        arrays: Mapping[str, np.ndarray],
    ) -> Gallery:
        eigenspace = Eigenspace(*(arrays[field.name] for field in fields(Eigenspace)))
        embeddings = [
            Embedding(
                arrays["points"][photos], arrays["placements"][photos], arrays["focus"][photos]
            )
            for photos in spans(len(face.views) for face in faces)
        ]
        now, enrolled = (
            Calibration(**values[key]) for key in ("calibration", "enrolled_calibration")
        )
        return cls(faces, features, eigenspace, embeddings, now, values["fitted_faces"], enrolled)

    def reproduces_itself(self) -> bool:
        """Whether the features still put a photo where they did at enrollment."""
        vector = self.features.of_enrolled(self.faces[0].crops[0], self.faces[0].kind)
        if vector.shape != self.eigenspace.mean.shape:
            return False
        return (
            np.square(self.eigenspace.project(vector) - self.embeddings[0].points[0]).sum() < 0.02
        )

    @cached_property
    def shortlist(self) -> Shortlister:
        return Shortlister(self.manifolds, len(self.calibration.noise))

    @cached_property
    def kinship(self) -> Kinship:
        return Kinship(self.faces, self.manifolds)

    @cached_property
    def inspector(self) -> Inspector:
        return Inspector(self.faces)

    def point_of(self, rgba: NDArray[np.uint8]) -> NDArray[np.float32]:
        vector = self.features.of_enrolled(rgba, "photos")
        return self.eigenspace.project(
            self.features.stacked([vector], len(self.eigenspace.mean))[0]
        )

    def evidence(self, cutout: Cutout, earlier: Sequence[Evidence]) -> FrameEvidence:
        return FrameEvidence(self, cutout, earlier)

    def sighting(self, faces: Sequence[int], nodes: NDArray[np.intp]) -> Sighting:
        """The predictions at `nodes`, (views, hypotheses), one face for each hypothesis."""
        channels = len(self.calibration.noise)
        means = np.zeros((*nodes.shape, channels, self.eigenspace.basis.shape[1]), np.float32)
        variance = np.full((*nodes.shape, channels), np.inf, np.float32)
        for column, (face, own) in enumerate(zip(faces, nodes.T.copy(), strict=True)):
            manifold = self.manifolds[face]
            place = slice(None), column, slice(len(manifold.noise))
            means[place], variance[place] = manifold.means(own), manifold.variance.take(own, 0)
        return Sighting(means, variance)

    def expected_leads(self, sighting: Sighting) -> NDArray[np.float32]:
        return expected_leads(*sighting, self.eigenspace.channel_weights)

    def forecast(self, sights: Sights) -> NDArray[np.float64]:
        faces, nodes = sights.face.tolist(), self.lattice.nearest(sights.azimuth, sights.elevation)
        rivals = np.not_equal.outer(self.owners[faces], self.owners[faces])
        nats = self.forecaster.separations(faces, nodes, rivals)
        if rivals.any():
            nats += self.forecaster.by_size(faces, nodes)
        return -nats[:, :, None, :]

    def placement(self, face: int, nodes: NDArray[np.intp]) -> NDArray[np.float64]:
        """(nodes, 2): the enrolled log size and sideways position; NaN where they mean nothing."""
        stencil, placements = self.manifolds[face].stencil, self.embeddings[face].placements
        return np.einsum("nk,nkp->np", stencil.weights[nodes], placements[stencil.photos[nodes]])

    def focus_near(self, face: int, node: int) -> float:
        """The least sharpness of the photos around a node."""
        return float(self.embeddings[face].focus[self.manifolds[face].stencil.photos[node]].min())

    def clarity(self, sights: Sights) -> NDArray[np.float64]:
        nodes = self.lattice.nearest(sights.azimuth, sights.elevation)
        gaps = [self.manifolds[f].stencil.variance[nodes[:, i]] for i, f in enumerate(sights.face)]
        return np.exp(-3.0 * np.array(gaps, np.float64).T)

    def symmetry(self, face: int) -> int:
        if face not in self._symmetries:
            self._symmetries[face] = symmetry_of(self, face)
        return self._symmetries[face]
