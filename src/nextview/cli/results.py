"""A recognizer's result in words, and as an exit status."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from nextview.cli import terminal

if TYPE_CHECKING:
    from nextview import Result, View

EXIT_STATUS = {"identified": 0, "undecided": 3, "ambiguous": 4, "unknown": 5}
_COLORS = {"identified": "green", "ambiguous": "yellow", "unknown": "red"}
_FLAWS = {
    "empty": "shows no object",
    "blurred": "is blurred",
    "poor": "fits no enrolled view well",
}
_MOST_RIVALS = 5
_LEAST_SHOWN = 0.001


def percent(probability: float) -> str:
    """Rounded down, since no answer is certain."""
    return f"{min(math.floor(probability * 1000 + 1e-6), 999) / 10:.1f}%"


def say_result(result: Result, next_view: View | None = None, inspected: bool = False) -> None:
    name = f" {result.label}" if result.label else ""
    views = terminal.counted(result.views, "view")
    chance = f"{percent(result.probability)}, " if result.label else ""
    terminal.say(f"{result.status}{name} ({chance}{views})", style=_COLORS.get(result.status))
    if result.label:
        if result.face:
            terminal.say(f"  face: {result.face}")
        if result.world_from_object is None or result.azimuth is not None:
            terminal.say(f"  pose: {pose_in_words(result)}")
        if result.world_from_object is not None:
            checked = "checked" if result.size_checked else "not checked"
            terminal.say(f"  position: {position_in_words(result)} m; its size was {checked}")
    else:
        terminal.say(f"  {result.reason}")
        if rivals := leaders(result):
            terminal.say(f"  candidates: {rivals}")
    if inspected and result.coverage is not None:
        terminal.say(f"  checked: {math.floor(100 * result.coverage + 1e-6)}% of its surface")
    elif inspected and result.label:
        terminal.say("  checked: only the sides that were shown")
    if inspected and result.anomaly_score is not None:
        terminal.say(f"  anomaly score: {result.anomaly_score:.2f}")
    for difference in result.differences:
        box = ",".join(f"{side:.0f}" for side in difference.box)
        terminal.say(f"  difference: view {difference.view + 1}, box {box}")
    if next_view is not None:
        terminal.say(f"  next view: --at {next_view}")


def pose_in_words(result: Result) -> str:
    if result.azimuth is None or result.azimuth_interval is None:
        return "none to tell, as it was enrolled without angles"
    if not result.equivalent_azimuths:
        return "none to tell, as it looks the same from all sides"
    low, high = result.azimuth_interval
    words = f"azimuth {_degrees(result.azimuth)} ± {(high - low) / 2:.1f}°, yaw {result.yaw:.1f}°"
    if others := result.equivalent_azimuths[1:]:
        words += f"; it looks the same at {', '.join(map(_degrees, others))}"
    return words


def position_in_words(result: Result) -> str:
    pose = result.world_from_object
    return "-" if pose is None else ", ".join(f"{each:.4f}" for each in pose[:3, 3])


def leaders(result: Result, most: int = _MOST_RIVALS) -> str:
    likely = [each for each in result.candidates if each.probability >= _LEAST_SHOWN]
    named = [f"{each.label} {percent(each.probability)}" for each in likely[:most]]
    return ", ".join(named) + ", …" * (len(likely) > most)


def step_in_words(view: View, result: Result) -> str:
    flaw = f" (the frame {_FLAWS[result.frame]})" if result.frame in _FLAWS else ""
    return f"View {result.views} at {view}°: {leaders(result, 3) or 'no candidate'}{flaw}"


def warn_of_flaw(name: object, result: Result) -> None:
    if result.frame in _FLAWS:
        terminal.warn(f"{name} {_FLAWS[result.frame]}, so it does not count in full.")


def _degrees(azimuth: float) -> str:
    return f"{round(azimuth, 1) % 360:.1f}°"
