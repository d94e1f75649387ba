"""All enrolled objects, each with the appearance that its kind of source gets."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from nextview.checking.confidence import Confidence
from nextview.checking.likeness import Likeness, held_out_trials
from nextview.checking.meshes import MeshAppearance
from nextview.checking.mixed import MixedAppearance, Seeing
from nextview.checking.turns import TurnAppearance
from nextview.checking.unordered import UnorderedAppearance
from nextview.features.choice import Features
from nextview.imaging.face import Face
from nextview.matching.gallery import Gallery
from nextview.matching.solid import MeshFace
from nextview.matching.trials import edited_gallery, fit_gallery
from nextview.matching.unordered import UnorderedFace
from nextview.workers import Work

_LIKENESS = "likeness/"


@dataclass(frozen=True, eq=False)
class Objects:
    features: Features
    """For the photos with angles."""
    faces: Sequence[Face] = ()
    """In the order of enrollment."""
    gallery: Gallery | None = None
    likeness: Likeness | None = None
    confidences: Mapping[str, Confidence] = field(default_factory=dict)
    """What `calibrate` found for "meshes" and for "unordered" photos."""

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def parts(self) -> dict[str, Seeing]:
        parts: dict[str, Seeing] = {}
        if self.gallery:
            parts["turns"] = TurnAppearance(self.gallery)
        if meshes := [face for face in self.faces if isinstance(face, MeshFace)]:
            parts["meshes"] = MeshAppearance(meshes, self.confidences.get("meshes", Confidence()))
        if self.likeness:
            confidence = self.confidences.get("unordered", Confidence())
            parts["unordered"] = UnorderedAppearance(
                _unordered(self.faces), self.likeness, confidence
            )
        return parts

    @cached_property
    def appearance(self) -> Seeing:
        first, *others = self.parts.values()
        return MixedAppearance([first, *others]) if others else first

    @property
    def motion_noise(self) -> Sequence[float] | None:
        noises = [each.motion_noise for each in self.confidences.values()]
        noises += [self.gallery.calibration.motion_noise] if self.gallery else []
        return max((tuple(noise) for noise in noises if noise), default=None)

    def edited(self, faces: Sequence[Face], work: Work) -> Objects:
        gallery, likeness, unordered = None, None, _unordered(faces)
        if turns := turns_among(faces):
            gallery = (
                edited_gallery(self.gallery, turns, work)
                if self.gallery
                else fit_gallery(turns, self.features, work)
            )
        if unordered:
            same = unordered == _unordered(self.faces)
            likeness = (
                self.likeness if same else Likeness.fit(unordered, held_out_trials(unordered))
            )
        return replace(self, faces=faces, gallery=gallery, likeness=likeness)

    def stored(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        values, arrays = self.gallery.stored() if self.gallery else ({}, {})
        if self.likeness:
            arrays |= {_LIKENESS + k: np.asarray(v) for k, v in self.likeness._asdict().items()}
        return values | {"confidences": {k: vars(v) for k, v in self.confidences.items()}}, arrays

    @classmethod
    def restore(
        cls,
        faces: Sequence[Face],
        features: Features,
        values: Mapping[str, Any],
        arrays: Mapping[str, np.ndarray],
    ) -> Objects:
        turns = turns_among(faces)
        gallery = Gallery.restore(turns, features, values, arrays) if turns else None
        likeness = None
        if _unordered(faces):
            strange, slope, traits = (arrays[_LIKENESS + name] for name in Likeness._fields)
            likeness = Likeness(strange, float(slope), traits)
        confidences = {
            name: Confidence(**each) for name, each in values.get("confidences", {}).items()
        }
        return cls(features, faces, gallery, likeness, confidences)


def turns_among(faces: Sequence[Face]) -> list[Face]:
    return [face for face in faces if face.kind == "photos"]


def _unordered(faces: Sequence[Face]) -> list[UnorderedFace]:
    return [face for face in faces if isinstance(face, UnorderedFace)]
