"""What a recognizer says after each frame."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nextview.inference.decision import Status
from nextview.inference.evidence import Box, FrameQuality

_MATRICES = "world_from_object", "pose_covariance", "equivalent_poses"


@dataclass(frozen=True)
class Candidate:
    label: str
    probability: float
    face: str | None
    azimuth: float | None


@dataclass(frozen=True)
class Difference:
    """A place where a frame differs from the best guess."""

    view: int
    """The frame's index, from 0."""
    box: Box


@dataclass(frozen=True)
class Result:
    status: Status
    label: str | None
    """`None` unless identified."""
    best_guess: str
    probability: float
    """That the object is `best_guess`, and neither a rival nor a stranger."""
    face: str | None
    azimuth: float | None
    """The side of the object that faces the rig's zero. Without angles, all of the pose is None."""
    yaw: float | None
    """The object's right-handed turn about the up axis, in (-180, 180]."""
    azimuth_interval: tuple[float, float] | None
    """Holds the azimuth, or an equivalent, 95% of the time. It may reach past 0 or 360."""
    equivalent_azimuths: tuple[float, ...] | None
    """All azimuths that look the same, `azimuth` first. Empty if every azimuth does."""
    candidates: tuple[Candidate, ...]
    """The leading objects, most likely first."""
    views: int
    frame: FrameQuality
    reason: str
    box: Box | None = None
    """Where the object is in the last frame: left, top, right and bottom, in pixels."""
    differences: tuple[Difference, ...] = ()
    coverage: float | None = None
    """The share of the object's visible surface that has been checked, if that can be known."""
    world_from_object: NDArray[np.float64] | None = field(default=None, compare=False)
    """4×4, in meters and the mesh file's own axes. It needs a mesh and intrinsics."""
    pose_covariance: NDArray[np.float64] | None = field(default=None, compare=False)
    """6×6: of a rotation in radians, then of the position, both along the world's axes."""
    equivalent_poses: tuple[NDArray[np.float64], ...] | None = field(default=None, compare=False)
    """All poses that look the same, `world_from_object` first."""
    size_checked: bool = False
    anomaly_score: float | None = None
    """How far the worst place is from the good examples, if it was compared. 1 is the limit."""

    @property
    def done(self) -> bool:
        return self.status is not Status.UNDECIDED

    def to_dict(self) -> dict[str, Any]:
        """The fields, ready for JSON."""
        fields = {**asdict(self), "done": self.done}
        return fields | {k: np.array(fields[k]).tolist() for k in _MATRICES}
