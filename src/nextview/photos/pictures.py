"""The picture of a part that all else is derived from, and that picture stood upright."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.features.backbone import PATCH
from nextview.features.outline import tight_mask
from nextview.features.surface import SIDE, Region
from nextview.imaging.canvas import Canvas
from nextview.imaging.types import Cutout

_MARGIN = 0.08
"""Around a part, in its lengths."""
_SMALLEST, _LARGEST = 128, 448
"""The side of a square with a picture's area. A mask is finer than a tiny photo's pixels."""
_ROUND, _LONG = 1.3, 1.7
"""The elongation under which a part has no axis to speak of, and over which it is beyond doubt."""


def picture_of(canvas: Canvas, region: Region) -> Cutout:
    """The region's part with a margin, and its mask."""
    mask = tight_mask(region).view(np.uint8) * np.uint8(255)
    low, high = np.reshape(region.box_of(cv2.boundingRect(mask), SIDE), (2, 2))
    margin = _MARGIN * max(high - low)
    low, span = low - margin, high - low + 2 * margin
    side = math.sqrt(span.prod())
    step = side / min(max(side, _SMALLEST), _LARGEST)
    size = tuple(np.ceil(span / step).astype(int).tolist())
    rgb, _ = canvas.warped(np.column_stack([np.eye(2) * step, low]), size)
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float64)
    pairs = corners * SIDE, (region.window.in_frame(corners) - low) / step
    matrix = cv2.getPerspectiveTransform(*((each - 0.5).astype(np.float32) for each in pairs))
    alpha = cv2.warpPerspective(mask, matrix, size)
    alpha = (alpha > alpha.max() // 2) * np.uint8(255)
    return Cutout(np.dstack([rgb, alpha]), (*low, *(low + np.multiply(size, step))), canvas.size)


@dataclass(frozen=True, eq=False)
class Silhouette:
    """Where a picture's part lies. Places are x + iy, in pixels from the first one's middle."""

    rgba: NDArray[np.uint8]

    @cached_property
    def places(self) -> NDArray[np.complexfloating]:
        alpha = self.rgba[..., 3]
        return np.argwhere(alpha >= alpha.max() / 2) @ (1j, 1)

    @cached_property
    def elongation(self) -> float:
        """Its length over its width."""
        return math.sqrt((1 + abs(self._stretch)) / (1 - abs(self._stretch)))

    @property
    def is_long(self) -> bool:
        return self.elongation > _LONG

    @cached_property
    def upright(self) -> complex:
        """The direction across its long axis, or along a side if it has none."""
        angle = float(np.angle(self._stretch)) / 2
        if self.elongation < _ROUND:
            points = np.column_stack([self.places.real, self.places.imag]).astype(np.float32)
            angle = math.radians(cv2.minAreaRect(points)[2])
        return complex(np.exp(1j * (angle % np.pi - np.pi / 2)))

    def framed(self, patches: int) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
        """Upright in a box of about so many patches, so that a thin part gets as many as any."""
        turned = self.places / self.upright
        low, high = (complex(each(turned.real), each(turned.imag)) for each in (np.min, np.max))
        span = high - low + (_MARGIN * abs(high - low) + 2) * (1 + 1j)
        cell = math.sqrt(span.real * span.imag / patches)
        width, height = (PATCH * max(round(side / cell), 1) for side in (span.real, span.imag))
        step = max(span.real / width, span.imag / height) * self.upright
        return warped(self.rgba, (low + high) / 2 * self.upright, step, (width, height))

    @cached_property
    def _stretch(self) -> complex:
        offsets = self.places - self.places.mean()
        return complex(np.square(offsets).mean() / (np.square(np.abs(offsets)).mean() + 1))


def warped(
    rgba: NDArray[np.uint8], middle: complex, step: complex, size: tuple[int, int]
) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """A picture and its cover, from 0 to 1. `step` leads from a pixel to the next on the right."""
    if abs(step) > 1:
        rgba = cv2.GaussianBlur(rgba, (0, 0), math.sqrt(abs(step) ** 2 - 1) / 2)
    corner = middle - step * complex(size[0] - 1, size[1] - 1) / 2
    matrix = np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])
    back = cv2.WARP_INVERSE_MAP
    rgb = cv2.warpAffine(
        rgba[..., :3], matrix, size, None, cv2.INTER_CUBIC | back, cv2.BORDER_REPLICATE
    )
    alpha = cv2.warpAffine(rgba[..., 3], matrix, size, None, cv2.INTER_LINEAR | back)
    return rgb, alpha / np.float32(max(alpha.max(), 1))


def alone(rgb: NDArray[np.uint8], cover: NDArray[np.float32]) -> NDArray[np.uint8]:
    """On a plain backdrop, as every token also tells of the tray and the neighbors.

    All within the part's hull stays, as a mask may miss some of a print.
    """
    own = (cover >= cover.max() / 2).view(np.uint8)
    cv2.fillConvexPoly(own, cv2.convexHull(cv2.findNonZero(own)), 1)
    if own.all():
        return rgb
    share = cv2.dilate(own.astype(np.float32), np.ones((PATCH // 2,) * 2, np.uint8))
    share = cv2.GaussianBlur(share, (0, 0), PATCH / 5)[..., None]
    return np.rint(rgb * share + np.median(rgb[own == 0], axis=0) * (1 - share)).astype(np.uint8)


def in_cells(values: NDArray[np.generic], side: int = PATCH) -> NDArray[np.float32]:
    """The means in squares of this side."""
    size = values.shape[1] // side, values.shape[0] // side
    return cv2.resize(values.astype(np.float32), size, interpolation=cv2.INTER_AREA)
