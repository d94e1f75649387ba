"""What good parts show from close up, and how far a part's patches lie from all of that.

Each patch is compared with its nearest among all good photos (Roth et al. 2022), once the part
is turned as they were. Where good parts differ among themselves, more is allowed.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.features.backbone import PATCH
from nextview.features.surface import Region
from nextview.geometry.rigid import unit
from nextview.imaging.canvas import Canvas
from nextview.meshes.align import Target
from nextview.meshes.templates import Moments, normalized
from nextview.photos.patches import Tokens, fine_tokens
from nextview.render.surface import MASK

_MOST_PHOTOS = 60
_ROLLS = np.radians(np.arange(0, 360, 2))
_DIMENSIONS, _WHITENING = 256, 0.35
_NEIGHBORS, _ALLOWED = 10, 0.5
_TOUCHES, _ELONGATED, _NEAR_AXIS = 0.01, 0.3, np.radians(12)
_USUAL_WORST, _USUAL_SPREAD, _USUAL_PHOTOS = 0.3, 0.04, 4
"""Of a good part's worst place, where there are too few photos to tell."""


class Residual(NamedTuple):
    deviations: NDArray[np.float32]
    """A map, in σ of the good parts' worst places above their mean."""
    matrix: NDArray[np.float64]
    """2×3, from its cells to the frame."""


class GoodParts(NamedTuple):
    layouts: NDArray[np.float16]
    """(photos, numbers): each upright part's shape and colors, to turn others by."""
    mean: NDArray[np.float32]
    basis: NDArray[np.float16]
    patches: NDArray[np.int8]
    spacing: NDArray[np.float32]
    """(patches,): how far each is from those of the other photos."""
    worst: NDArray[np.float64]
    """The mean and σ of the worst place in a photo that is held out."""

    def residual(self, canvas: Canvas, region: Region) -> Residual:
        grids = fine_tokens(canvas, region, upright(region, list(self.layouts))[0])
        excess = self._excess(grids, unit(self.patches.astype(np.float32)), self.spacing)
        matrix = grids[0].matrix * (PATCH / 2, PATCH / 2, 1)
        return Residual((excess - self.worst[0]) / self.worst[1], matrix)

    @classmethod
    def fit(
        cls, layouts: Sequence[NDArray[np.float16]], photos: Sequence[Sequence[Tokens]]
    ) -> GoodParts:
        own = [np.concatenate([grid.tokens[_on_part(grid)] for grid in grids]) for grids in photos]
        tokens, owners = np.concatenate(own), np.repeat(np.arange(len(own)), list(map(len, own)))
        mean = tokens.mean(axis=0, dtype=np.float32)
        centered = tokens - mean
        variances, axes = np.linalg.eigh(centered.T @ centered / len(centered))
        basis = (axes / (variances + variances.mean()) ** _WHITENING)[:, -_DIMENSIONS:].astype(
            np.float16
        )
        patches = unit(centered @ basis)
        spacing = np.full(len(patches), _USUAL_WORST, np.float32)
        parts = cls(
            np.array(layouts),
            mean,
            basis,
            np.rint(127 * patches).astype(np.int8),
            spacing,
            np.zeros(2),
        )
        held_out = [owners == photo for photo in range(len(photos))] if len(photos) > 1 else []
        for out in held_out:
            spacing[out] = 1 - (patches[out] @ patches[~out].T).max(axis=1)
        worst = [
            parts._excess(grids, patches[~out], spacing[~out]).max()
            for grids, out in zip(photos, held_out, strict=False)
        ]
        # The median, as a photo or two may show a side that no other does.
        center = np.median([*worst, _USUAL_WORST])
        squares = len(worst) * (1.48 * np.median(np.abs(np.subtract(worst or center, center)))) ** 2
        spread = np.sqrt(
            (squares + _USUAL_PHOTOS * _USUAL_SPREAD**2) / (len(worst) + _USUAL_PHOTOS)
        )
        return parts._replace(worst=np.array([center, spread]))

    def _excess(
        self, grids: Sequence[Tokens], patches: NDArray[np.float32], spacing: NDArray[np.float32]
    ) -> NDArray[np.float32]:
        """On cells of half a patch, in the first grid."""
        maps = []
        for grid in grids:
            on_part = _on_part(grid)
            cosines = (
                unit((grid.tokens[on_part] - self.mean) @ self.basis.astype(np.float32)) @ patches.T
            )
            count = min(_NEIGHBORS, len(patches))
            near = np.argpartition(-cosines, count - 1, axis=1)[:, :count]
            excess = np.zeros(on_part.shape, np.float32)
            excess[on_part] = 1 - cosines.max(axis=1) - _ALLOWED * spacing[near].mean(axis=1)
            maps.append(excess.repeat(2, axis=0).repeat(2, axis=1))
        return cv2.blur((maps[0][:-1, :-1] + maps[1][1:, 1:]) / 2, (2, 2))


class Gathering:
    """Takes the photos of one good part, one at a time, and keeps an even choice of them."""

    def __init__(self, photos: int) -> None:
        self._stride, self._offered = 1 + (photos - 1) // _MOST_PHOTOS, 0
        self._layouts: list[NDArray[np.float16]] = []
        self._photos: list[list[Tokens]] = []

    def offer(self, canvas: Canvas, region: Region) -> None:
        if self._offered % self._stride == 0:
            roll, layout = upright(region, self._layouts)
            self._layouts.append(layout)
            self._photos.append(fine_tokens(canvas, region, roll))
        self._offered += 1

    def fitted(self) -> GoodParts:
        return GoodParts.fit(self._layouts, self._photos)


def upright(
    region: Region, layouts: Sequence[NDArray[np.float16]]
) -> tuple[float, NDArray[np.float16]]:
    """The roll that makes a part most like one of the `layouts`, and its own layout there."""
    maps = Target.of(region).levels[1][0]
    moments, sums = Moments.of(maps[..., MASK]), cv2.moments(region.central)
    stretch = complex(sums["mu20"] - sums["mu02"], 2 * sums["mu11"]) / (
        sums["mu20"] + sums["mu02"] + 1e-9
    )
    roll = axis = float(np.angle(stretch)) / 2
    if layouts:
        turned, known = np.hstack(normalized(maps, moments, _ROLLS)), np.array(layouts, np.float32)
        distances = (
            np.square(turned).sum(axis=1)[:, None]
            + np.square(known).sum(axis=1)
            - 2 * turned @ known.T
        )
        roll = float(_ROLLS[distances.min(axis=1).argmin()])
        # A long part's axis is more exact, and keeps small errors from adding up over the photos.
        off_axis = (roll - axis + np.pi / 2) % np.pi - np.pi / 2
        roll -= off_axis * (abs(stretch) > _ELONGATED and abs(off_axis) < _NEAR_AXIS)
    return roll, np.hstack(normalized(maps, moments, np.array([roll])))[0].astype(np.float16)


def _on_part(grid: Tokens) -> NDArray[np.bool_]:
    return grid.cover >= min(_TOUCHES, grid.cover.max())
