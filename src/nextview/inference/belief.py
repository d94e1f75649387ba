"""The distribution over (object, face, elevation, azimuth), as a value."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextview.geometry.angles import Degrees, seen_azimuth, seen_elevation
from nextview.geometry.view import View, angles_of
from nextview.inference.evidence import Sights
from nextview.kernels import kernel

_WINDOW = 15.0


def chance(log_odds: float) -> float:
    return 0.5 * (1 + math.tanh(log_odds / 2))


class Hypotheses(NamedTuple):
    """Some of a belief's states, each standing for its neighborhood. Arrays of one length."""

    face: NDArray[np.intp]
    owner: NDArray[np.intp]
    azimuth: NDArray[np.float64]
    height: NDArray[np.float64]
    mass: NDArray[np.float64]

    def where(self, chosen: np.ndarray | slice) -> Hypotheses:
        return Hypotheses(*(each[chosen] for each in self))  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class Belief:
    """Faces that some frame singled out are listed; all others share `log_rest`.

    Those sum to one, as they assume an enrolled object. `log_odds` sets them against "unknown".
    """

    labels: Sequence[str]
    """Of all enrolled objects."""
    faces: NDArray[np.intp]
    """(faces,): indices into the model's faces."""
    owners: NDArray[np.intp]
    """(faces,): indices into `labels`."""
    heights: NDArray[np.float64]
    """(heights,): the camera's elevation if it is unknown, and otherwise the error in it."""
    elevation_known: bool
    log_prob: NDArray[np.float64]
    """(faces, heights, azimuths). The azimuths divide a turn evenly, from 0."""
    log_rest: float
    log_odds: float = field(default=math.inf, kw_only=True)
    """Of all enrolled objects together, over one that was never enrolled."""

    def __post_init__(self) -> None:
        self.log_prob.flags.writeable = False

    def with_log_weights(self, log_weights: NDArray[np.float64], log_rest: float) -> Belief:
        """The belief that is proportional to these weights, while unknown keeps its own."""
        top = max(float(log_weights.max()), log_rest)
        if not math.isfinite(top):
            raise ValueError("These weights hold NaN or +inf, or rule out every state.")
        total = top + math.log(np.exp(log_weights - top).sum() + math.exp(log_rest - top))
        log_prob, log_odds = log_weights - total, self.log_odds + total
        return replace(self, log_prob=log_prob, log_rest=log_rest - total, log_odds=log_odds)

    def times(self, log_factors: NDArray[np.float64], log_rest: float = 0.0) -> Belief:
        """After a likelihood for each listed face, whatever its pose, and one for the rest."""
        return self.with_log_weights(
            self.log_prob + log_factors[:, None, None], self.log_rest + log_rest
        )

    @property
    def unknown(self) -> float:
        """The probability that the object was never enrolled."""
        return chance(-self.log_odds)

    @cached_property
    def prob(self) -> NDArray[np.float64]:
        prob = np.exp(self.log_prob)
        prob.flags.writeable = False
        return prob

    @cached_property
    def azimuths(self) -> NDArray[np.float64]:
        return np.arange(self.log_prob.shape[2]) * (360 / self.log_prob.shape[2])

    @cached_property
    def face_mass(self) -> NDArray[np.float64]:
        return self.prob.sum(axis=(1, 2))

    @cached_property
    def ranking(self) -> list[tuple[int, float]]:
        """Each listed object's likeliest face's row and its probability, likeliest first."""
        totals: dict[int, float] = {}
        rows: dict[int, int] = {}
        for row in np.argsort(-self.face_mass, kind="stable").tolist():
            owner = int(self.owners[row])
            rows.setdefault(owner, row)
            totals[owner] = totals.get(owner, 0.0) + float(self.face_mass[row])
        return sorted(
            ((rows[o], min(p, 1.0)) for o, p in totals.items()), key=lambda each: -each[1]
        )

    def azimuth_weights(self, row: int) -> NDArray[np.float64]:
        """One listed face's, over even parts of a turn from 0. Particles give finer parts."""
        return self.prob[row].sum(axis=0)

    def probabilities(self) -> dict[str, float]:
        """P(object), given that it is enrolled (Borotschnig et al. 2000, equation 2)."""
        return {self.labels[self.owners[row]]: mass for row, mass in self.ranking}

    def entropy(self) -> float:
        """Over the listed objects, in nats (Borotschnig et al. 2000, equation 9)."""
        return -sum(mass * math.log(mass) for _, mass in self.ranking if mass > 0)

    def seen_elevations(self, heights: Degrees, view: View) -> Degrees:
        return seen_elevation(heights, view.elevation, self.elevation_known)

    def sights(self, hypotheses: Hypotheses, views: Sequence[View]) -> Sights:
        """What each hypothesis shows from each view, as (views, hypotheses)."""
        rig = angles_of(views)
        return Sights(
            hypotheses.face,
            seen_azimuth(hypotheses.azimuth, rig[:, :1]),
            seen_elevation(hypotheses.height, rig[:, 1:], self.elevation_known),
        )

    @cached_property
    def leader(self) -> Hypotheses:
        """The likeliest state of the likeliest object."""
        row = self.ranking[0][0]
        height, column = divmod(int(self.log_prob[row].argmax()), self.log_prob.shape[2])
        state = self.faces[[row]], self.owners[[row]], self.azimuths[[column]]
        return Hypotheses(*state, self.heights[[height]], np.ones(1))

    def leading(self, least_mass: float, most: int, each_face: bool = False) -> Hypotheses:
        """The likeliest state, then the likeliest outside its neighborhood, and so on.

        With `each_face`, the many equal poses of a round face do not crowd the others out.
        """
        listed = self.face_mass >= min(least_mass, self.face_mass.max())
        reach = int(_WINDOW / 2 * self.log_prob.shape[2] / 360)
        (row, height, column), mass = _peaks(self.prob, listed, reach, least_mass, most)
        listed[row] = False
        if each_face and len(row) == most and listed.any():
            others, more = _peaks(self.prob, listed, reach, least_mass, most)
            row, height, column = np.hstack([(row, height, column), others])
            mass = np.concatenate([mass, more])
        return Hypotheses(
            self.faces[row], self.owners[row], self.azimuths[column], self.heights[height], mass
        )


@kernel
def _peaks(
    prob: np.ndarray, listed: np.ndarray, reach: int, least_mass: float, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """Their (3, peaks) indices into `prob`, and the mass within `reach` columns of each."""
    rows, heights, columns = prob.shape
    left, tops = np.zeros((rows, columns)), np.full(rows, -1.0)
    for row in range(rows):
        for height in range(heights * listed[row]):
            for column in range(columns):
                left[row, column] += prob[row, height, column]
                tops[row] = max(tops[row], left[row, column])
    places, masses, count = np.zeros((3, most), np.intp), np.zeros(most), 0
    while count < most:
        row = int(tops.argmax())
        column = left[row].argmax()
        for near in range(column - reach, column + reach + 1):
            masses[count] += left[row, near % columns]
            left[row, near % columns] = 0
        tops[row] = left[row, left[row].argmax()]
        if count and (masses[count] < least_mass or masses[count] == 0):
            break
        places[0, count], places[2, count] = row, column
        places[1, count] = prob[row, :, column].copy().argmax()
        count += 1
    return places[:, :count], masses[:count]
