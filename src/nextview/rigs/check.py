"""Find a reversed table, a wrong step size and a mirrored camera, from what the camera sees."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from nextview.errors import OptionError, RigError
from nextview.geometry.view import View
from nextview.imaging.read import read_image
from nextview.rigs.rig import Rig
from nextview.sources import motion

if TYPE_CHECKING:
    from nextview.recognition.recognizer import Recognizer

_SWEEPS = (400, 760)  # degrees; the second only if the picture has not repeated by the first
_TURN_TOLERANCE = 3.0  # degrees in a turn
_KEPT_SIDE = 960
_RECOGNIZED_VIEWS = 8


@dataclass(frozen=True)
class RigCheck:
    """`None` marks what could not be told."""

    step_ratio: float | None
    """Degrees turned for each degree asked."""
    looks_clockwise: bool | None
    """Whether the picture turns as it should. A reversal or a mirror changes that, but not both."""
    mirrored: bool | None

    @property
    def reversed(self) -> bool | None:
        if self.looks_clockwise is None or self.mirrored is None:
            return None
        return self.looks_clockwise == self.mirrored

    @property
    def problems(self) -> list[str]:
        """What is wrong, each with its fix."""
        found = []
        if self.step_ratio is None:
            found.append(
                "The picture did not repeat in two turns: the table turns far too little or much, "
                "or the object slid. Check units_per_degree and the belt."
            )
        elif abs(self.step_ratio - 1) * 360 > _TURN_TOLERANCE:
            symmetric = self.step_ratio > 1.5 and abs(math.remainder(self.step_ratio, 1)) < 0.03
            found.append(
                f"Asked for 360°, the table turns {360 * self.step_ratio:.0f}°. "
                f"Multiply units_per_degree by {1 / self.step_ratio:.4g}."
                + (" A symmetric object looks like this too: try another first." * symmetric)
            )
        if self.looks_clockwise is None:
            found.append("The direction cannot be seen. Use an object with more print or detail.")
        if self.mirrored:
            found.append("The camera is mirrored. Turn that off in the camera, or switch mirrored.")
        if self.reversed:
            found.append("The table is reversed: it turns counter-clockwise. Switch reverse.")
        if self.mirrored is None and self.looks_clockwise is False:
            found.append(
                "Either the table is reversed or the camera is mirrored. If the table turned "
                "counter-clockwise as seen from above, switch reverse; otherwise switch mirrored."
            )
        return found

    @property
    def caveats(self) -> list[str]:
        """What the check could not rule out."""
        if self.mirrored is None and self.looks_clockwise:
            return [
                "A mirrored camera on a reversed table would look the same. "
                "See that the table turned clockwise, as seen from above."
            ]
        return []

    @property
    def ok(self) -> bool:
        return not self.problems


def check_rig(
    rig: Rig,
    *,
    recognizer: Recognizer | None = None,
    label: str | None = None,
    saw_clockwise: Callable[[], bool | None] | None = None,
    step: float = 5.0,
) -> RigCheck:
    """Turn an asymmetric object through a little over one turn, and judge the rig by the frames.

    Motion alone cannot tell a mirror from a reversal. That takes `saw_clockwise`, which asks
    someone who watched the table from above, or a `recognizer` that knows the object, as `label`
    if that is given.
    """
    if not 1 <= step <= 15:
        raise OptionError(f"step is {step}. Give 1 to 15 degrees, so that the surface is followed.")
    frames: list[NDArray[np.uint8]] = []
    thumbnails: list[NDArray[np.uint8]] = []
    for sweep in _SWEEPS:
        while (degrees := len(frames) * step) <= sweep:
            rig.move(View(degrees))
            frames.append(read_image(rig.grab(), longest=_KEPT_SIDE).rgb.copy())
            thumbnails.append(read_image(frames[-1], longest=motion.THUMBNAIL_SIDE).rgb)
        parts = motion.moving_parts(thumbnails)
        if parts is None:
            raise RigError(
                "Nothing moved in the picture. Put an asymmetric object on the table, aim the "
                "camera at it, and check the motor's power and axis."
            )
        if (period := motion.find_period(motion.sketches_of(parts))) is not None:
            break
    assert parts is not None
    ratio = None if period is None else 360 / (step * float(np.median(period.lengths)))
    looks_clockwise = motion.measure_flow(parts).clockwise
    mirrored = None
    if looks_clockwise is not None and recognizer is not None and ratio is not None:
        apparent_step = step * ratio * (1 if looks_clockwise else -1)
        mirrored = _mirrored_by_model(recognizer, label, frames, apparent_step)
    if mirrored is None and looks_clockwise is not None and saw_clockwise is not None:
        seen = saw_clockwise()
        mirrored = None if seen is None else seen != looks_clockwise
    return RigCheck(ratio, looks_clockwise, mirrored)


def _mirrored_by_model(
    recognizer: Recognizer, label: str | None, frames: Sequence[np.ndarray], step: float
) -> bool | None:
    """Whether the object is known only in a mirror; `None` if it is known both ways, or neither."""
    chosen = np.linspace(0, 360 / abs(step), _RECOGNIZED_VIEWS, endpoint=False).astype(int)
    known = []
    for sign in (1, -1):
        recognizer.reset()
        for index in chosen:
            frame = np.ascontiguousarray(frames[index][:, ::sign])
            result = recognizer.observe(frame, at=View(sign * step * index))
        known.append(result.label is not None and label in (None, result.label))
    recognizer.reset()
    plain, flipped = known
    return None if plain == flipped else flipped
