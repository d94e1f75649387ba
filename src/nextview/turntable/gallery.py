"""Every face's manifold, and what can be asked of them together."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nextview.features.choice import Features
from nextview.imaging.face import Face, lattice_for, spans
from nextview.inference.evidence import owners_of
from nextview.turntable.calibration import Calibration
from nextview.turntable.eigenspace import Eigenspace
from nextview.turntable.fitting import Embedding
from nextview.turntable.manifold import Manifold
from nextview.turntable.near_duplicates import NearDuplicates
from nextview.turntable.periods import repeats
from nextview.turntable.shortlist import Shortlister, Sighting, expected_margins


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
        self.embeddings, self.calibration, self.fitted_faces = (
            embeddings,
            calibration,
            fitted_faces,
        )
        self.enrolled_calibration = enrolled_calibration or calibration
        """As it was before any calibration on the user's rig."""
        self.lattice = lattice_for(faces)
        self.owners = owners_of(faces)[1]
        noise = np.array(calibration.noise, np.float32)
        weights = eigenspace.channel_weights / eigenspace.channel_weights.sum()
        self._repeats: dict[int, list[int]] = {}
        self.manifolds = [
            Manifold(np.ascontiguousarray(each.points), face.views, self.lattice, noise, weights)
            for face, each in zip(faces, embeddings, strict=True)
        ]

    def __reduce__(self) -> tuple[Any, ...]:
        return Gallery.restore, (self.faces, self.features, *self.stored())

    def calibrated(self, calibration: Calibration) -> Gallery:
        parts = self.faces, self.features, self.eigenspace, self.embeddings
        return Gallery(*parts, calibration, self.fitted_faces, self.enrolled_calibration)

    def stored(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        values = {
            "calibration": vars(self.calibration),
            "enrolled_calibration": vars(self.enrolled_calibration),
            "fitted_faces": self.fitted_faces,
        }
        by_photo = {
            field.name: np.concatenate([getattr(each, field.name) for each in self.embeddings])
            for field in fields(Embedding)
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
            Embedding(arrays["points"][photos], arrays["placements"][photos])
            for photos in spans(len(face.views) for face in faces)
        ]
        now, enrolled = (
            Calibration.restore(values[key]) for key in ("calibration", "enrolled_calibration")
        )
        return cls(faces, features, eigenspace, embeddings, now, values["fitted_faces"], enrolled)

    def reproduces_itself(self) -> bool:
        """Whether the features still put a photo where they did at enrollment."""
        vector = self.features.vector(self.faces[0].crops[0])
        if vector.shape != self.eigenspace.mean.shape:
            return False
        return (
            np.square(self.eigenspace.project(vector) - self.embeddings[0].points[0]).sum() < 0.02
        )

    @cached_property
    def shortlist(self) -> Shortlister:
        return Shortlister(self.manifolds, len(self.calibration.noise))

    @cached_property
    def near_duplicates(self) -> NearDuplicates:
        return NearDuplicates(self.faces, self.manifolds, self.features.ends_with_color)

    def repeats(self, face: int) -> list[int]:
        if face not in self._repeats:
            self._repeats[face] = repeats(self.manifolds[face])
        return self._repeats[face]

    def point_of(self, rgba: NDArray[np.uint8]) -> NDArray[np.float32]:
        vector = self.features.vector(rgba)
        return self.eigenspace.project(
            self.features.stacked([vector], len(self.eigenspace.mean))[0]
        )

    def sighting(self, faces: Sequence[int], nodes: NDArray[np.intp]) -> Sighting:
        """The predictions at `nodes`, (views, hypotheses), one face for each hypothesis."""
        channels = len(self.calibration.noise)
        means = np.zeros((*nodes.shape, channels, self.eigenspace.basis.shape[1]), np.float32)
        variance = np.empty((*nodes.shape, channels), np.float32)
        for column, (face, own) in enumerate(zip(faces, nodes.T.copy(), strict=True)):
            manifold = self.manifolds[face]
            means[:, column], variance[:, column] = (
                manifold.means(own),
                manifold.variance.take(own, 0),
            )
        return Sighting(means, variance)

    def expected_margins(self, sighting: Sighting) -> NDArray[np.float32]:
        return expected_margins(*sighting, self.eigenspace.channel_weights)

    def placement(self, face: int, node: int | np.intp) -> NDArray[np.float32]:
        """The enrolled log size and sideways position; NaN where they mean nothing."""
        stencil = self.manifolds[face].stencil
        return stencil.weights[node] @ self.embeddings[face].placements[stencil.photos[node]]
