"""Several appearances as one, so that photos and meshes compete in one belief."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from nextview.evidence.aids import Aid
from nextview.evidence.backend import Backend
from nextview.evidence.frame_evidence import FrameEvidence
from nextview.geometry.lattice import Lattice
from nextview.imaging.frame import Frame
from nextview.inference.evidence import Evidence, Findings, FrameQuality, Sights, aids_among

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
        self.aids = aids_among(self.faces)
        self.posed: dict[str, list[int]] = {label: [] for label in self.aids}
        """The other faces of the objects that have such photos."""
        for index, face in enumerate(self.faces):
            if self.aids.get(face.label, index) != index:
                self.posed[face.label].append(index)
        self.only_aids = [
            all(self.aids.get(self.faces[face].label) == face for face in range(*span))
            for span in pairwise(self.starts.tolist())
        ]
        self._objects = sum(part.objects for part in parts) - len(self.aids)

    def evidence(self, frame: Frame, earlier: Sequence[Evidence]) -> MixedEvidence | None:
        mixed = [each for each in earlier if isinstance(each, MixedEvidence)]
        found = [
            part.evidence(
                frame, [own for each in mixed if (own := each.parts[number])], self._objects
            )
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
        return max(self._deciding, key=lambda part: part.known)

    @property
    def _deciding(self) -> list[FrameEvidence]:
        """Photos that only aid other faces leave it to those how much a frame counts."""
        parts = zip(self.parts, self.appearance.only_aids, strict=True)
        own = [part for part, only_aids in parts if part and not only_aids]
        return own or list(filter(None, self.parts))

    @property
    def shortlist(self) -> list[int]:
        parts = zip(self.parts, self.appearance.starts.tolist(), strict=False)
        listed = [start + face for part, start in parts if part for face in part.shortlist]
        aided = {self.appearance.aids[label]: own for label, own in self.appearance.posed.items()}
        return list(dict.fromkeys(each for face in listed for each in aided.get(face, [face])))

    @property
    def rest(self) -> float:
        return max(part.rest for part in self._deciding)

    def log_likelihood(self, faces: Sequence[int]) -> NDArray[np.float32]:
        logs, labels = self._unaided(faces), [self.appearance.faces[face].label for face in faces]
        for label in self.appearance.aids.keys() & labels:
            if aid := self._aid(label):
                posed = self.appearance.posed[label]
                shares = [self.appearance.faces[face].prior for face in posed]
                own = np.exp(self._unaided(posed), dtype=np.float64).mean(axis=(1, 2)) @ shares
                logs[[each == label for each in labels]] += aid.nats(float(np.log(own)))
        return logs

    def _unaided(self, faces: Sequence[int]) -> NDArray[np.float32]:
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
        found = part.findings(own, azimuth, elevation, slack, inspect) if part else None
        aid = self._aid(self.appearance.faces[face].label)
        return aid.findings(found, inspect) if aid else found

    def _aid(self, label: str) -> Aid | None:
        if label not in (aids := self.appearance.aids):
            return None
        number, face = self.appearance.place(aids[label])
        photos = self.parts[number]
        are_few = bool(self.appearance.faces[aids[label]].bar_to_inspection)
        return Aid(photos, face, self._odds, label, aids.keys(), are_few) if photos else None

    @cached_property
    def _odds(self) -> dict[str, float]:
        odds: dict[str, float] = {}
        for part, backend in zip(self.parts, self.appearance.parts, strict=True):
            if part and backend.faces[0].kind != "unordered":
                for face, nats in part.observation.behind.items():
                    label = backend.faces[face].label
                    odds[label] = max(odds.get(label, -np.inf), part.known + nats)
        return odds
