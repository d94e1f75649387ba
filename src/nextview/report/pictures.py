"""Enrolled photos for the page, as data URIs."""

from __future__ import annotations

import base64
import io
from typing import NamedTuple

import numpy as np
from PIL import Image

from nextview import marks
from nextview.appearance.face import Face
from nextview.geometry.angles import wrap
from nextview.geometry.view import View
from nextview.report.facts import Pair, Side
from nextview.report.survey import Survey

_THUMBNAIL, _COMPARED = 144, 320


class Shot(NamedTuple):
    side: Side
    view: View
    """Where the photo was taken, in the object's own angles."""
    uri: str
    rings: int


class Album:
    def __init__(self, survey: Survey) -> None:
        self._faces, self._marker = survey.gallery.faces, marks.Marker(survey.gallery.faces)
        self._usual = View(30, survey.elevations[(len(survey.elevations) - 1) // 2])

    def thumbnail(self, face: int) -> str:
        photo = _nearest(self._faces[face], self._usual)
        return _uri(marks.thumbnail(self._faces[face], photo, _THUMBNAIL))

    def compared(self, pair: Pair) -> tuple[Shot, Shot]:
        """Both objects from the view that tells them apart best, with their differences ringed."""
        first = self._faces[pair.first.index]
        view = _view_of(first, _nearest(first, pair.best_view or self._usual))
        other = View(wrap(view.azimuth + pair.turn), view.elevation)
        ringed = pair.best_view is not None
        return (
            self._shot(pair.first, view, _aspect(pair.second, other) if ringed else None),
            self._shot(pair.second, other, _aspect(pair.first, view) if ringed else None),
        )

    def _shot(self, side: Side, view: View, rival: marks.Aspect | None) -> Shot:
        face = self._faces[side.index]
        photo = _nearest(face, view)
        rgba = marks.visible(face, photo)
        spots = self._marker.spots(rgba, rival) if rival else []
        picture = marks.marked(rgba, spots, _COMPARED)
        return Shot(side, _view_of(face, photo), _uri(picture), len(spots))


def _aspect(side: Side, view: View) -> marks.Aspect:
    return marks.Aspect(side.index, view.azimuth, _height(view))


def _height(view: View) -> float:
    return np.nan if view.elevation is None else view.elevation


def _nearest(face: Face, view: View) -> int:
    return marks.nearest_photos(face, view.azimuth, _height(view))[0]


def _view_of(face: Face, photo: int) -> View:
    azimuth, elevation = face.views[photo]
    return View(azimuth, None if np.isnan(elevation) else elevation)


def _uri(rgba: marks.Rgba) -> str:
    file = io.BytesIO()
    Image.fromarray(rgba).save(file, "WEBP", quality=82)
    return f"data:image/webp;base64,{base64.b64encode(file.getvalue()).decode()}"
