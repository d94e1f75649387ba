"""A rig's motion noise, from how each move that the frames show differs from the one reported.

Reading a pose errs too, but such an error comes back with the opposite sign in the next move.
That lets the two be told apart. Deinzer et al. 2001 leave the choice of σ open.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextview.errors import SourceError
from nextview.geometry.angles import turn
from nextview.turntable.calibration import MOST_MOTION_NOISE

_FEWEST_MOVES = 8


class Track(NamedTuple):
    """The azimuths and elevations of one run's frames."""

    name: str
    told: NDArray[np.float64]
    seen: Sequence[tuple[float, float]]
    symmetry: int | None


def motion_noise(tracks: Sequence[Track]) -> tuple[float, float] | None:
    slips: list[np.ndarray] = []
    mirrored: list[np.ndarray] = []
    for _, views, seen, symmetry in tracks:
        if not symmetry or len(seen) < 2:
            continue
        moves = np.diff(np.nan_to_num(views), axis=0)
        for found, told in (slips, moves), (mirrored, moves * (-1, 1)):
            slip = np.diff(seen, axis=0) - told
            slip[:, 0] = turn(0, slip[:, 0] * symmetry) / symmetry
            found.append(slip[moves.any(axis=1)])
    if sum(map(len, slips)) < _FEWEST_MOVES:
        return None
    azimuth, elevation = (_added_sigma([slip[:, axis] for slip in slips]) for axis in (0, 1))
    if _added_sigma([slip[:, 0] for slip in mirrored]) < azimuth / 2 - 1:
        raise SourceError(
            f"{tracks[0].name}: these frames turn the other way than their angles say. "
            "Run `nextview check-rig`, and record them again."
        )
    if max(azimuth, elevation) > MOST_MOTION_NOISE:
        raise SourceError(
            f"{tracks[0].name}: these frames miss their angles by "
            f"{max(azimuth, elevation):.0f}° a move, which no rig or hand does. Check that the "
            "angles are in degrees, and that each run shows one part that stays on the table."
        )
    return azimuth, elevation


def _added_sigma(slips: Sequence[np.ndarray]) -> float:
    # A pose that was read as its opposite is no slip of the rig.
    limit = 4 * 1.48 * np.median(np.abs(np.concatenate(slips))) + 1
    kept = [np.where(np.abs(slip) <= limit, slip, np.nan) for slip in slips]
    variance = np.nanmean(np.concatenate(kept) ** 2)
    products = np.concatenate([slip[1:] * slip[:-1] for slip in kept])
    products = products[np.isfinite(products)]
    echo = min(products.mean(), 0) if len(products) >= _FEWEST_MOVES else 0
    # Too much noise costs little and too little costs much (Deinzer et al. 2001, figure 3).
    return math.sqrt(max(variance + 2 * echo, variance / 2))
