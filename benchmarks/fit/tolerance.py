"""The tolerances: which residual is a painted mark, and which is left by a good frame?"""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

import nextview
from benchmarks.fit import turntables
from benchmarks.scenes import coil
from benchmarks.scenes.disturb import disturb
from nextview import Photo, View
from nextview.imaging.cutout import cut_out
from nextview.turntable.match import TurntableMatch
from nextview.turntable.references import SURE_GAP
from nextview.turntable.residual import MAP_SIDE, ColorResidual
from nextview.turntable.rivals import least_left
from nextview.turntable.tolerance import FILE, Tolerance, Tolerances

_MARKED_FRAMES = 20
_CELLS = 80
"""Of a good frame, those with the largest residuals."""
_STEPS = ((10, 10), (10, 10), (10, 10), (10, 30), (30, 10), (30, 30), (10, 60), (60, 10))
_LEAST_CONTRAST = 35
_FAR_WEIGHT = 0.15


class Trial(NamedTuple):
    cells: np.ndarray
    """(cells, 6): residual, 1, gap², usual level, and what neighbors and the rival leave."""
    marked: bool


def trials(frames: int) -> Iterator[Trial]:
    """Each object is enrolled twice, so that the second stands in for a near-duplicate."""
    photos = turntables.photographed()
    pool = [*photos, *(each.developed(coil.negative) for each in photos)]
    pool += [*turntables.rendered(), *turntables.hemispheres(), *turntables.domes()]
    for number, turntable in enumerate(pool):
        rng = np.random.default_rng([number, 2])
        sources = []
        for label, step in zip("ab", _STEPS[rng.integers(len(_STEPS))], strict=True):
            zero = 10 * int(rng.integers(36)) * (turntable.shown[0].elevation is None)
            for view in turntable.enrolled(step):
                photo = turntable.photo(View(view.azimuth + zero, view.elevation))
                sources.append(Photo(disturb(photo, rng), label, view))
        model = nextview.enroll(sources, progress=False)
        views = model.appearance.forecaster.views
        for _ in range(frames):
            photo = turntable.photo(turntable.shown[rng.integers(len(turntable.shown))])
            photo = turntables.other_camera(rng)(photo, rng) if rng.random() < 0.15 else photo
            good = TurntableMatch(views, cut_out(disturb(photo, rng)))
            own, rival = (views.own(f, int(good.ranking.believed(f).argmax())) for f in (0, 1))
            if good.is_blurred or not (own.are_near and rival.are_near):
                continue
            painted, center = _painted(good, rng)
            # Painting changes no outline, so that the two frames' cells are the same.
            marked = TurntableMatch(views, replace(good.cutout, rgba=painted))
            held_out = views.held_out(own.photos[0])
            for match in good, marked:
                residual = match.comparison.residual(own)
                glances = match.comparison.glance(own), good.comparison.glance(rival)
                left = least_left(glances)[residual.gap]
                cells = _terms(residual, held_out, left)
                if match is good:
                    yield Trial(cells[np.argsort(-cells[:, 0])[:_CELLS]], False)
                else:
                    yield Trial(np.resize(cells[_cells_around(center, match)], (_CELLS, 6)), True)


def fit(found: Sequence[Trial], among_rivals: bool) -> Tolerance:
    """By logistic regression on each frame's worst cell."""
    from scipy.optimize import minimize

    cells, signs = np.array([t.cells for t in found]), np.array([2 * t.marked - 1 for t in found])
    terms = cells[..., [1, 2, 3, 5 if among_rivals else 4]]
    # Far from a photo, what a residual can count is limited anyway.
    worth = np.where(cells[:, 0, 2] <= SURE_GAP**2, 1, _FAR_WEIGHT)

    def loss(logs: np.ndarray) -> float:
        hidden, steepness, *weights = np.exp(logs)
        ratios = (cells[..., 0] + 1) / (terms @ weights)
        # Some marks leave no residual. They must not flatten what a large one is worth.
        odds = np.log(hidden + ratios.max(axis=1) ** steepness)
        return np.average(np.logaddexp(0, -signs * odds), weights=worth)

    start = np.log([0.05, 4, 15, 0.1, 0.5, 0.5])
    return Tolerance(*np.exp(minimize(loss, start, method="L-BFGS-B").x[1:]).round(3).tolist())


def _terms(residual: ColorResidual, held_out: np.ndarray, rival: np.ndarray) -> np.ndarray:
    terms = residual.levels, 1, residual.gap**2, residual.usual, held_out, rival
    return np.stack(np.broadcast_arrays(*terms), axis=-1, dtype=np.float64).reshape(-1, len(terms))


def _painted(match: TurntableMatch, rng: np.random.Generator) -> tuple[np.ndarray, tuple]:
    """The cut-out with a dot on it, and the dot's place in the frame."""
    rgba, radius = match.cutout.rgba, rng.uniform(2.2, 6)
    depth = cv2.distanceTransform(np.pad(rgba[..., 3] // 128, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    rows, columns = np.nonzero(depth >= min(radius + 2, depth.max()))
    down, across = np.indices(depth.shape)
    while True:
        at, color = rng.integers(len(rows)), rng.integers(256, size=3)
        apart = np.hypot((across - columns[at]) / rng.uniform(0.6, 1), down - rows[at])
        cover = np.clip(radius + 0.5 - apart, 0, 1)
        change = (color - rgba[..., :3]) * rng.uniform(0.4, 1)
        if np.average(np.abs(change).max(axis=2), weights=cover) >= _LEAST_CONTRAST:
            break
    painted = rgba.copy()
    painted[..., :3] = np.rint(rgba[..., :3] + cover[..., None] * change)
    return painted, (match.cutout.box[0] + columns[at], match.cutout.box[1] + rows[at])


def _cells_around(center: tuple, match: TurntableMatch) -> np.ndarray:
    cell = match.comparison.frame.side // MAP_SIDE
    middles = (np.indices((MAP_SIDE, MAP_SIDE))[::-1].reshape(2, -1).T + 0.5) * cell
    return np.argsort(np.linalg.norm(match.in_frame(middles) - center, axis=1))[:9]


def main() -> None:
    marks = list(trials(_MARKED_FRAMES))
    fitted = Tolerances(fit(marks, among_rivals=False), fit(marks, among_rivals=True))
    values = {name: each._asdict() for name, each in fitted._asdict().items()}
    FILE.write_text(json.dumps(values, indent=1) + "\n")
