"""A find in clutter, as fits to a reading of its place. The mask follows from the match."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from nextview.checking.finds import Find
from nextview.checking.guesses import Guess, Shot
from nextview.checking.judge import judged
from nextview.checking.mesh_look import Fit, Fitted, MeshLook
from nextview.checking.mesh_set import MeshSet
from nextview.checking.paint import color_evidence
from nextview.checking.tracing import Crop
from nextview.features.surface import MAP_SIDE, Reading
from nextview.inference.prior import ENROLLED_LOG_ODDS
from nextview.matching.solid import Solid
from nextview.render.surface import MASK

_MARGIN, _SURE = 1.22, 8.0
_AGREEMENT_WORTH = 0.8


def look_at(find: Find, shot: Shot, meshes: MeshSet) -> Fitted:
    """The trace cannot tell look-alikes apart, so where there may be one, all are aligned anew."""
    leader = find.leader
    window = shot.window(leader.solid, leader.pose, _MARGIN) or leader.supports[shot].crop.window
    reading, crop = shot.reading(window)
    reading = _masked(reading, leader, crop)
    rivals = [each for each in find.guesses if each.solid is not leader.solid]
    is_distinct = leader.solid.textured and all(each.nats < min(leader.nats, 0) for each in rivals)
    look: Fitted
    if is_distinct or find.presence() < 0:
        look = _as_traced(
            meshes.solids, reading, crop, [g for g in find.guesses if shot in g.supports]
        )
    else:
        look = MeshLook(meshes.solids, meshes.index, reading)
        look.try_placing(
            meshes.solids.index(leader.solid), crop.placing(leader.solid.shape, leader.pose)
        )
    look.ceiling = (find.presence(look.best.agrees) - ENROLLED_LOG_ODDS) / len(leader.supports)
    return look


def _as_traced(
    solids: Sequence[Solid], reading: Reading, crop: Crop, guesses: Sequence[Guess]
) -> Fitted:
    placed = [(g.solid.shape, crop.placing(g.solid.shape, g.pose), 1.0) for g in guesses]
    fits = []
    for guess, (shape, placing, _), (_, agrees, differs) in zip(
        guesses, placed, judged(reading, placed), strict=True
    ):
        color = color_evidence(reading, shape, placing) if shape.textured else 0.0
        score = guess.nats / len(guesses[0].supports) + _AGREEMENT_WORTH * agrees
        fits.append(Fit(solids.index(guess.solid), placing, score, agrees, differs, color))
    return Fitted(solids, reading, fits, crop.covariance)


def _masked(reading: Reading, guess: Guess, crop: Crop) -> Reading:
    """The central part is what has the guess's colors, on or just beside its mesh."""
    shape = guess.solid.shape
    covered = shape.bare.drawn(crop.placing(shape, guess.pose), MAP_SIDE)[..., MASK]
    chances = cv2.GaussianBlur(crop.lines(shape, guess.pose, MAP_SIDE).chances, (0, 0), 1.5)
    chances /= cv2.GaussianBlur(covered, (0, 0), 1.5) + 1e-3
    near = cv2.dilate(covered, np.ones((5, 5), np.uint8))
    layers = reading.layers.copy()
    layers[6] = _SURE * (2 * near * (4 * chances - 0.6).clip(0, 1) - 1)
    layers[0] = np.maximum(layers[0], _SURE * (2 * covered * (3 * chances - 1).clip(0, 1) - 1))
    return replace(reading, layers=layers, is_traced=True)
