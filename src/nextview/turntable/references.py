"""The enrolled photos at the resolution of the check, and one frame beside any of them."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nextview.imaging.alignment import Aligner, Likeness
from nextview.imaging.face import Face
from nextview.imaging.patch import Patch
from nextview.turntable.colors import ColorFit, color_fit
from nextview.turntable.interpolation import Stencil, held_out_stencil
from nextview.turntable.residual import MAP_SIDE, ColorResidual, Map, residual, spread

FARTHEST_REFERENCE = 16.5
"""Degrees between a frame and a reference view beyond which no detail can be checked."""
SURE_GAP = 7
"""Degrees up to which a warp seldom fails."""
FINE_STEP = 16.5
"""Photos that are closer together than this show any mark from both sides of a frame."""
LOOSER = 1.5
"""Gray levels that a residual is allowed for each degree by which a rival's gap differs.

Far from its photo, a rival explains more by chance. Right at one, it has no warp to get wrong.
"""
_TELLING_WEIGHT = 0.1
_ONE_HEIGHT = 5.0
_CACHE_BYTES, _MOST_KEPT = 1 << 28, 10


PhotoKey: TypeAlias = tuple[int, int]
"""A face, and one of its photos."""


class References(NamedTuple):
    """The reference views around a pose, nearest first: two on a ring, more on a hemisphere."""

    photos: tuple[PhotoKey, ...]
    gaps: tuple[int, ...]
    """Degrees from the pose."""

    @classmethod
    def around(cls, face: int, stencil: Stencil, target: int) -> References:
        # Beside a pose's nearest photo, the next by weight lies on its other side.
        weights, photos = stencil.weights[target].tolist(), stencil.photos[target].tolist()
        second, *others = sorted(range(1, len(photos)), key=lambda k: -weights[k])
        chosen = [0, second, *(k for k in others[:2] if weights[k] > _TELLING_WEIGHT)]
        gaps = stencil.gap[target].tolist()
        return cls(tuple((face, photos[k]) for k in chosen), tuple(round(gaps[k]) for k in chosen))

    @property
    def face(self) -> int:
        return self.photos[0][0]

    @property
    def nearest(self) -> References:
        return References(self.photos[:1], self.gaps[:1])

    @property
    def step(self) -> int:
        """About the degrees between the two nearest."""
        return max(sum(self.gaps[:2]), 1)

    @property
    def are_near(self) -> bool:
        return self.gaps[0] <= FARTHEST_REFERENCE


class ReferenceViews:
    """Threads can share one."""

    def __init__(self, faces: Sequence[Face]) -> None:
        self.faces = faces
        boxes = np.array([face.boxes[0] for face in faces])
        length = np.median((boxes[:, 2:4] - boxes[:, :2]).max(axis=1))
        self.side = int(np.clip(round(length / MAP_SIDE), 3, 7)) * MAP_SIDE
        self.patch = lru_cache(maxsize=_CACHE_BYTES // (6 * self.side**2))(self._read)
        self.rises = lru_cache(maxsize=16384)(self._rises)
        self.held_out = lru_cache(maxsize=16384)(self._held_out)

    def compare(self, rgba: NDArray[np.uint8]) -> Comparison:
        return Comparison(self, Patch.of(rgba, self.side))

    def beside(self, photo: PhotoKey) -> Comparison:
        """With a photo as the frame. What only a frame needs does not pile up in the photos."""
        return Comparison(self, copy(self.patch(photo)))

    def _rises(self, face: int) -> bool:
        """Whether it was seen from several heights."""
        return bool(np.ptp(self.faces[face].views[:, 1]) > _ONE_HEIGHT)

    def _read(self, photo: PhotoKey) -> Patch:
        face, index = photo
        return Patch.of(self.faces[face].crops[index], self.side)

    def _held_out(self, photo: PhotoKey) -> Map:
        """What a photo's neighbors leave of it: where this side is hard to foresee."""
        face, index = photo
        others = References.around(face, held_out_stencil(self.faces[face].views), index)
        return spread(self.beside(photo).residual(others).levels)


class Comparison:
    """One frame beside any reference views."""

    def __init__(self, views: ReferenceViews, frame: Patch) -> None:
        self.views, self.frame, self._aligner = views, frame, Aligner(frame)
        self._likenesses: dict[PhotoKey, Likeness] = {}
        self._color_fits: dict[PhotoKey, ColorFit] = {}
        self._residuals: dict[References, ColorResidual] = {}

    def likeness(self, photo: PhotoKey) -> Likeness:
        if photo not in self._likenesses:
            self._likenesses[photo] = self._aligner.likeness(self.views.patch(photo))
        return self._likenesses[photo]

    def color_fit(self, photo: PhotoKey) -> ColorFit:
        if photo not in self._color_fits:
            patches = self.frame, self.views.patch(photo)
            self._color_fits[photo] = color_fit(*patches, self.likeness(photo).light)
        return self._color_fits[photo]

    def glance(self, references: References) -> ColorResidual:
        """Against the nearest alone. The other can only lessen it, so often this is enough."""
        return self.residual(references.nearest)

    def residual(self, references: References) -> ColorResidual:
        if references not in self._residuals:
            patches = [self.likeness(photo).patch for photo in references.photos]
            rises = self.views.rises(references.face)
            self._residuals[references] = residual(self.frame, patches, references.gaps, rises)
        return self._residuals[references]

    def shed(self) -> None:
        """Free the aligned references if they are many. What was measured of them stays."""
        if len(self._likenesses) > _MOST_KEPT:
            self._likenesses = {}
