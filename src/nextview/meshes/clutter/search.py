"""The search of one cluttered frame for some meshes: spot them, lay templates there, and trace.

Each mesh's best spot comes first. What is found there shows the table, which guides the rest.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from nextview.imaging.canvas import Window
from nextview.meshes.clutter.contours import Crop, SizedPose
from nextview.meshes.clutter.hypotheses import CLOSE, FINE, ROUGH, Hypothesis, Shot, distinct
from nextview.meshes.clutter.patch_templates import patch_templates_of
from nextview.meshes.clutter.survey import Spot
from nextview.meshes.clutter.table import Rests, Table
from nextview.meshes.solid import Solid

_MISSES, _OF_THE_BEST, _OF_THE_FOUND = 4, 0.35, 0.65
"""A mesh is sought until so many spots have failed, or they grow this faint."""
_TRACED, _FOLLOWED = 8, 3
_FOR_A_TABLE, _WELL_WITHIN = 5, 0.7
_ROUGH_SLACK, _LAID_WEIGHT = 2.5, 8.0
_HOPELESS, _FAR_BEHIND, _PROMISING, _FOUND = -7.0, 4.0, -4.0, 1.0


def hypotheses_in(
    shot: Shot, earlier: Sequence[Shot], rests: Mapping[Solid, Rests], known: Sequence[Hypothesis]
) -> list[Hypothesis]:
    """Other than the `known`, which lead in the `earlier` frames."""
    eye, found = shot.eye, list[Hypothesis]()
    search = _Search(shot, earlier, Table(known, rests, eye))
    if not search.table.is_known:
        blobs = [
            (s, *b) for s in rests for b in islice(shot.survey.blobs(patch_templates_of(s)), 1)
        ]
        for solid, _, window in sorted(blobs, key=lambda each: -each[1]):
            found += search.at(solid, window)
            if sum(each.nats > _FOUND for each in distinct(found, eye)) >= _FOR_A_TABLE:
                break
        search.table = Table(search.leaders([*known, *found]), rests, eye)
        found = list(map(search.rested, found))
        found += [
            g for each in search.leaders(found) if each.nats > _FOUND for g in search.spun(each)
        ]
    for solid in rests:
        found += search.everywhere(solid, [g for g in (*known, *found) if g.solid is solid])
    return distinct(found, eye)


class _Search:
    def __init__(self, shot: Shot, earlier: Sequence[Shot], table: Table) -> None:
        self.shot, self.earlier, self.table = shot, earlier, table

    def everywhere(self, solid: Solid, known: Sequence[Hypothesis]) -> Iterator[Hypothesis]:
        sure, misses, faintest = [g for g in known if g.nats > _FOUND and g.resting >= 0], 0, 0.0
        for height, window in self._spots(solid):
            if misses == _MISSES or height < faintest:
                return
            if not (is_found := any(self._is_at(each, window) for each in sure)):
                yield from (own := self.at(solid, window))
                if is_found := bool(own) and own[0].nats > _FOUND:
                    sure.append(own[0])
            misses += not is_found
            faintest = max(faintest, height * (_OF_THE_FOUND if is_found else _OF_THE_BEST))

    def at(self, solid: Solid, window: Window) -> list[Hypothesis]:
        """The best first. A spot is rough, so what promises is tried in a crop that fits it."""
        shot = self.shot
        hypotheses = self._in(crop := shot.crop(window), solid, [], _TRACED)
        if not hypotheses or hypotheses[0].nats < _PROMISING:
            return hypotheses
        fitting = shot.crop(shot.window(solid, hypotheses[0].pose) or window)
        starts = [hypotheses[0].pose, *self.table.spun(solid, hypotheses[0].pose)]
        again = self._in(fitting, solid, starts, 0 if fitting is crop else _TRACED // 2)
        if again and fitting is not crop:
            del hypotheses[0]  # It has been traced anew, in the better crop.
        best, *others = self.leading([*again, *hypotheses])
        fine = Hypothesis.traced(solid, best.pose, shot, best.supports[shot].crop, FINE)
        return self.leading([fine, *others])

    def spun(self, hypothesis: Hypothesis) -> list[Hypothesis]:
        starts = self.table.spun(hypothesis.solid, hypothesis.pose)
        return self._in(hypothesis.supports[self.shot].crop, hypothesis.solid, starts, 0)

    def _spots(self, solid: Solid) -> Iterator[Spot]:
        shot, templates = self.shot, patch_templates_of(solid)
        if not self.table.is_known:
            return shot.survey.blobs(templates)
        rays = shot.camera.rays(shot.survey.pixels) @ shot.camera_pose[:3, :3].T
        distances = self.table.distances(solid, rays)
        points = shot.eye + distances[:, None] * rays
        elsewhere = [
            each.survey.heat_at(templates, each.pixels_of(points)) for each in self.earlier
        ]
        return shot.survey.spots(
            templates, shot.camera.fx * solid.shape.diameter / distances, elsewhere
        )

    def leading(self, hypotheses: Sequence[Hypothesis]) -> list[Hypothesis]:
        ranked = distinct(list(map(self.rested, hypotheses)), self.shot.eye)[:_FOLLOWED]
        return [each for each in ranked if each.nats > max(ranked[0].nats - _FAR_BEHIND, _HOPELESS)]

    def leaders(self, hypotheses: Sequence[Hypothesis]) -> list[Hypothesis]:
        """The best at each place."""
        kept: list[Hypothesis] = []
        for hypothesis in sorted(hypotheses, key=lambda each: -each.nats):
            window = self.shot.window(hypothesis.solid, hypothesis.pose)
            if not window or not any(self._is_at(each, window) for each in kept):
                kept.append(hypothesis)
        return kept

    def rested(self, hypothesis: Hypothesis) -> Hypothesis:
        return hypothesis._replace(resting=self.table.nats(hypothesis.solid, hypothesis.pose))

    def _is_at(self, hypothesis: Hypothesis, window: Window) -> bool:
        """Whether the window's middle is well within the hypothesis."""
        own = self.shot.window(hypothesis.solid, hypothesis.pose, _WELL_WITHIN)
        return own is not None and own.meets(window, other_share=0)

    def _in(
        self, crop: Crop, solid: Solid, starts: Sequence[SizedPose], more: int
    ) -> list[Hypothesis]:
        """From the `starts`, and from `more` of the templates."""
        laid = []
        for score, crop_pose in crop.overlay(solid).crop_poses if more else []:
            pose = crop.pose_of(solid.shape, crop_pose)
            resting = self.table.nats(solid, pose, _ROUGH_SLACK)
            laid.append((_LAID_WEIGHT * math.log(max(score, 1e-3)) + resting, resting, pose))
        laid = sorted(laid, key=lambda each: -each[0])[:more]
        starts = [*starts, *(self.table.righted(solid, x) if r > 0 else x for _, r, x in laid)]
        rough = self.leading(
            [Hypothesis.traced(solid, each, self.shot, crop, ROUGH) for each in starts]
        )
        return self.leading(
            [Hypothesis.traced(solid, g.pose, self.shot, crop, CLOSE) for g in rough]
        )
