"""What every way of fusing views has in common. Filters see only log-likelihoods."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nextview.geometry.lattice import Lattice
from nextview.geometry.view import View
from nextview.inference.belief import Belief
from nextview.inference.motion import Noise, tops


class Measurement(NamedTuple):
    log_likelihood: NDArray[np.floating]
    """(faces, rows, columns) on `lattice`, for the belief's faces."""
    rest: float
    """The log-likelihood of the faces that the belief does not list."""
    lattice: Lattice
    view: View
    motion: Noise
    """The error of the moves since the last measurement."""
    turns: tuple[float, ...] = ()
    """The azimuths that those moves were to turn by, if each may have failed."""


class Filter(Protocol):
    """A value: updating gives a new filter, and the same measurement gives the same one."""

    @property
    def belief(self) -> Belief: ...

    def updated(self, measurement: Measurement, /) -> Filter: ...


Fusion: TypeAlias = Callable[[Belief], Filter]
"""Starts a filter from the prior."""


def log_totals(logs: NDArray[np.float64]) -> NDArray[np.float64]:
    """From the logs of (faces, heights, azimuths) to the log of each face's sum."""
    top = tops(logs)
    with np.errstate(divide="ignore"):
        return top.ravel() + np.log(np.exp(logs - top).sum(axis=(1, 2)))
