"""A scene before a busy backdrop, in which only what resembles an enrolled mesh can be found.

A later frame can find a part that the earlier ones then show too, so each detection gets a new
recognizer, which is shown all of its frames.
"""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from copy import copy
from typing import NamedTuple

import numpy as np

from nextview.detection.single import showing
from nextview.geometry.intrinsics import Intrinsics
from nextview.geometry.rigid import degrees_apart
from nextview.imaging.frame import Frame
from nextview.meshes.backend import MeshBackend
from nextview.meshes.clutter.detections import Detection, Detections
from nextview.meshes.clutter.hypotheses import Shot
from nextview.meshes.clutter.refitting import look_at
from nextview.recognition.following import Track, check_cameras
from nextview.recognition.recognizer import Recognizer
from nextview.recognition.result import Result

MOST_MESHES = 64
_USUAL_FOCAL = 1.1
"""In lengths of the frame."""
_LISTED, _LISTED_AGAIN = -2.0, 0.0
"""The least log odds of a mesh's likeliest detection, and of its others."""

_log = logging.getLogger("nextview")


class Cluttered(NamedTuple):
    appearance: MeshBackend
    detections: Detections
    frames: tuple[Frame, ...] = ()
    listed: Sequence[Detection] = ()
    tracks: Sequence[Track] = ()
    """One for each of `listed`."""

    @classmethod
    def of(cls, meshes: MeshBackend) -> Cluttered | None:
        if (count := len(meshes.meshes.solids)) > MOST_MESHES:
            _log.warning(
                "This frame is cluttered, but only up to %d meshes are sought in clutter, and the "
                "model has %d. Parts may be missed. Give a roi around the tray, or a background.",
                *(MOST_MESHES, count),
            )
            return None
        return cls(meshes, Detections.none_of(meshes.meshes))

    def after(self, frame: Frame, recognizer: Callable[[], Recognizer], is_last: bool) -> Cluttered:
        canvas, (width, height) = copy(frame.canvas), frame.canvas.size
        focal = _USUAL_FOCAL * max(width, height, 30)
        canvas.camera = frame.camera or Intrinsics(focal, focal, width / 2, height / 2)
        detections = self.detections.after(
            Shot(canvas, np.eye(4) if frame.pose is None else frame.pose)
        )
        later = self._replace(detections=detections, frames=(*self.frames, frame))
        placed = [
            (self._earlier(detection), detection) for detection in _worth_listing(detections.found)
        ]
        placed.sort(key=lambda each: (each[0], *_corner(each[1])))
        last, listed, tracks = [*(track.result for track in self.tracks), None], [], []
        for earlier, detection in placed:
            track = later._track(detection, recognizer(), is_last, last[earlier])
            if track.recognizer.world.sizing:  # Otherwise it was taken for a part of the rig.
                listed.append(detection)
                tracks.append(track)
        if not any(track.confirms_cameras for track in tracks):
            check_cameras(self.tracks, [track for track in tracks if track.result.box])
        return later._replace(listed=listed, tracks=tracks)

    def _track(
        self, detection: Detection, recognizer: Recognizer, is_last: bool, near: Result | None
    ) -> Track:
        track = None
        for shot, frame in zip(self.detections.shots, self.frames, strict=True):
            is_final, shown = is_last and frame is self.frames[-1], None
            if shot in detection.leader.supports:
                look = look_at(detection, shot, self.appearance.meshes)
                shown = showing(frame, look.region)
                shown.answers[self.appearance.look_at] = look
            if track:
                track.follow(shown, is_final, is_sure=True)
            elif shown:
                track = Track(recognizer, shown, is_final, near)
        assert track is not None
        return track

    def _earlier(self, detection: Detection) -> int:
        """The place in the last list of the same part, or the end."""
        for index, each in enumerate(self.listed):
            shot, center = next(iter(each.leader.supports)), each.leader.pose.center
            rays = [point - shot.eye for point in (center, detection.leader.pose.center)]
            span = np.degrees(each.leader.solid.shape.diameter / np.linalg.norm(rays[0]))
            if shot in detection.leader.supports and degrees_apart(*rays) < span / 4:
                return index
        return len(self.listed)


def _worth_listing(detections: Sequence[Detection]) -> list[Detection]:
    solids = [each.leader.solid for each in detections]
    return [
        detection
        for index, detection in enumerate(detections)
        if detection.presence() > (_LISTED_AGAIN if solids[index] in solids[:index] else _LISTED)
    ]


def _corner(detection: Detection) -> tuple[float, float]:
    window = next(iter(detection.leader.supports.values())).crop.window
    return window.top, window.left
