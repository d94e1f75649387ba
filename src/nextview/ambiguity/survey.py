"""The grid of views on which a model is examined, and the recognizer's forecasts on it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from nextview.geometry.view import View
from nextview.inference.evidence import Sights
from nextview.turntable.backend import TurntableBackend
from nextview.turntable.gallery import Gallery
from nextview.turntable.shortlist import Sighting

STEP = 10.0
AZIMUTHS = np.arange(0, 360, STEP)
_MOST_ROWS = 5
_NOISE = 1.0
"""Nats. Two sets of photos of one object differ by this much, so less must not add up."""
_MARK_STEPS = 5
"""A mark stays in sight for this many steps. A highlight or a poor outline in a photo does not."""
_FAMILIAR_NATS = 12.0
"""What a frame says against a stranger if it was taken just where a photo was."""


class Survey:
    """Arrays over its views are (rows, columns): an elevation in each row, `AZIMUTHS` across."""

    def __init__(
        self, appearance: TurntableBackend, risk: float, elevations: Sequence[float] | None
    ) -> None:
        self.appearance, self.risk = appearance, risk
        self.gallery = gallery = appearance.gallery
        self.needed = math.log((1 - risk) / risk)
        """The nats that rule out one rival."""
        self.elevations = _enrolled(gallery) if elevations is None else sorted({*elevations})
        self._heights = np.nan_to_num(np.array(self.elevations, np.float64))[:, None]
        self.nodes = self.nodes_at(AZIMUTHS)
        along = (np.arange(len(AZIMUTHS)) * np.cos(np.radians(self._heights))).astype(np.intp)
        self.places = along + len(AZIMUTHS) * np.arange(len(along))[:, None]
        """Equal for views from about one spot. Overhead, the azimuth only rolls the picture."""
        self.sighting = lru_cache(maxsize=2048 // len(self.elevations))(self._sighting)

    def nodes_at(self, azimuths: NDArray[np.float64]) -> NDArray[np.intp]:
        return self.gallery.lattice.nearest(azimuths, self._heights)

    def view(self, index: int) -> View:
        """`index` counts row by row."""
        row, column = divmod(int(index), len(AZIMUTHS))
        return View(AZIMUTHS[column], self.elevations[row])

    def paired_nodes(self, turn: float) -> NDArray[np.intp]:
        """(views, 2): each view of one face, and the matching view of another that is turned."""
        own = self.nodes.ravel()
        return np.column_stack([own, self.gallery.lattice.turned(own, turn)])

    def evidence(self, first: int, second: int, turn: float) -> NDArray[np.float64]:
        """The nats by which each view tells two faces apart, the closer look included."""
        nodes, closely = self.paired_nodes(turn), ~np.eye(2, dtype=bool)
        forth = self.appearance.forecaster.separations([first, second], nodes, closely)
        back = self.appearance.forecaster.separations([second, first], nodes[:, ::-1], closely)
        nats = ((forth + back)[:, 0, 1] / 2).reshape(self.nodes.shape)
        # A single photo stands in for the frame; its flaws do not reach the views beside it.
        nats = ndimage.median_filter(nats, (1, 3), mode="wrap")
        if self.are_near_duplicates(first, second):
            nats *= ndimage.grey_opening(nats, (1, _MARK_STEPS), mode="wrap") >= _NOISE
        nats = np.reshape(ndimage.median(nats, self.places, self.places.ravel()), nats.shape)
        return np.where(nats < _NOISE, 0, nats)

    def familiarity(self, face: int) -> NDArray[np.float64]:
        """The nats by which each view tells a face from a stranger: few, far from its photos."""
        azimuths, elevations = (
            each[self.nodes.ravel(), None] for each in self.gallery.lattice.nodes
        )
        clarity = self.appearance.clarity(Sights(np.array([face]), azimuths, elevations))
        return _FAMILIAR_NATS * np.square(clarity).reshape(self.nodes.shape)

    def are_near_duplicates(self, first: int, second: int) -> bool:
        return second in self.gallery.near_duplicates.of(first)

    def _sighting(self, face: int) -> Sighting:
        return self.sighting_at(face, self.nodes)

    def sighting_at(self, face: int, nodes: NDArray[np.intp]) -> Sighting:
        """Shaped like `nodes`."""
        parts = self.gallery.sighting([face], nodes.reshape(-1, 1))
        return Sighting(*(part.reshape(*nodes.shape, *part.shape[2:]) for part in parts))


def margins_between(gallery: Gallery, own: Sighting, rival: Sighting) -> NDArray[np.float32]:
    """(rows, own columns, rival columns). A fixed camera's height is known, so rows never mix."""
    both = Sighting(*(np.concatenate(parts, axis=1) for parts in zip(own, rival, strict=True)))
    columns = own.variance.shape[1]
    return gallery.expected_margins(both)[:, :columns, columns:]


def least_margins(gallery: Gallery, own: Sighting, rival: Sighting) -> NDArray[np.float32]:
    """(rows, own columns): the margin over the rival's column that lies nearest for its spread."""
    a, b = (each.means.reshape(*each.means.shape[:2], -1) for each in (own, rival))
    apart = np.square(a).sum(axis=2)[..., None] + np.square(b).sum(axis=2)[:, None] - 2 * a @ b.mT
    spread = own.variance[..., :1] + rival.variance[:, None, :, 0]
    nearest = np.arange(len(a))[:, None], (apart / spread).argmin(axis=2)
    both = (
        np.stack([mine, other[nearest]], axis=2).reshape(-1, 2, *mine.shape[2:])
        for mine, other in zip(own, rival, strict=True)
    )
    return gallery.expected_margins(Sighting(*both))[:, 0, 1].reshape(a.shape[:2])


def _enrolled(gallery: Gallery) -> Sequence[float | None]:
    """The elevations of the photos, or a few across their range if there are many."""
    heights = np.concatenate([face.views[:, 1] for face in gallery.faces])
    known = np.unique(heights[~np.isnan(heights)].round(1))
    if not known.size:
        return [None]
    if len(known) > _MOST_ROWS:
        count = min(_MOST_ROWS, 1 + int(np.ptp(known) // STEP))
        spread = np.linspace(known[0], known[-1], count) if count > 1 else [np.median(known)]
        known = np.unique([known[np.abs(known - height).argmin()] for height in spread])
    return known.tolist()
