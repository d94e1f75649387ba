"""Pictures for people: enrolled photos as thumbnails, and rings around telling differences.

    marker = Marker(model.faces)
    spots = marker.spots(cutout.rgba, rival=Aspect(3, 120.0), own=Aspect(0, 120.0))
    picture = marked(cutout.rgba, spots, side=256)

Every picture is RGBA with a transparent backdrop, and keeps the object's proportions.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.geometry.angles import view_distance
from nextview.imaging.face import Face
from nextview.imaging.normalize import extent_of, in_cutout
from nextview.imaging.types import Rgba
from nextview.turntable.references import FINE_STEP, Comparison, ReferenceViews
from nextview.turntable.residual import differences

_FAINTEST = 16
"""Gray levels. Sensor noise and the warp leave less than this."""
_MOST_SPOTS, _MOST_PHOTOS_TRIED = 3, 72
_RING, _HALO = (255, 0, 170, 255), (255, 255, 255, 255)
_MARGIN = 0.07


class Aspect(NamedTuple):
    """One side of an enrolled face, in the object's own angles."""

    face: int
    """An index into the model's faces."""
    azimuth: float
    elevation: float = math.nan
    """NaN matches any."""


class Spot(NamedTuple):
    """A circle around a difference, in the cut-out's pixels."""

    x: float
    y: float
    radius: float
    strength: int
    """The gray levels that the rival's photos leave unexplained."""


class Marker:
    """Finds where a cut-out differs from enrolled photos. Threads can share one."""

    def __init__(self, faces: Sequence[Face]) -> None:
        self._faces, self._views = faces, ReferenceViews(faces)

    def spots(self, rgba: Rgba, rival: Aspect, own: Aspect | None = None) -> list[Spot]:
        """Where `rgba` differs from `rival`, strongest first; empty if it does not.

        What `own` cannot explain either, such as a highlight or a finger, is left out.
        """
        frame = self._views.compare(rgba)
        levels = self._unexplained(frame, rival)
        if own is not None:
            excused = cv2.dilate(self._unexplained(frame, own), np.ones((5, 5), np.uint8))
            levels = np.asarray(cv2.subtract(levels, excused), np.uint8)
        strong = (levels >= max(_FAINTEST, levels.max() // 2)).astype(np.uint8)
        # The two rims of a hole are one difference.
        joined = cv2.dilate(strong, np.ones((len(levels) // 16,) * 2, np.uint8))
        count, regions = cv2.connectedComponents(joined)
        spots = []
        for region in range(1, count):
            rows, columns = np.nonzero((regions == region) & (strong > 0))
            points = in_cutout(np.column_stack([columns, rows]), extent_of(rgba), len(levels))
            (x, y), radius = cv2.minEnclosingCircle(points.astype(np.float32))
            spots.append(Spot(x, y, radius, int(levels[rows, columns].max())))
        return sorted(spots, key=lambda spot: -spot.strength)[:_MOST_SPOTS]

    def settled(self, rgba: Rgba, aspect: Aspect, slack: float) -> Aspect:
        """The pose of the photo that fits `rgba` best, within `slack` degrees of `aspect`."""
        face, small = self._faces[aspect.face], marked(rgba, [], 64)
        gaps = view_distance(aspect.azimuth, aspect.elevation, *face.views.T)
        near = np.argsort(gaps)[: np.clip((gaps <= slack).sum(), 1, _MOST_PHOTOS_TRIED)].tolist()
        # Compared in proportion: stretching and warping would hide just the turn that is sought.
        best = min(near, key=lambda p: cv2.norm(small, thumbnail(face, p, len(small)), cv2.NORM_L1))
        return Aspect(aspect.face, *face.views[best].tolist())

    def _unexplained(self, frame: Comparison, aspect: Aspect) -> NDArray[np.uint8]:
        photos = nearest_photos(self._faces[aspect.face], aspect.azimuth, aspect.elevation)
        maps = [
            differences(frame.frame, frame.likeness((aspect.face, photo)).patch) for photo in photos
        ]
        return np.asarray(np.min(maps, axis=0), np.uint8)


def nearest_photos(face: Face, azimuth: float, elevation: float = math.nan) -> list[int]:
    """The photo nearest to a pose, and the next one if that is near enough to compare with."""
    gaps = view_distance(azimuth, elevation, face.views[:, 0], face.views[:, 1])
    first, *others = np.argsort(gaps, kind="stable")[:2].tolist()
    return [first, *(photo for photo in others if gaps[photo] <= FINE_STEP)]


def thumbnail(face: Face, photo: int, side: int) -> Rgba:
    """An enrolled photo, centered in a (side, side, 4) picture."""
    return marked(face.crops[photo], [], side)


def marked(rgba: Rgba, spots: Sequence[Spot], side: int) -> Rgba:
    """The cut-out centered in a (side, side, 4) picture, with a ring around each spot."""
    height, width = rgba.shape[:2]
    scale = side * (1 - 2 * _MARGIN) / max(height, width)
    size = max(1, round(width * scale)), max(1, round(height * scale))
    left, top = (side - size[0]) // 2, (side - size[1]) // 2
    picture = np.zeros((side, side, 4), np.uint8)
    picture[top : top + size[1], left : left + size[0]] = cv2.resize(
        cv2.cvtColor(rgba, cv2.COLOR_RGBA2mRGBA),
        size,
        interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR,
    )
    line = max(1, round(side / 100))
    for color, thickness in ((_HALO, line + 2), (_RING, line)):
        for spot in spots:
            center = round(left + (spot.x + 0.5) * scale), round(top + (spot.y + 0.5) * scale)
            radius = round(spot.radius * scale + side / 24)
            cv2.circle(picture, center, radius, color, thickness, cv2.LINE_AA)
    return np.asarray(cv2.cvtColor(picture, cv2.COLOR_mRGBA2RGBA), np.uint8)
