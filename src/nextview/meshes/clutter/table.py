"""The surface that most of the parts in a scene rest on, if there is one.

A wrong hypothesis seldom happens to stand on it. A part that does not is only less likely.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextview.geometry.rigid import crossing, rotation_by, unit
from nextview.meshes.clutter.contours import SizedPose
from nextview.meshes.clutter.hypotheses import Hypothesis
from nextview.meshes.solid import MeshFace, Solid

_TILT, _GAP, _GAP_BY_DISTANCE = math.radians(12), 0.1, 0.025
"""The σ of a resting part's fitted tilt, and of its height in diameters and in distances."""
_OFF_TABLE, _BY_CHANCE = 0.03, 0.135
_LIKELY, _ENOUGH_VOTES = -1.0, 1.5


class Rests(NamedTuple):
    """Of one mesh, in its own axes."""

    ups: NDArray[np.float64]
    heights: NDArray[np.float64]
    """Of its center, in meters."""

    @classmethod
    def of(cls, faces: Sequence[MeshFace]) -> Rests:
        solid = faces[0].solid
        ups = np.concatenate([solid.symmetries @ face.rotation[2] for face in faces])
        ups = ups[np.unique(ups.round(1) + 0.0, axis=0, return_index=True)[1]]
        return cls(ups, -solid.shape.diameter * (solid.shape.vertices @ ups.T).min(axis=0))


class _Stance(NamedTuple):
    """The ways that one hypothesis could be resting, in the world."""

    center: NDArray[np.float64]
    ups: NDArray[np.float64]
    heights: NDArray[np.float64]
    sigma: float

    def on(self, up: NDArray[np.float64], level: float, slack: float = 1.0) -> tuple[float, int]:
        """From 0 to 1, how well it stands on a plane; and on which of its faces."""
        face = int((cosines := self.ups @ up).argmax())
        gap = self.center @ up - self.heights[face] - level
        squared = 2 * (1 - cosines[face]) / _TILT**2 + (gap / self.sigma) ** 2
        return math.exp(-squared / slack**2 / 2), face


class Table:
    def __init__(
        self, leaders: Sequence[Hypothesis], rests: Mapping[Solid, Rests], eye: NDArray[np.float64]
    ) -> None:
        """`leaders` are of different parts, which were seen from about `eye`."""
        self._rests, self._eye = rests, eye
        likely = [each for each in leaders if each.evidence > _LIKELY]
        self._voters = [self._stance(each.solid, each.pose) for each in likely]
        self._rays = unit(np.reshape([each.center for each in self._voters], (-1, 3)) - eye)
        self._votes = np.array([1 / (1 + math.exp(-each.evidence)) for each in likely])
        planes = [
            (up, voter.center @ up - height)
            for voter in self._voters[:4]
            for up, height in zip(voter.ups, voter.heights, strict=True)
            if (eye - voter.center) @ up > -height
        ]
        self._plane = max(
            planes, key=lambda p: self._votes @ [v.on(*p)[0] for v in self._voters], default=None
        )
        self._fits: dict[bytes, tuple[NDArray[np.float64], float, float]] = {}

    def nats(self, solid: Solid, pose: SizedPose, slack: float = 1.0) -> float:
        """`slack` widens the tolerances, for a rough pose."""
        up, level, trust = self._without(solid, pose)
        fit = self._stance(solid, pose).on(up, level, slack)[0]
        return trust * math.log((_OFF_TABLE + fit) / _BY_CHANCE)

    def righted(self, solid: Solid, pose: SizedPose) -> SizedPose:
        """Tipped onto its nearest face."""
        up, level, _ = self._without(solid, pose)
        stance = self._stance(solid, pose)
        turn = rotation_by(-crossing(up) @ stance.ups[stance.on(up, level)[1]])
        return pose._replace(rotation=turn @ pose.rotation)

    def spun(self, solid: Solid, pose: SizedPose) -> list[SizedPose]:
        """By quarter turns on the table, after which many a part looks much the same."""
        up, _, trust = self._without(solid, pose)
        turns = (rotation_by(up * quarters * math.pi / 2) for quarters in (1, 2, 3))
        return [pose._replace(rotation=turn @ pose.rotation) for turn in turns if trust]

    @property
    def is_known(self) -> bool:
        return self._fitted(np.ones(len(self._voters), bool))[2] > 0.8

    def distances(self, solid: Solid, rays: NDArray[np.float64]) -> NDArray[np.float64]:
        """From the eye to a resting mesh, along each of (rays, 3)."""
        up, level, _ = self._fitted(np.ones(len(self._voters), bool))
        drop = self._eye @ up - level - self._rests[solid].heights.mean()
        return abs(drop) / np.maximum(-np.sign(drop) * rays @ up, 0.05)

    def _without(self, solid: Solid, pose: SizedPose) -> tuple[NDArray[np.float64], float, float]:
        """The plane by the parts elsewhere, so that none vouches for itself; and how sure it is."""
        own = pose.center - self._eye
        return self._fitted(own @ own - (self._rays @ own) ** 2 > (0.3 * solid.shape.diameter) ** 2)

    def _fitted(self, elsewhere: NDArray[np.bool_]) -> tuple[NDArray[np.float64], float, float]:
        if self._plane is None or not elsewhere.any():
            return np.array([0.0, 0, 1]), 0.0, 0.0
        if (key := elsewhere.tobytes()) not in self._fits:
            (up, level), votes = self._plane, self._votes * elsewhere
            for _ in range(2):
                fits, faces = zip(*(each.on(up, level) for each in self._voters), strict=True)
                weights, pairs = votes * fits + 1e-9, list(zip(self._voters, faces, strict=True))
                up = weights @ [each.ups[face] for each, face in pairs]
                up /= np.linalg.norm(up)
                level = weights @ [e.center @ up - e.heights[f] for e, f in pairs] / weights.sum()
            # In a heap, a few parts agree by chance and most do not.
            trust = min(weights.sum() / _ENOUGH_VOTES, 2 * weights.sum() / (votes.sum() + 1e-3), 1)
            self._fits[key] = up, level, trust
        return self._fits[key]

    def _stance(self, solid: Solid, pose: SizedPose) -> _Stance:
        ups, heights = self._rests[solid]
        distance = math.dist(pose.center, self._eye)
        sigma = math.hypot(_GAP * solid.shape.diameter, _GAP_BY_DISTANCE * distance)
        return _Stance(pose.center, ups @ pose.rotation.T, heights * pose.size, sigma)
