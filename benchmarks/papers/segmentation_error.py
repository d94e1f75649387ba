"""The segmentation error of Borotschnig et al. 2000, section 8.1, for test frames.

A render is cut out and centered exactly, so it lacks the error that the Gaussians model.
"""

from __future__ import annotations

import zlib
from copy import deepcopy

import cv2
import numpy as np

import nextview
from nextview.papers.pixel_space import SHIFT, SIDE, PixelSpace


class _ShiftingSpace(PixelSpace):
    def project(self, vectors: np.ndarray) -> np.ndarray:
        # Seeded by the frame, so that one frame is cut out alike each time it is shown.
        bearing = np.random.default_rng(zlib.crc32(vectors.tobytes())).uniform(0, 2 * np.pi)
        move = np.c_[np.eye(2), SHIFT * np.array([np.cos(bearing), np.sin(bearing)])]
        shifted = cv2.warpAffine(vectors.reshape(SIDE, SIDE), move, (SIDE, SIDE))
        return super().project(shifted.ravel())


def with_segmentation_error(model: nextview.Model) -> nextview.Model:
    """A copy that shifts each frame's normalized image by 3%, in a random direction."""
    copied, space = deepcopy(model), model.appearance.space
    copied.appearance.space = _ShiftingSpace(space.mean, space.basis)
    return copied
