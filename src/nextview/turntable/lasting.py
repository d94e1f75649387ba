"""Shade and size among look-alikes. Their errors last through a run, so they count once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from nextview.turntable import size
from nextview.turntable.colors import SHADE_ACCIDENT
from nextview.turntable.match import TurntableMatch
from nextview.turntable.references import Comparison, PhotoKey

_MOST_SHADE_NATS = 10.0


def shades_behind(comparison: Comparison, photos: Mapping[int, PhotoKey]) -> dict[int, float]:
    """For each face, how far the shade of its photo is behind the best, in one frame."""
    fits = {face: comparison.color_fit(photo).shade for face, photo in photos.items()}
    level = max(fits.values()) - SHADE_ACCIDENT
    return {face: min(max(nats - level, -_MOST_SHADE_NATS), 0) for face, nats in fits.items()}


def by_shade(frames: Sequence[Mapping[int, float]]) -> dict[int, float]:
    """The mean of `shades_behind`."""
    behind = defaultdict(list)
    for frame in frames:
        for face, nats in frame.items():
            behind[face].append(nats)
    return {face: sum(nats) / len(nats) for face, nats in behind.items()}


def by_size(matches: Sequence[TurntableMatch]) -> dict[int, float]:
    """For the best matches of the last frame, how far each one's size is behind the best."""
    if len(matches) < size.FEWEST_VIEWS:
        return {}
    azimuths, logs = (
        np.array([match.view.azimuth if match.view else np.nan for match in matches]),
        {},
    )
    for face in matches[-1].ranking.best_faces:
        surprises = np.array([match.placement_surprise(face) for match in matches])
        usable = np.isfinite(surprises).all(axis=1) & np.isfinite(azimuths)
        if usable.sum() >= size.FEWEST_VIEWS:
            logs[face] = size.log_likelihood(azimuths[usable], surprises[usable])
    return {face: nats - max(logs.values()) for face, nats in logs.items()}
