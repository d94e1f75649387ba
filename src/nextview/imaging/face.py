"""What was seen of an object in one resting position."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from nextview.geometry.lattice import Lattice
from nextview.imaging.types import Cutout, Kind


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

    @property
    def bar_to_inspection(self) -> str:
        """Why no part can pass as this one, if too little is known of it."""
        return ""

    def __str__(self) -> str:
        return self.label if self.name is None else f"{self.label} ({self.name})"


def is_among(cutout: Cutout, faces: Iterable[Face]) -> bool:
    """Whether this is one of the faces' own photos."""
    box = (*cutout.box, *cutout.frame_size)
    return any(
        np.array_equal(face.crops[photo], cutout.rgba)
        for face in faces
        for photo in np.flatnonzero((face.boxes == box).all(axis=1)).tolist()
    )


def spans(counts: Iterable[int]) -> list[slice]:
    """Where each face's photos lie in an array of all of them."""
    return [slice(start, end) for start, end in pairwise(accumulate(counts, initial=0))]


def lattice_for(faces: Sequence[Face]) -> Lattice:
    elevations = np.concatenate([face.views[:, 1] for face in faces])
    lattice = Lattice.spanning(elevations, 72, 7.0)
    return lattice if lattice.rows > 1 else Lattice(120, 1, lattice.lowest, lattice.highest)
