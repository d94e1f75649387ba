"""The scenes made of COIL-100 (Nene, Nayar and Murase 1996): 100 objects, a photo every 5°."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, partial

import cv2
import numpy as np
from PIL import Image

from benchmarks.scenes import dots
from benchmarks.scenes.disturb import Change, disturb, new_conditions, spoil, to_gray
from benchmarks.scenes.photo_rig import PhotoRig
from benchmarks.scenes.scene import (
    Episode,
    Scene,
    Targets,
    cached_array,
    data_folder,
    held_out_half,
    pick,
    rng_for,
)
from nextview.geometry.angles import wrap
from nextview.geometry.view import View
from nextview.sources.subject import Photo

LABELS = tuple(f"obj{number}" for number in range(1, 101))
HELD_OUT = held_out_half(LABELS)
STEP = 5
FAMILIES = 25
MEMBERS = {"plain": (), "front": (0,), "back": (180,), "both": (0, 180)}
HAND_ERROR = 10.0
BY_HAND = Targets(right=95, wrong=1)


@cache
def photos() -> np.ndarray:
    """(object, azimuth / 5°, 128, 128, RGB)."""

    def decode() -> np.ndarray:
        folder = data_folder("coil-100")
        return np.array(
            [
                [Image.open(folder / f"{label}__{a}.png").convert("RGB") for a in range(0, 360, 5)]
                for label in LABELS
            ]
        )

    return cached_array("coil-100", decode)


def photo(label: str, azimuth: float) -> np.ndarray:
    return photos()[LABELS.index(label), round(azimuth / STEP) % 72]


def ring_episode(
    label: str,
    rng: np.random.Generator,
    photo_at: Callable[[float], np.ndarray],
    changes: Sequence[Change] = (),
    move_error: float = 0.0,
    stranger: bool = False,
) -> Episode:
    """The object at an odd multiple of 5°, moves in multiples of 10°, and any zero."""
    start, zero = 5 + 10 * int(rng.integers(36)), rng.uniform(0, 360)
    azimuth = float(wrap(start - zero))
    reachable = [View(zero + move) for move in range(0, 360, 10)]
    seed = int(rng.integers(2**63))

    def rig() -> PhotoRig:
        return PhotoRig(
            lambda view: photo_at(view.azimuth), azimuth, reachable, seed, changes, move_error
        )

    return Episode(label, azimuth, reachable[0], reachable, rig, stranger)


def ring(
    name: str,
    targets: Targets,
    every: int = 30,
    strangers: frozenset[str] = frozenset(),
    draw_changes: Callable[[np.random.Generator], Sequence[Change]] = lambda _: (),
    prepare: Callable[[np.ndarray], np.ndarray] = np.asarray,
    move_error: float = 0.0,
) -> Scene:
    photos()

    def sources() -> list[Photo]:
        return [
            Photo(prepare(photo(label, azimuth)), label, View(azimuth), name=f"{label}__{azimuth}")
            for label in LABELS
            if label not in strangers
            for azimuth in range(0, 360, every)
        ]

    def place(label: str, rng: np.random.Generator) -> Episode:
        shown = partial(photo, label)
        return ring_episode(label, rng, shown, draw_changes(rng), move_error, label in strangers)

    return Scene(
        name, LABELS, HELD_OUT, sources, place, targets, _rig_options(move_error), framed=True
    )


def twins(
    name: str,
    targets: Targets,
    move_error: float = 0.0,
    every: int = 10,
    develop: Callable[[np.ndarray], np.ndarray] = np.asarray,
) -> Scene:
    """Families of four that differ by a dot in front, behind, on both sides or nowhere."""
    bases = most_asymmetric(FAMILIES)
    labels = [f"{base}-{member}" for base in bases for member in MEMBERS]
    held_out_bases = held_out_half(bases)
    held_out = frozenset(label for label in labels if label.split("-")[0] in held_out_bases)

    def shown(label: str, azimuth: float) -> np.ndarray:
        return develop(twin_photo(label, azimuth))

    def sources() -> list[Photo]:
        return [
            Photo(
                disturb(shown(label, azimuth), rng_for("enrolled", label, azimuth)),
                label,
                View(azimuth),
                name=f"{label}__{azimuth}",
            )
            for label in labels
            for azimuth in range(0, 360, every)
        ]

    def place(label: str, rng: np.random.Generator) -> Episode:
        return ring_episode(label, rng, partial(shown, label), move_error=move_error)

    return Scene(
        name, labels, held_out, sources, place, targets, _rig_options(move_error), framed=True
    )


def twin_photo(label: str, azimuth: float) -> np.ndarray:
    """A family member at an azimuth counted from its own zero."""
    base, member = label.split("-")
    index = round((azimuth + _own_zero(label)) / STEP) % 72
    return dots.paint(photo(base, STEP * index), index, _dot(base), MEMBERS[member])


def negative(image: np.ndarray) -> np.ndarray:
    """Puts an object on a light backdrop, with its dark print now in the backdrop's color."""
    return cv2.convertScaleAbs(image, alpha=-0.85, beta=225)


def most_asymmetric(count: int) -> list[str]:
    """The objects that differ most from themselves under their least telling turn of 45° or more.

    The difference is the mean over all photos and pixels, at 32 × 32.
    """

    def measure() -> np.ndarray:
        return np.array([_asymmetry(turntable) for turntable in photos()])

    order = np.argsort(-cached_array("coil-100-asymmetry", measure), kind="stable")
    return [LABELS[index] for index in sorted(order[:count])]


def _asymmetry(turntable: np.ndarray) -> float:
    small = np.float32([cv2.resize(p, (32, 32), interpolation=cv2.INTER_AREA) for p in turntable])
    return min(np.abs(small - np.roll(small, steps, axis=0)).mean() for steps in range(9, 37))


@cache
def _own_zero(label: str) -> int:
    return 10 * int(rng_for("zero", label).integers(36))


@cache
def _dot(base: str) -> dots.Dot:
    return dots.design(photos()[LABELS.index(base)], rng_for("dot", base))


def _rig_options(move_error: float) -> dict[str, float]:
    return {"motion_noise": move_error} if move_error else {}


def _named(build: Callable[..., Scene], name: str, targets: Targets, **how: object) -> dict:
    return {name: partial(build, name, targets, **how)}


SCENES: dict[str, Callable[[], Scene]] = {
    **_named(ring, "ring-30", Targets(99.5, 0.2, 1.3, pose_median=1, pose_p90=3)),
    **_named(ring, "ring-90", Targets(97, 0.5, 2.2, pose_median=6, pose_p90=40), every=90),
    **_named(twins, "twins", Targets(98, 1, 3, planned_ratio=0.7)),
    **_named(
        ring,
        "strangers",
        Targets(98, 0.5, strangers_named=1, strangers_unknown=97),
        strangers=pick(LABELS, 30, "strangers"),
    ),
    **_named(ring, "spoiled", Targets(97, 1, 3), draw_changes=lambda _: [spoil]),
    **_named(
        ring,
        "new-conditions",
        Targets(90, 1, 4),
        draw_changes=lambda rng: [new_conditions(rng)],
        prepare=to_gray,
    ),
    **_named(ring, "ring-30-by-hand", BY_HAND, move_error=HAND_ERROR),
    **_named(twins, "twins-by-hand", BY_HAND, move_error=HAND_ERROR),
    **_named(twins, "twins-light", Targets(98, 1, 3), develop=negative),
    # The members' zeros are multiples of 10°, so at 30° their photos interleave.
    **_named(twins, "twins-30", Targets(), every=30),
}
