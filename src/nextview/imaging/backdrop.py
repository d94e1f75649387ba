"""What the frame would show without the object."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Backdrop:
    color: np.ndarray

    def part(self, left: float, top: float, right: float, bottom: float) -> Backdrop:
        return self


def fit_backdrop(rgb: np.ndarray) -> Backdrop | None:
    border = np.concatenate([rgb[0], rgb[-1], rgb[:, 0], rgb[:, -1]])
    return Backdrop(np.median(border, axis=0))


def match_empty_rig(rgb: np.ndarray, empty: np.ndarray) -> Backdrop | None:
    return fit_backdrop(empty)
