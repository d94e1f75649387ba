"""Endless made-up parts: a blank, then some machining or molding steps on any of its six sides."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from manifold3d import CrossSection, JoinType, Manifold, OpType
from numpy.random import Generator

from nextview.render.mesh import Mesh

_TURNS = [(0, 0, 0), (180, 0, 0), (90, 0, 0), (-90, 0, 0), (0, 90, 0), (0, -90, 0)]


class _Making(NamedTuple):
    """How one step is carried out. None of this changes the numbers that it draws."""

    as_made: bool = False
    other_figure: int = 0
    """How far along the list of figures to go from the one that was drawn."""
    left_out: int | None = None
    """Which of its holes, bosses, ribs or grooves."""

    def kept(self, places: list) -> list:
        if self.left_out is None:
            return places
        return [each for i, each in enumerate(places) if i != self.left_out % len(places)]


@dataclass(frozen=True)
class Recipe:
    """Each step is a seed, so a sibling can have one more or one less."""

    blank: int
    steps: tuple[int, ...]
    stretch: tuple[float, float, float] = (1.0, 1.0, 1.0)
    altered: tuple[int, _Making] | None = None
    """One of the steps, and how it is carried out instead."""
    cut: float = 0.0
    """The share of the longest side that is sawn off; from its lower end if negative."""

    @classmethod
    def random(cls, rng: Generator) -> Recipe:
        blank, *steps = rng.integers(2**31, size=1 + rng.choice(7, p=_STEP_COUNTS)).tolist()
        return cls(blank, tuple(steps))

    def sibling(self, rng: Generator) -> Recipe:
        steps, way = list(self.steps), rng.random()
        if way < 0.2:
            stretch = np.ones(3)
            stretch[rng.integers(3)] = rng.choice([-1, 0.5, 0.7, 0.8, 1.25, 1.5, 2])
            return replace(self, stretch=tuple(stretch.tolist()))
        if steps and way < 0.75:
            del steps[rng.integers(len(steps))]
        if len(steps) == len(self.steps) or way < 0.4:
            steps.append(int(rng.integers(2**31)))
        return replace(self, steps=tuple(steps))

    def with_other_figures(self, rng: Generator) -> Recipe:
        """Such as a cross for a round hole. Just a sibling, if it has no holes or bosses."""
        making = _Making(other_figure=int(rng.integers(1, _FIGURES)))
        return self._with(making, (_holes, _bosses), rng)

    def with_one_missing(self, rng: Generator) -> Recipe:
        """A rib, groove, hole or boss. Just a sibling, if it has none."""
        making = _Making(left_out=int(rng.integers(2**31)))
        return self._with(making, (_ribs, _grooves, _holes, _bosses), rng)

    def mirrored(self, rng: Generator) -> Recipe:
        signs = np.where(np.arange(3) == rng.integers(3), -1, 1)
        return replace(self, stretch=tuple((signs * self.stretch).tolist()))

    def shortened(self, rng: Generator) -> Recipe:
        return replace(self, cut=float(rng.choice([-1, 1]) * rng.uniform(0.08, 0.25)))

    def _with(self, making: _Making, kinds: tuple[Callable, ...], rng: Generator) -> Recipe:
        seeds = [seed for seed in self.steps if _chosen(np.random.default_rng(seed))[1] in kinds]
        if not seeds:
            return self.sibling(rng)
        return replace(self, altered=(int(rng.choice(seeds)), making))

    def mesh(self, *, as_made: bool = False) -> Mesh:
        """Centered, with a diameter of 1. `as_made` adds what CAD files tend to leave out."""
        rng = np.random.default_rng(self.blank)
        solid = _BLANKS[rng.integers(len(_BLANKS))](rng)
        for seed in self.steps:
            making = self.altered[1] if self.altered and self.altered[0] == seed else _Making()
            worked = _worked(solid, np.random.default_rng(seed), making._replace(as_made=as_made))
            pieces = sorted(worked.decompose(), key=Manifold.volume)
            if pieces and pieces[-1].volume() > 0.15 * solid.volume():
                solid = pieces[-1]
        found = (_sawn(solid, self.cut) if self.cut else solid).to_mesh()
        mesh = Mesh.build(found.vert_properties[:, :3] * self.stretch, found.tri_verts)
        return mesh.shifted(*-mesh.center).transformed(np.eye(3) / mesh.diameter)


_STEP_COUNTS = 0.03, 0.08, 0.2, 0.24, 0.21, 0.14, 0.1
_FIGURES = 5


def _between(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _block(rng: Generator) -> Manifold:
    width = rng.choice([1, 0.5, _between(rng, 0.12, 1)])
    outline = CrossSection.square((1, width), True)
    return _softened(outline, rng).extrude(width * _between(rng, 0.15, 1.4))


def _profile(rng: Generator) -> Manifold:
    """An extruded angle, channel, wedge or polygon."""
    outline = CrossSection.square((1, height := _between(rng, 0.35, 1)))
    for _ in range(rng.integers(1, 3)):
        size, corner = rng.uniform(0.2, 0.9, 2) * (1, height), rng.integers(2, size=2) * (1, height)
        if (way := rng.random()) < 0.5:
            cut = CrossSection.square(2 * size, True)
        else:
            cut = CrossSection.circle(1, 4 if way < 0.8 else 48).scale(size)
        if rng.random() < 0.3:
            cut, corner = cut.scale((0.45, 1)), (0.5, corner[1])
        if (outline - cut.translate(corner)).area() > 0.1 * height:
            outline -= cut.translate(corner)
    if rng.random() < 0.25:
        outline = CrossSection.hull_points(rng.uniform(0, 1, (rng.integers(4, 9), 2)))
    return _softened(outline, rng).extrude(_between(rng, 0.06, 1.1))


def _rounded(rng: Generator) -> Manifold:
    """A link or a cam: the hull of a few circles."""
    radii = rng.uniform(0.1, 0.35, rng.integers(2, 4))
    radii[:] = radii[0] if rng.random() < 0.5 else radii
    circles = [CrossSection.circle(r, 32).translate(rng.uniform(0, 0.8, 2) * (1, len(radii) > 2))
               for r in radii]  # fmt: skip
    return CrossSection.batch_hull(circles).extrude(_between(rng, 0.08, 0.7))


def _turned(rng: Generator) -> Manifold:
    """A shaft, bushing, dome, bottle or screw."""
    length, points, height = _between(rng, 0.25, 5), [(0.0, 0.0)], 0.0
    for _ in range(count := rng.integers(1, 5)):
        radius, rise = rng.uniform(0.2, 0.5), length / count * rng.uniform(0.3, 1.7)
        along = np.linspace(0, 1, 9)
        ridges = np.arange(2 * rng.integers(4, 12) + 1)
        shapes = [
            ([0, 1], [1, 1]),
            ([0, 1], [1, 1]),
            ([0, 1], [1, rng.uniform(0.2, 1.3)]),
            (np.sin(along * 1.4), np.cos(along * 1.4)),
            (ridges / ridges[-1], 0.75 + 0.25 * (ridges % 2)),
        ]
        heights, radii = shapes[rng.integers(5 if rise > 0.5 else 4)]
        points += [(radius * r, height + rise * h) for h, r in zip(heights, radii, strict=True)]
        height += rise + 1e-4
    return CrossSection([[*points, (0.0, height)]]).revolve(int(rng.choice([6, 32, 32, 32, 32])))


def _gear(rng: Generator) -> Manifold:
    angles = np.linspace(0, 2 * np.pi, 4 * rng.integers(5, 24), endpoint=False)
    radii = 0.5 - rng.uniform(0.04, 0.15) * (np.arange(len(angles)) % 4 < 2)
    outline = CrossSection([np.column_stack([np.cos(angles), np.sin(angles)]) * radii[:, None]])
    return outline.extrude(_between(rng, 0.08, 0.8))


def _figure(rng: Generator) -> Manifold:
    """Something soft, like a toy, a fruit or a handle."""
    limbs = []
    for _ in range(rng.integers(1, 7)):
        ends = [
            Manifold.sphere(1, 24)
            .scale(rng.uniform(0.05, 0.3) * rng.uniform(0.6, 1.3, 3))
            .translate(rng.normal(0, spread, 3))
            for spread in (0.08, 0.25)
        ]
        limbs.append(Manifold.batch_hull(ends))
    return Manifold.batch_boolean(limbs, OpType.Add)


def _assembly(rng: Generator) -> Manifold:
    one, other = (_BLANKS[rng.integers(8)](rng) for _ in range(2))
    other = other.scale([rng.uniform(0.4, 0.9)] * 3).rotate(_TURNS[rng.integers(6)])
    (low, high), (start, end) = (np.reshape(each.bounding_box(), (2, 3)) for each in (one, other))
    side = rng.choice([0, 0.5, 1], 3)
    return one + other.translate(low + side * (high - low) - start - side * (end - start))


_BLANKS = (*[_block] * 3, _profile, _profile, _rounded, _turned, _turned, _gear, _figure, _assembly)
_BLANKS += (_block, _assembly)


def _softened(outline: CrossSection, rng: Generator) -> CrossSection:
    radius = rng.uniform(0.02, 0.08)
    core = outline.offset(-radius)
    if rng.random() < 0.75 or core.is_empty():
        return outline
    return core.offset(radius, JoinType.Round, 2, 24)


def _sawn(solid: Manifold, share: float) -> Manifold:
    corners = np.reshape(solid.bounding_box(), (2, 3))
    inward = -np.sign(share) * np.eye(3)[np.ptp(corners, axis=0).argmax()]
    near, far = np.sort(corners @ inward)
    return solid.trim_by_plane(inward, near + abs(share) * (far - near))


def _chosen(rng: Generator) -> tuple[np.ndarray, Callable]:
    """The turn that brings a side up, and what is done to it."""
    turn = np.array(_TURNS[rng.choice(6, p=[0.3, 0.3, 0.1, 0.1, 0.1, 0.1])])
    return turn, _STEPS[rng.integers(len(_STEPS))]


def _worked(solid: Manifold, rng: Generator, making: _Making) -> Manifold:
    """One step, made from above after turning a side up."""
    turn, step = _chosen(rng)
    solid = solid.rotate(turn)
    bottom, top = solid.bounding_box()[2::3]
    face = solid.slice(top - 0.02 * (top - bottom))
    if face.is_empty():
        return solid.rotate(-turn)
    return step(solid.translate((0, 0, -top)), face, top - bottom, rng, making).rotate(-turn)


def _pattern(face: CrossSection, rng: Generator, making: _Making) -> tuple[CrossSection, float]:
    """Round, square, slotted or ring-shaped figures in a grid over a face, and their radius."""
    low, high = np.reshape(face.bounds(), (2, 2))
    pitch = max((high - low).min() / rng.choice([1, 1, 1, 2, 2, 3]), (high - low).max() / 9)
    counts = np.maximum(((high - low) / pitch).round(), 1).astype(int)
    radius = min(pitch, (high - low).min()) * rng.uniform(0.12, 0.4)
    bar = CrossSection.square((2 * radius, radius * rng.uniform(0.4, 1)), True)
    figures = [CrossSection.circle(radius, 28), CrossSection.circle(radius, 6), bar]
    figures += [CrossSection.square([1.7 * radius] * 2, True), bar + bar.rotate(90)]
    usual = max(rng.integers(-6, _FIGURES), 0)  # Most are round.
    figure = figures[(usual + making.other_figure) % _FIGURES]
    if rng.random() < 0.3:
        figure -= figure.scale([rng.uniform(0.5, 0.8)] * 2)
    places = [low + (np.array(cell) + 0.5) / counts * (high - low) for cell in np.ndindex(*counts)]
    if (way := rng.random()) < 0.2:
        places = [(low + high) / 2]
    elif way < 0.35:
        places = [places[rng.integers(len(places))]]
    elif way < 0.45:
        places = [place for place in places if rng.random() < 0.6] or places
    laid = [figure.translate(place) for place in making.kept(places)]
    return CrossSection.batch_boolean(laid, OpType.Add), radius


def _sunk(outline: CrossSection, depth: float) -> Manifold:
    return outline.extrude(depth + 0.01).translate((0, 0, -depth))


def _bosses(
    solid: Manifold, face: CrossSection, depth: float, rng: Generator, making: _Making
) -> Manifold:
    figures, radius = _pattern(face, rng, making)
    height = radius * _between(rng, 0.3, 3 if rng.random() < 0.3 else 1)
    return solid + figures.extrude(height + 0.03 * depth).translate((0, 0, -0.03 * depth))


def _holes(
    solid: Manifold, face: CrossSection, depth: float, rng: Generator, making: _Making
) -> Manifold:
    figures, radius = _pattern(face, rng, making)
    if rng.random() < 0.3:
        solid -= _sunk(figures.offset(0.25 * radius), min(0.3 * radius, 0.3 * depth))
    return solid - _sunk(figures, depth * (1.1 if rng.random() < 0.5 else rng.uniform(0.1, 0.8)))


def _pocket(
    solid: Manifold, face: CrossSection, depth: float, rng: Generator, making: _Making
) -> Manifold:
    """Hollowed out to a thin wall, perhaps around posts."""
    low, high = np.reshape(face.bounds(), (2, 2))
    hollow = inside = face.offset(
        -(wall := (high - low).min() * rng.uniform(0.05, 0.22)), JoinType.Miter
    )
    if rng.random() < 0.55 and not inside.is_empty():
        inside -= _pattern(inside, rng, making)[0]
    floor = depth * rng.uniform(0.3, 0.9)
    solid -= _sunk(inside, floor)
    if not making.as_made or inside.is_empty():
        return solid
    if rng.random() < 0.5:  # Sinks and ejector marks.
        solid -= _sunk(
            _pattern(hollow, rng, making)[0] ^ inside,
            floor + (depth - floor) * rng.uniform(0.3, 0.9),
        )
    if rng.random() < 0.4 and (posts := hollow - inside).area() > 1e-4:  # Cored posts.
        core = posts.offset(-0.2 * (posts.area() / posts.num_contour()) ** 0.5, JoinType.Miter)
        solid -= _sunk(core, floor)
    if rng.random() < 0.35:  # Ribs along the wall.
        bars = [
            CrossSection.square((0.3 * wall, 20), True).translate((x, 0))
            for x in np.linspace(low[0], high[0], 5)[1::2]
        ]
        ribs = CrossSection.batch_boolean(bars, OpType.Add) ^ (face - hollow.offset(-0.3 * wall))
        solid += ribs.extrude(0.95 * floor).translate((0, 0, -floor))
    if rng.random() < 0.2:  # A rebate around the rim.
        solid -= _sunk(face.offset(0.01) - face.offset(-0.2 * wall, JoinType.Miter), 0.2 * wall)
    return solid


def _grooves(
    solid: Manifold, face: CrossSection, depth: float, rng: Generator, making: _Making
) -> Manifold:
    left, _, right, _ = face.bounds()
    count = rng.choice([1, 1, 2, 3, 5, 8])
    width = (right - left) / count * rng.uniform(0.08, 0.55)
    cutter = CrossSection.circle(0.5, int(rng.choice([4, 20]))) if rng.random() < 0.4 else None
    deep = min(width * _between(rng, 0.3, 2), 0.7 * depth)
    tool = (cutter or CrossSection.square((1, 1), True)).scale((width, 2 * deep))
    bar = tool.extrude(20).translate((0, 0, -10)).rotate((90, 0, 0))
    places = left + (np.arange(count) + 0.5) / count * (right - left)
    bars = [bar.translate((x, 0, 0)) for x in making.kept(places.tolist())]
    return solid - Manifold.batch_boolean(bars, OpType.Add)


def _ribs(
    solid: Manifold, face: CrossSection, depth: float, rng: Generator, making: _Making
) -> Manifold:
    left, _, right, _ = face.bounds()
    count = rng.integers(2, 6)
    width = (right - left) / count * rng.uniform(0.12, 0.35)
    places = left + (np.arange(count) + 0.5) / count * (right - left)
    bar = CrossSection.square((width, 20), True)
    bars = [bar.translate((x, 0)) for x in making.kept(places.tolist())]
    ribs = CrossSection.batch_boolean(bars, OpType.Add) ^ face
    height = width * rng.uniform(0.7, 2.5)
    return solid + ribs.extrude(height + 0.03 * depth).translate((0, 0, -0.03 * depth))


def _corner(
    solid: Manifold, face: CrossSection, depth: float, rng: Generator, making: _Making
) -> Manifold:
    """A slope, a step or a round along one edge."""
    left, _, right, _ = face.bounds()
    size = rng.uniform(0.1, 0.85, 2) * (right - left, depth)
    square = CrossSection.square((2, 2), True)
    tools = (
        CrossSection.circle(1, 4),
        square,
        square - CrossSection.circle(1, 40).translate((1, -1)),
    )
    bar = tools[rng.integers(3)].scale(size).extrude(20).translate((0, 0, -10)).rotate((90, 0, 0))
    return solid - bar.translate((left, 0, 0))


_STEPS = (*[_bosses] * 4, *[_holes] * 3, *[_pocket] * 3, _grooves, _ribs, _corner, _corner)
