"""Which unit a mesh file is in, and what to tell the user if that is a guess."""

from __future__ import annotations

from typing import NamedTuple

METERS = {"mm": 0.001, "cm": 0.01, "m": 1.0, "in": 0.0254, "ft": 0.3048}

_BORDER = 2
"""Few parts are under 2 mm long, or over 2 m."""
_FIX = "If that is wrong, pass --units (in Python, units=)."


class Unit(NamedTuple):
    name: str
    doubt: str | None = None
    """What was assumed, and how to correct it."""


def unstated_unit(length: float, given: str | None) -> Unit:
    """For a mesh that is `length` units long, in a format that has none."""
    if given:
        return Unit(given)
    name = "m" if length < _BORDER else "mm"
    return Unit(name, f"it states no unit, and is taken to be {length:.4g} {name} long. {_FIX}")


def gltf_unit(length: float, given: str | None) -> Unit:
    """glTF prescribes meters, but converters keep the numbers of the file that they were given."""
    if given is None and length >= _BORDER:
        return Unit("m", f"it is taken to be {length:.4g} m long, as glTF is in meters. {_FIX}")
    if given is None or given == "m" or length >= _BORDER:
        return Unit(given or "m")
    # One `units` goes to all files of a call, so it may be meant for an STL beside this one.
    name, other = ("m", given) if length < 1 else (given, "m")
    return Unit(
        name,
        f"it is taken to be {length:.4g} {name} long, not {length:.4g} {other}. If that is wrong, "
        "export it in meters and enroll it without units.",
    )
