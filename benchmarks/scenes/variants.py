"""Any number of variants of one COIL-100 object, each with a dot of its own."""

from __future__ import annotations

from functools import partial

import numpy as np

from benchmarks.scenes import coil, dots
from benchmarks.scenes.disturb import disturb
from benchmarks.scenes.scene import Episode, Scene, Targets, rng_for
from nextview import Photo, View


def scene(base: str, count: int) -> Scene:
    """Each is enrolled every 10°, from its own zero."""
    turntable = coil.photos()[coil.LABELS.index(base)]
    marks = {
        f"{base}-{n}": dots.design(turntable, rng_for("variant", base, n)) for n in range(count)
    }

    def shown(label: str, azimuth: float) -> np.ndarray:
        index = (round(azimuth / coil.STEP) + 2 * rng_for("zero", label).integers(36)) % 72
        return dots.paint(turntable[index], index, marks[label], (0,))

    def sources() -> list[Photo]:
        return [
            Photo(disturb(shown(label, a), rng_for("enrolled", label, a)), label, View(a))
            for label in marks
            for a in range(0, 360, 10)
        ]

    def place(label: str, rng: np.random.Generator) -> Episode:
        return coil.ring_episode(label, rng, partial(shown, label))

    return Scene(f"{base}-{count}", list(marks), frozenset(), sources, place, Targets())
