"""One frame, matched against the gallery and checked against its best match."""

from __future__ import annotations

from functools import cached_property

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from nextview.evidence.calibrator import Odds, calibrator
from nextview.evidence.observation import STRANGE
from nextview.geometry.view import View
from nextview.imaging.frame import box_of, in_frame
from nextview.imaging.normalize import in_cutout
from nextview.imaging.types import Cutout
from nextview.turntable.cues import cues
from nextview.turntable.placement import placement
from nextview.turntable.ranking import Ranking
from nextview.turntable.shared_views import GalleryViews
from nextview.turntable.tolerance import tolerances

_BLURRED = 0.5
_CLEARLY = 0.2
_COVERED = 0.05
"""A share of the patch."""


class TurntableMatch:
    """It depends on no other frame, and only keeps what it has worked out.

    `faces` are those to match it against, in place of the gallery's shortlist.
    """

    def __init__(
        self,
        views: GalleryViews,
        cutout: Cutout,
        view: View | None = None,
        faces: list[int] | None = None,
    ) -> None:
        self.views, self.cutout, self.view = views, cutout, view
        self.gallery = gallery = views.gallery
        self._roll = view.roll if view else 0.0
        self.box = box_of(cutout, self._roll)
        self.ranking = ranking = Ranking(gallery, gallery.point_of(cutout.rgba), faces)
        self.comparison = comparison = views.compare(cutout.rgba)
        self.references = views.shared(*ranking.pose)
        self.cues = cues(gallery, ranking, comparison, self.references)
        focus = comparison.frame.focus + _BLURRED
        self.is_blurred = all(focus < views.patch(each).focus for each in self.references.photos)

    @cached_property
    def odds(self) -> Odds:
        odds = calibrator("turntable").odds(self.cues)
        return odds._replace(known=odds.known + self.gallery.calibration.familiarity)

    @property
    def is_strange(self) -> bool:
        """Whether it likely shows something other than its best match."""
        return self.odds.known < STRANGE and not self.is_blurred

    @property
    def is_covered(self) -> bool:
        """Whether much of it differs from its best match."""
        references, tolerance = self.references, tolerances().alone
        residuals = map(self.comparison.residual, (references.nearest, references))
        return references.are_near and all(tolerance.exceeded(r) > _COVERED for r in residuals)

    @cached_property
    def is_mirrored(self) -> bool:
        """Whether its mirror image fits the best match clearly better."""
        point = self.gallery.point_of(cv2.flip(self.cutout.rgba, 1))
        best = self.gallery.manifolds[self.ranking.face].score(point).max()
        return bool(best > self.ranking.best + _CLEARLY)

    def placement_surprise(self, face: int) -> NDArray[np.float64]:
        """The frame's log size and sideways position less those enrolled, or NaN."""
        if tuple(self.gallery.faces[face].boxes[0, 4:]) != self.cutout.frame_size:
            return np.full(2, np.nan)
        return self._placement - self.gallery.placement(face, self.ranking.believed(face).argmax())

    def in_frame(self, points: ArrayLike) -> NDArray[np.float64]:
        """From (..., 2) pixels of its patch."""
        frame = self.comparison.frame
        return in_frame(in_cutout(points, frame.extent, frame.side), self.cutout, self._roll)

    @cached_property
    def _placement(self) -> NDArray[np.float64]:
        cutout = self.cutout
        return np.array(placement(cutout.rgba, np.array([*cutout.box, *cutout.frame_size])))
