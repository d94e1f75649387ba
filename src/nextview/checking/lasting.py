"""Shade and size among look-alikes. Their errors last through a run, so they count once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from nextview.checking.colors import SHADE_ACCIDENT
from nextview.checking.look import Look
from nextview.checking.references import Comparison, PhotoKey
from nextview.matching import size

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


def by_size(looks: Sequence[Look]) -> dict[int, float]:
    """For the best matches of the last frame, how far each one's size is behind the best."""
    if len(looks) < size.FEWEST_VIEWS:
        return {}
    azimuths, logs = np.array([look.view.azimuth if look.view else np.nan for look in looks]), {}
    for face in looks[-1].match.best_faces:
        surprises = np.array([look.placement_surprise(face) for look in looks])
        usable = np.isfinite(surprises).all(axis=1) & np.isfinite(azimuths)
        if usable.sum() >= size.FEWEST_VIEWS:
            logs[face] = size.log_likelihood(azimuths[usable], surprises[usable])
    return {face: nats - max(logs.values()) for face, nats in logs.items()}
