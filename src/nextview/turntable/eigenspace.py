"""An eigenspace in which the errors to be expected have the same size in every direction.

The papers keep the directions in which the photos vary most (Borotschnig et al. 2000, section 3).
Whitening by the errors first keeps those in which photos vary more than lamps and gaps do.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

DIMENSIONS = 80
_RIDGE = 1.0
_LEAST_WEIGHT = 0.3


@dataclass(frozen=True, eq=False)
class Eigenspace:
    mean: NDArray[np.float32]
    """(features,)."""
    basis: NDArray[np.float32]
    """(features, DIMENSIONS): one block of rows for each channel, strongest direction first."""
    bounds: NDArray[np.int64]
    """(channels + 1,): where the blocks start and end."""
    channel_weights: NDArray[np.float32]
    """(channels,): how much each counts. Color counts little among gray things."""

    def project(self, vectors: NDArray[np.float32]) -> NDArray[np.float32]:
        """From (..., features) to (..., channels, DIMENSIONS)."""
        centered = vectors - self.mean
        blocks = pairwise(self.bounds.tolist())
        return np.stack([centered[..., a:b] @ self.basis[a:b] for a, b in blocks], axis=-2)


def fit_eigenspace(
    photos: NDArray[np.float32],
    errors: Sequence[NDArray[np.float32]],
    widths: Sequence[int],
    reliance: Sequence[float],
) -> Eigenspace:
    """Fit to (samples, features) of photos and of each kind of error; the kinds count equally.

    In the result, their sum has a mean squared length of 1 in each channel.
    """
    mean, bounds = photos.mean(axis=0), np.cumsum([0, *widths])
    basis = np.zeros((bounds[-1], DIMENSIONS), np.float32)
    weights = np.array(reliance, np.float32)
    for channel, (start, end) in enumerate(pairwise(bounds)):
        signal = _covariance(photos[:, start:end] - mean[start:end])
        noise = np.sum([_covariance(kind[:, start:end]) for kind in errors], axis=0)
        variances, axes = np.linalg.eigh(noise)
        ridge = _RIDGE * variances.mean() + 1e-6 * np.trace(signal) / len(signal) + 1e-12
        whiten = axes / np.sqrt(variances + ridge)
        # With few photos the noise supplies further directions, in which a stranger shows up.
        _, directions = np.linalg.eigh(whiten.T @ (signal + noise) @ whiten)
        block = whiten @ directions[:, : -DIMENSIONS - 1 : -1]
        basis[start:end, : block.shape[1]] = block / np.sqrt((block * (noise @ block)).sum() + 1e-3)
        spread = ((signal @ block) * block).sum() / ((noise @ block * block).sum() + 1e-3)
        weights[channel] *= max(spread / (spread + 1), _LEAST_WEIGHT)
    return Eigenspace(mean, basis, bounds, weights / weights.sum())


def _covariance(deviations: NDArray[np.float32]) -> NDArray[np.float64]:
    return (deviations.T @ deviations).astype(np.float64) / len(deviations)
