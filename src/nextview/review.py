"""Enrolled photos that are probably wrong: a failed cut-out, an angle out of order, a gap.

A photo should look like those taken beside it. One that does not, but looks like those around
another view, has the wrong angle. One that fits nowhere was cut out badly or shows something else.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextview.features.pixels import describe
from nextview.geometry.angles import view_distance, wrap
from nextview.imaging.face import Face
from nextview.model import Model
from nextview.turntable.order import unlikeness
from nextview.workers import Work

Kind = Literal["segmentation", "order", "gap"]
_Fault = tuple[Kind, str]

_LARGEST_STEP = 37.0
"""Photos farther apart than this say little about each other."""
_SAME_RING = 4.0
_MISPLACED, _ALIEN, _FITS = 2.4, 2.0, 1.6
"""Ratios of squared distances, just above those that clean turns of real objects reach."""
_SWAPPED = (20, 30), (1.5, 1.75)
"""The like ratio for a swap, at two steps in degrees."""
_RESIZED, _RESIZED_PER_DEGREE = 1.25, 0.018
_HARMLESS_GAP, _HARMLESS_SWAP = 30.0, 7.0
_CHECK_CUTOUT = "Check it on the contact sheet; retake it, mask it or remove it."


@dataclass(frozen=True)
class Suspect:
    kind: Kind
    label: str
    face: str | None
    photo: str | None
    """The photo's name, unless the whole face is meant."""
    index: int | None
    """Into the face's photos."""
    message: str
    """The cause and the fix."""


def review(
    model: Model, labels: Collection[str] | None = None, *, progress: bool = False
) -> list[Suspect]:
    """The suspects among these objects, or all. Renders of meshes are beyond suspicion."""
    wanted = set(model.labels if labels is None else labels)
    jobs = [(face,) for face in model.faces if face.kind == "photos" and face.label in wanted]
    return list(chain.from_iterable(Work(progress)(_suspects_of, jobs, "Reviewing")))


def _suspects_of(face: Face) -> list[Suspect]:
    ring = _ring_of(face.views.tobytes())
    faults: dict[int, _Fault] = {}
    for photo, fault in chain(_uncut(face), _resized(face, ring), _odd(face, ring)):
        faults.setdefault(photo, fault)
    suspects = []
    for photo, (kind, cause) in sorted(faults.items()):
        name = face.photo_names[photo]
        suspects.append(Suspect(kind, face.label, face.name, name, photo, f"{name}: {cause}"))
    for gap in ring.gaps:
        suspects.append(Suspect("gap", face.label, face.name, None, None, f"{face}: {gap}"))
    return suspects


class _Ring(NamedTuple):
    """What follows from a face's views alone."""

    beside: NDArray[np.intp]
    """(photos, 2): the nearest photo on either side, at the same elevation."""
    step: NDArray[np.float64]
    """(photos,): degrees to the farther of the two."""
    gaps: list[str]

    @property
    def verified(self) -> NDArray[np.bool_]:
        return self.step <= _LARGEST_STEP


@lru_cache(maxsize=64)
def _ring_of(packed_views: bytes) -> _Ring:
    views = np.frombuffer(packed_views).reshape(-1, 2)
    azimuth, elevation = views[:, 0], np.nan_to_num(views[:, 1])
    ahead = wrap(azimuth - azimuth[:, None])
    beside = (np.abs(elevation - elevation[:, None]) <= _SAME_RING) & (np.abs(ahead - 180) < 179.75)
    steps = np.where(beside, [360 - ahead, ahead], np.inf)
    return _Ring(steps.argmin(axis=2).T, steps.min(axis=2).max(axis=0), list(_gaps(views)))


def _gaps(views: NDArray[np.float64]) -> Iterator[str]:
    """Stretches of a turn that are far wider than its other steps, and not seen from nearby."""
    heights = np.nan_to_num(views[:, 1]).round()
    rings = {height: views[heights == height] for height in np.unique(heights).tolist()}
    rings = {height: ring for height, ring in rings.items() if len(ring) >= 3}
    if 2 * sum(map(len, rings.values())) < len(views):
        rings = {np.nan: views}  # They are scattered, so only their azimuths count.
    for height, ring in rings.items():
        starts = np.unique(wrap(ring[:, 0].round()))
        widths = np.diff(starts, append=starts[0] + 360)
        usual = np.sort(widths)[(len(widths) - 1) // 2]
        for start, width in zip(starts, widths, strict=True):
            if width < max(1.9 * usual, _HARMLESS_GAP):
                continue
            if 2 * view_distance(start + width / 2, height, *views.T).min() > _HARMLESS_GAP - 1:
                level = f" at elevation {height:g}°" * (len(rings) > 1)
                yield (
                    f"no photo between {start:g}° and {wrap(start + width):g}°{level}. "
                    "Add some, or it may not be recognized from there."
                )


def _uncut(face: Face) -> Iterator[tuple[int, _Fault]]:
    sizes = face.boxes[:, 2:4] - face.boxes[:, :2]
    for photo in np.flatnonzero((sizes >= 0.99 * face.boxes[:, 4:]).all(axis=1)).tolist():
        if face.crops[photo][..., 3].mean() > 0.97 * 255:
            yield photo, ("segmentation", f"the cut-out is the whole frame. {_CHECK_CUTOUT}")


def _resized(face: Face, ring: _Ring) -> Iterator[tuple[int, _Fault]]:
    """Seen end on, an object narrows quickly; but it cannot so widen, or lose its height."""
    shares = (face.boxes[:, 2:4] - face.boxes[:, :2]) / face.boxes[:, 4:]
    ratios = shares[:, None] / shares[ring.beside]
    width, height = ratios[..., 0], ratios[..., 1]
    # In photos that were cropped to the object, narrowing makes it taller.
    changes = {"wider": width, "taller": height * np.minimum(width, 1), "shorter": 1 / height}
    limit = _RESIZED + _RESIZED_PER_DEGREE * ring.step
    for word, change in changes.items():
        for photo in np.flatnonzero(ring.verified & (change.min(axis=1) > limit)).tolist():
            cause = f"the cut-out is much {word} than those beside it. {_CHECK_CUTOUT}"
            yield photo, ("segmentation", cause)


def _unlikeness(face: Face) -> tuple[NDArray[np.float32], NDArray[np.intp]]:
    """(photos, photos): squared distances, with a floor for noise. Also each one's first copy.

    The model's own points will not do: its eigenspace is fitted to play down whatever sets a photo
    apart from its neighbors, and with few objects it learns the very faults sought here.
    """
    descriptions = list(map(describe, face.crops))
    first: dict[bytes, int] = {}
    copies = [first.setdefault(each[1].tobytes(), photo) for photo, each in enumerate(descriptions)]
    return unlikeness(descriptions), np.array(copies)


def _odd(face: Face, ring: _Ring) -> Iterator[tuple[int, _Fault]]:
    unlike, copies = _unlikeness(face)
    photos, verified = np.arange(len(unlike)), ring.verified
    repeated = np.flatnonzero(view_distance(*face.views.T, *face.views[copies].T) > 1)
    # Many equal pictures are the clean renders of a symmetric object.
    for photo in repeated.tolist() if 4 * len(repeated) <= len(photos) else ():
        twin = face.photo_names[copies[photo]]
        yield photo, ("order", f"the same picture as {twin}. Remove the one that is wrong.")
    if not verified.any():
        return
    own = unlike[photos[:, None], ring.beside]
    nearest, farthest = own.min(axis=1), own.max(axis=1)
    # (photos, places): how badly each photo would fit between the neighbors of each other one.
    misfit = np.where(verified, unlike[:, ring.beside].max(axis=2), np.inf)
    apart = view_distance(*face.views.T[..., None], *face.views.T)
    better = np.where(apart > 1.5 * ring.step[:, None], nearest[:, None] / misfit, 0)
    usual = np.maximum(np.median(own[verified].mean(axis=1)), unlike[tuple(ring.beside.T)])
    odd = verified & ((better.max(axis=1) > _MISPLACED) | (nearest > _ALIEN * usual))
    for photo in np.flatnonzero(odd).tolist():
        if better[photo].max() > _FITS:
            place = face.views[better[photo].argmax(), 0]
            cause = f"is listed at {face.views[photo, 0]:g}°, but looks like {place:g}°."
            yield photo, ("order", f"{cause} Check its angle and its cut-out.")
        else:
            yield photo, ("segmentation", f"looks unlike the photos beside it. {_CHECK_CUTOUT}")

    gain = np.where(apart > _HARMLESS_SWAP, farthest[:, None] / misfit, 0)
    mutual = np.where(np.minimum(gain, gain.T) > 1.05, np.sqrt(gain * gain.T), 0)
    # An odd photo makes its neighbors fit badly too, through no fault of theirs.
    excused = odd[ring.beside].any(axis=1)
    pairs = np.argwhere(np.triu(mutual > np.interp(ring.step, *_SWAPPED))).tolist()
    for pair in sorted(pairs, key=lambda pair: -mutual[*pair]):
        if not excused[pair].any():
            excused[pair] = excused[ring.beside[pair]] = True
            for photo, other in (pair, pair[::-1]):
                cause = f"seems to be swapped with {face.photo_names[other]}."
                yield photo, ("order", f"{cause} Check the angles around both.")
