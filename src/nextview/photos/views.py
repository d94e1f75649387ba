"""Objects that were taught from photos without angles, and the photos nearest to a frame."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.features.outline import tight_mask
from nextview.features.surface import MAP_SIDE, Region
from nextview.imaging.face import Face
from nextview.imaging.frame import Frame
from nextview.imaging.tones import tone_of
from nextview.photos.patches import Patches
from nextview.records import Records, arrays_of

ROLLS = np.arange(8) * (np.pi / 4)
_FAR = 1.0
"""What a patch's similarity loses for lying a whole picture away, by the square."""
_COMPARED, _OF_EACH, _MOST_OBJECTS = 48, 3, 24


class Views(NamedTuple):
    """An object's photos, each turned by all `ROLLS`."""

    vectors: NDArray[np.int8]
    """(photos, rolls, cells, dimensions); 0 off the part."""
    covers: NDArray[np.float32]
    places: NDArray[np.float32]
    traits: NDArray[np.float32]
    """(photos, 4)."""
    checksums: NDArray[np.int64]

    @classmethod
    def of_photo(cls, frame: Frame, region: Region) -> Views:
        turned = (Patches.of(frame.canvas, region, roll) for roll in ROLLS)
        vectors, covers, places = (np.array([each]) for each in zip(*turned, strict=True))
        on_part, traits = (covers > 0)[..., None], traits_of(region)
        return cls(vectors * on_part, covers, places, traits[None], np.array([frame.checksum()]))

    def patches(self, photo: int, roll: int) -> Patches:
        return Patches(
            self.vectors[photo, roll], self.covers[photo, roll], self.places[photo, roll]
        )


@dataclass(frozen=True, eq=False)
class UnorderedFace(Face):
    RECORDS: ClassVar = 2
    records: Records
    """Its `Views`, then what an inspection compares with."""

    @cached_property
    def seen(self) -> Views:
        return Views(**arrays_of(self.records, 0))

    @cached_property
    def summaries(self) -> NDArray[np.float32]:
        """(photos, rolls, numbers)."""
        photos = range(len(self.views))
        return np.array(
            [[self.seen.patches(p, r).summary for r in range(len(ROLLS))] for p in photos]
        )

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k not in ("seen", "summaries")}


def traits_of(region: Region) -> NDArray[np.float32]:
    """The part's log lightness, two axes of hue, and the log of its length over its width."""
    rgb = cv2.resize(region.rgb, (MAP_SIDE, MAP_SIDE), interpolation=cv2.INTER_AREA)
    tone = tone_of(*np.median(rgb[region.central >= 0.8 * region.central.max()], axis=0))
    sums = cv2.moments(tight_mask(region).view(np.uint8))
    short, long = (
        np.linalg.eigvalsh([[sums["mu20"], sums["mu11"]], [sums["mu11"], sums["mu02"]]]) + 4
    )
    return np.array([*tone, np.log(long / short) / 2], np.float32)


def similarities(
    faces: Sequence[UnorderedFace], patches: Patches, held_out: tuple[int, int] | None = None
) -> NDArray[np.float64]:
    """For each face, that of its nearest photo, from -1 to 1. `held_out` is a face and a photo.

    The next nearest have no say, as a side that is seldom up may be in one photo only.
    """
    summary = patches.summary
    rough = [face.summaries @ summary for face in faces]
    if held_out:
        rough[held_out[0]][held_out[1]] = -np.inf
    tops = np.array([each.max() for each in rough])
    nearest = np.argsort(-tops)[:_MOST_OBJECTS].tolist()
    found = np.full(len(faces), -1.0)
    for index in nearest:
        own = rough[index]
        best = np.argsort(-own, axis=None)[: max(_OF_EACH, _COMPARED // len(nearest))]
        turned = (divmod(i, len(ROLLS)) for i in best.tolist() if own.flat[i] > -np.inf)
        found[index] = max(similarity(patches, faces[index].seen.patches(*each)) for each in turned)
    return found


def similarity(one: Patches, other: Patches) -> float:
    """How well each patch of either finds its like near its own place in the other."""
    ones, others = np.flatnonzero(one.cover), np.flatnonzero(other.cover)
    cosines = (
        one.vectors[ones].astype(np.float32) @ other.vectors[others].T.astype(np.float32) / 127**2
    )
    cosines -= _FAR * np.square(one.places[ones, None] - other.places[others]).sum(axis=2)
    forth = np.average(cosines.max(axis=1), weights=one.cover[ones])
    return float(forth + np.average(cosines.max(axis=0), weights=other.cover[others])) / 2
