"""The closer look: local differences between a frame and the photos around a hypothesis.

No global feature sees a small mark. Here each photo is warped onto the frame, and what a shift of
one pixel cannot explain is left over. A leftover counts against a hypothesis only where all of its
photos have it and no photo of some rival does. So a highlight, a shadow or a finger, which no one
explains, counts against no one, and neither does a flaw in a single photo.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.appearance.face import Face
from nextview.appearance.interpolation import held_out_stencil
from nextview.appearance.lamps import lit_like, lit_plainly
from nextview.imaging import align
from nextview.imaging.normalize import extent_of, normalize, sharpness, without_holes

LARGEST_GAP = 16.5
"""Degrees between frame and photo beyond which warping fails."""
_STRONGEST, _STRONGEST_ALONE, _CLOSE = 9.0, 2.8, 15.5
# In gray levels: what harmless leftovers reach, and what more is allowed for each weakness.
_HARMLESS, _HARMLESS_PER_DEGREE, _ALONE, _UNFAIR_HARMLESS = 12.0, 1.0, 10.0, 5.0
_LEVELS_PER_NAT = 3.5
_PARALLAX, _PARALLAX_SHARE = 3.0, 20
_FAIR_DEGREES = 3
_MAP_SIDE = 32
_BORDER = 3
_GROSS = 0.02
_MARK_CELLS, _ELSEWHERE = 50, 1.5
_NOTHING = np.zeros((_MAP_SIDE, _MAP_SIDE), np.uint8)
_BLURS = (0.8, 1.3, 2.0, 3.0)
_AROUND = np.ones((3, 3), np.uint8)


class Witnesses(NamedTuple):
    """The one or two photos that speak for a hypothesis, nearest first."""

    face: int
    photos: tuple[int, ...]
    offsets: tuple[complex, ...]
    """Where each was taken, from the frame's pose: degrees of azimuth, plus i × elevation."""

    @property
    def gap(self) -> float:
        return abs(self.offsets[0])

    @property
    def most_nats(self) -> float:
        """A mark can come out from behind an edge between the frame and a photo on one side only."""
        flanked = len(self.offsets) > 1 and abs(self.offsets[1] - self.offsets[0]) < _CLOSE
        return _STRONGEST if flanked else _STRONGEST_ALONE

    def as_far_as(self, other: Witnesses) -> bool:
        """Whether one of `other`'s photos was taken from where these were, or between them.

        Then parallax troubles these at least as much, and what they explain, `other`'s should too.
        """
        first, last = self.offsets[0], self.offsets[-1]
        detour = min(abs(each - first) + abs(each - last) for each in other.offsets)
        return detour <= abs(first - last) + 2 * _FAIR_DEGREES


class Leftover(NamedTuple):
    """What a photo cannot explain in a frame."""

    levels: align.Patch
    """The largest difference in each cell of a coarse map."""
    beyond_parallax: align.Patch | None
    """The same for shifts of several pixels. Only where photos are far apart."""
    gross: bool
    """Whether the outlines differ too much for the two to have been laid over each other."""


class Patch:
    """A cut-out at the resolution of the closer look."""

    def __init__(self, pixels: align.Patch) -> None:
        self.pixels = pixels
        self._envelopes: dict[int, tuple[align.Patch, align.Patch]] = {}

    @cached_property
    def guide(self) -> align.Patch:
        return align.flow_guide(self.pixels)

    def envelope(self, shift: int) -> tuple[align.Patch, align.Patch]:
        if shift not in self._envelopes:
            self._envelopes[shift] = align.envelope(self.pixels, shift)
        return self._envelopes[shift]

    @cached_property
    def solid(self) -> align.Patch:
        """The mask with its holes shut, less its outline, which has some of the backdrop's color."""
        alpha = without_holes(cv2.extractChannel(self.pixels, 3))
        return np.asarray(cv2.erode(alpha, _AROUND, iterations=2))

    @cached_property
    def sharpness(self) -> float:
        return sharpness(self.pixels)

    @cached_property
    def gain(self) -> float:
        """Scales gray levels so that exposure hardly matters."""
        *colors, alpha = cv2.mean(self.pixels)
        return 200 / (255 * max(colors) / (alpha + 1e-3) + 50)


class Inspector:
    """Compares frames, and photos that stand in for them, with the enrolled photos."""

    def __init__(self, faces: Sequence[Face]) -> None:
        self._faces = faces
        boxes = np.array([face.boxes[0] for face in faces])
        length = np.median((boxes[:, 2:4] - boxes[:, :2]).max(axis=1))
        self.side = int(np.clip(round(length / _MAP_SIDE), 3, 7)) * _MAP_SIDE
        self.photo = lru_cache(maxsize=512)(self._photo)
        self.separation = lru_cache(maxsize=65536)(self._separation)
        self._between_photos = lru_cache(maxsize=16384)(self._leftover_between_photos)

    def patch(self, rgba: NDArray[np.uint8]) -> Patch:
        return Patch(normalize(rgba, extent_of(rgba), self.side))

    def differences(self, frame: Patch, face: int, photo: int) -> align.Patch:
        """For each pixel of the frame, the gray levels that the photo cannot explain."""
        return _differences(frame, self._warped(frame, face, photo))

    def leftover(self, frame: Patch, face: int, photo: int) -> Leftover:
        warped = self._warped(frame, face, photo)
        # A mask that loses something nearly black changes little in the picture.
        visible = cv2.cvtColor(cv2.absdiff(frame.pixels, warped.pixels), cv2.COLOR_RGBA2GRAY) > 40
        unshared = cv2.erode(cv2.absdiff(frame.solid, warped.solid) * visible, _AROUND)
        gross = cv2.sumElems(unshared)[0] > _GROSS * cv2.sumElems(frame.solid)[0]
        sparse = held_out_stencil(self._faces[face].views).gap[photo, 0] > LARGEST_GAP
        wide = (
            _coarse(_differences(frame, warped, self.side // _PARALLAX_SHARE)) if sparse else None
        )
        return Leftover(_coarse(_differences(frame, warped)), wide, gross)

    def _warped(self, frame: Patch, face: int, photo: int) -> Patch:
        known = self.photo(face, photo)
        if self._faces[face].kind == "bare":
            known = Patch(lit_like(known.pixels, frame.pixels))
        pixels = align.relit(align.aligned(known.pixels, known.guide, frame.guide), frame.pixels)
        if frame.sharpness < known.sharpness - 0.25:
            pixels = _as_blurred_as(pixels, frame.sharpness)
        return Patch(pixels)

    def _photo(self, face: int, photo: int) -> Patch:
        return self.patch(self._faces[face].crops[photo])

    def _leftover_between_photos(self, shown: tuple[int, int], face: int, photo: int) -> Leftover:
        if shown == (face, photo):
            return Leftover(_NOTHING, _NOTHING, False)
        return self.leftover(self.shown(*shown), face, photo)

    def shown(self, face: int, photo: int) -> Patch:
        """A photo as a camera might show it."""
        patch = self.photo(face, photo)
        return Patch(lit_plainly(patch.pixels)) if self._faces[face].kind == "bare" else patch

    def _separation(self, own: Witnesses, rival: Witnesses) -> float:
        """The penalty that `rival` would get if the frame were `own`'s nearest photo."""
        shown = own.face, own.photos[0]
        maps = [[self._between_photos(shown, w.face, p) for p in w.photos] for w in (own, rival)]
        return float(penalties([own, rival], maps)[1])


def penalties(
    witnesses: Sequence[Witnesses], leftovers: Sequence[Sequence[Leftover]]
) -> NDArray[np.float64]:
    """The nats against each hypothesis, from the leftovers of each of its photos."""
    charged = np.array([cv2.min(each[0].levels, each[-1].levels) for each in leftovers], np.int16)
    excused = np.array([cv2.max(each[0].levels, each[-1].levels) for each in leftovers])
    nats = np.zeros(len(witnesses))
    for index, (accused, own) in enumerate(zip(witnesses, leftovers, strict=True)):
        if own[0].gross or own[-1].gross:
            continue
        harmless = _HARMLESS + _HARMLESS_PER_DEGREE * accused.gap + _ALONE * (len(own) == 1)
        if charged[index].max() <= harmless:
            continue
        fair = [rival.as_far_as(accused) for rival in witnesses]
        over = charged[index] - cv2.dilate(excused[fair].min(axis=0), _AROUND)
        # A mark is small. What spreads wider comes from a bad mask or a failed warp.
        excess = over.max() - harmless - _ELSEWHERE * max(_beyond_a_mark(over), 0)
        most = accused.most_nats
        nats[index] = min(max(excess / _LEVELS_PER_NAT, 0), most)
        if not all(fair) and own[0].beyond_parallax is not None:
            # Against a rival with better placed photos, only what no parallax explains counts.
            wide = np.min([each.beyond_parallax for each in own], axis=0).astype(np.int16)
            over = wide - cv2.dilate(excused.min(axis=0), _AROUND)
            excess = over.max() - harmless - _UNFAIR_HARMLESS - _PARALLAX * _beyond_a_mark(wide)
            nats[index] = max(nats[index], min(excess / _LEVELS_PER_NAT, most))
    return nats


def _coarse(levels: align.Patch) -> align.Patch:
    cell = len(levels) // _MAP_SIDE
    worst = cv2.dilate(levels, np.ones((cell + 2,) * 2, np.uint8))
    return np.array(worst[cell // 2 :: cell, cell // 2 :: cell])


def _beyond_a_mark(levels: np.ndarray) -> float:
    return float(np.partition(levels.ravel(), -_MARK_CELLS)[-_MARK_CELLS])


def _differences(frame: Patch, warped: Patch, shift: int = 1) -> align.Patch:
    extra = align.outside(frame.pixels, *warped.envelope(shift))
    either = cv2.max(extra, align.outside(warped.pixels, *frame.envelope(shift)))
    # Masks gain and lose slivers, so beyond either outline only thick differences count.
    inside = cv2.min(either, cv2.min(frame.solid, warped.solid))
    counted = cv2.max(inside, cv2.erode(either, _AROUND) // 2)
    # A limb that reaches out of the patch is cut at another place in each.
    cv2.rectangle(counted, (0, 0), (len(counted) - 1,) * 2, (0,), 2 * _BORDER + 1)
    return np.asarray(cv2.convertScaleAbs(cv2.blur(counted, (3, 3)), alpha=frame.gain))


def _as_blurred_as(pixels: align.Patch, wanted: float) -> align.Patch:
    """A mark that blur would hide must not count as missing."""
    blurred = pixels
    for sigma in _BLURS:
        if sharpness(blurred) <= wanted + 0.1:
            break
        blurred = np.asarray(cv2.GaussianBlur(pixels, (0, 0), sigma * len(pixels) / 128))
    return blurred
