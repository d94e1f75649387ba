"""A fixed camera's pixels for each meter, wherever a part lies on its table."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_FEWEST, _LEAST_ERROR, _MOST_ERROR = 8, 0.012, 0.05
_LEVEL = 0.02
"""The pull towards a table that faces the camera, for frames that all show its middle."""


class Apparent(NamedTuple):
    """How large a mesh appears, and where."""

    pixels_per_meter: float
    x: float
    y: float
    """From the frame's middle, in lengths of the frame."""
    width: int
    height: int


class Ruler(NamedTuple):
    """Over a plane, the inverse of the depth is linear in the picture."""

    middle: float
    across: float
    down: float
    sigma: float
    width: int
    height: int

    @classmethod
    def fit(cls, seen: Sequence[Apparent]) -> Ruler | None:
        """`None` unless the frames bear out one camera and one table."""
        if len(seen) < _FEWEST or len({each[3:] for each in seen}) > 1:
            return None
        sizes, x, y = np.array([each[:3] for each in seen]).T
        rows = np.column_stack([np.ones(len(seen)), x, y]) / sizes[:, None]
        weights = np.ones(len(seen))
        pull = np.diag([0, _LEVEL, _LEVEL]) / np.median(sizes)
        for _ in range(5):  # A misread frame must not bend it.
            plane = np.linalg.lstsq(
                np.vstack([rows * weights[:, None], pull]), np.r_[weights, 0, 0, 0]
            )[0]
            errors = np.abs(rows @ plane - 1)
            sigma = max(
                1.48 * np.median(errors) * math.sqrt(len(seen) / (len(seen) - 3)), _LEAST_ERROR
            )
            weights = 1 / np.hypot(1, errors / (2 * sigma))
        middle, across, down = plane.tolist()
        return (
            cls(middle, across, down, float(sigma), *seen[0][3:]) if sigma < _MOST_ERROR else None
        )

    def size(self, seen: Apparent) -> float | None:
        """The part's over the mesh's; `None` for a frame from another camera."""
        expected = self.middle + self.across * seen.x + self.down * seen.y
        return seen.pixels_per_meter / expected if seen[3:] == self[4:] and expected > 0 else None
