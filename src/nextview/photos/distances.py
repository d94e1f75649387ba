"""How far a part is from an object's pictures, in each way that they can differ."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from nextview.photos.description import Description, squared_distances

_RIDGE = 0.1
_MATCHED = 6
"""The nearest pictures, whose patches are matched."""
_SHARPNESS, _WORST = 15.0, 0.15
_FAR = 0.03
"""What a patch's similarity loses for lying a σ away, by the square."""
_HUES, _VIVID = np.array([f(np.arange(8) * np.pi / 4) for f in (np.cos, np.sin)]), 10.0
_TONE_WEIGHTS = np.array([0.3, 1, 1])


def distances(part: Description, pictures: Description) -> dict[str, float]:
    """All are squared. The `pictures` come nearest first."""
    found = {
        name: _off_span(getattr(part, name), getattr(pictures, name))
        for name in ("kind", "surface", "edges", "outline")
    }
    found["hues"] = float(np.square(_hues(part) - np.median(_hues(pictures), axis=0)).mean())
    found["mirrored edges"] = _off_span(part.mirrored_edges, pictures.edges)
    nearest = pictures.taken(np.arange(min(_MATCHED, len(pictures.kind))))
    found["proportions"] = float(part.proportions[0] - np.median(nearest.proportions[:3])) ** 2
    return found | _by_patches(part, nearest)


def ridge_weights(
    point: NDArray[np.floating], samples: NDArray[np.floating], ridge: float
) -> NDArray[np.floating]:
    """The mix of samples that comes nearest to a point, without going far beyond them."""
    mean = samples.mean(axis=0)
    products = (centered := samples - mean) @ centered.T
    damping = (ridge * products.diagonal().mean() + 1e-6) * np.eye(len(samples))
    weights = np.linalg.solve(products + damping, centered @ (point - mean))
    return weights + (1 - weights.sum()) / len(samples)


def _off_span(point: NDArray[np.floating], samples: NDArray[np.floating]) -> float:
    """What the samples differ in among themselves, such as blur or the side that is up, is free."""
    rest = point - ridge_weights(point, samples, _RIDGE) @ samples
    return max(float(rest @ (point - samples.mean(axis=0))), 0)


def _hues(seen: Description) -> NDArray[np.floating]:
    """How far its colors reach toward each of some hues, so that a small colored cap counts."""
    weights = seen.cover**3 / (seen.cover**3).sum(axis=-1, keepdims=True)
    reaches = np.exp(_VIVID * seen.tones[..., 1:] @ _HUES)
    return np.log(np.einsum("...p,...ph->...h", weights, reaches)) / _VIVID


def _by_patches(part: Description, pictures: Description) -> dict[str, float]:
    """Each patch finds its like near its own place, so both are turned alike and not mirrored."""
    own = np.flatnonzero(part.cover)
    cover, shape = part.cover[own], pictures.cover.shape
    theirs = pictures.patches.reshape(-1, part.patches.shape[1]).astype(np.float32)
    alike = (part.patches[own] / np.float32(127**2) @ theirs.T).reshape(-1, *shape)
    alike -= _FAR * squared_distances(part.places[own], pictures.places) + (pictures.cover == 0)
    best = alike.max(axis=2, keepdims=True)
    misses = 1 - best.max(axis=(1, 2))
    shares = (np.exp(_SHARPNESS * (alike - best)) * pictures.cover).transpose(1, 0, 2)
    changes = part.tones[own] - shares @ pictures.tones / (shares.sum(axis=2, keepdims=True) + 1e-9)
    changes[..., 0] -= np.average(changes[..., 0], 1, cover)[:, None]  # Another lamp.
    recolored = np.average(np.linalg.norm(changes * _TONE_WEIGHTS, axis=2), 1, cover**3)
    return {
        "patches": float(np.average(misses, weights=cover)),
        "worst patches": float(np.sort(misses)[int((1 - _WORST) * len(misses)) :].mean()),
        "print": float(recolored.min()) ** 2,
    }
