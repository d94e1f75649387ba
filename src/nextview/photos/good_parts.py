"""What good parts show at each place, and how far a part lies from that.

Each patch is compared with the nearest that a good photo has (Roth et al. 2022), but only near its
own place, so that a feature which is missing or has moved is a difference too.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from nextview.evidence.residual import Residual
from nextview.features.backbone import PATCH, WIDTH
from nextview.features.network import whole_tokens_of
from nextview.geometry.rigid import unit
from nextview.imaging import lossy
from nextview.imaging.types import Cutout
from nextview.photos.alignment import Grid, Pose
from nextview.photos.limits import SCALES, Limit
from nextview.photos.pictures import alone, in_cells

_MOST_PHOTOS = 32
_REACH, _FAR = 2, 0.015
"""In patches; and what one loses for lying one away, by the square."""
_BY_CHANCE, _STEEPNESS = 0.01, 10.0


class GoodParts:
    def __init__(self, pictures: Sequence[NDArray[np.uint8]]) -> None:
        chosen = np.unique(np.linspace(0, len(pictures) - 1, _MOST_PHOTOS).round().astype(int))
        own = [pictures[number] for number in chosen.tolist()]
        self._grid, poses = Grid.around(own)
        tokens, covers = map(np.array, zip(*map(self._read, own, poses), strict=True))
        self._mean, self._covered = tokens.mean(axis=(0, 1, 2)), np.median(covers, axis=0) > 0.5
        self._patches = self._compared(tokens)
        misses = self._misses(self._patches)
        self._limits = self._limits_of(misses, covers)
        outliers = (limit.outlier(_BY_CHANCE) for limit in self._limits)
        odd = sorted({each for each in outliers if each is not None})
        self.faulty: list[int] = chosen[odd].tolist()
        """The pictures that differ from the others as a faulty part would. They teach nothing."""
        if odd:
            self._patches = np.delete(self._patches, odd, axis=0)
            misses = np.delete(np.delete(misses, odd, axis=0), odd, axis=1)
            self._limits = self._limits_of(misses, np.delete(covers, odd, axis=0))

    def residual(self, part: Cutout) -> Residual:
        # As the good photos were stored, or the lack of JPEG's traces would be a difference.
        pose = self._grid.pose_of(rgba := lossy.decoded(lossy.encoded(part.rgba)))
        tokens, cover = self._read(rgba, pose)
        (misses,) = self._misses(self._compared(tokens[None]))
        ratios = [
            limit.ratios(scale.pooled(misses, self._on_part(cover)), scale.alarms)
            for scale, limit in zip(SCALES, self._limits, strict=True)
        ]
        step = (part.box[2] - part.box[0]) / part.rgba.shape[1]

        def in_frame(cells: NDArray[np.float64]) -> NDArray[np.float64]:
            return self._grid.in_picture(cells * PATCH, pose) * step + part.box[:2]

        return Residual(_STEEPNESS * np.log(np.max(ratios, axis=0)), _STEEPNESS, in_frame)

    def _read(self, rgba: NDArray[np.uint8], pose: Pose) -> tuple[NDArray[np.float32], ...]:
        """The sum of two middle blocks' tokens, and each one's cover."""
        rgb, cover = self._grid.laid(rgba, pose)
        tokens = whole_tokens_of(alone(rgb, cover))[1]
        return tokens[..., WIDTH : 2 * WIDTH] + tokens[..., 2 * WIDTH : 3 * WIDTH], in_cells(cover)

    def _compared(self, tokens: NDArray[np.float32]) -> NDArray[np.float32]:
        """Slightly blurred, as where the grid happens to cut a thread says nothing of the part."""
        return unit(gaussian_filter(unit(tokens - self._mean), 0.6, radius=1, axes=(1, 2)))

    def _misses(self, patches: NDArray[np.float32]) -> NDArray[np.float32]:
        """(pictures, good photos, rows, columns), from (pictures, rows, columns, channels)."""
        own, good = patches.transpose(1, 2, 0, 3), self._patches.transpose(1, 2, 3, 0)
        best = np.full((*own.shape[:3], good.shape[3]), -1, np.float32)
        for shift in product(range(-_REACH, _REACH + 1), repeat=2):
            here, there = (_overlap(own.shape, [sign * s for s in shift]) for sign in (-1, 1))
            alike = own[here] @ good[there] - np.float32(_FAR * math.hypot(*shift) ** 2)
            np.maximum(best[here], alike, out=best[here])
        return 1 - best.transpose(2, 3, 0, 1)

    def _on_part(self, cover: NDArray[np.float32]) -> NDArray[np.bool_]:
        """Also where it should be, as a piece may have broken off."""
        return self._covered | (cover >= cover.max() / 20)

    def _limits_of(self, misses: NDArray[np.float32], covers: NDArray[np.float32]) -> list[Limit]:
        held_out = [
            (np.delete(own, number, axis=0), self._on_part(covers[number]))
            for number, own in enumerate(misses)
        ]
        return [Limit.of([scale.pooled(*each) for each in held_out]) for scale in SCALES]


def _overlap(shape: Sequence[int], shift: Sequence[int]) -> tuple[slice, ...]:
    """The rows and columns that stay within a map when it is shifted."""
    return tuple(
        slice(max(s, 0), max(n + min(s, 0), 0)) for n, s in zip(shape, shift, strict=False)
    )
