"""Read angles from the names of one object's photos, and tell them from counters."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from itertools import pairwise
from statistics import median

from nextview.errors import SourceError
from nextview.geometry.angles import wrap

NUMBER = r"[-+−–]?(?:\d+(?:[.,]\d*)?|[.,]\d+)"
Angles = tuple[float, float | None]
"""Azimuth and elevation."""

_DIGITS = r"\d+(?:[.,]\d+)?"
_AZIMUTH = re.compile(rf"(?<![a-z])az(?:imuth)?[ _=]?([-+−]?{_DIGITS})")
_ELEVATION = re.compile(rf"(?<![a-z])el(?:ev|evation)?[ _=]?([-+−]?{_DIGITS})")
# In "cup-30" the dash joins words. It is a sign at the start, or after another separator.
_LAST_NUMBER = re.compile(rf"(.*?)((?:(?<![^-_ ])[-+−])?{_DIGITS})[ _]?(°|deg|degrees)?")
_CAMERA_PREFIX = re.compile(r"(?:.*[-_ ])?(?:frame|dsc[fn]?|pxl|gopr|dji)[-_ ]?")
_DATE_OR_TIME = re.compile(r"20\d\d([-_.]?)\d\d\1\d\d.*\d[-_.]?$|\d[.,]$")
_DIGIT_RUNS = re.compile(r"(\d+)")


class NoAnglesError(Exception):
    """The names hold no angles, which is no fault. It says which names, and why."""


def to_float(number: str) -> float:
    """The value of text that matches `NUMBER`."""
    return float(number.replace(",", ".").replace("−", "-").replace("–", "-"))


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts 2 before 10."""
    parts = _DIGIT_RUNS.split(name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def angles_from_names(
    stems: dict[str, str], folder: str, full_turn: bool, fewest: int
) -> tuple[dict[str, Angles], bool]:
    """Each file's angles, and whether they come from its place in the order.

    `stems` maps its name to the part that may hold them. Under `fewest` numbers are no angles.
    """
    stems = {name: stem.lower() for name, stem in stems.items()}
    marked = {name: _marked_angles(name, stem, folder) for name, stem in stems.items()}
    if any(marked.values()):
        if odd := next((name for name, angles in marked.items() if not angles), None):
            raise SourceError(
                f"{folder}{os.sep}{odd}: the name has no azimuth, though the others have. "
                "Rename it like az030.jpg, or move it out of the folder."
            )
        _check_marked(stems, folder)
        return {name: angles for name, angles in marked.items() if angles}, False
    try:
        azimuths = _plain_azimuths(stems, folder)
        if len(azimuths) < fewest:
            raise NoAnglesError(f"{folder} has too few photos for a turn")
        if not full_turn or _go_around(list(azimuths.values())):
            return {name: (azimuth, None) for name, azimuth in azimuths.items()}, False
    except (NoAnglesError, SourceError):
        if not full_turn:
            raise
    return _spread_evenly(stems, folder), True


def _marked_angles(name: str, stem: str, folder: str) -> Angles | None:
    if "az" not in stem or not (azimuth := _AZIMUTH.search(stem)):
        return None
    elevation = to_float(match[1]) if (match := _ELEVATION.search(stem)) else None
    if elevation is not None and abs(elevation) > 90:
        raise SourceError(
            f"{folder}{os.sep}{name}: elevation is {elevation:g}°. "
            "Give -90 to 90, with 0 at the horizon."
        )
    return to_float(azimuth[1]), elevation


def _check_marked(stems: dict[str, str], folder: str) -> None:
    """Refuse names with `az` that can be read in two ways."""
    if all(re.search(r"az(?:imuth)?-\d", stem) for stem in stems.values()):
        raise SourceError(
            f"{folder}: in names such as {next(iter(stems))}, the dash may be a minus sign or "
            "not. Write az030, or az_-030 for a negative angle."
        )
    by_prefix: dict[str, list[str]] = defaultdict(list)
    for name, stem in stems.items():
        by_prefix[_ELEVATION.sub("", _AZIMUTH.split(stem)[0])].append(name)
    # A prefix that changes with each shot is a counter. One that a whole turn shares is a label.
    turns = [names[0] for names in by_prefix.values() if len(names) > 2]
    if len(turns) > 1:
        raise SourceError(
            f"{folder}: {turns[0]} and {turns[1]} seem to be of two objects. Give each its own "
            "folder, or name them like cup__az030.jpg. If they are of one object, put what "
            "differs after the angles."
        )


def _plain_azimuths(stems: dict[str, str], folder: str) -> dict[str, float]:
    """Angles from names that differ only in a last number."""
    matches = {}
    for name, stem in stems.items():
        if not (match := _LAST_NUMBER.fullmatch(stem)):
            raise NoAnglesError(f"the name of {folder}{os.sep}{name} holds no angle")
        matches[name] = match
    first_name, first = next(iter(matches.items()))
    prefix = first[1]
    if other := next((name for name, match in matches.items() if match[1] != prefix), None):
        turns: dict[str, list[float]] = defaultdict(list)
        for match in matches.values():
            turns[match[1]].append(to_float(match[2]))
        if all(_go_around(each) and not _count_up(sorted(each)) for each in turns.values()):
            raise SourceError(
                f"{folder}: {first_name} and {other} seem to be from two turns. Give each object "
                "its own folder, or name them like cup__030.jpg."
            )
        raise NoAnglesError(f"in {folder}, {first_name} and {other} differ in more than an angle")
    if _ELEVATION.search(prefix) or re.search(r"(?<![a-z])el(?:ev|evation)?[ _=]?$", prefix):
        raise SourceError(
            f"{folder}{os.sep}{first_name}: the name has no 'az'. Name it like az030_el20.jpg."
        )
    azimuths = {name: to_float(match[2]) for name, match in matches.items()}
    in_degrees = all(match[3] for match in matches.values())
    from_camera = _CAMERA_PREFIX.fullmatch(prefix) or (prefix and re.match(r"\d{4}", first[2]))
    counted = from_camera or _DATE_OR_TIME.search(prefix)
    if not in_degrees and (counted or _count_up(sorted(set(azimuths.values())))):
        raise NoAnglesError(
            f"the numbers in names such as {folder}{os.sep}{first_name} are counters"
        )
    return azimuths


def _count_up(numbers: list[float]) -> bool:
    """Whether sorted numbers look like a counter, of which some shots may have been deleted."""
    if numbers[-1] > 360 or numbers[0] < -360:
        return True
    if len(numbers) < 2 or numbers[0] < 0 or not all(number.is_integer() for number in numbers):
        return False
    steps, span = [b - a for a, b in pairwise(numbers)], numbers[-1] - numbers[0]
    return (median(steps) <= 2 and span < 355) or (min(steps) < 5 and span < 90)


def _go_around(azimuths: list[float]) -> bool:
    around = sorted(wrap(azimuth) for azimuth in azimuths)
    return max(b - a for a, b in pairwise([*around, around[0] + 360])) <= 120


def _spread_evenly(stems: dict[str, str], folder: str) -> dict[str, Angles]:
    names = sorted(stems, key=lambda name: natural_key(stems[name]))
    for name, following in pairwise(names):
        if stems[name] == stems[following]:
            raise SourceError(
                f"{folder}: {name} and {following} look like one shot saved twice, which would "
                "shift the angles of a full turn. Keep one of them."
            )
    return {name: (360 * index / len(names), None) for index, name in enumerate(names)}
