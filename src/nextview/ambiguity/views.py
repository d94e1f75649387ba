"""How many views a turntable would take, played out on the forecast evidence."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from nextview.ambiguity.confusions import Rivals
from nextview.turntable import size

MOST_VIEWS = 8
"""The recognizer's default budget."""


def decisive(
    evidence: NDArray[np.float64], needed: float, places: NDArray[np.intp]
) -> NDArray[np.bool_]:
    """Whether the best places within the budget add up to enough; from (..., rows, columns)."""
    one_of_each = np.unique(places, return_index=True)[1]
    ranked = np.sort(evidence.reshape(*evidence.shape[:-2], -1)[..., one_of_each], axis=-1)
    return np.asarray(ranked[..., -MOST_VIEWS:].sum(axis=-1) >= needed)


def play(
    rivals: Rivals, needed: float, places: NDArray[np.intp], by_size: NDArray[np.bool_]
) -> tuple[float, float]:
    """The mean views over all first views, and the share of them that end with the right name.

    Each move goes where most of the remaining doubt is removed. Rivals that no view rules out end
    the run once the others are gone, unless `by_size` says that their size gives them away.
    """
    separable = decisive(rivals.evidence, needed, places)
    spared = np.exp(-rivals.evidence[separable].reshape(-1, rivals.evidence[0].size))
    starts = np.arange(spared.shape[1])
    doubt = rivals.odds[separable] * spared.T
    same_place = np.equal.outer(places.ravel(), places.ravel())
    visited, views = same_place.copy(), np.ones(len(starts))
    for _ in range(MOST_VIEWS - 1):
        going = starts[(doubt.sum(axis=1) > np.exp(-needed)) & ~visited.all(axis=1)]
        moves = np.where(visited[going], np.inf, doubt[going] @ spared).argmin(axis=1)
        doubt[going] *= spared.T[moves]
        visited[going] |= same_place[moves]
        views[going] += 1
    if (~separable & by_size).any():
        views = np.maximum(views, size.FEWEST_VIEWS)
    left = doubt.sum(axis=1) + rivals.odds[~separable & ~by_size].sum()
    return float(views.mean()), float((left <= np.exp(-needed)).mean())
