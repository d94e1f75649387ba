"""What a backend makes of one frame by itself."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nextview.evidence.calibrator import Odds
from nextview.inference.evidence import Box, Findings, FrameQuality, Sights

STRANGE = -1.0
"""Under these log odds, a frame likely shows something other than its best match."""

Lasting: TypeAlias = Callable[[Sequence[int]], NDArray[np.float64] | float]


class Observation(ABC):
    """The defaults suit a backend that knows no poses."""

    odds: Odds
    behind: Mapping[int, float]
    """For the faces that were compared, the nats that each is behind the best, which is first."""
    box: Box
    picture: NDArray[np.uint8]
    """Of the part, in RGB or RGBA."""

    @property
    def quality(self) -> FrameQuality:
        return FrameQuality.POOR if self.odds.known < STRANGE else FrameQuality.OK

    @abstractmethod
    def apart(self, other: Any) -> float:
        """The squared distance to another of its kind: under 1 if they look the same."""

    @abstractmethod
    def findings(
        self, face: int, azimuth: float, elevation: float, slack: float, inspect: bool
    ) -> Findings | None:
        """As for `Evidence`."""

    def nats(self, faces: Sequence[int], *, again: bool) -> tuple[np.ndarray, np.ndarray]:
        """(faces, 1) like `behind`, and (faces, nodes or 1) for each pose of the face.

        If an earlier frame had this best match, it is seen `again`. A stranger that resembles it
        would then follow the moves as well, so that earns less.
        """
        tops = np.array([[self.behind.get(face, -np.inf)] for face in faces])
        return tops, np.zeros_like(tops)

    def refute(self, faces: Sequence[int], logs: NDArray[np.float32]) -> None:  # noqa: B027
        """Take from (faces, nodes) what a closer look has found against some poses."""

    def closer(self, sights: Sights, slack: float) -> Self:
        """As for `Evidence`."""
        return self

    def continued(self) -> Self:
        """As for `Evidence`."""
        return self

    def together_with(self, earlier: Sequence[Any]) -> Lasting:
        """What it and these others of its kind say of each face's size, color and the like."""
        return lambda faces: 0.0
