"""Choosing among cameras' poses, for a recognizer and for a scene."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nextview.geometry.crop_pose import degrees_between
from nextview.recognition.options import checked_numbers, require

_SAME_DEGREES, _SAME_METERS = 2.0, 0.005


def unvisited_poses(
    poses: NDArray[np.float64], visited: Sequence[NDArray[np.float64]]
) -> NDArray[np.bool_]:
    new = np.ones(len(poses), bool)
    for pose in visited:
        moved = np.linalg.norm(poses[:, :3, 3] - pose[:3, 3], axis=1) > _SAME_METERS
        new &= moved | (degrees_between(poses[:, :3, :3], pose[:3, :3]) > _SAME_DEGREES)
    return new


def novelty(
    poses: NDArray[np.float64], visited: Sequence[NDArray[np.float64]]
) -> NDArray[np.float64]:
    """A very small gain for looking another way, which decides where nothing else does."""
    cosines = [poses[:, :3, 2] @ pose[:3, 2] for pose in visited] or [np.ones(len(poses))]
    return 1e-6 * (1 - np.max(cosines, axis=0))


def less_costs(
    scores: NDArray[np.float64],
    places: Sequence[Any],
    start: Any,
    move_cost: Callable[[Any, Any], float],
    own_units: bool,
) -> NDArray[np.float64]:
    costs = checked_numbers(
        "What move_cost gave", [move_cost(start, each) for each in places], len(places)
    )
    require(costs.min() < np.inf, "Every move's cost", np.inf, "some view a finite cost")
    # Gains shrink a thousandfold as doubt goes, so a cost is a share of the best one.
    return scores / (1.0 if own_units else max(scores.max(), 1e-300)) - costs


def best_pose(
    poses: NDArray[np.float64], scores: NDArray[np.float64], visited: Sequence[NDArray[np.float64]]
) -> int:
    """The best that is new, as long as there is one."""
    new = unvisited_poses(poses, visited) & (scores > -np.inf)
    return int(np.where(new | ~new.any(), scores, -np.inf).argmax())
