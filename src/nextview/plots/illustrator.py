"""Enrolled photos as thumbnails, and rings around what tells objects apart. All are RGBA."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from nextview.errors import OptionError, choices
from nextview.geometry.angles import seen_azimuth
from nextview.geometry.view import View
from nextview.imaging.face import Face
from nextview.imaging.types import Cutout, Rgba
from nextview.inference.evidence import ANYWHERE
from nextview.model import Model
from nextview.model.edits import photo_called
from nextview.recognition.result import Candidate, Result, Status
from nextview.turntable.marks import Aspect, Marker, Spot, marked, nearest_photos, thumbnail

if TYPE_CHECKING:
    from nextview.ambiguity import Pair

_RIVALS, _EVIDENCE_SIDE, _LIKENESS_SIDE, _PAIR_SIDE = 2, 288, 384, 320
_GLANCE_SIDE, _MOST_TRIED = 48, 72
_SLACK = 35.0
"""Degrees by which a few turns by hand may have missed."""


class Shot(NamedTuple):
    """One frame of a recognition."""

    number: int
    view: View | None
    cutout: Cutout
    """`Recognizer.cutout` after that frame."""


class Comparison(NamedTuple):
    """The shot that speaks most against one candidate."""

    label: str
    number: int
    rings: list[tuple[float, float, float]]
    """Each one's x, y and radius, in the frame's pixels."""
    seen: Rgba
    enrolled: Rgba


class RingedPhoto(NamedTuple):
    view: View
    """Where it was taken, in the object's own angles."""
    rgba: Rgba
    rings: int


class Illustrator:
    """Draws from a model as it is now. Threads can share one."""

    def __init__(self, model: Model) -> None:
        self._faces, self._marker = model.faces, Marker(model.faces)
        self._index: dict[tuple[str, str | None], int] = {}
        for index, face in enumerate(self._faces):
            self._index.setdefault((face.label, None), index)
            self._index.setdefault((face.label, face.name), index)

    def photo(
        self, label: str, face: str | None = None, at: View | int | str = 0, side: int = 128
    ) -> Rgba:
        """The enrolled photo that is nearest to the view `at`, or that has this index or name."""
        if (label, face) not in self._index:
            names = [str(each) for each in self._faces]
            raise OptionError(f"No such object or face is enrolled. {choices(label, names)}")
        if isinstance(at, str):
            own = [each for each in self._faces if each.label == label]
            return thumbnail(*photo_called(own, at), side)
        index = self._index[label, face]
        photo = self._nearest(_aspect_at(index, at)) if isinstance(at, View) else at
        if not 0 <= photo < (count := len(self._faces[index].views)):
            raise OptionError(f"{label} has {count} photos, counted from 0.")
        return thumbnail(self._faces[index], photo, side)

    def likeness(self, candidate: Candidate, shot: Shot) -> Rgba:
        """The candidate from the side that is most like the shot."""
        face = self._face_of(candidate)
        if candidate.azimuth is not None:
            return thumbnail(face, self._nearest(self._aspect(candidate, shot)), _LIKENESS_SIDE)
        seen = marked(shot.cutout.rgba, [], _GLANCE_SIDE).astype(int)
        photos = range(0, len(face.views), 1 + len(face.views) // _MOST_TRIED)
        best = min(photos, key=lambda p: np.abs(seen - thumbnail(face, p, _GLANCE_SIDE)).sum())
        return thumbnail(face, best, _LIKENESS_SIDE)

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

    def pair(self, pair: Pair, near: View) -> list[RingedPhoto]:
        """Both objects of a report's pair, from about this view of the first."""
        photo = self._nearest(_aspect_at(pair.first.index, near))
        view = _view_of(self._faces[pair.first.index], photo)
        turned = View(view.azimuth + pair.turn, view.elevation)
        first, second = _aspect_at(pair.first.index, view), _aspect_at(pair.second.index, turned)
        photos = []
        for own, rival in (first, second), (second, first):
            face, photo = self._faces[own.face], self._nearest(own)
            rgba = face.crops[photo]
            spots = self._marker.spots(rgba, rival) if pair.best_view else []
            ringed = marked(rgba, spots, _PAIR_SIDE)
            photos.append(RingedPhoto(_view_of(face, photo), ringed, len(spots)))
        return photos

    def _against(
        self, rival: Candidate, shots: Sequence[Shot], own: Sequence[Aspect | None]
    ) -> Comparison:
        found = []
        for shot, own_aspect in zip(shots, own, strict=True):
            aspect = self._aspect(rival, shot)
            spots = self._marker.spots(shot.cutout.rgba, aspect, own_aspect)
            found.append((spots[0].strength if spots else 0, shot, aspect, spots))
        _, shot, aspect, spots = max(found, key=lambda each: each[0])
        return Comparison(
            rival.label,
            shot.number,
            rings=[_in_frame(spot, shot.cutout) for spot in spots],
            seen=marked(shot.cutout.rgba, spots, _EVIDENCE_SIDE),
            enrolled=thumbnail(self._face_of(rival), self._nearest(aspect), _EVIDENCE_SIDE),
        )

    def _aspect(self, candidate: Candidate, shot: Shot) -> Aspect:
        face, view = self._index[candidate.label, candidate.face], shot.view
        if view is None or candidate.azimuth is None:
            return self._marker.settled(shot.cutout.rgba, Aspect(face, 0.0), ANYWHERE)
        expected = View(seen_azimuth(candidate.azimuth, view.azimuth), view.elevation)
        return self._marker.settled(shot.cutout.rgba, _aspect_at(face, expected), _SLACK)

    def _face_of(self, candidate: Candidate) -> Face:
        return self._faces[self._index[candidate.label, candidate.face]]

    def _nearest(self, aspect: Aspect) -> int:
        return nearest_photos(self._faces[aspect.face], aspect.azimuth, aspect.elevation)[0]


def _aspect_at(face: int, view: View) -> Aspect:
    return Aspect(face, view.azimuth, math.nan if view.elevation is None else view.elevation)


def _view_of(face: Face, photo: int) -> View:
    azimuth, elevation = face.views[photo]
    return View(azimuth, None if np.isnan(elevation) else elevation)


def _in_frame(spot: Spot, cutout: Cutout) -> tuple[float, float, float]:
    left, top, right, _ = cutout.box
    scale = (right - left) / cutout.rgba.shape[1]
    return left + (spot.x + 0.5) * scale, top + (spot.y + 0.5) * scale, spot.radius * scale
