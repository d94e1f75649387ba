"""One frame, matched against the gallery and checked against its best match."""

from __future__ import annotations

from functools import cached_property

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from nextview.checking.colors import ColorFit, color_fit
from nextview.checking.fitted import Odds, fitted
from nextview.checking.measurements import measurements
from nextview.checking.references import References, ReferenceViews
from nextview.geometry.view import View
from nextview.imaging.frame import box_of, in_frame
from nextview.imaging.normalize import focus, in_cutout
from nextview.imaging.types import Cutout
from nextview.matching.gallery import Gallery
from nextview.matching.placement import placement
from nextview.matching.scores import Match

_BLURRED = 0.45
_STRANGE = -1.0
_CLEARLY = 0.2


class Look:
    """It depends on no other frame, and only keeps what it has worked out.

    `faces` are those to match it against, in place of the gallery's shortlist.
    """

    def __init__(
        self,
        gallery: Gallery,
        views: ReferenceViews,
        cutout: Cutout,
        view: View | None = None,
        faces: list[int] | None = None,
    ) -> None:
        self.gallery, self.cutout, self.view = gallery, cutout, view
        self._roll = view.roll if view else 0.0
        self.box = box_of(cutout, self._roll)
        self.match = match = Match(gallery, gallery.point_of(cutout.rgba), faces)
        self.comparison = views.compare(cutout.rgba)
        self.measurements = measurements(gallery, match, self.comparison)
        self.is_blurred = focus(cutout.rgba) < gallery.focus_near(match.face, match.node) - _BLURRED
        self._color_fits: dict[tuple[int, int], ColorFit] = {}

    @cached_property
    def odds(self) -> Odds:
        odds = fitted().network.odds(self.measurements)
        return odds._replace(proposed=odds.proposed + self.gallery.calibration.familiarity)

    @property
    def is_strange(self) -> bool:
        """Whether it likely shows something other than its best match."""
        return self.odds.proposed < _STRANGE and not self.is_blurred

    @cached_property
    def is_mirrored(self) -> bool:
        """Whether its mirror image fits the best match clearly better."""
        point = self.gallery.point_of(cv2.flip(self.cutout.rgba, 1))
        best = self.gallery.manifolds[self.match.face].score(point).max()
        return bool(best > self.match.best + _CLEARLY)

    def references(self, face: int, node: int) -> References:
        return References.around(face, self.gallery.manifolds[face].stencil, node)

    def color_fit(self, references: References) -> ColorFit:
        key, comparison = (references.face, references.photos[0]), self.comparison
        if key not in self._color_fits:
            patches = comparison.frame, comparison.views.patch(*key)
            self._color_fits[key] = color_fit(*patches, comparison.light(*key))
        return self._color_fits[key]

    def placement_surprise(self, face: int) -> NDArray[np.float64]:
        """The frame's log size and sideways position less those enrolled, or NaN."""
        if tuple(self.gallery.faces[face].boxes[0, 4:]) != self.cutout.frame_size:
            return np.full(2, np.nan)
        node = np.array([self.match.believed(face).argmax()])
        return self._placement - self.gallery.placement(face, node)[0]

    def in_frame(self, points: ArrayLike) -> NDArray[np.float64]:
        """From (..., 2) pixels of its patch."""
        frame = self.comparison.frame
        return in_frame(in_cutout(points, frame.extent, frame.side), self.cutout, self._roll)

    @cached_property
    def _placement(self) -> NDArray[np.float64]:
        cutout = self.cutout
        return np.array(placement(cutout.rgba, np.array([*cutout.box, *cutout.frame_size])))
