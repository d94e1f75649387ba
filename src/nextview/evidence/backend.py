"""One way of knowing objects: from turntable photos, from other photos, or from meshes."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Protocol

from nextview.evidence.frame_evidence import FrameEvidence
from nextview.evidence.observation import Observation
from nextview.evidence.repeats import Seen
from nextview.geometry.lattice import Lattice
from nextview.imaging.face import Face
from nextview.imaging.frame import Frame
from nextview.inference.evidence import Appearance, Evidence


class Seeing(Appearance, Protocol):
    """An appearance that can be shown frames."""

    @property
    def faces(self) -> Sequence[Face]: ...

    def evidence(self, frame: Frame, earlier: Sequence[Evidence]) -> Evidence | None:
        """What a frame says beyond the `earlier` ones of its run; `None` if it shows nothing."""


class Backend(Appearance):
    faces: Sequence[Face] = ()
    lattice: Lattice = Lattice(120)

    @abstractmethod
    def observe(self, frame: Frame) -> Observation | None:
        """`None` if it shows nothing."""

    @cached_property
    def objects(self) -> int:
        return len({face.label for face in self.faces})

    def evidence(
        self, frame: Frame, earlier: Sequence[Evidence], among: int = 0
    ) -> FrameEvidence | None:
        """`among` counts the enrolled objects, if other backends have some too."""
        if (observation := self.observe(frame)) is None:
            return None
        own = [each for each in earlier if isinstance(each, FrameEvidence)]
        return FrameEvidence(Seen.of(observation, frame), own, self, among or self.objects)
