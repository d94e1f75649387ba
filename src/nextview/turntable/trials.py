"""Galleries fitted to faces, and calibrated on views that were held out."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from nextview.features.choice import Features
from nextview.imaging.face import Face
from nextview.turntable.calibration import Calibration
from nextview.turntable.fitting import Trial, embed, fit
from nextview.turntable.gallery import Gallery
from nextview.turntable.shortlist import trust
from nextview.workers import Work

_GROWTH = 1.5
"""The eigenspace serves until there are this many times the faces that it was fitted to."""
_MOST_TRIALS = 240
_TEMPERATURE_SPREAD = 0.2


def fit_gallery(faces: Sequence[Face], features: Features, work: Work) -> Gallery:
    eigenspace, noise, embeddings, trials = fit(faces, features, work)
    calibration = Calibration(noise.tolist())
    gallery = Gallery(faces, features, eigenspace, embeddings, calibration, len(faces))
    gallery.calibration = gallery.enrolled_calibration = calibrate_on_trials(gallery, trials)
    return gallery


def edited_gallery(gallery: Gallery, faces: Sequence[Face], work: Work) -> Gallery:
    """The gallery of `faces`, which reuses what it can of an earlier one."""
    known = dict(zip(gallery.faces, gallery.embeddings, strict=True))
    new = [face for face in faces if face not in known]
    fitted = min(gallery.fitted_faces, len(faces) - len(new))
    if len(faces) >= _GROWTH * fitted:
        return fit_gallery(faces, gallery.features, work)
    known.update(zip(new, embed(new, gallery.features, gallery.eigenspace, work), strict=True))
    parts = faces, gallery.features, gallery.eigenspace, [known[face] for face in faces]
    return Gallery(*parts, gallery.calibration, fitted, gallery.enrolled_calibration)


def calibrate_on_trials(gallery: Gallery, trials: Sequence[Trial]) -> Calibration:
    """Show disturbed photos, each with its own view held out."""
    usual, rng, margins = gallery.calibration, np.random.default_rng(0), []
    for index in rng.permutation(len(trials))[:_MOST_TRIALS]:
        face, photo, _, vector = trials[index]
        point, manifold = gallery.eigenspace.project(vector), gallery.manifolds[face]
        score = manifold.held_out_score(point, photo, rng)
        margins.append(true_margin(gallery, point, face, int(manifold.photo_nodes[photo]), score))
    # Simulated changes cannot vouch for more than real ones usually do.
    temperature = max(fit_temperature(margins, usual.temperature), usual.temperature)
    return replace(usual, temperature=temperature)


def fit_temperature(true_margins: Sequence[float], usual: float) -> float:
    """That under which these margins are likeliest, and that is not far from the `usual`."""
    candidates = usual * np.geomspace(1 / 2, 4, 73)
    surprise = np.logaddexp(0, -np.outer(1 / candidates, true_margins)).sum(axis=1)
    unusual = 0.5 * (np.log(candidates / usual) / _TEMPERATURE_SPREAD) ** 2
    return float(candidates[(surprise + unusual).argmin()])


def true_margin(
    gallery: Gallery, point: NDArray[np.float32], face: int, node: int, score: float
) -> float:
    """How far the true hypothesis, with this score, is ahead of all objects unlike it."""
    alike = gallery.near_duplicates.of(face)
    others = [f for f in gallery.shortlist(point) if gallery.owners[f] != gallery.owners[face]]
    if not (others := [other for other in others if other not in alike]):
        return math.inf
    scores = np.array([gallery.manifolds[other].score(point) for other in others])
    sighting = gallery.sighting([face, *others], np.array([[node, *scores.argmax(axis=1)]]))
    unlike = trust(gallery.expected_margins(sighting)[0, 0, 1:]) > 0.5
    return score - float(scores[unlike].max(initial=-math.inf))
