"""Where a frame differs from the object that it is taken for, by more than good photos do."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.evidence.residual import CLEAR, MOST_ALONE, Place, Residual
from nextview.geometry.angles import turn
from nextview.imaging.normalize import without_holes
from nextview.inference.evidence import LISTED, Box, Flaw, HeatMap
from nextview.turntable.match import TurntableMatch
from nextview.turntable.references import SURE_GAP, References
from nextview.turntable.residual import MAP_SIDE
from nextview.turntable.tolerance import tolerances

_UNINSPECTED = 1.0
_PER_DEGREE = 0.25
_ECHO = 1.5
"""Nats that a false difference often has again in the next frame."""
_MOST_AGAIN = 6.0
_STRANGE_AGAIN = 1.5
_LARGE = 0.035
"""The share of the object from which a difference is no dirt."""
_CLEARLY, _GLARE = 2.0, 170.0
"""In limits; and the level that a highlight reaches in all three colors."""
_SAME_COLOR = 45.0
_FARTHEST_LOOK, _FACING = 40.0, 35.0
_BLIND_GAP = 65.0
_RADIUS = 0.4 * MAP_SIDE
_OTHER_TINT, _OTHER_STRETCH = -8.0, 0.09
"""Nats, and the log of a change in the ratio of width to height."""
_STRETCH_PER_DEGREE = 0.006


class _Spot(NamedTuple):
    left: float
    """In cells, from the middle."""
    right: float
    row: int
    color: NDArray[np.float64]


class _Place(NamedTuple):
    azimuth: float
    elevation: float
    spot: _Spot | None
    """`None` for the whole side."""


@dataclass(frozen=True, eq=False)
class TurntableFindings:
    match: TurntableMatch
    references: References
    shared: References
    """Their stand-ins."""
    pose: tuple[float, float] | None
    """`None` if the frame could as well show another side."""
    checked: NDArray[np.bool_]
    fits: bool
    """Whether the frame shows this object well enough to be laid over its photos."""
    marks_tell: bool
    """Whether small marks separate this object from others."""
    inspect: bool
    limit: float

    @property
    def box(self) -> Box:
        return self.match.box

    @property
    def outline(self) -> list[NDArray[np.float64]]:
        alpha = self._likeness[..., 3] // 128
        lines = cv2.findContours(alpha, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        return [self.match.in_frame(line[:, 0]) for line in lines if len(line) > 2]

    @property
    def anomaly(self) -> float | None:
        if not self._can_tell:
            return None
        nats = self._most_nats
        if self.inspect or nats > 0:  # Or else a bound will do, which costs far less.
            nats = min(*self._bounds(), float(self._full_residual.nats.max()))
        return max(math.exp(nats / tolerances().alone.steepness), *self._unlike.values())

    @property
    def heat_map(self) -> HeatMap | None:
        if not self.fits or (anomaly := self.anomaly) is None:
            return None
        scores, corners = self._full_residual.heat_map
        return HeatMap(np.minimum(scores, np.float32(anomaly)), corners)

    @cached_property
    def flaws(self) -> list[Flaw]:
        if self.match.is_blurred:
            return []
        if not self.fits:
            box, telling = self._worst_box(), self.references.are_near
            return [Flaw(box, LISTED + 1, telling, place=self._place(None))]
        whole = self._unlike.items()
        flaws = [Flaw(self.box, MOST_ALONE, True, place=way) for way, far in whole if far > 1]
        if self._residual is not None:
            nats = self._residual.nats
            flaws += [self._flaw(each, nats) for each in self._residual.places(-self._caution)]
        return flaws

    def second_look(self, flaw: Flaw) -> float:
        place = flaw.place
        if self.match.is_blurred:
            return 0.0
        if not isinstance(place, _Place):  # Its color or proportions, which any side shows.
            return _MOST_AGAIN * self.fits * min(max(2 * self._unlike[place] - 1.2, -1), 1)
        azimuth, elevation, _ = self._place(None)
        turned, risen = float(turn(place.azimuth, azimuth)), elevation - place.elevation
        if not math.hypot(turned, risen) <= _FARTHEST_LOOK:
            # A frame that fits nothing cannot be placed either, and a good one outweighs it.
            return -_MOST_AGAIN * (self.fits and not place.spot and math.isnan(place.azimuth))
        if place.spot is None:
            return -_MOST_AGAIN if self.fits else _STRANGE_AGAIN * self.references.are_near
        return self._at_spot(place.spot, turned, risen) if self.fits and self._can_tell else 0.0

    def _at_spot(self, spot: _Spot, turned: float, risen: float) -> float:
        # How far the spot stands out from the axis is not known, so it may have moved less.
        ends = [_aside(x) for x in spot[:2]]
        places = [*spot[:2], *(_RADIUS * math.sin(math.radians(end - turned)) for end in ends)]
        left, right = (round(bound(places) + MAP_SIDE / 2) for bound in (min, max))
        rise = 2 + round(_RADIUS * math.radians(abs(risen) + abs(turned) / 2))
        window = np.s_[max(spot.row - rise, 0) : spot.row + rise + 1, max(left - 2, 0) : right + 3]
        # Where it is known what to look for, less is needed to notice it.
        there = None if self._residual is None else self._residual.nats[window] + self._caution
        nats = 0.0 if there is None else max(float(there.max()), 0)
        if there is not None and nats > _ECHO:
            cells = np.zeros((MAP_SIDE, MAP_SIDE), np.bool_)
            cells[window] = there > max(nats - 2, 0)
            # Something else may cover the place now.
            same = np.abs(self._color(cells) - spot.color).max() < _SAME_COLOR
            return min(2 * (nats - _ECHO), _MOST_AGAIN) * same
        in_sight = min(abs(end - turned) for end in ends) <= max(*map(abs, ends), _FACING)
        return _MOST_AGAIN * (nats / _ECHO - 1) * in_sight

    def _place(self, spot: _Spot | None) -> _Place:
        return _Place(*self.pose or (math.nan, math.nan), spot)

    @property
    def _caution(self) -> float:
        """The nats that a difference needs to be noticed. Far from a photo, warps often fail."""
        # Between heights, one part of an object hides another in ways that no photo shows.
        sure = 0 if self.match.comparison.views.rises(self.references.face) else SURE_GAP
        far = max(self.references.gaps[0] - sure, 0)
        return _UNINSPECTED * (not self.inspect) + _PER_DEGREE * far

    @property
    def _is_checked(self) -> bool:
        """Not if the frame may show a whole side that has no photo, unless that was asked for."""
        face = self.references.face
        has_blind_side = self.match.gallery.manifolds[face].widest_gap > _BLIND_GAP
        return not self.match.is_blurred and (self.inspect or not has_blind_side)

    @property
    def _can_tell(self) -> bool:
        return self.references.are_near and self._is_checked

    @cached_property
    def _most_nats(self) -> float:
        """Often the first comparison clears the frame."""
        for most in self._bounds():
            if most <= 0:
                break
        return most

    def _bounds(self) -> Iterator[float]:
        """On the nats of the worst place, the cheapest first."""
        tolerance = tolerances().alone
        allowed = self._caution + tolerance.steepness * math.log(self.limit)
        for references in self.shared.nearest, self.shared, self.references:
            yield tolerance.bound(self.match.comparison.residual(references)) - allowed

    @cached_property
    def _residual(self) -> Residual | None:
        """`None` if no difference is noticed."""
        return self._full_residual if self._can_tell and self._most_nats > 0 else None

    @cached_property
    def _full_residual(self) -> Residual:
        tolerance, comparison, references = (
            tolerances().alone,
            self.match.comparison,
            self.references,
        )
        held_out = comparison.views.held_out(references.photos[0])
        return self._mapped(
            tolerance.nats(comparison.residual(references), held_out) - self._caution
        )

    def _mapped(self, nats: NDArray[np.float32]) -> Residual:
        cell, steepness = self.match.comparison.frame.side // MAP_SIDE, tolerances().alone.steepness
        residual = Residual(nats, steepness, lambda cells: self.match.in_frame(cells * cell - 0.5))
        return residual.with_limit(self.limit)

    @cached_property
    def _unlike(self) -> dict[object, float]:
        """How far it differs as a whole, in units of what is tolerated."""
        match, face, photos = self.match, self.references.face, self.references.photos
        if not self._is_checked:
            return {"color": 0.0, "proportions": 0.0}
        comparison, own = match.comparison, match.comparison.frame.extent.stretch
        off = own - comparison.views.patch(photos[0]).extent.stretch
        near = self.references.gaps[0]
        if near > SURE_GAP or comparison.views.rises(face):
            off = 0.0
        elif abs(off) > _OTHER_STRETCH / 3:
            change = own - off - comparison.views.patch(photos[1]).extent.stretch
            # Between two photos it changes about evenly, but a corner may come into sight.
            off = abs(off + change * near / self.references.step) - near * _STRETCH_PER_DEGREE
            off = max(off, 0)
        tint = comparison.color_fit(self.shared.photos[0]).tint
        unlike = tint / _OTHER_TINT / self.limit, abs(off) / _OTHER_STRETCH / self.limit
        return dict(zip(("color", "proportions"), unlike, strict=True))

    @property
    def _likeness(self) -> NDArray[np.uint8]:
        return self.match.comparison.likeness(self.references.photos[0]).patch.pixels

    def _flaw(self, found: Place, nats: NDArray[np.float32]) -> Flaw:
        core = found.cells & (nats > found.nats - 2)
        rows, columns = np.nonzero(core)
        left, right = (float(x) + 0.5 - MAP_SIDE / 2 for x in (columns.min(), columns.max()))
        place = self._place(_Spot(left, right, round(rows.mean()), self._color(core)))
        telling = self.marks_tell or self._is_no_dirt(found.cells)
        log_odds = CLEAR if self.inspect and self._is_clear(found, core) else found.log_odds
        return Flaw(found.box, log_odds, telling, _aside((left + right) / 2), place)

    def _is_clear(self, found: Place, core: NDArray[np.bool_]) -> bool:
        """Far over the limit, too small for a finger, and too dark for a highlight."""
        if found.nats < tolerances().alone.steepness * math.log(_CLEARLY):
            return False
        return not self._is_no_dirt(found.cells) and self._color(core).min() < _GLARE

    def _is_no_dirt(self, cells: NDArray[np.bool_]) -> bool:
        """Dirt is small, leaves the shape alone, and takes away nothing but a highlight."""
        frame, likeness = self.match.comparison.frame.pixels, self._likeness
        within = self._pixels(cells)
        area = cv2.countNonZero(within)
        if area > _LARGE * cv2.countNonZero(without_holes(frame)) or self.match.is_mirrored:
            return True
        reshaped = cv2.mean(cv2.absdiff(frame, likeness), within)[3] > 255 / 6
        (own, own_spread), (theirs, spread) = (
            (np.mean(each[:3]) for each in cv2.meanStdDev(pixels, mask=within))
            for pixels in (frame, likeness)
        )
        return bool(reshaped or (theirs < own and spread > 2 * own_spread))

    def _color(self, cells: NDArray[np.bool_]) -> NDArray[np.float64]:
        frame = self.match.comparison.frame
        return frame.gain * np.array(cv2.mean(frame.pixels, self._pixels(cells))[:3])

    def _pixels(self, cells: NDArray[np.bool_]) -> NDArray[np.uint8]:
        size = (self.match.comparison.frame.side,) * 2
        return cv2.resize(cells.view(np.uint8), size, interpolation=cv2.INTER_NEAREST)

    def _worst_box(self) -> Box:
        glance = self.match.comparison.glance(self.shared)
        worst = glance.levels >= 0.7 * glance.worst
        return self._mapped(worst.astype(np.float32)).box(worst) if glance.worst else self.box


def _aside(x: float) -> float:
    """The degrees by which a place on a cylinder is turned from the camera."""
    return math.degrees(math.asin(min(max(x / _RADIUS, -1), 1)))
