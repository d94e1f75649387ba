"""From the similarity to enrolled photos to nats, as learned from photos that were held out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextview.evidence.match import Standings
from nextview.photos.views import UnorderedFace, similarities

_NOISE = 0.08
"""Distances under this come from the lamp and the lens, so their ratios mean little."""
_USUAL_SIMILARITY, _USUAL_PHOTOS, _USUAL_SPREAD = 0.83, 0.5, 0.15
_STRANGE_SIGMAS, _LEAST_MARGIN, _LEAST_FAMILIAR = 1.75, 0.22, 0.61
_USUAL_SLOPE, _SLOPE_SPREAD = 40.0, 0.5
_LEAST_SIGMAS = np.array([0.25, 0.04, 0.06, 0.07])
"""By which another lamp and mask change the traits: lightness, two hues, and elongation."""
_UNSEEN_SIDES = np.array([0, 0, 0, 0.4])
"""The σ of each trait from one photo to the next, before any are known."""
_TAIL, _MOST_TRAIT_NATS = 12.0, 14.0
_MOST_TRIALS = 300


class Trial(NamedTuple):
    face: int
    similarities: NDArray[np.float64]


class Likeness(NamedTuple):
    strange: NDArray[np.float64]
    """(faces,): the closeness at which a frame is as likely to show a stranger."""
    slope: float
    """Nats for each unit of closeness."""
    traits: NDArray[np.float64]
    """(faces, 2, 4): the mean and the σ of each one's traits."""

    @classmethod
    def fit(cls, faces: Sequence[UnorderedFace], trials: Sequence[Trial]) -> Likeness:
        tried = [(face, _closeness(found)) for face, found in trials]
        own = [
            [found[face] for face, found in tried if face == index] for index in range(len(faces))
        ]
        overall = _typical([found[face] for face, found in tried], _closeness(_USUAL_SIMILARITY))
        means = np.array([_typical(each, overall) for each in own])
        below = [found[face] - means[face] for face, found in tried]
        spread = np.sqrt(np.mean(np.square([*below, _USUAL_SPREAD])))
        # Photos that were taken in one burst agree better than any later one will.
        means = np.minimum(means, _closeness(1 - _NOISE))
        margin = np.hypot(_STRANGE_SIGMAS * spread, _LEAST_MARGIN)
        strange = np.maximum(means - margin, _closeness(_LEAST_FAMILIAR))
        slopes = _USUAL_SLOPE * np.geomspace(0.2, 2, 40)
        surprise = 0.5 * (np.log(slopes / _USUAL_SLOPE) / _SLOPE_SPREAD) ** 2
        for face, found in tried:
            if found[face] > strange[face]:  # The others would not be named.
                surprise += np.logaddexp.reduce(np.outer(slopes, found - found[face]), axis=1)
        traits = []
        for seen in (face.seen.traits for face in faces):
            # By the median, as a mask or two will be wrong.
            apart = np.percentile(np.abs(seen - (usual := np.median(seen, axis=0))), 80, axis=0)
            spreads = 1.2 * apart, _LEAST_SIGMAS, _UNSEEN_SIDES / len(seen) ** 1.5
            traits.append((usual, np.linalg.norm(spreads, axis=0)))
        return cls(strange, float(slopes[surprise.argmin()]), np.array(traits, np.float64))

    def standings(self, found: NDArray[np.float64], traits: NDArray[np.float32]) -> Standings:
        """From each face's similarity. A trait counts as far as its photos agree."""
        squared = np.square((traits - self.traits[:, 0]) / self.traits[:, 1]).sum(axis=1)
        against = _TAIL * np.log1p(np.maximum(squared - len(traits), 0) / (2 * _TAIL))
        scores = self.slope * _closeness(found) - np.minimum(against, _MOST_TRAIT_NATS)
        return Standings(
            dict(enumerate(scores.tolist())),
            dict(enumerate((scores - self.slope * self.strange).tolist())),
        )


def _closeness(similarity: float | NDArray[np.float64]) -> NDArray[np.float64]:
    """On a log scale: screws that all lie alike differ far less than the sides of one brick."""
    return -np.log(1 + _NOISE - np.asarray(similarity))


def _typical(found: Sequence[float], usual: float | NDArray[np.float64]) -> float:
    """By the median, as a photo or two may show a side that no other does."""
    return float(np.average([np.median(found or 0), usual], weights=[len(found), _USUAL_PHOTOS]))


def held_out_trials(faces: Sequence[UnorderedFace]) -> list[Trial]:
    """Each of some photos against all others."""
    photos = [
        (i, p)
        for i, face in enumerate(faces)
        if len(face.views) > 1
        for p in range(len(face.views))
    ]
    chosen = photos[:: 1 + len(photos) // _MOST_TRIALS]
    return [Trial(i, similarities(faces, faces[i].seen.patches(p, 0), (i, p))) for i, p in chosen]
