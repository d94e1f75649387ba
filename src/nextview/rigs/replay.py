"""A rig that shows photos taken earlier."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from nextview.errors import RigError
from nextview.geometry.angles import seen_azimuth, turn, view_distance
from nextview.geometry.view import View, angles_of
from nextview.imaging.types import ImageLike
from nextview.sources.subject import Photo

TOLERANCE = 1.0
"""Degrees by which a view may miss the nearest photo."""


class ReplayRig:
    """Photos of one object, placed so that its side `azimuth` faces the rig's zero.

    Several photos of one view are shown in turn, in the order given.
    """

    def __init__(self, photos: Sequence[Photo], azimuth: float = 0.0) -> None:
        if not photos:
            raise RigError("There are no photos to replay. Give at least one.")
        self.azimuth = azimuth
        self.shown: list[Photo] = []
        """Every photo grabbed so far."""
        self._photos = photos
        self._views = [photo.view for photo in photos if photo.view]
        if len(self._views) < len(photos):
            raise RigError("Some photos have no view, which a replay needs. Give one to each.")
        self._azimuths, self._elevations = angles_of(self._views).T
        self._rolls = np.array([view.roll for view in self._views])
        self._uses: Counter[int] = Counter()
        self._here: list[int] = []

    @property
    def views(self) -> list[View]:
        """Each view that has a photo, in the rig's frame and in the photos' order."""
        distinct = dict.fromkeys(self._views)
        return [replace(view, azimuth=turn(self.azimuth, view.azimuth)) for view in distinct]

    def can_reach(self, view: View) -> bool:
        return bool(self._misses(view).min() <= TOLERANCE)

    def move(self, view: View, /) -> None:
        misses = self._misses(view)
        if misses.min() > TOLERANCE:
            raise RigError(
                f"No photo of {self._photos[0].label!r} shows the view {view}. "
                "Give the recognizer reachable=rig.views."
            )
        self._here = np.flatnonzero(misses <= misses.min() + 1e-4).tolist()

    def grab(self) -> ImageLike:
        if not self._here:
            raise RigError("The replay stands at no view yet. Move before the first grab.")
        index = min(self._here, key=self._uses.__getitem__)
        self._uses[index] += 1
        self.shown.append(self._photos[index])
        return self._photos[index].image

    def _misses(self, view: View) -> NDArray[np.float64]:
        azimuth = seen_azimuth(self.azimuth, view.azimuth)
        elevation = np.nan if view.elevation is None else view.elevation
        distances = view_distance(self._azimuths, self._elevations, azimuth, elevation)
        return np.hypot(distances, turn(self._rolls, view.roll))
