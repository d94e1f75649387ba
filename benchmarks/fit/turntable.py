"""The network: is a frame its best match, another enrolled object, or a stranger?"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

import nextview
from benchmarks import scenes
from benchmarks.fit import turntables
from benchmarks.fit.turntables import Turntable
from benchmarks.scenes import coil
from benchmarks.scenes.disturb import disturb, to_gray, warp
from benchmarks.scenes.unlike import second_photo
from nextview.evidence.calibrator import FOLDER, Calibrator
from nextview.imaging.cutout import cut_out
from nextview.imaging.normalize import without_holes
from nextview.imaging.types import Cutout
from nextview.turntable.match import TurntableMatch
from nextview.turntable.ranking import Ranking
from nextview.turntable.shared_views import GalleryViews

STRANGER, PROPOSED, SPOILED = range(3)
_MODELS, _FRAMES = 98, 300
_FITS, _UNITS, _DECAY = 6, 12, 2.0
_REAL_WEIGHT = 5
"""Second photos are one frame in a hundred, and the only ones from another real camera."""
_SIZES = (1, 2, 5, 15, 30, 45)
_STEPS = (10, 30, 30, 30, 60, 90)
_SQUASHED, _REPRINTED = 0.02, 0.15
_OTHER_PRINT = 7.0
"""The mean gray levels of fine detail by which a print has to differ."""


class Shown(NamedTuple):
    cutout: Cutout
    label: str
    """Of no enrolled object, for a stranger."""
    conditions: str


class Trial(NamedTuple):
    measured: dict[str, float]
    truth: int


def staged(number: int, frames: int) -> tuple[nextview.Model, list[Shown]]:
    """A small model of some kind, and frames of its own objects and of as many others."""
    rng = np.random.default_rng([number, 1])
    match, pool = _pool(number)
    order = [pool[index] for index in rng.permutation(len(pool))]
    size = min(rng.choice(_SIZES), len(pool) - 5)
    known, others, step = order[:size], order[size:], int(rng.choice(_STEPS))
    features = _thumbnail if number % 13 == 12 else "default"
    photos = [photo for each in known for photo in each.photos(step)]
    model = nextview.enroll(photos, features=features, progress=False)

    def likeness(other: Turntable) -> float:
        point = model.gallery.point_of(cut_out(other.photo(other.shown[0])).rgba)
        return Ranking(model.gallery, point).best

    # Strangers that are like something enrolled teach the most, so they are shown more often.
    nearest, shown = sorted(others, key=likeness, reverse=True), []
    again = scenes.get("second-photos").objects
    for count in range(frames):
        one = known[rng.integers(size)] if count % 2 else _stranger(known, nearest, rng)
        name, change = turntables.conditions(match, rng)
        photo = one.photo(one.shown[rng.integers(len(one.shown))])
        if not count % 2 and rng.random() < _REPRINTED:
            own = known[rng.integers(size)]
            if (
                other := _reprinted(own.photo(own.shown[rng.integers(len(own.shown))]))
            ) is not None:
                one, photo = replace(own, label="reprinted"), other
        photo = change(photo, rng)
        if match == "gray" and one.label in again and rng.random() < 0.8:
            name, photo = "real", second_photo(one.label, 5 + 10 * rng.integers(36))
        if cutout := cut_out(disturb(photo, rng)):
            shown.append(Shown(cutout, one.label, name))
    return model, shown


def trials(model: nextview.Model, shown: Sequence[Shown]) -> Iterator[Trial]:
    gallery = model.gallery
    views = GalleryViews(gallery)
    for cutout, label, conditions in shown:
        match = TurntableMatch(views, cutout)
        family = {
            gallery.faces[f].label for f in (match.ranking.face, *match.ranking.near_duplicates)
        }
        truth = PROPOSED if label in family else SPOILED if label in model.labels else STRANGER
        yield from [Trial(match.cues, truth)] * (_REAL_WEIGHT if conditions == "real" else 1)


def fit(found: Sequence[Trial]) -> Calibrator:
    from sklearn.neural_network import MLPClassifier

    names = list(found[0].measured)
    values = np.array([[trial.measured[name] for name in names] for trial in found])
    truths = np.array([trial.truth for trial in found])
    bounds = np.quantile(values, (0.002, 0.998), axis=0)
    values = values.clip(*bounds)
    mean, spread = values.mean(axis=0), values.std(axis=0)
    hidden, output, biases = [], [], []
    for seed in range(_FITS):  # Their mean is one wider network, and steadier than any of them.
        net = MLPClassifier((_UNITS,), "tanh", solver="lbfgs", alpha=_DECAY, max_iter=500)
        net.set_params(random_state=seed).fit((values - mean) / spread, truths)
        (first, second), (offsets, bias) = net.coefs_, net.intercepts_
        hidden.append(np.vstack([first / spread[:, None], offsets - (mean / spread) @ first]))
        output.append(second)
        biases.append(bias)
    last = np.vstack([*output, np.sum(biases, axis=0)]) / _FITS
    # As many known objects as strangers were shown, so these odds are likelihood ratios.
    return Calibrator(names, bounds, [np.hstack(hidden), last[:, 1:] - last[:, :1]])


def main() -> None:
    models = (staged(number, _FRAMES) for number in range(_MODELS))
    fit([trial for each in models for trial in trials(*each)]).save(FOLDER / "turntable.json")


def _pool(number: int) -> tuple[str, list[Turntable]]:
    photos = turntables.photographed()
    return (
        ("color", photos),
        ("gray", [each.developed(to_gray) for each in photos]),
        ("on black", turntables.hemispheres()),
        ("color", photos),
        ("color", turntables.rendered()),
        ("gray", [each.developed(to_gray) for each in photos]),
        ("color", [each.developed(coil.negative) for each in photos]),
    )[number % 7]


def _stranger(
    known: Sequence[Turntable], nearest: Sequence[Turntable], rng: np.random.Generator
) -> Turntable:
    """Another object, or now and then an enrolled one that is too short."""
    if rng.random() < _SQUASHED:
        short = partial(_squashed, share=rng.uniform(0.6, 0.78))
        return replace(known[rng.integers(len(known))].developed(short), label="squashed")
    return nearest[int(len(nearest) * rng.random() ** 2)]


def _reprinted(photo: np.ndarray) -> np.ndarray | None:
    """The same shape and colors with its print upside down; `None` if it has too little."""
    cutout = cut_out(photo)
    left, top, right, bottom = map(round, cutout.box)
    solid = cv2.resize(without_holes(cutout.rgba), (right - left, bottom - top)) // 255
    inner = cv2.erode(np.pad(solid & solid[::-1], 4), np.ones((9, 9), np.uint8))[4:-4, 4:-4]
    crop = photo[top:bottom, left:right].astype(np.float32)
    detail = crop - cv2.blur(crop, (9, 9))
    if (
        inner.sum() < 0.5 * solid.sum()
        or np.abs(detail - detail[::-1])[inner > 0].mean() < _OTHER_PRINT
    ):
        return None
    share, changed = cv2.blur(inner.astype(np.float32), (5, 5)), photo.copy()
    # Its fine detail is turned over, and its shading stays.
    coarse = cv2.blur(crop, (25, 25))
    turned = coarse + (crop - coarse)[::-1]
    changed[top:bottom, left:right] = cv2.blendLinear(turned, crop, share, 1 - share).clip(0, 255)
    return changed


def _squashed(photo: np.ndarray, share: float) -> np.ndarray:
    return warp(photo, np.array([[1, 0, 0], [0, share, (1 - share) * len(photo) / 2]]))


def _thumbnail(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image, (16, 16), interpolation=cv2.INTER_AREA) / 255
