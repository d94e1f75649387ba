"""Whether photos that are said to be one turn in even steps look like one."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from nextview.features.pixels import describe
from nextview.imaging.face import Face

_NOISE, _ALL_ALIKE = 0.01, 0.06
_FEWEST, _MOST_COMPARED, _SHUFFLES = 8, 200, 50
_PER_PHOTO, _ENOUGH = 0.14, 1.9
"""Real turns beat shuffled ones by this factor for each photo, up to the second number."""


def is_no_turn(face: Face) -> bool:
    """In a turn, how much two photos differ depends on how many steps lie between them.

    Too few photos cannot tell. A round object passes: it looks the same in any order.
    """
    if (count := min(len(face.views), _MOST_COMPARED)) < _FEWEST:
        return False
    logs = np.log(unlikeness(list(map(describe, face.crops[:count]))))
    if np.median(logs) < np.log(_ALL_ALIKE):
        return False
    later = (np.arange(count)[:, None] + np.arange(1, count // 2 + 1)) % count

    def by_steps(order: NDArray[np.intp]) -> float:
        return logs[order[:, None], order[later]].mean(axis=0).std()

    rng = np.random.default_rng(0)
    shuffled = np.mean([by_steps(rng.permutation(count)) for _ in range(_SHUFFLES)])
    return bool(by_steps(np.arange(count)) < min(_PER_PHOTO * count, _ENOUGH) * shuffled)


def unlikeness(descriptions: list[list[NDArray[np.float32]]]) -> NDArray[np.float32]:
    """(photos, photos): squared distances, averaged over the channels, with a floor for noise."""
    logs = []
    for vectors in map(np.array, zip(*descriptions, strict=True)):
        gram = vectors @ vectors.T
        logs.append(np.log(gram.diagonal()[:, None] + gram.diagonal() - 2 * gram + _NOISE))
    return np.exp(np.mean(logs, axis=0))
