"""Which view to take next: the one expected to lower the entropy most."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from nextview.geometry.angles import wrap
from nextview.geometry.view import View
from nextview.inference.belief import Belief, Hypotheses
from nextview.inference.evidence import Appearance
from nextview.inference.search import degrees_from_visited

_MOST_FACES, _MOST_HYPOTHESES = 8, 12
_MASK_DEGREES = 20.0
_POSE_STEP = 5.0
_POSE_WEIGHT = 0.02
_NOTHING = 0.05
"""A move that is expected to remove less than this share of the entropy gains nothing alone."""


def expected_entropy(
    mass: NDArray[np.float64], classes: NDArray[np.intp], forecast: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Over `classes`, after each move (Borotschnig et al. 2000, equations 9 to 11).

    `mass` is (hypotheses,), and `forecast` is (..., truth, samples, hypotheses) of log-likelihoods.
    """
    after = mass * np.exp(forecast - forecast.max(axis=-1, keepdims=True))
    by_class = after @ np.equal.outer(classes, sorted(set(classes.tolist())))
    return _entropy(by_class).mean(axis=-1) @ (mass / mass.sum())


def _entropy(weights: np.ndarray) -> NDArray[np.float64]:
    shares = weights / weights.sum(axis=-1, keepdims=True)
    return -(shares * np.log(shares + 1e-300)).sum(axis=-1)


def entropy_loss(
    mass: NDArray[np.float64], classes: NDArray[np.intp], forecast: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Each move's score (equation 10); where none gains alone, that of its best pair of moves."""
    now = _entropy(np.bincount(classes, mass))
    loss = now - expected_entropy(mass, classes, forecast)
    if now < 1e-9 or loss.max() > _NOTHING * now or len(forecast) < 2:
        return loss
    # Some dozens of second moves, spread over all, are enough to find a pair that works.
    seconds = np.arange(0, len(forecast), 1 + len(forecast) // 40)
    pairs = now - expected_entropy(mass, classes, forecast[:, None] + forecast[seconds])
    pairs[seconds, np.arange(len(seconds))] = 0
    return np.maximum(loss, pairs.max(axis=1) / 2)


def visited_mask(views: Sequence[View], visited: Sequence[View]) -> NDArray[np.float64]:
    """0 at a visited view, rising to 1 away from them (Borotschnig et al. 2000, figure 3)."""
    return -np.expm1(-((degrees_from_visited(views, visited) / _MASK_DEGREES) ** 2))


class Outlook:
    """What each of `views` is expected to show about the leading hypotheses."""

    def __init__(
        self, appearance: Appearance, belief: Belief, views: Sequence[View], least_mass: float
    ) -> None:
        self._appearance, self._belief, self.views = appearance, belief, views
        self.hypotheses = _representatives(belief, least_mass)

    @cached_property
    def forecast(self) -> NDArray[np.float64]:
        return self._appearance.forecast(self._belief.sights(self.hypotheses, self.views))

    def scores(self, doubt: float) -> NDArray[np.float64]:
        """The gain in knowing the object; then, far less, in confirming it and in its pose.

        `doubt` is the probability that it is a stranger.
        """
        hypotheses = self.hypotheses
        clarity = self._appearance.clarity(self._belief.sights(hypotheses, self.views))
        clarity = clarity @ (hypotheses.mass / hypotheses.mass.sum())
        if (hypotheses.owner != hypotheses.owner[0]).any():
            gain = entropy_loss(hypotheses.mass, hypotheses.owner, self.forecast)
            return (gain + doubt * (1 - doubt) + 1e-6) * (1 + clarity) / 2
        poses = _with_flanks(hypotheses)
        forecast = self._appearance.forecast(self._belief.sights(poses, self.views))
        gain = entropy_loss(poses.mass, np.arange(len(poses.mass)), forecast)
        # Near a photo the pose is read best, too (Borotschnig et al. 2000, section 7).
        return (_POSE_WEIGHT * gain + doubt + 1e-6) * (0.2 + clarity)

    def inseparable(self, moves: int) -> NDArray[np.bool_]:
        """The hypotheses that the best `moves` views would hardly tell from the leading one."""
        expected = self.forecast.mean(axis=2)
        nats = np.maximum(
            expected[:, 0, :1] - expected[:, 0, :],
            np.diagonal(expected, axis1=1, axis2=2) - expected[:, :, 0],
        )
        return np.sort(nats, axis=0)[::-1][:moves].sum(axis=0) < 1.5


def _representatives(belief: Belief, least_mass: float) -> Hypotheses:
    """A few hypotheses that share the leading faces' mass, the leading object's best one first."""
    all_ = belief.leading(least_mass, 96)
    faces = list(dict.fromkeys(all_.face.tolist()))[:_MOST_FACES]
    quota = _MOST_HYPOTHESES // len(faces) + (len(faces) > 2)
    mass = np.zeros(len(all_.mass))
    for face in faces:
        own = np.flatnonzero(all_.face == face)
        if len(own) <= quota:
            mass[own] = all_.mass[own]
            continue
        # In the order of their azimuths from the likeliest, so that those drawn lie all round.
        own = own[np.argsort(wrap(all_.azimuth[own] - all_.azimuth[own[0]]), kind="stable")]
        total = np.cumsum(all_.mass[own])
        drawn = np.searchsorted(total, np.arange(quota) * total[-1] / quota)
        np.add.at(mass, own[drawn], total[-1] / quota)
    leader = belief.owners[belief.ranking[0][0]]
    order = np.argsort(all_.owner != leader, kind="stable")
    return all_._replace(mass=mass + 1e-300).where(order[mass[order] >= min(1e-300, mass.max())])


def _with_flanks(hypotheses: Hypotheses) -> Hypotheses:
    """Adds a slightly turned copy of the leader, so that a finer pose counts as a gain."""
    more = hypotheses.where(np.array([0, *range(min(len(hypotheses.mass), 4))]))
    more.azimuth[0] = wrap(more.azimuth[0] + _POSE_STEP)
    return more
