"""Enrolled photos for the page, as data URIs."""

from __future__ import annotations

import base64
import io
from typing import NamedTuple

import numpy as np
from PIL import Image

from nextview.checking import marks
from nextview.geometry.view import View
from nextview.imaging.face import Face
from nextview.report.facts import Pair, Side
from nextview.report.survey import STEP, Survey

_THUMBNAIL, _COMPARED = 96, 320


class Shot(NamedTuple):
    side: Side
    view: View
    """Where the photo was taken, in the object's own angles."""
    uri: str
    rings: int


class _Found(NamedTuple):
    side: Side
    view: View
    rgba: marks.Rgba
    spots: list[marks.Spot]


class Album:
    def __init__(self, survey: Survey) -> None:
        self._faces, self._marker = survey.gallery.faces, marks.Marker(survey.gallery.faces)
        self._survey = survey
        self._usual = View(30, survey.elevations[(len(survey.elevations) - 1) // 2])

    def thumbnail(self, face: Face) -> str:
        return _uri(marks.thumbnail(face, _nearest(face, self._usual), _THUMBNAIL))

    def compared(self, pair: Pair) -> list[Shot]:
        """Both objects from a view that tells them apart, with their differences ringed."""
        if pair.best_view is None:
            found = self._found(pair, self._usual, ringed=False)
        else:
            # Of the photos around the best view, flawed ones bring extra rings.
            found = min((self._found(pair, view) for view in self._as_good(pair)), key=_clutter)
        return [
            Shot(side, view, _uri(marks.marked(rgba, spots, _COMPARED)), len(spots))
            for side, view, rgba, spots in found
        ]

    def _as_good(self, pair: Pair) -> list[View]:
        best = pair.best_view or self._usual
        row = pair.evidence[self._survey.elevations.index(best.elevation)]
        column = round(best.azimuth / STEP)
        least = min(row[column], self._survey.needed)
        steps = (by for by in (0, -1, 1, -2, 2, -3, 3) if row[(column + by) % len(row)] >= least)
        return [View(best.azimuth + by * STEP, best.elevation) for by in steps]

    def _found(self, pair: Pair, near: View, ringed: bool = True) -> list[_Found]:
        first = self._faces[pair.first.index]
        view = _view_of(first, _nearest(first, near))
        sights = (pair.first, view), (pair.second, View(view.azimuth + pair.turn, view.elevation))
        found = []
        for (side, wanted), rival in zip(sights, reversed(sights), strict=True):
            face = self._faces[side.index]
            photo = _nearest(face, wanted)
            rgba = face.crops[photo]
            spots = self._marker.spots(rgba, _aspect(*rival)) if ringed else []
            found.append(_Found(side, _view_of(face, photo), rgba, spots))
        return found


def _clutter(found: list[_Found]) -> tuple[int, int]:
    """First the photos that have no ring, then the rings."""
    return sum(not each.spots for each in found), sum(len(each.spots) for each in found)


def _aspect(side: Side, view: View) -> marks.Aspect:
    return marks.Aspect(side.index, view.azimuth, _height(view))


def _height(view: View) -> float:
    return np.nan if view.elevation is None else view.elevation


def _nearest(face: Face, view: View) -> int:
    if face.kind == "unordered":
        return 0
    return marks.nearest_photos(face, view.azimuth, _height(view))[0]


def _view_of(face: Face, photo: int) -> View:
    azimuth, elevation = face.views[photo]
    return View(azimuth, None if np.isnan(elevation) else elevation)


def _uri(rgba: marks.Rgba) -> str:
    file = io.BytesIO()
    Image.fromarray(rgba).save(file, "WEBP", quality=82)
    return f"data:image/webp;base64,{base64.b64encode(file.getvalue()).decode()}"
