"""What is done to a photo before it is shown as a test frame."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

import cv2
import numpy as np

SHIFT = 0.03
GAIN = 0.15
NOISE = 2.0
SQUARE = 40

Change = Callable[[np.ndarray, np.random.Generator], np.ndarray]
"""Turns an RGB or gray uint8 frame into another, drawing what it needs from the generator."""


def disturb(frame: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Every test frame: a shift of up to 3% of its width on each axis, gain ±15%, noise σ = 2."""
    across, down = rng.uniform(-SHIFT, SHIFT, 2) * frame.shape[1]
    shifted = warp(frame, np.array([[1, 0, across], [0, 1, down]]))
    gain = rng.uniform(1 - GAIN, 1 + GAIN)
    return cv2.addWeighted(shifted, gain, _noise(frame.shape, rng), NOISE, 0, dtype=cv2.CV_8U)


def warp(frame: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """An affine warp that fills the uncovered edge with the backdrop."""
    size = frame.shape[1::-1]
    return cv2.warpAffine(frame, matrix, size, borderValue=backdrop(frame).tolist())


def backdrop(frame: np.ndarray) -> np.ndarray:
    """The color of the corners; the second darkest, as an object may reach into some."""
    corners = frame[[1, 1, -2, -2], [1, -2, 1, -2]].reshape(4, -1)
    return corners[np.argsort(corners.sum(axis=1))[1]]


def spoil(frame: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Half the frames get a square in front of the object; one in ten is fully blocked."""
    luck = rng.random()
    if luck < 0.1:
        return _blocked(frame.shape, rng)
    if luck >= 0.6:
        return frame
    rows, columns = np.nonzero(foreground(frame[::4, ::4]))
    spot = rng.integers(len(rows))
    center = 4 * np.array([rows[spot], columns[spot]])
    top, left = np.clip(center - SQUARE // 2, 0, np.array(frame.shape[:2]) - SQUARE)
    covered = frame.copy()
    covered[top : top + SQUARE, left : left + SQUARE] = rng.integers(256, size=3)
    return covered


def foreground(frame: np.ndarray) -> np.ndarray:
    """Pixels that are surely the object, in an RGB photo on a dark backdrop."""
    return frame.max(axis=2) > int(backdrop(frame).max()) + 25


def to_gray(frame: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)


def new_conditions(rng: np.random.Generator) -> Change:
    """Another camera and lamp, fixed for an episode. Takes RGB and gives gray."""
    gamma = np.exp(rng.uniform(np.log(0.7), np.log(1.4)))
    contrast = rng.uniform(0.75, 1.25)
    level = rng.uniform(0, 60)
    sharpness = rng.uniform(-1.0, 0.8)
    side_light = rng.uniform(-0.3, 0.3)
    tilt = rng.uniform(-4, 4)

    def change(frame: np.ndarray, _: np.random.Generator) -> np.ndarray:
        height, width = frame.shape[:2]
        brightest = np.maximum(np.maximum(frame[..., 0], frame[..., 1]), frame[..., 2])
        # Dark parts of an object cannot be told from the backdrop, so they change with it.
        lift = brightest.astype(np.float32) - float(backdrop(frame).max())
        solid = np.clip((lift - 8) / 24, 0, 1)
        gray = 255 * (to_gray(frame) / np.float32(255)) ** np.float32(gamma)
        gray = (gray - 110) * float(contrast) + 110
        gray *= 1 + np.linspace(-side_light, side_light, width, dtype=np.float32)
        gray += (1 - solid) * (float(level) - np.median(gray[[1, 1, -2, -2], [1, -2, 1, -2]]))
        soft = cv2.GaussianBlur(gray, (0, 0), 1.2)
        gray = cv2.addWeighted(gray, 1 + sharpness, soft, -sharpness, 0, dtype=cv2.CV_8U)
        return warp(gray, cv2.getRotationMatrix2D((width / 2, height / 2), tilt, 1))

    return change


def _blocked(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Something right before the lens: dark or colored, plain or unevenly lit, out of focus."""
    color = rng.uniform(0, 255, 3) * rng.choice([0.1, 0.5, 1.0])
    cells = rng.integers(2, 6)
    shading = 1 + rng.choice([0, 0.1, 0.3]) * rng.standard_normal((cells, cells, 1))
    coarse = np.clip(color * shading, 0, 255).astype(np.uint8)
    return cv2.resize(coarse, shape[1::-1], interpolation=cv2.INTER_CUBIC)


def _noise(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """A random stretch of a long normal sequence: drawing afresh would cost more than all else."""
    size = int(np.prod(shape))
    pool = _noise_pool(max(22, size.bit_length() + 1))
    start = rng.integers(len(pool) - size)
    return pool[start : start + size].reshape(shape)


@cache
def _noise_pool(bits: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal(1 << bits, dtype=np.float32)
