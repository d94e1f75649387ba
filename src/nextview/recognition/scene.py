"""Several objects at once: a recognizer for each, and one planner over all of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nextview.detection.several import all_parts, has_more, is_busy
from nextview.detection.single import MARGIN, showing
from nextview.errors import OptionError
from nextview.features.surface import Region, read
from nextview.geometry.intrinsics import Intrinsics
from nextview.imaging.frame import Frame
from nextview.imaging.read import read_background
from nextview.imaging.types import ImageLike
from nextview.meshes.vantage import Body, visible_share
from nextview.model import Model
from nextview.recognition.cluttered import Cluttered
from nextview.recognition.following import Track, assigned, check_cameras, merged
from nextview.recognition.options import checked_numbers, checked_poses, require
from nextview.recognition.pose_plan import best_pose, less_costs, novelty, unvisited_poses
from nextview.recognition.recognizer import Places, Recognizer
from nextview.recognition.result import Result, Status

_WORTH_A_LOOK = 0.3
"""The share of a located part that must be in sight."""
_SETTLED_WEIGHT = 0.1


class Scene:
    """Finds every object in a frame. It takes the options of `Recognizer`."""

    def __init__(
        self,
        model: Model,
        *,
        intrinsics: Intrinsics | None = None,
        reachable: Places | None = None,
        **options: Any,
    ) -> None:
        self.max_views = Recognizer(model, intrinsics=intrinsics, **options).max_views
        self.model, self.intrinsics = model, intrinsics
        self._reachable = None if reachable is None else _poses(reachable)
        self._options = {**options, "background": read_background(options.get("background"))}
        self.reset()

    def reset(self) -> None:
        self._tracks: list[Track] = []
        self._followed: list[Track] = []
        self._appearance = self.model.appearance
        self._visited: list[NDArray[np.float64]] = []
        self._cluttered: Cluttered | None = None

    @property
    def outlines(self) -> list[list[NDArray[np.float64]]]:
        """For each result, its fitted outline in the last frame: closed lines of pixels."""
        return [track.outline for track in self._tracks]

    def observe(
        self,
        image: ImageLike,
        at: ArrayLike | None = None,
        *,
        roi: tuple[int, int, int, int] | None = None,
    ) -> list[Result]:
        """A result for each object so far. Without a 4×4 `at`, the frame stands alone."""
        frame = self._recognizer().frame_of(image, at, None, roi)
        require(frame.view is None, "at", at, "a 4×4 world_from_camera, or leave it out")
        pose = frame.pose
        if self._appearance is not self.model.appearance:
            self.reset()  # The model has been edited.
        goes_on = pose is not None and bool(self._visited)
        visited = [] if pose is None else [*self._visited, pose]
        is_last = pose is None or self._is_last(visited)
        followed, cluttered = (self._followed, self._cluttered) if goes_on else ([], None)

        # What lies on the bare bench is quick to read. Meshes are then sought in all that is left.
        meshes = self.model.meshes if frame.background is None else None
        is_sought = bool(cluttered or (meshes and is_busy(frame.canvas)))
        if meshes and is_sought:
            cluttered = cluttered or Cluttered.of(meshes)
        only_on_tray = bool(cluttered) and meshes is self._appearance
        followed = self._read(followed, frame, is_last, only_on_tray)
        known = [box for track in followed if track.is_known and (box := track.result.box)]
        if meshes and not is_sought and has_more(frame.canvas, known):
            cluttered = Cluttered.of(meshes)
        cluttered = cluttered and cluttered.after(frame, self._recognizer, is_last)

        self._visited, self._followed, self._cluttered = visited, followed, cluttered
        self._tracks = merged(followed, cluttered.tracks if cluttered else [])
        return [replace(track.result, views=max(len(visited), 1)) for track in self._tracks]

    def next_view(self, reachable: Places | None = None) -> NDArray[np.float64]:
        """The camera's pose that is expected to settle the most doubt, knowing what hides what."""
        poses = self._reachable if reachable is None else _poses(reachable)
        if poses is None or self.intrinsics is None:
            raise OptionError("To plan, give intrinsics=, and reachable= with the camera's poses.")
        planner, scores = self._options.get("planner"), novelty(poses, self._visited)
        if callable(planner):
            answer = planner([track.recognizer.belief for track in self._tracks], list(poses))
            scores = checked_numbers("The planner's answer", answer, len(poses))
        elif planner == "random":
            scores = np.random.default_rng(
                [self._options.get("seed", 0), len(self._visited)]
            ).random(len(poses))
        else:
            for track in self._tracks:
                if doubts := track.recognizer.world.doubts:
                    worth = _SETTLED_WEIGHT if track.result.status is Status.UNKNOWN else 1
                    scores += worth * doubts.gains(poses, self.intrinsics, self._others(track))
        if (move_cost := self._options.get("move_cost")) and self._visited:
            scores = less_costs(
                scores, list(poses), self._visited[-1], move_cost, callable(planner)
            )
        return poses[best_pose(poses, scores, self._visited)].copy()

    def _read(
        self, tracks: list[Track], frame: Frame, is_last: bool, only_on_tray: bool
    ) -> list[Track]:
        """After reading the parts off the frame's backdrop."""
        started = cache(lambda part: Track(self._recognizer(), showing(frame, part), is_last))
        parts = sorted(
            all_parts(frame, lambda part: started(part).is_known, only_on_tray=only_on_tray),
            key=lambda part: (part.box[1], part.box[0]),
        )
        owners = assigned(tracks, parts, frame)
        new = [started(part) for index, part in enumerate(parts) if index not in owners.values()]
        new = [track for track in new if track.is_an_object]
        for number, track in enumerate(tracks):
            part = parts[owners[number]] if number in owners else self._sought(track, frame)
            track.follow(showing(frame, part) if part else None, is_last, is_sure=number in owners)
        if tracks and not any(track.confirms_cameras for track in tracks):
            check_cameras(tracks, list(map(started, parts)))
        tracks = [*tracks, *(each for each in new if not any(map(each.is_same_as, tracks)))]
        return [track for track in tracks if not track.is_a_ghost(tracks)]

    def _recognizer(self) -> Recognizer:
        options: dict[str, Any] = {**self._options, "planner": None, "move_cost": None}
        return Recognizer(self.model, intrinsics=self.intrinsics, **options)

    def _sought(self, track: Track, frame: Frame) -> Region | None:
        """A part that the search missed is read where it should be."""
        if (body := track.body) is None or frame.pose is None or frame.camera is None:
            return None
        if visible_share(body, frame.pose, frame.camera, self._others(track)) < _WORTH_A_LOOK:
            return None
        if (corners := body.corners(frame.pose, frame.camera)) is None:
            return None
        low, high = corners
        return read(frame.canvas, frame.canvas.window((*low, *high), MARGIN), is_alone=False)

    def _others(self, track: Track) -> list[Body]:
        return [body for each in self._tracks if each is not track and (body := each.body)]

    def _is_last(self, visited: Sequence[NDArray[np.float64]]) -> bool:
        spent = self._reachable is not None and not unvisited_poses(self._reachable, visited).any()
        return spent or len(visited) >= self.max_views


def _poses(reachable: Places) -> NDArray[np.float64]:
    poses = checked_poses(reachable)
    require(poses is not None, "reachable", reachable, "a list of 4×4 poses of the camera")
    return np.asarray(poses)
