"""The papers' features: gray pixels in an eigenspace (Borotschnig et al. 2000, section 3)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.errors import OptionError
from nextview.imaging.face import Face
from nextview.imaging.normalize import Extent, normalize

SIDE = 100
SHIFTS = 40
SHIFT = 0.03 * SIDE
_MOST_FITTED = 2000


def gray_vector(rgba: NDArray[np.uint8]) -> NDArray[np.float32]:
    """The object on black, scaled alike on both axes to fill the square, with unit energy."""
    edges = np.array([_edges(rgba[..., 3].max(axis=axis, initial=1)) for axis in (0, 1)])
    x, y = edges.mean(axis=1)
    patch = normalize(rgba, Extent.of_square(x, y, np.ptp(edges, axis=1).max()), SIDE)
    square = cv2.cvtColor(patch, cv2.COLOR_RGBA2GRAY).astype(np.float32)
    return square.ravel() / np.float32(np.linalg.norm(square) or 1)


def _edges(cover: NDArray[np.uint8]) -> tuple[float, float]:
    """Where `cover` first and last crosses half its peak, which blur does not move."""
    excess = np.pad(cover, 1) - cover.max() / 2
    inside = np.flatnonzero(excess >= 0)
    first, last = inside[0], inside[-1]
    before = excess[first] / (excess[first] - excess[first - 1])
    after = excess[last] / (excess[last] - excess[last + 1])
    return first - 1 - before, last - 1 + after


@dataclass(frozen=True, eq=False)
class PixelSpace:
    mean: NDArray[np.float32]
    """(pixels,)."""
    basis: NDArray[np.float32]
    """(dimensions, pixels): the eigenvectors of XXᵀ with the largest eigenvalues."""

    @classmethod
    def fit(cls, faces: Sequence[Face], dimensions: int) -> PixelSpace:
        from scipy.linalg import eigh

        photos = [(face.crops, photo) for face in faces for photo in range(len(face.views))]
        if len(photos) <= dimensions:
            raise OptionError(
                f"dimensions is {dimensions}, but {len(photos)} photos span only "
                f"{len(photos) - 1}. Ask for fewer dimensions, or enroll more photos."
            )
        chosen = np.sort(np.random.default_rng(0).permutation(len(photos))[:_MOST_FITTED])
        picked = (photos[index] for index in chosen)
        vectors = np.array([gray_vector(crops[photo]) for crops, photo in picked])
        mean = vectors.mean(axis=0)
        vectors -= mean
        # XᵀX is far smaller than XXᵀ, and X maps its eigenvectors to theirs.
        strongest = len(vectors) - dimensions, len(vectors) - 1
        basis = eigh(vectors @ vectors.T, subset_by_index=strongest)[1].T[::-1] @ vectors
        return cls(mean, basis / (np.linalg.norm(basis, axis=1, keepdims=True) + 1e-12))

    def project(self, vectors: NDArray[np.float32]) -> NDArray[np.float32]:
        return (vectors - self.mean) @ self.basis.T

    def project_shifted(self, vectors: NDArray[np.float32]) -> NDArray[np.float32]:
        """(photos, SHIFTS, dimensions): each moved by 3% in every direction (section 8.1)."""
        points = (vectors @ self._shifted_bases.T).reshape(len(vectors), SHIFTS, -1)
        return points - self.basis @ self.mean

    @cached_property
    def _shifted_bases(self) -> NDArray[np.float32]:
        # Moving the eigenvectors one way does what moving every photo the other way would. So all
        # photos share the directions, and random ones would push every Gaussian the same way.
        bearings = np.linspace(0, 2 * np.pi, SHIFTS, endpoint=False)
        moves = [np.c_[np.eye(2), SHIFT * np.array([np.cos(b), np.sin(b)])] for b in bearings]
        images = self.basis.reshape(-1, SIDE, SIDE)
        moved = [cv2.warpAffine(image, move, (SIDE, SIDE)) for move in moves for image in images]
        return np.array(moved, np.float32).reshape(-1, SIDE * SIDE)
