"""Several appearances as one, so that photos and meshes compete in one belief."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from nextview.evidence.backend import Backend
from nextview.evidence.frame_evidence import FrameEvidence
from nextview.geometry.lattice import Lattice
from nextview.imaging.frame import Frame
from nextview.inference.evidence import Evidence, Findings, FrameQuality, Sights

_ROW_STEP = 7.0
_UNSEEN = -3.0
"""The log-likelihood of a face whose appearance finds nothing in a frame."""
_UNLIKE = -5.0
"""What any view is expected to say against a face of another appearance."""


class MixedBackend:
    """Its faces are those of its parts, in order."""

    def __init__(self, parts: Sequence[Backend]) -> None:
        self.parts = parts
        self.faces = [face for part in parts for face in part.faces]
        self.starts = np.cumsum([0, *(len(part.faces) for part in parts)])
        lattices = [part.lattice for part in parts]
        columns = max(lattices, key=lambda each: (each.rows, each.columns)).columns
        ends = np.array([(each.lowest, each.highest) for each in lattices])
        self.lattice = Lattice.spanning(ends, columns, _ROW_STEP)

    def evidence(self, frame: Frame, earlier: Sequence[Evidence]) -> MixedEvidence | None:
        mixed = [each for each in earlier if isinstance(each, MixedEvidence)]
        objects = sum(part.objects for part in self.parts)
        found = [
            part.evidence(frame, [own for each in mixed if (own := each.parts[number])], objects)
            for number, part in enumerate(self.parts)
        ]
        return MixedEvidence(self, found) if any(found) else None

    def forecast(self, sights: Sights) -> NDArray[np.float64]:
        views, count = sights.azimuth.shape
        nats = np.full((views, count, 1, count), _UNLIKE)
        for number, inside, own in self.split(sights):
            block = self.parts[number].forecast(own).mean(axis=2)
            nats[:, inside[:, None], 0, inside] = block - block.max(axis=2, keepdims=True)
        return nats

    def clarity(self, sights: Sights) -> NDArray[np.float64]:
        clarity = np.empty(sights.azimuth.shape)
        for number, inside, own in self.split(sights):
            clarity[..., inside] = self.parts[number].clarity(own)
        return clarity

    def visible(
        self, face: int, azimuth: NDArray[np.float64], elevation: NDArray[np.float64]
    ) -> NDArray[np.bool_] | None:
        number, own = self.place(face)
        return self.parts[number].visible(own, azimuth, elevation)

    def symmetry(self, face: int) -> int | None:
        number, own = self.place(face)
        return self.parts[number].symmetry(own)

    def place(self, face: int) -> tuple[int, int]:
        """Which part has a face, and its index there."""
        number = int(self.starts.searchsorted(face, side="right")) - 1
        return number, int(face - self.starts[number])

    def groups(self, faces: Sequence[int]) -> Iterator[tuple[int, NDArray[np.intp], list[int]]]:
        """For each part that has some of `faces`: where they are in the list, and in the part."""
        numbers = self.starts.searchsorted(faces, side="right") - 1
        for number in np.unique(numbers).tolist():
            inside = np.flatnonzero(numbers == number)
            yield number, inside, (np.take(faces, inside) - self.starts[number]).tolist()

    def split(self, sights: Sights) -> Iterator[tuple[int, NDArray[np.intp], Sights]]:
        for number, inside, own in self.groups(sights.face.tolist()):
            angles = sights.azimuth[..., inside], sights.elevation[..., inside]
            yield number, inside, Sights(np.array(own), *angles)


@dataclass(frozen=True, eq=False)
class MixedEvidence:
    appearance: MixedBackend
    parts: Sequence[FrameEvidence | None]

    @property
    def quality(self) -> FrameQuality:
        """The best of the parts', as the others may not know the object."""
        order = [FrameQuality.OK, FrameQuality.BLURRED, FrameQuality.POOR, FrameQuality.EMPTY]
        return min((part.quality for part in self.parts if part), key=order.index)

    @property
    def known(self) -> float:
        return self._best.known

    @property
    def weight(self) -> float:
        return self._best.weight

    @property
    def _best(self) -> FrameEvidence:
        return max(filter(None, self.parts), key=lambda part: part.known)

    @property
    def shortlist(self) -> list[int]:
        parts = zip(self.parts, self.appearance.starts.tolist(), strict=False)
        return [start + face for part, start in parts if part for face in part.shortlist]

    @property
    def rest(self) -> float:
        return max(part.rest for part in self.parts if part)

    def log_likelihood(self, faces: Sequence[int]) -> NDArray[np.float32]:
        lattice = self.appearance.lattice
        logs = np.full((len(faces), *lattice.shape), _UNSEEN, np.float32)
        for number, inside, own in self.appearance.groups(faces):
            if part := self.parts[number]:
                own_lattice = self.appearance.parts[number].lattice
                logs[inside] = own_lattice.resampled(part.log_likelihood(own), lattice)
        return logs

    def lasting(self, faces: Sequence[int]) -> NDArray[np.float64]:
        logs = np.zeros(len(faces))
        for number, inside, own in self.appearance.groups(faces):
            if part := self.parts[number]:
                logs[inside] = part.lasting(own)
        return logs

    def closer(self, sights: Sights, slack: float) -> MixedEvidence:
        parts = list(self.parts)
        for number, _, own in self.appearance.split(sights):
            if part := parts[number]:
                parts[number] = part.closer(own, slack)
        same = all(new is old for new, old in zip(parts, self.parts, strict=True))
        return self if same else replace(self, parts=parts)

    def continued(self) -> MixedEvidence:
        return replace(self, parts=[part and part.continued() for part in self.parts])

    def findings(
        self, face: int, azimuth: float, elevation: float, slack: float, inspect: bool
    ) -> Findings | None:
        number, own = self.appearance.place(face)
        part = self.parts[number]
        return part.findings(own, azimuth, elevation, slack, inspect) if part else None
