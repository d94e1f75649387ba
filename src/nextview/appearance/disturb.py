"""Simulated changes of camera, lamp and segmentation, from which enrollment learns what to ignore."""

from __future__ import annotations

import cv2
import numpy as np

from nextview.appearance.lamps import Rgba, randomly_lit
from nextview.imaging.normalize import shrunk
from nextview.imaging.types import Kind

_SIDE = 96


def disturb(rgba: Rgba, kind: Kind, strength: float, rng: np.random.Generator) -> Rgba:
    """The cut-out under other conditions: about 0.2 for the same rig, 1 for quite another."""

    def around(center: float, spread: float) -> float:
        return center + strength * spread * rng.normal()

    rgba = shrunk(rgba, _SIDE)
    if kind == "bare":
        rgba = randomly_lit(rgba, rng)
    rgba = cv2.cvtColor(rgba, cv2.COLOR_RGBA2mRGBA)
    height, width = rgba.shape[:2]
    roll, margin = around(0, 0.06), 8
    linear = np.array([[around(1, 0.03), roll], [around(-roll, 0.02), around(1, 0.03)]])
    middle = np.array([width, height]) / 2
    shift = middle + margin - linear @ middle + rng.random(2)
    size = width + 2 * margin, height + 2 * margin
    image = cv2.warpAffine(rgba, np.column_stack([linear, shift]), size).astype(np.float32)
    image *= 1 / 255
    if rng.random() < 0.5:
        image = cv2.GaussianBlur(image, (0, 0), 0.3 + abs(around(0, 0.7)))
    alpha = image[..., 3].copy()
    color = image[..., :3] / np.maximum(alpha, 1e-3)[..., None]

    gray = cv2.cvtColor(color, cv2.COLOR_RGB2GRAY)
    # Segmentation errs at the outline, and where the object is as dark or light as the backdrop.
    alpha = np.clip((alpha - around(0.5, 0.15)) * 1.6 + 0.5, 0, 1) * (alpha > 0.01)
    if rng.random() < 0.5 * strength:
        lost = np.clip((gray - rng.uniform(0.05, 0.22)) * 20, 0, 1) * alpha
        if lost.sum() > 0.8 * alpha.sum():
            alpha = lost

    lamp = cv2.resize(
        rng.normal(0, 0.13 * strength, (2, 2)).astype(np.float32),
        size,
        interpolation=cv2.INTER_CUBIC,
    )
    color = cv2.pow(np.maximum(color, 1e-4), float(np.exp(around(0, 0.2))))
    color *= np.exp(lamp + around(0, 0.25))[..., None]
    vivid = np.exp(around(0, 0.12))
    mix = np.exp([around(0, 0.06) for _ in range(3)])[:, None] * (
        vivid * np.eye(3) + (1 - vivid) / 3
    )
    color = cv2.transform(color, np.column_stack([mix, np.full(3, around(0, 0.03))]))
    color += rng.standard_normal((*alpha.shape, 1), dtype=np.float32) * rng.uniform(0, 0.012)
    return cv2.convertScaleAbs(np.maximum(np.dstack([color, alpha]), 0), alpha=255)
