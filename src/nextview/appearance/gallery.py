"""The default appearance model: every face's manifold, and what can be asked of them together."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import fields
from functools import cached_property, lru_cache
from itertools import permutations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nextview.appearance.calibration import Calibration, calibrate_on_trials
from nextview.appearance.charges import LARGEST_GAP, Witnesses
from nextview.appearance.detail import Inspector
from nextview.appearance.eigenspace import Eigenspace
from nextview.appearance.evidence import FrameEvidence
from nextview.appearance.face import Face, owners_of, spans
from nextview.appearance.features import Features
from nextview.appearance.fitting import Embedding, embed, fit, lattice_for
from nextview.appearance.kinship import USUAL_MISFIT, Kinship
from nextview.appearance.manifold import Manifold
from nextview.appearance.matching import ALIKE, Shortlister, Sighting, expected_leads, trust
from nextview.appearance.seam import Evidence, Sights
from nextview.geometry.angles import turn
from nextview.imaging.types import Cutout
from nextview.workers import Work

_GROWTH = 1.5
"""The eigenspace serves until there are this many times the faces that it was fitted to."""
_CAUTION = 0.6
_SAME_SIDE = 12.0
_SIZE_NATS = 1.5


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
        self.witnesses = lru_cache(maxsize=65536)(self._find_witnesses)
        self._detail_separation = lru_cache(maxsize=65536)(self._forecast_detail)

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
        for column, face in enumerate(faces):
            manifold = self.manifolds[face]
            means[:, column, : len(manifold.noise)] = manifold.means(nodes[:, column])
            variance[:, column, : len(manifold.noise)] = manifold.variance[nodes[:, column]]
        return Sighting(means, variance)

    def expected_leads(self, sighting: Sighting) -> NDArray[np.float32]:
        return expected_leads(sighting, self.eigenspace.channel_weights)

    def leads(
        self, faces: Sequence[int], nodes: NDArray[np.intp]
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """(views, truth, rival): the expected leads, and the part of them that is believed."""
        sighting = self.sighting(faces, nodes)
        leads = self.expected_leads(sighting)
        believed = leads * trust(leads)
        least, azimuths = leads.min(axis=0).tolist(), self.lattice.nodes[0][nodes[0]].tolist()
        for own, rival in permutations(range(len(faces)), 2):
            bond = self.kinship.bond(faces[own], faces[rival], least[own][rival])
            if bond and abs(turn(azimuths[own] + bond.turn, azimuths[rival])) < _SAME_SIDE:
                most = bond.most_leads[self.manifolds[faces[own]].stencil.photos[nodes[:, own], 0]]
                lead = believed[:, own, rival]
                if not bond.same_views:
                    # The kin can be refuted best where its own variance is least.
                    wider = np.log(sighting.variance[:, own] / sighting.variance[:, rival])
                    lead = (lead + wider.mean(axis=-1) / 2 - USUAL_MISFIT) / 2
                believed[:, own, rival] = np.clip(lead, 0, most)
        return leads, believed

    def forecast(self, sights: Sights) -> NDArray[np.float64]:
        faces, nodes = sights.face.tolist(), self.lattice.nearest(sights.azimuth, sights.elevation)
        nats = self.separations(faces, nodes, self.owners[faces, None] != self.owners[faces])
        sizes = np.array([self.placement(f, nodes[:, i])[:, 0] for i, f in enumerate(faces)])
        larger = (sizes[:, None] - sizes).mean(axis=-1)
        nats += _SIZE_NATS * (np.abs(larger) > 0.04) * (sights.face[:, None] != sights.face)
        return -nats[:, :, None, :]

    def separations(
        self, faces: Sequence[int], nodes: NDArray[np.intp], closely: NDArray[np.bool_]
    ) -> NDArray[np.float64]:
        """(views, truth, rival): the nats that a frame would give against the rival.

        The closer look is forecast for the pairs marked in `closely`, where they look alike.
        """
        leads, believed = self.leads(faces, nodes)
        # Only other faces are raised to the leader's level; poses of one face keep their scores.
        counted = np.where(np.equal.outer(faces, faces) & ~closely, leads, believed)
        nats = (_CAUTION * self.calibration.sharpness * counted).astype(np.float64)
        alike = closely & (np.minimum(believed, believed.swapaxes(1, 2)) < ALIKE)
        node_lists = nodes.tolist()
        for view, one, other in np.argwhere(np.triu(alike, 1)).tolist():
            poses = faces[one], node_lists[view][one], faces[other], node_lists[view][other]
            against_other, against_one = self._detail_separation(*poses)
            nats[view, one, other] += against_other
            nats[view, other, one] += against_one
        return nats

    def _forecast_detail(
        self, face: int, node: int, rival: int, rival_node: int
    ) -> tuple[float, float]:
        """The closer look's nats against the rival if the face is shown, and the other way."""
        own, other = self.witnesses(face, node), self.witnesses(rival, rival_node)
        if not own.photos or not other.photos:
            return 0.0, 0.0
        if other.gap < own.gap - 3:
            return self._forecast_detail(rival, rival_node, face, node)[::-1]
        # The nearest photo stands in for the frame, so both hypotheses move to where it was taken.
        moved = int(self.manifolds[face].photo_nodes[own.photos[0]])
        rival_node = self.lattice.moved_along(rival_node, node, moved)
        there = self.witnesses(face, moved), self.witnesses(rival, rival_node)
        if not all(each.photos for each in there):
            return 0.0, 0.0
        nats = self.inspector.separation(*there) * (1 - own.gap / (2 * LARGEST_GAP))
        return nats, nats

    def _find_witnesses(self, face: int, node: int, shift: float = 0.0) -> Witnesses:
        """For a hypothesis at `node`, in a frame whose pose is `shift` degrees on from there."""
        manifold = self.manifolds[face]
        photos = manifold.stencil.photos[node, :2][manifold.stencil.gap[node, :2] <= LARGEST_GAP]
        azimuths, elevations = manifold.views[photos].T
        azimuth, elevation = (angles[node] for angles in self.lattice.nodes)
        offsets = turn(azimuth + shift, azimuths) + 1j * np.nan_to_num(elevations - elevation)
        return Witnesses(face, tuple(photos.tolist()), tuple(offsets.round().tolist()))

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
            # No regular part repeats after 77°, and one that does looks the same at any turn.
            orders = (order for order in range(12, 1, -1) if self._repeats(face, 360 / order))
            always = self._repeats(face, 77) and self._repeats(face, 137)
            self._symmetries[face] = 0 if always else next(orders, 1)
        return self._symmetries[face]

    def _repeats(self, face: int, degrees: float) -> bool:
        manifold = self.manifolds[face]
        start = manifold.photo_nodes[:: max(1, len(manifold.views) // 12)]
        nodes = np.column_stack([start, self.lattice.turned(start, degrees)])
        if self.expected_leads(self.sighting([face, face], nodes))[:, 0, 1].mean() > 0.12:
            return False
        nats = self.separations([face, face], nodes, np.ones((2, 2), bool))
        return bool(np.sort(nats[:, 0, 1])[-2] < 2.0)
