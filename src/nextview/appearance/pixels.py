"""The papers' features: gray pixels in an eigenspace (Borotschnig et al. 2000, section 3)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.appearance.face import Face
from nextview.appearance.lamps import TYPICAL_LAMPS, lit
from nextview.errors import OptionError

SIDE = 100
SHIFTS = 40
_SHIFT = 0.03 * SIDE
_MOST_FITTED = 2000


def gray_vector(rgba: NDArray[np.uint8]) -> NDArray[np.float32]:
    """The object on black, scaled alike on both axes to fill the square, with unit energy."""
    gray = cv2.cvtColor(cv2.cvtColor(rgba, cv2.COLOR_RGBA2mRGBA), cv2.COLOR_RGBA2GRAY)
    width, height = (max(1, round(SIDE * n / max(gray.shape))) for n in gray.shape[::-1])
    way = cv2.INTER_AREA if max(gray.shape) > SIDE else cv2.INTER_LINEAR
    left, top = (SIDE - width) // 2, (SIDE - height) // 2
    square = np.zeros((SIDE, SIDE), np.float32)
    square[top : top + height, left : left + width] = cv2.resize(
        gray, (width, height), interpolation=way
    )
    return square.ravel() / np.float32(np.linalg.norm(square) or 1)


def enrolled_vector(face: Face, photo: int) -> NDArray[np.float32]:
    crop = face.crops[photo]
    return gray_vector(lit(crop, TYPICAL_LAMPS[-1]) if face.kind == "bare" else crop)


@dataclass(frozen=True, eq=False)
class PixelSpace:
    mean: NDArray[np.float32]
    """(pixels,)."""
    basis: NDArray[np.float32]
    """(dimensions, pixels): the eigenvectors of XXᵀ with the largest eigenvalues."""

    @classmethod
    def fit(cls, faces: Sequence[Face], dimensions: int) -> PixelSpace:
        from scipy.linalg import eigh

        photos = [(face, photo) for face in faces for photo in range(len(face.views))]
        if len(photos) <= dimensions:
            raise OptionError(
                f"dimensions is {dimensions}, but {len(photos)} photos span only "
                f"{len(photos) - 1}. Ask for fewer dimensions, or enroll more photos."
            )
        chosen = np.sort(np.random.default_rng(0).permutation(len(photos))[:_MOST_FITTED])
        vectors = np.array([enrolled_vector(*photos[index]) for index in chosen])
        mean = vectors.mean(axis=0)
        vectors -= mean
        # XᵀX is far smaller than XXᵀ, and X maps its eigenvectors to theirs.
        strongest = len(vectors) - dimensions, len(vectors) - 1
        basis = eigh(vectors @ vectors.T, subset_by_index=strongest)[1].T[::-1] @ vectors
        return cls(mean, basis / (np.linalg.norm(basis, axis=1, keepdims=True) + 1e-12))

    def project(self, vectors: NDArray[np.float32]) -> NDArray[np.float32]:
        return (vectors - self.mean) @ self.basis.T

    def project_shifted(self, vectors: NDArray[np.float32]) -> NDArray[np.float32]:
        """(photos, SHIFTS, dimensions): each moved by 3% in random directions (section 8.1)."""
        points = (vectors @ self._shifted_bases.T).reshape(len(vectors), SHIFTS, -1)
        return points - self.basis @ self.mean

    @cached_property
    def _shifted_bases(self) -> NDArray[np.float32]:
        # Moving the eigenvectors one way does what moving every photo the other way would.
        bearings = np.random.default_rng(0).uniform(0, 2 * np.pi, SHIFTS)
        moves = [np.c_[np.eye(2), _SHIFT * np.array([np.cos(b), np.sin(b)])] for b in bearings]
        images = self.basis.reshape(-1, SIDE, SIDE)
        moved = [cv2.warpAffine(image, move, (SIDE, SIDE)) for move in moves for image in images]
        return np.array(moved, np.float32).reshape(-1, SIDE * SIDE)
