"""All enrolled objects, each with the appearance that its kind of source gets."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from nextview.evidence.backend import Backend, Seeing
from nextview.evidence.confidence import Confidence
from nextview.evidence.mixed import MixedBackend
from nextview.features.choice import Features
from nextview.features.fingerprint import fingerprint
from nextview.imaging.face import Face
from nextview.meshes.backend import MeshBackend
from nextview.meshes.solid import MeshFace
from nextview.photos.backend import PhotoBackend
from nextview.photos.likeness import Likeness, held_out_trials
from nextview.photos.views import UnorderedFace
from nextview.turntable.backend import TurntableBackend
from nextview.turntable.gallery import Gallery
from nextview.turntable.trials import edited_gallery, fit_gallery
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
    def parts(self) -> dict[str, Backend]:
        parts: dict[str, Backend] = {}
        if self.gallery:
            parts["turns"] = TurntableBackend(self.gallery)
        if meshes := [face for face in self.faces if isinstance(face, MeshFace)]:
            parts["meshes"] = MeshBackend(meshes, self.confidences.get("meshes", Confidence()))
        if self.likeness:
            confidence = self.confidences.get("unordered", Confidence())
            parts["unordered"] = PhotoBackend(_unordered(self.faces), self.likeness, confidence)
        return parts

    @cached_property
    def appearance(self) -> Seeing:
        first, *others = self.parts.values()
        return MixedBackend([first, *others]) if others else first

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
        values["confidences"] = {name: vars(each) for name, each in self.confidences.items()}
        return values | {"fingerprint": fingerprint()}, arrays

    def restored(self, faces: Sequence[Face], arrays: Mapping[str, np.ndarray]) -> Objects:
        """With the stored faces, and what was fitted to those that are not in the gallery."""
        likeness = None
        if _unordered(faces):
            strange, slope, traits = (arrays[_LIKENESS + name] for name in Likeness._fields)
            likeness = Likeness(strange, float(slope), traits)
        return replace(self, faces=faces, likeness=likeness)


def confidences_in(values: Mapping[str, Any]) -> dict[str, Confidence]:
    return {name: Confidence(**each) for name, each in values.get("confidences", {}).items()}


def turns_among(faces: Sequence[Face]) -> list[Face]:
    return [face for face in faces if face.kind == "photos"]


def _unordered(faces: Sequence[Face]) -> list[UnorderedFace]:
    return [face for face in faces if isinstance(face, UnorderedFace)]
