"""Following each object of a scene from one frame to the next."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.detection.single import overlap, parts_in
from nextview.features.surface import Region
from nextview.geometry.rigid import degrees_apart
from nextview.imaging.frame import Frame
from nextview.inference.evidence import FrameQuality
from nextview.meshes.conventions import check_convention
from nextview.meshes.vantage import Body
from nextview.recognition.recognizer import Recognizer
from nextview.recognition.result import Result

_GATE = 0.45
"""In lengths of the part, how far from its expected place it may be found."""
_UNSURE_DEPTH = 0.25
_LOCATED = 0.6
"""A part is where its best guess puts it, while it is no likelier a stranger than this."""
_KNOWN, _SAME_THING, _SAME_OUTLINE = 0.3, 0.3, 0.75
_PARALLAX, _DOUBTFUL, _SCRAP = 8.0, 0.03, 0.6


class Ray:
    """From a camera through a part's middle."""

    def __init__(self, frame: Frame, part: Region) -> None:
        assert frame.pose is not None and frame.camera is not None
        left, top, right, bottom = part.box
        rays = frame.camera.rays(
            [((left + right) / 2, (top + bottom) / 2), (left, top), (right, bottom)]
        )
        self.start, self.direction = frame.pose[:3, 3], frame.pose[:3, :3] @ rays[0]
        self.degrees = float(degrees_apart(rays[1], rays[2]))
        """That the part spans."""

    def miss(self, point: NDArray[np.float64]) -> float:
        return float(degrees_apart(self.direction, point - self.start)) / self.degrees


def meeting(rays: Sequence[Ray]) -> NDArray[np.float64] | None:
    """The point nearest to all, unless they are about parallel."""
    if (
        degrees_apart(rays[0].direction, np.array([ray.direction for ray in rays])).max()
        < _PARALLAX
    ):
        return None
    across = np.array([np.eye(3) - np.outer(ray.direction, ray.direction) for ray in rays])
    return np.linalg.solve(
        across.sum(axis=0), np.einsum("nij,nj->i", across, [r.start for r in rays])
    )


class Track:
    def __init__(
        self, recognizer: Recognizer, frame: Frame, is_last: bool, near: Result | None = None
    ) -> None:
        self.recognizer, self._rays = recognizer, list[Ray]()
        self._missed = 0
        self.result = recognizer.fuse(frame, is_last=is_last, near=near)
        self._note(frame)
        is_likely = frame.once(parts_in)[0].is_solid or recognizer.stranger_probability < _LOCATED
        self.is_an_object = is_likely and self.result.frame is not FrameQuality.EMPTY
        """A stain or a shadow resembles nothing enrolled, and is not surely a part either."""

    @property
    def body(self) -> Body | None:
        recognizer = self.recognizer
        is_located = recognizer.world.bodies and recognizer.stranger_probability < _LOCATED
        return recognizer.world.bodies[0] if is_located else None

    @property
    def is_known(self) -> bool:
        return self.recognizer.stranger_probability < _KNOWN

    @property
    def confirms_cameras(self) -> bool:
        """Whether several frames agree on where it is."""
        sizing = self.recognizer.world.sizing
        sound = sum(each.nats > 0 for each in sizing.sightings) if sizing else 0
        return sound > 1 and self.is_known and self.result.size_checked

    def follow(self, frame: Frame | None, is_last: bool, *, is_sure: bool) -> None:
        """Unless `is_sure` that the frame shows this part, it counts only if it bears that out."""
        recognizer = self.recognizer
        before = recognizer.belief.log_odds
        if frame:
            result = recognizer.fuse(frame, is_last=is_last)
            if is_sure or recognizer.belief.log_odds > before:
                self.result, self._missed = result, 0
                return self._note(frame)
            recognizer.undo()
        self._missed += 1
        self.result = replace(recognizer.conclude() if is_last else self.result, box=None)

    def miss(self, ray: Ray) -> float:
        """How badly a part along this ray would fit, in its own lengths."""
        if (point := meeting(self._rays)) is not None:
            return ray.miss(point)
        first, misses = self._rays[0], []
        if self.body:
            misses = [ray.miss(body.center) for body in self.recognizer.world.bodies]
        if (point := meeting([first, ray])) is None:
            # Parallel rays meet far away, unless the camera has not moved.
            moved = np.linalg.norm(ray.start - first.start)
            point = first.start + first.direction * (1e3 * moved if moved > 1e-3 else 1)
        spans = [each.degrees * np.linalg.norm(point - each.start) for each in (first, ray)]
        unlike = max(abs(np.log(spans[0] / spans[1])) - 0.4, 0)
        return min([*misses, _UNSURE_DEPTH + unlike + ray.miss(point) + first.miss(point)])

    def is_same_as(self, other: Track) -> bool:
        one, two = self.body, other.body
        if one is None or two is None:
            return False
        length = min(one.solid.shape.diameter, two.solid.shape.diameter)
        return bool(np.linalg.norm(one.center - two.center) < 0.2 * length)

    def is_a_ghost(self, others: Sequence[Track]) -> bool:
        """A doubtful thing: a piece or a shadow of a likelier part, or never seen again."""
        doubt = self.recognizer.stranger_probability
        if self.result.size_checked or self.result.label:
            return False
        if self.result.box is None:
            return (len(self._rays) < 2 or doubt > _LOCATED) and self._missed > (doubt < _DOUBTFUL)
        if doubt <= _DOUBTFUL:
            return False
        low, high = np.reshape(self.result.box, (2, 2))
        middle, length = ((low + high) / 2).tolist(), np.linalg.norm(high - low)
        for other in others:
            if other.result.box and other.recognizer.stranger_probability < _DOUBTFUL:
                lines = [line.astype(np.float32) for line in other.outline]
                inside = max(
                    (cv2.pointPolygonTest(line, middle, True) for line in lines), default=-np.inf
                )
                is_scrap = length < _SCRAP * np.linalg.norm(
                    np.subtract(other.result.box[2:], other.result.box[:2])
                )
                if inside > -length * is_scrap:
                    return True
        return False

    @property
    def outline(self) -> list[NDArray[np.float64]]:
        """In the last frame."""
        return self.recognizer.outlines[-1] if self.result.box else []

    def _note(self, frame: Frame) -> None:
        if frame.pose is not None:
            self._rays.append(Ray(frame, frame.once(parts_in)[0]))


def assigned(tracks: Sequence[Track], parts: Sequence[Region], frame: Frame) -> dict[int, int]:
    """For some of the tracks, the part that each is."""
    if not tracks or not parts:
        return {}
    from scipy.optimize import linear_sum_assignment

    rays = [Ray(frame, part) for part in parts]
    misses = np.minimum([[track.miss(ray) for ray in rays] for track in tracks], _GATE)
    pairs = np.transpose(linear_sum_assignment(misses)).tolist()
    return {track: part for track, part in pairs if misses[track, part] < _GATE}


def merged(read: Sequence[Track], sought: Sequence[Track]) -> list[Track]:
    """Each thing once, from those that were read off the bench and those sought by their meshes."""
    dropped = set()
    for one, other in product(read, sought):
        boxes = one.result.box, other.result.box
        shared = overlap(boxes[0], boxes[1]) if boxes[0] and boxes[1] else 0.0
        if shared > _SAME_THING or one.is_same_as(other):
            # A part's own outline shows a fault that its mesh's would paper over.
            is_better = shared > _SAME_OUTLINE or one.result.probability > other.result.probability
            dropped.add(other if is_better else one)
    return [track for track in (*read, *sought) if track not in dropped]


def check_cameras(earlier: Sequence[Track], later: Sequence[Track]) -> None:
    """Raises if the later parts are the earlier ones, once cameras' poses are read otherwise."""
    sizings = ([track.recognizer.world.sizing for track in each] for each in (earlier, later))
    firsts, seconds = (
        [first for sizing in each if sizing for first in sizing.sightings[:1] if first.nats > 0]
        for each in sizings
    )
    pairings = (
        ((one, other), solid)
        for one, other in product(firsts, seconds)
        if (solid := one.fitted.best.solid) == other.fitted.best.solid
    )
    # Among many parts, one pair may agree by chance.
    check_convention(pairings, max(min(len(firsts), len(seconds)) // 2, 1))
