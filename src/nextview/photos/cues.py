"""Which object a part is, among those that it resembles; and whether it is that one at all."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextview.evidence.calibrator import calibrator
from nextview.photos.description import Description
from nextview.photos.distances import distances, ridge_weights
from nextview.photos.examples import Examples

_RIDGE = 0.3
_NOISE = {
    "kind": 0.03,
    "surface": 0.1,
    "patches": 0.03,
    "worst patches": 0.03,
    "hues": 0.002,
    "print": 0.002,
    "proportions": 0.002,
    "outline": 0.006,
    "edges": 0.01,
    "mirrored edges": 0.01,
}
"""What the lens and the mask alone add to each distance. Ratios of smaller ones mean little."""
_LEAST_SPREAD = 0.25
"""Of a log distance, however well a few photos agree."""
_ALTERED = 0.03
"""The share of strangers that are taken to be an altered copy."""


class Cues(NamedTuple):
    which: Mapping[str, float]
    whether: Mapping[str, float]


def cues_among(part: Description, objects: Sequence[Examples]) -> list[Cues]:
    """A ridge regression on the objects' pictures weighs what separates these very objects."""
    nearest = [each.nearest(part) for each in objects]
    weights = ridge_weights(part.gist, np.concatenate([each.gist for each in nearest]), _RIDGE)
    votes = np.split(weights, np.cumsum([len(each.kind) for each in nearest])[:-1])
    found = []
    for examples, pictures, own in zip(objects, nearest, votes, strict=True):
        apart = distances(part, pictures)
        which = {name: -_log(apart, name).item() for name in ("patches", "worst patches")}
        found.append(
            Cues(which | {"regression": float(own.sum())}, whether(apart, examples.held_out))
        )
    return found


def whether(
    apart: Mapping[str, float], held_out: Mapping[str, NDArray[np.float64]]
) -> dict[str, float]:
    """From a part's distances to one object, beside those of that object's own photos."""
    usual = held_out or {name: np.array([each]) for name, each in apart.items()}
    photos = len(usual["surface"])
    trust = (photos - 1) / (photos + 1)
    cues: dict[str, Any] = {"scarcity": 1 / photos, "surface": _log(apart, "surface").item()}
    cues["patches over usual"] = trust * (
        _log(apart, "patches") - np.median(_log(usual, "patches"))
    )
    for name in "kind", "hues", "print", "proportions", "outline", "edges":
        own = _log(usual, name)
        sigmas = (_log(apart, name) - own.mean()) / math.hypot(own.std(), _LEAST_SPREAD)
        # Many a stranger passes one of these well, so that says little.
        cues[f"unusual {name}"] = trust * max(sigmas, -1)
    hand, own = (_log(each, "edges") - _log(each, "mirrored edges") for each in (apart, usual))
    # The nats for a mirror image, whose `hand` would be the opposite of the object's own.
    nats = -2 * trust * min(own.mean(), 0) * hand / (own.var() + _LEAST_SPREAD**2)
    return cues | {"mirrored": math.log1p(max(nats, 0))}


def known(cues: Mapping[str, float]) -> float:
    """The log odds over something else: another object, or this one mirrored or cut short."""
    other, altered = (calibrator(name).odds(cues).known for name in ("photos", "photos-altered"))
    return -float(np.logaddexp(-other, math.log(_ALTERED) - altered))


def _log(apart: Mapping[str, float | NDArray[np.float64]], name: str) -> NDArray[np.float64]:
    return np.log(apart[name] + _NOISE[name])
