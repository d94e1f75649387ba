"""The scenes of real photos, as data: what to enroll, and the trials with their truth.

for setup in sets.load("sorting/cartons"):
    model = setup.enroll()
    for trial in setup.trials:
        print(trial.origin, trial.parts, setup.show(model, trial))
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from benchmarks.sets import absent, bricks, cad, clutter, inspection, sorting, trays
from benchmarks.sets.form import Part, Setup, Trial

__all__ = ["NAMES", "Part", "Setup", "Trial", "load"]

_LOADERS: dict[str, Callable[[], list[Setup]]] = {
    "three-cameras": bricks.three_cameras,
    "belt": bricks.belt,
    "overhead": bricks.overhead,
    "unordered": bricks.unordered,
    "bricks-from-photos": bricks.from_photos,
    "sorting/cartons": partial(sorting.load, "cartons"),
    "sorting/circuit-boards": partial(sorting.load, "circuit-boards"),
    "sorting/household": partial(sorting.load, "household"),
    "screws": partial(inspection.screws, 60),
    "screws-8": partial(inspection.screws, 8),
    "inspection/toothbrush": partial(inspection.load, "toothbrush"),
    "inspection/cookie": partial(inspection.load, "cookie"),
    "inspection/juice-bottle": partial(inspection.load, "juice-bottle"),
    "inspection/hex-nut": inspection.hex_nut,
    "trays": trays.screws,
    "trays/bolts-washers": partial(trays.load, "bolts-washers", has_unboxed=True),
    "trays/tabletop": partial(trays.load, "tabletop"),
    "cad/mustard": partial(cad.load, "mustard"),
    "cad/t-less": cad.t_less,
    "clutter-1": partial(clutter.load, 1),
    "clutter-4": partial(clutter.load, 4),
    "clutter-mixed": clutter.mixed,
    "absent": lambda: absent.load(s for name in NAMES if name != "absent" for s in load(name)),
}
NAMES = tuple(_LOADERS)


def load(name: str) -> list[Setup]:
    """One of `NAMES`. Nothing is enrolled yet."""
    return _LOADERS[name]()
