"""Thumbnails of the candidates, and the evidence for a verdict."""

from __future__ import annotations

import base64
import io
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from nextview import Candidate, Result, Status, View
from nextview.checking.marks import Aspect, Marker, Spot, marked, nearest_photos, thumbnail
from nextview.errors import choices
from nextview.geometry.angles import seen_azimuth
from nextview.imaging.face import Face
from nextview.imaging.read import read_image
from nextview.imaging.types import Cutout, ImageLike
from nextview.inference.evidence import ANYWHERE
from nextview.web.limits import Refusal
from nextview.web.schemas import Comparison, Ring

_RIVALS, _EVIDENCE_SIDE, _THUMBNAIL_SIDE, _LIKENESS_SIDE = 2, 288, 128, 384
_GLANCE_SIDE, _MOST_TRIED = 48, 72
_SLACK = 35.0
"""Degrees by which a few turns by hand may have missed."""


class Shot(NamedTuple):
    number: int
    view: View | None
    cutout: Cutout


class Finding(NamedTuple):
    shot: Shot
    rival: Aspect
    spots: list[Spot]


class Illustrator:
    def __init__(self, faces: Sequence[Face]) -> None:
        self._faces, self._marker = faces, Marker(faces)
        self._index: dict[tuple[str, str | None], int] = {}
        for index, face in enumerate(faces):
            self._index.setdefault((face.label, None), index)
            self._index[face.label, face.name] = index

    def likeness(self, candidate: Candidate, shot: Shot) -> bytes:
        """The candidate from the side that is most like the shot."""
        face = self._face_of(candidate)
        if candidate.azimuth is not None:
            return self._photo(self._aspect(candidate, shot), _LIKENESS_SIDE)
        seen = marked(shot.cutout.rgba, [], _GLANCE_SIDE).astype(int)
        photos = range(0, len(face.views), 1 + len(face.views) // _MOST_TRIED)
        best = min(photos, key=lambda p: np.abs(seen - thumbnail(face, p, _GLANCE_SIDE)).sum())
        return _encoded(thumbnail(face, best, _LIKENESS_SIDE))

    def thumbnail(
        self, label: str, face: str | None, azimuth: float, photo: int | None = None
    ) -> bytes:
        """The photo of this index, or else the one nearest to the azimuth."""
        if (label, face) not in self._index:
            names = [str(each) for each in self._faces]
            raise Refusal(404, f"No such object or face is enrolled. {choices(label, names)}")
        index = self._index[label, face]
        if photo is None:
            return self._photo(Aspect(index, azimuth), _THUMBNAIL_SIDE)
        if photo >= (count := len(self._faces[index].views)):
            raise Refusal(404, f"{label} has {count} photos, counted from 0.")
        return _encoded(thumbnail(self._faces[index], photo, _THUMBNAIL_SIDE))

    def evidence(self, result: Result, shots: Sequence[Shot]) -> list[Comparison]:
        """What speaks against the runners-up; for a stranger, against the best guess."""
        best, *rivals = result.candidates[: 1 + _RIVALS]
        # Pixels can be compared only with photos that were taken all around on a rig.
        if not shots or self._face_of(best).kind != "photos":
            return []
        rivals = [rival for rival in rivals if self._face_of(rival).kind == "photos"]
        if result.status is Status.UNKNOWN:
            return [self._against(best, shots, [None] * len(shots))]
        own = [self._aspect(best, shot) for shot in shots]
        return [self._against(rival, shots, own) for rival in rivals]

    def _face_of(self, candidate: Candidate) -> Face:
        return self._faces[self._index[candidate.label, candidate.face]]

    def _against(
        self, rival: Candidate, shots: Sequence[Shot], own: Sequence[Aspect | None]
    ) -> Comparison:
        findings = []
        for shot, own_aspect in zip(shots, own, strict=True):
            aspect = self._aspect(rival, shot)
            spots = self._marker.spots(shot.cutout.rgba, aspect, own_aspect)
            findings.append(Finding(shot, aspect, spots))
        shot, aspect, spots = max(findings, key=lambda f: f.spots[0].strength if f.spots else 0)
        return Comparison(
            label=rival.label,
            view=shot.number,
            rings=[_in_frame(spot, shot.cutout) for spot in spots],
            seen=_data_url(_encoded(marked(shot.cutout.rgba, spots, _EVIDENCE_SIDE))),
            enrolled=_data_url(self._photo(aspect, _EVIDENCE_SIDE)),
        )

    def _aspect(self, candidate: Candidate, shot: Shot) -> Aspect:
        face, view = self._index[candidate.label, candidate.face], shot.view
        if view is None or candidate.azimuth is None:
            return self._marker.settled(shot.cutout.rgba, Aspect(face, 0.0), ANYWHERE)
        azimuth = seen_azimuth(candidate.azimuth, view.azimuth)
        expected = Aspect(face, azimuth, math.nan if view.elevation is None else view.elevation)
        return self._marker.settled(shot.cutout.rgba, expected, _SLACK)

    def _photo(self, aspect: Aspect, side: int) -> bytes:
        face = self._faces[aspect.face]
        photo = nearest_photos(face, aspect.azimuth, aspect.elevation)[0]
        return _encoded(thumbnail(face, photo, side))


def png(image: ImageLike) -> bytes:
    return _encoded(read_image(image).rgb)


def _encoded(pixels: np.ndarray) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG", compress_level=1)
    return file.getvalue()


def _data_url(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def _in_frame(spot: Spot, cutout: Cutout) -> Ring:
    left, top, right, _ = cutout.box
    scale = (right - left) / cutout.rgba.shape[1]
    x, y = left + (spot.x + 0.5) * scale, top + (spot.y + 0.5) * scale
    return Ring(x=x, y=y, radius=spot.radius * scale)
