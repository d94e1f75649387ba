"""What was seen of an object in one resting position."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from nextview.imaging.types import Kind


@dataclass(frozen=True, eq=False)
class Face:
    label: str
    name: str | None
    prior: float
    """The chance that the object rests this way."""
    kind: Kind
    views: NDArray[np.float64]
    """(photos, 2): azimuth and elevation. An unknown elevation is NaN."""
    boxes: NDArray[np.float64]
    """(photos, 6): each crop's left, top, right and bottom, then its frame's width and height."""
    crops: Sequence[NDArray[np.uint8]]
    """The RGBA cut-outs, read on demand."""
    photo_names: Sequence[str]

    def __str__(self) -> str:
        return self.label if self.name is None else f"{self.label} ({self.name})"


def owners_of(faces: Sequence[Face]) -> tuple[list[str], NDArray[np.intp]]:
    """The labels in order, and each face's index into them."""
    index: dict[str, int] = {}
    owners = [index.setdefault(face.label, len(index)) for face in faces]
    return list(index), np.array(owners, dtype=np.intp)


def spans(counts: Iterable[int]) -> list[slice]:
    """Where each face's photos lie in an array of all of them."""
    return [slice(start, end) for start, end in pairwise(accumulate(counts, initial=0))]
