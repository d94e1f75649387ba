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
from nextview.photos.face import UnorderedFace
from nextview.turntable.backend import TurntableBackend
from nextview.turntable.gallery import Gallery
from nextview.turntable.trials import edited_gallery, fit_gallery
from nextview.workers import Work


@dataclass(frozen=True, eq=False)
class Objects:
    features: Features
    """For the photos with angles."""
    faces: Sequence[Face] = ()
    """In the order of enrollment."""
    gallery: Gallery | None = None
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
        if unordered := unordered_among(self.faces):
            confidence = self.confidences.get("unordered", Confidence())
            parts["unordered"] = PhotoBackend(unordered, confidence)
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
        gallery = None
        if turns := turns_among(faces):
            gallery = (
                edited_gallery(self.gallery, turns, work)
                if self.gallery
                else fit_gallery(turns, self.features, work)
            )
        return replace(self, faces=faces, gallery=gallery)

    def stored(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        values, arrays = self.gallery.stored() if self.gallery else ({}, {})
        values["confidences"] = {name: vars(each) for name, each in self.confidences.items()}
        return values | {"fingerprint": fingerprint()}, arrays


def confidences_in(values: Mapping[str, Any]) -> dict[str, Confidence]:
    return {name: Confidence(**each) for name, each in values.get("confidences", {}).items()}


def turns_among(faces: Sequence[Face]) -> list[Face]:
    return [face for face in faces if face.kind == "photos"]


def unordered_among(faces: Sequence[Face]) -> list[UnorderedFace]:
    return [face for face in faces if isinstance(face, UnorderedFace)]
