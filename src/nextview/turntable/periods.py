"""How often in a turn a face may look the same, going by its features alone."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from nextview.turntable.manifold import Manifold

ODD_TURNS = (77.0, 137.0)
"""No regular part repeats after both, so one that does looks the same at any turn."""
_MOST_ORDER = 12
_SAME, _MASKS = 0.1, 0.4
_DIP = 0.3
_SAMPLE = 12
_FEWEST_TEETH, _REGULAR = 5, 0.6


def sampled_photos(manifold: Manifold) -> NDArray[np.intp]:
    return np.arange(0, len(manifold.views), 1 + (len(manifold.views) - 1) // _SAMPLE)


def beat(manifold: Manifold) -> int | None:
    """How often in a turn its looks come round, if that is often and regular, as with a gear.

    The photos cannot tell this from their own number less it.
    """
    count = len(manifold.views)
    if manifold.lattice.rows > 1 or count < 2 * _FEWEST_TEETH:
        return None
    points = (manifold.points - manifold.center).reshape(count, -1)
    phases = np.outer(np.arange(1, count // 2 + 1), np.radians(manifold.views[:, 0]))
    power = np.square(np.array([np.cos(phases), np.sin(phases)], "f4") @ points).sum(axis=(0, 2))
    strongest = 1 + int(np.argmax(power))
    overtones = {min(k % count, -k % count) for k in range(strongest, 4 * strongest, strongest)}
    regular = sum(power[k - 1] for k in overtones - {0}) > _REGULAR * np.sum(power)
    return strongest if strongest >= _FEWEST_TEETH and regular else None


def repeats(manifold: Manifold) -> list[int]:
    """The orders of symmetry that the features allow, highest first; 0 stands for a round thing."""
    photos, lattice = sampled_photos(manifold), manifold.lattice
    orders = np.arange(_MOST_ORDER, 1, -1)
    turns = np.concatenate([ODD_TURNS, 360 / orders, 180 / orders])
    nodes = lattice.turned(manifold.photo_nodes[photos], turns[:, None])
    means = manifold.means(nodes.ravel()).reshape(*nodes.shape, *manifold.points.shape[1:])
    apart = np.square(means - manifold.points[photos]).sum(axis=-1)
    weights = manifold.channel_weights / np.maximum(manifold.noise, 1e-3)
    # By the better photos, as a mask may lose a gray base in many.
    distances = np.sort(apart @ weights, axis=1)[:, len(photos) // 3]
    in_gaps = ((manifold.variance[nodes] - manifold.noise) @ weights).mean(axis=1)
    odd, whole, half = np.split(distances, [2, 2 + len(orders)])
    # Between photos a repeat is never exact, but it is much nearer than halfway to it.
    dips = np.minimum(_DIP * half, in_gaps[2 : 2 + len(orders)] + _MASKS)
    return [0] * bool(odd.max() < _SAME) + orders[whole < np.maximum(_SAME, dips)].tolist()
