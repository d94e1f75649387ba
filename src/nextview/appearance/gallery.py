"""The default appearance model: every face's manifold, and what can be asked of them together."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import permutations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nextview.appearance import detail
from nextview.appearance.calibration import Calibration, calibrate_on_trials
from nextview.appearance.eigenspace import Eigenspace
from nextview.appearance.evidence import FrameEvidence
from nextview.appearance.face import Face, owners_of, spans
from nextview.appearance.features import Features
from nextview.appearance.fitting import Embedding, embed, fit, lattice_for
from nextview.appearance.kinship import Kinship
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
        self.manifolds = []
        for face, embedding in zip(faces, embeddings, strict=True):
            channels = len(noise) - (face.kind == "bare" and features.ends_with_color)
            points = np.ascontiguousarray(embedding.points[:, :channels])
            self.manifolds.append(Manifold(points, face.views, self.lattice, noise[:channels]))
        self._symmetries: dict[int, int] = {}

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
        return values, {
            **vars(self.eigenspace),
            "points": np.concatenate([each.points for each in self.embeddings]),
            "placements": np.concatenate([each.placements for each in self.embeddings]),
        }

    @classmethod
    def restore(
        cls,
        faces: Sequence[Face],
        features: Features,
        values: Mapping[str, Any],
        arrays: Mapping[str, np.ndarray],
    ) -> Gallery:
        eigenspace = Eigenspace(arrays["mean"], arrays["basis"], arrays["bounds"])
        embeddings = [
            Embedding(arrays["points"][photos], arrays["placements"][photos])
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
            np.square(self.eigenspace.project(vector) - self.embeddings[0].points[0]).sum() < 1e-3
        )

    @cached_property
    def shortlist(self) -> Shortlister:
        return Shortlister(self.manifolds, len(self.calibration.noise))

    @cached_property
    def kinship(self) -> Kinship:
        return Kinship(self.faces, self.manifolds)

    @cached_property
    def inspector(self) -> detail.Inspector:
        return detail.Inspector(self.faces)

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

    def leads(
        self, faces: Sequence[int], nodes: NDArray[np.intp]
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """(views, truth, rival): the expected leads, and the part of them that is believed."""
        leads = expected_leads(self.sighting(faces, nodes))
        believed = leads * trust(leads)
        least, azimuths = leads.min(axis=0).tolist(), self.lattice.nodes[0][nodes[0]].tolist()
        for own, rival in permutations(range(len(faces)), 2):
            bond = self.kinship.bond(faces[own], faces[rival], least[own][rival])
            if bond and abs(turn(azimuths[own] + bond.turn, azimuths[rival])) < _SAME_SIDE:
                photos = self.manifolds[faces[own]].stencil.photos[nodes[:, own], 0]
                believed[:, own, rival] = np.minimum(
                    believed[:, own, rival], bond.most_leads[photos]
                )
        return leads, np.minimum(believed, believed.swapaxes(1, 2))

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
        for view, own, rival in np.argwhere(np.triu(closely & (believed < ALIKE), 1)).tolist():
            pair = [(faces[i], int(nodes[view, i])) for i in (own, rival)]
            found = self._detail_separation(*pair)
            nats[view, own, rival] += found
            nats[view, rival, own] += found
        return nats

    def _detail_separation(self, own: tuple[int, int], rival: tuple[int, int]) -> float:
        # The nearest photo stands in for the frame, so both hypotheses move to where it was taken.
        (face, node), (rival_face, rival_node) = own, rival
        manifold = self.manifolds[face]
        gap = float(manifold.stencil.gap[node, 0])
        if gap > detail.LARGEST_GAP:
            return 0.0
        moved = manifold.photo_nodes[manifold.stencil.photos[node, 0]]
        rival_node = self.lattice.moved_along(rival_node, node, moved)
        witnesses = self.witnesses(face, moved), self.witnesses(rival_face, rival_node)
        if not all(each.photos for each in witnesses):
            return 0.0
        return self.inspector.separation(*witnesses) * (1 - gap / (2 * detail.LARGEST_GAP))

    def witnesses(self, face: int, node: int) -> detail.Witnesses:
        return detail.Witnesses.at(face, self.manifolds[face].stencil, node)

    def placement(self, face: int, nodes: NDArray[np.intp]) -> NDArray[np.float64]:
        """(nodes, 2): the enrolled log size and sideways position; NaN where they mean nothing."""
        stencil, placements = self.manifolds[face].stencil, self.embeddings[face].placements
        return np.einsum("nk,nkp->np", stencil.weights[nodes], placements[stencil.photos[nodes]])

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
        if expected_leads(self.sighting([face, face], nodes))[:, 0, 1].mean() > 0.12:
            return False
        nats = self.separations([face, face], nodes, np.ones((2, 2), bool))
        return bool(np.sort(nats[:, 0, 1])[-2] < 2.0)
