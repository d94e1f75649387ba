"""From the similarity to enrolled photos to nats, as learned from photos that were held out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextview.checking.confidence import Standings
from nextview.matching.unordered import UnorderedFace, similarities

_USUAL_SIMILARITY, _USUAL_SPREAD, _USUAL_PHOTOS = 0.66, 0.08, 3
_STRANGE_SIGMAS, _LEAST_MARGIN, _LEAST_FAMILIAR = 2.6, 0.11, 0.3
_USUAL_SLOPE, _SLOPE_SPREAD = 60.0, 0.5
_LEAST_SIGMAS = np.array([0.25, 0.025, 0.035, 0.07])
"""By which another lamp and mask change the traits: lightness, two hues, and elongation."""
_UNSEEN_SIDES = np.array([0, 0, 0, 0.6])
"""The σ of each trait from one photo to the next, before any are known."""
_TAIL, _MOST_TRAIT_NATS = 6.0, 14.0
_MOST_TRIALS = 300


class Trial(NamedTuple):
    face: int
    similarities: NDArray[np.float64]


class Likeness(NamedTuple):
    strange: NDArray[np.float64]
    """(faces,): the similarity at which a frame is as likely to show a stranger."""
    slope: float
    """Nats for each unit of similarity."""
    traits: NDArray[np.float64]
    """(faces, 2, 4): the mean and the σ of each one's traits."""

    @classmethod
    def fit(cls, faces: Sequence[UnorderedFace], trials: Sequence[Trial]) -> Likeness:
        own = [
            [t.similarities[index] for t in trials if t.face == index]
            for index in range(len(faces))
        ]
        every = np.concatenate([*own, [_USUAL_SIMILARITY] * _USUAL_PHOTOS])
        means = np.array([np.mean([*each, *[every.mean()] * _USUAL_PHOTOS]) for each in own])
        below = np.concatenate(
            [np.subtract(each, mean) for each, mean in zip(own, means, strict=True)]
        )
        spread = np.sqrt(np.mean(np.square([*below, *[_USUAL_SPREAD] * _USUAL_PHOTOS])))
        slopes = _USUAL_SLOPE * np.geomspace(0.2, 2, 40)
        surprise = 0.5 * (np.log(slopes / _USUAL_SLOPE) / _SLOPE_SPREAD) ** 2
        for face, found in trials:
            if (
                found[face] > means[face] - _STRANGE_SIGMAS * spread
            ):  # The others would not be named.
                surprise += np.logaddexp.reduce(np.outer(slopes, found - found[face]), axis=1)
        traits = []
        for seen in (face.seen.traits for face in faces):
            # By the median, as a mask or two will be wrong.
            apart = np.percentile(np.abs(seen - (usual := np.median(seen, axis=0))), 80, axis=0)
            spreads = 1.2 * apart, _LEAST_SIGMAS, _UNSEEN_SIDES / len(seen) ** 1.5
            traits.append((usual, np.linalg.norm(spreads, axis=0)))
        strange = np.maximum(means - max(_STRANGE_SIGMAS * spread, _LEAST_MARGIN), _LEAST_FAMILIAR)
        return cls(strange, float(slopes[surprise.argmin()]), np.array(traits, np.float64))

    def standings(self, found: NDArray[np.float64], traits: NDArray[np.float32]) -> Standings:
        """From each face's similarity. A trait counts as far as its photos agree."""
        squared = np.square((traits - self.traits[:, 0]) / self.traits[:, 1]).sum(axis=1)
        against = _TAIL * np.log1p(np.maximum(squared - _TAIL, 0) / (2 * _TAIL))
        scores = self.slope * found - np.minimum(against, _MOST_TRAIT_NATS)
        return Standings(
            dict(enumerate(scores.tolist())),
            dict(enumerate((scores - self.slope * self.strange).tolist())),
        )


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
