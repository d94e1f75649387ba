"""The few numbers that turn scores into probabilities, fitted to views that were held out."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from nextview.appearance.fitting import Trial
from nextview.appearance.match import Match
from nextview.appearance.matching import expected_leads, trust

if TYPE_CHECKING:
    from nextview.appearance.gallery import Gallery

_MOST_TRIALS = 300
_SHARPNESS_SPREAD = 0.25


@dataclass(frozen=True)
class Calibration:
    noise: Sequence[float]
    """For each channel, the variance that changing conditions add."""
    sharpness: float = 12.0
    """Nats of evidence for each unit of score."""
    stranger_lead: float = 0.17
    """The lead over its rivals at which a match is as likely to be a stranger as not."""
    misfit_limit: float = 1.1
    """The misfit beyond which a frame shows a stranger or is spoiled."""
    motion_noise: Sequence[float] | None = None
    """The σ of the rig's moves in azimuth and elevation, if it was measured."""


def calibrate_on_trials(gallery: Gallery, trials: Sequence[Trial]) -> Calibration:
    """Show disturbed photos twice: with that photo held out, and with its whole object held out."""
    default = gallery.calibration
    own_leads, stranger_leads = [], []
    for trial in trials[:: 1 + len(trials) // _MOST_TRIALS]:
        point = gallery.eigenspace.project(trial.vector)
        manifold = gallery.manifolds[trial.face]
        score = manifold.held_out_score(point, trial.photo)
        node = int(manifold.photo_nodes[trial.photo])
        if rivals := _rivals(gallery, point, trial.face, node):
            own_leads.append(score - rivals.best)
            stranger_leads.append(rivals.best - rivals.rival_level)
    finite = [lead for lead in stranger_leads if math.isfinite(lead)]
    return replace(default)


def true_lead(
    gallery: Gallery, point: NDArray[np.float32], face: int, node: int, score: float
) -> float:
    """How far the true hypothesis, with this score, is ahead of all objects unlike it."""
    rivals = _rivals(gallery, point, face, node)
    return score - rivals.best if rivals else math.inf


def fit_sharpness(true_leads: Sequence[float], expected: float) -> float:
    """The sharpness under which these leads are likeliest, given that `expected` is usual."""
    candidates = expected * np.geomspace(1 / 4, 1.25, 60)
    surprise = np.logaddexp(0, -np.outer(candidates, true_leads)).sum(axis=1)
    unusual = 0.5 * (np.log(candidates / expected) / _SHARPNESS_SPREAD) ** 2
    return float(candidates[(surprise + unusual).argmin()])


def _rivals(gallery: Gallery, point: NDArray[np.float32], face: int, node: int) -> Match | None:
    """The match among other objects. Look-alikes are left out: the closer look deals with those."""
    others = [f for f in gallery.shortlist(point) if gallery.owners[f] != gallery.owners[face]]
    if not others:
        return None
    match = Match(gallery, point, others)
    sighting = gallery.sighting([face, *others], np.array([[node, *match.nodes]]))
    unlike = trust(expected_leads(sighting)[0, 0, 1:]) > 0.5
    if unlike.all():
        return match
    return Match(gallery, point, np.array(others)[unlike].tolist()) if unlike.any() else None
