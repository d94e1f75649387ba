"""Enrolled photos for the page, as data URIs."""

from __future__ import annotations

import base64
import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from nextview.ambiguity import Pair, Prediction, Side
from nextview.geometry.view import View
from nextview.plots import Illustrator, RingedPhoto

_THUMBNAIL_SIDE = 96


class Figure(NamedTuple):
    side: Side
    view: View
    uri: str
    rings: int


class Pictures:
    def __init__(self, report: Prediction, illustrator: Illustrator) -> None:
        self._report, self._illustrator = report, illustrator
        self._usual = View(30, report.elevations[(len(report.elevations) - 1) // 2])

    def thumbnail(self, label: str) -> str:
        return _uri(self._illustrator.photo(label, at=self._usual, side=_THUMBNAIL_SIDE))

    def compared(self, pair: Pair) -> list[Figure]:
        """Both objects from a view that tells them apart, with their differences ringed."""
        # Of the photos around the best view, flawed ones bring extra rings.
        photos = min((self._illustrator.pair(pair, v) for v in self._best(pair)), key=_clutter)
        return [
            Figure(side, view, _uri(rgba), rings)
            for side, (view, rgba, rings) in zip((pair.first, pair.second), photos, strict=True)
        ]

    def _best(self, pair: Pair) -> list[View]:
        """The best view, and those beside it that are as good."""
        if (best := pair.best_view) is None:
            return [self._usual]
        azimuths = self._report.azimuths
        row = pair.evidence[self._report.elevations.index(best.elevation)]
        around = [(azimuths.index(best.azimuth) + by) % len(row) for by in (0, -1, 1, -2, 2, -3, 3)]
        least = min(row[around[0]], self._report.needed_evidence)
        return [View(azimuths[column], best.elevation) for column in around if row[column] >= least]


def _clutter(photos: Sequence[RingedPhoto]) -> tuple[int, int]:
    """First the photos that have no ring, then the rings."""
    return sum(not each.rings for each in photos), sum(each.rings for each in photos)


def _uri(rgba: np.ndarray) -> str:
    file = io.BytesIO()
    Image.fromarray(rgba).save(file, "WEBP", quality=82)
    return f"data:image/webp;base64,{base64.b64encode(file.getvalue()).decode()}"
