"""The closer look: what a frame and the enrolled photos near its pose do not have in common.

No global feature sees a small mark. Here each photo is warped onto the frame, and what a shift of
one pixel cannot explain is left over. `charges` decides what that counts for.
"""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.appearance.charges import MAP_SIDE, Leftover, Witnesses, penalties
from nextview.appearance.face import Face
from nextview.appearance.lamps import lit_like, lit_plainly
from nextview.imaging.normalize import extent_of, normalize
from nextview.imaging.patch import Patch

_CACHE_BYTES = 1 << 28
_PARALLAX_SHARE = 20
_GROSS = 0.02
_PLAIN_NATS = 4.0
_SAME_GUIDE = 3.0
_NOTHING = np.zeros((MAP_SIDE, MAP_SIDE), np.uint8)


class Inspector:
    """Holds the enrolled photos at the resolution of the closer look."""

    def __init__(self, faces: Sequence[Face]) -> None:
        self.faces = faces
        boxes = np.array([face.boxes[0] for face in faces])
        length = np.median((boxes[:, 2:4] - boxes[:, :2]).max(axis=1))
        self.side = int(np.clip(round(length / MAP_SIDE), 3, 7)) * MAP_SIDE
        self._photo = lru_cache(maxsize=_CACHE_BYTES // (4 * self.side**2))(self._read)
        self.separation = lru_cache(maxsize=65536)(self._separation)

    def compare(self, rgba: NDArray[np.uint8]) -> Comparison:
        return Comparison(self, Patch(self._normalized(rgba)))

    def photo(self, face: int, photo: int, frame: Patch | None = None) -> Patch:
        """An enrolled photo. A bare mesh is lit like `frame`, or else plainly."""
        stored = self._photo(face, photo)
        if isinstance(stored, Patch):
            return stored
        return Patch(lit_plainly(stored) if frame is None else lit_like(stored, frame.pixels))

    def _read(self, face: int, photo: int) -> Patch | np.ndarray:
        normalized = self._normalized(self.faces[face].crops[photo])
        return normalized if self.faces[face].kind == "bare" else Patch(normalized)

    def _normalized(self, rgba: NDArray[np.uint8]) -> np.ndarray:
        return normalize(rgba, extent_of(rgba), self.side)

    def _separation(self, own: Witnesses, rival: Witnesses) -> float:
        """The penalty that one would get if the frame were the other's nearest photo."""
        nats = 0.0
        for shown, accused in (own, rival), (rival, own):
            # A copy, so that what a frame caches does not pile up in the photos.
            frame = copy(self.photo(shown.face, shown.photos[0]))
            comparison = Comparison(self, frame, itself=(shown.face, shown.photos[0]))
            nats = max(nats, float(penalties([shown, accused], comparison)[1]))
            # Where a mark's absence is plain, its presence may not be, so both ways are tried.
            if nats > _PLAIN_NATS or len(comparison) <= 2 or rival.gap > own.gap + 3:
                break
        return nats


class Comparison:
    """One frame against any of the photos."""

    def __init__(self, inspector: Inspector, frame: Patch, itself: tuple[int, int] | None = None):
        self._inspector, self._frame = inspector, frame
        self._leftovers = {itself: Leftover(_NOTHING, False)} if itself else {}
        self._wide: dict[tuple[int, int], NDArray[np.uint8]] = {}
        self._flows: list[tuple[np.ndarray, np.ndarray | None]] = [(frame.guide, None)]

    def __len__(self) -> int:
        """How many photos have been needed."""
        return len(self._leftovers)

    def differences(self, face: int, photo: int) -> np.ndarray:
        """For each pixel of the frame, the gray levels that the photo cannot explain."""
        return self._frame.differences(self._likeness(face, photo))

    def leftover(self, face: int, photo: int) -> Leftover:
        if (face, photo) not in self._leftovers:
            frame, likeness = self._frame, self._likeness(face, photo)
            gross = frame.unshared(likeness) > _GROSS
            self._leftovers[face, photo] = Leftover(_coarse(frame.differences(likeness)), gross)
        return self._leftovers[face, photo]

    def beyond_parallax(self, face: int, photo: int) -> NDArray[np.uint8]:
        if (face, photo) not in self._wide:
            shift = self._inspector.side // _PARALLAX_SHARE
            levels = self._frame.differences(self._likeness(face, photo), shift)
            self._wide[face, photo] = _coarse(levels)
        return self._wide[face, photo]

    def forget_flows(self) -> None:
        """Free their memory; the leftovers stay."""
        del self._flows[1:]

    def _likeness(self, face: int, photo: int) -> np.ndarray:
        known = self._inspector.photo(face, photo, self._frame)
        # Twins' photos from one side need the same warp, which then favors neither.
        for guide, flow in self._flows:
            if cv2.norm(guide, known.guide, cv2.NORM_L2SQR) < _SAME_GUIDE**2 * guide.size:
                return self._frame.likeness_of(known, flow)
        self._flows.append((known.guide, self._frame.flow_from(known)))
        return self._frame.likeness_of(known, self._flows[-1][1])


def _coarse(levels: np.ndarray) -> NDArray[np.uint8]:
    cell = len(levels) // MAP_SIDE
    worst = cv2.dilate(levels, np.ones((cell + 2,) * 2, np.uint8))
    return np.array(worst[cell // 2 :: cell, cell // 2 :: cell])
