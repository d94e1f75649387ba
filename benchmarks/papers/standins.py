"""Rendered stand-ins for the papers' toys, which are not public. Lengths are millimeters."""

from __future__ import annotations

from benchmarks.scenes import families
from nextview.render.mesh import Mesh
from nextview.render.primitives import Color, ball, box, cylinder, facing

_WHITE, _GLASS, _TIRE = (255, 250, 190), (60, 80, 110), (45, 45, 48)


def _car(paint: Color, height: float, cabin: float, tall: float, ahead: float) -> Mesh:
    """It is 70 long, and faces azimuth 0."""
    wheels = [
        facing(cylinder(7, 4, _TIRE, 16), side, 13, 7).shifted(x=x)
        for side in (90, 270)
        for x in (-22, 22)
    ]
    roof = 5 + height + tall
    return Mesh.join(
        [
            box(70, 30, height, paint, bevel=2).shifted(z=5),
            box(cabin, 26, tall, _GLASS, bevel=1).shifted(ahead, 0, 5 + height),
            box(cabin, 26, 2, paint).shifted(ahead, 0, roof),
            *wheels,
        ]
    )


def _marked(mesh: Mesh, radius: float, height: float, size: tuple[float, float]) -> Mesh:
    return Mesh.join([mesh, facing(box(*size, 0.1, _WHITE), 180, radius, height)])


def _animal(coat: Color, legs: float, neck: float, girth: float) -> Mesh:
    feet = [cylinder(2.5, legs, coat, 10).shifted(x, y) for x in (-16, 16) for y in (-5, 5)]
    return Mesh.join(
        [
            box(44, girth, girth, coat, bevel=4).shifted(z=legs - 2),
            cylinder(4, neck + girth / 2, coat, 10).shifted(18, 0, legs + girth / 2),
            ball(7, coat, 12).shifted(23, 0, legs + girth + neck - 7),
            *feet,
        ]
    )


def cars() -> dict[str, Mesh]:
    """Eight toy cars. o8 is o7 with a light marker on its rear."""
    made = [
        _car((190, 60, 50), 12, 30, 9, -4),
        _car((70, 110, 190), 13, 44, 10, -11),
        _car((150, 70, 70), 14, 32, 9, -3),
        _car((70, 140, 90), 14, 18, 12, 12),
        _car((200, 150, 50), 10, 24, 7, -8),
        _car((110, 100, 150), 15, 36, 9, -6),
        _car((140, 60, 60), 14, 34, 10, -5),
    ]
    made.append(_marked(made[-1], 35, 12, (20, 9)))
    return {f"o{number}": mesh for number, mesh in enumerate(made, start=1)}


def toys() -> dict[str, Mesh]:
    """Fifteen: nine cars and six animals. o9 is o8 with the marker."""
    made = [
        _car((60, 140, 150), 20, 56, 10, -5),
        *cars().values(),
        _animal((150, 100, 60), 20, 16, 16),
        _animal((120, 120, 125), 14, 4, 24),
        _animal((200, 160, 70), 26, 26, 13),
        _animal((205, 140, 140), 9, 2, 20),
        _animal((90, 70, 60), 18, 8, 19),
        _animal((170, 130, 90), 15, 10, 13),
    ]
    return {f"o{number}": mesh for number, mesh in enumerate(made, start=1)}


def blocks(length: float) -> dict[str, Mesh]:
    """Two blocks 40 wide, one with a marker on one end."""
    plain = box(length, 40, 30, (90, 100, 140), bevel=2)
    return {"plain": plain, "marked": _marked(plain, length / 2, 15, (26, 18))}


def manikins() -> dict[str, Mesh]:
    """The `figures` scene's seven, with differences large enough for three dimensions of gray."""
    shield = box(20, 23, 0.1, _WHITE)
    chest, back = facing(shield, 0, 7, 41), facing(shield, 180, 7, 41)
    lamp = ball(8, (250, 200, 60), 16).shifted(4, 19, 16)
    case = box(20, 6, 16, (190, 150, 90)).shifted(0, -16, 12)
    board = box(4, 14, 46, (90, 170, 200)).shifted(6, 19, 0)
    carried = [
        [lamp, chest],
        [case, back],
        [board, chest, back],
        [chest],
        [back],
        [chest, back],
        [],
    ]
    body = families.figures()["o7"]
    return {f"o{n}": Mesh.join([body, *things]) for n, things in enumerate(carried, start=1)}
