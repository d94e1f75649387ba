"""Which of the aligned meshes a region shows, and whether it shows that mesh at all."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

import nextview
from benchmarks import sets
from benchmarks.fit import regions
from benchmarks.fit.calibrators import Row, logistic, write
from benchmarks.fit.regions import Shown
from benchmarks.scenes.rendered import printer_parts
from benchmarks.sets import bricks
from benchmarks.sets.form import evenly
from nextview.evidence.calibrator import Calibrator
from nextview.features.surface import MAP_SIDE
from nextview.meshes.align import Target
from nextview.meshes.fitting import Fit
from nextview.meshes.observation import MeshObservation
from nextview.render.surface import LAYERS
from training.trials import DIFFERENT, visible_difference

_BRICKS, _OTHERS = ("three-cameras", "belt", "overhead"), ("cad/mustard", "cad/t-less")
_RANKED_BY = "cost", "verdict", "difference"
_KNOWN_BY = "difference", "concentration", "hidden", "smallness", "edges"
_SHARES = {"kin": 0.1, "thing": 0.9}
"""Of all strangers. Kin are the best among dozens of look-alikes, which few strangers are."""
_TRIED_ALONE, _DECAY, _MISREAD = 3, 3.0, 0.003


class Choice(NamedTuple):
    origin: str
    cues: Sequence[Mapping[str, float]]
    priors: Sequence[float]
    """The log weight of how each mesh would rest."""
    truth: int


class Seen(NamedTuple):
    """A model's fits to a region, the best first."""

    observation: MeshObservation
    fits: dict[str, Fit]

    @classmethod
    def of(cls, model: nextview.Model, shown: Shown) -> Seen:
        backend = model.appearance
        made = MeshObservation(backend.meshes, backend.look_at(shown.frame), shown.frame)
        return cls(made, {model.labels[s]: made.best_fits[s] for s in made.standings.scores})

    @property
    def best(self) -> Fit:
        return next(iter(self.fits.values()))


def recorded() -> Iterator[Choice | Row]:
    rng = np.random.default_rng(0)
    files = [path for scene in _OTHERS for path in sets.load(scene)[0].sources]
    files += evenly(bricks.meshes(), 8) + evenly(list(printer_parts().values()), 5)
    alone = [nextview.enroll(path, progress=False) for path in files]

    def things(shown: Shown) -> Iterator[Row]:
        others = [model for model in alone if shown.label not in model.labels]
        for index in rng.choice(len(others), _TRIED_ALONE, replace=False):
            yield Row(shown.origin, Seen.of(others[index], shown).best.cues, False, "thing")

    for scene in *_BRICKS, *_OTHERS:
        setup = sets.load(scene)[0]
        own, labels = setup.enroll(), {p.label for trial in setup.trials for p in trial.parts}
        kin = [path for path in bricks.meshes() if path.stem not in labels]
        strangers = nextview.enroll(kin, progress=False) if scene in _BRICKS else None
        for shown in regions.parts(scene):
            yield from _of_truth(shown, seen := Seen.of(own, shown))
            if strangers is None:
                yield from things(shown)
            elif not _looks_the_same(seen, shown.label, other := Seen.of(strangers, shown)):
                yield Row(shown.origin, other.best.cues, False, "kin")
    for shown in regions.other_things():
        yield from things(shown)


def _of_truth(shown: Shown, seen: Seen) -> Iterator[Choice | Row]:
    if (truth := seen.fits.get(shown.label)) is None:
        return
    scores, fits = seen.observation.standings.scores, list(seen.fits.values())
    priors = [scores[fit.solid] - fit.score for fit in fits]
    yield Choice(shown.origin, [f.cues for f in fits], priors, list(seen.fits).index(shown.label))
    if truth is seen.best:
        yield Row(shown.origin, truth.cues, True)


def _looks_the_same(own: Seen, label: str, other: Seen) -> bool:
    """No cue can tell a plate from a brick from above. That is up to other views."""
    if (fit := own.fits.get(label)) is None:
        return False
    fitted, rival = own.observation.fitted, other.observation.fitted.solids[other.best.solid].shape
    truth = fitted.solids[fit.solid].shape.drawn(fit.crop_pose, MAP_SIDE)
    free = fitted.region.inside
    target = Target(truth, np.repeat(free[..., None], LAYERS, axis=2))
    drawn = rival.drawn(target.align(rival, other.best.crop_pose, 0, 5)[0], MAP_SIDE)
    return visible_difference(truth, drawn, free).sum() < DIFFERENT


def ranks(choices: Sequence[Choice]) -> Calibrator:
    """A conditional logit, which a few misread regions do not bend."""
    values = np.array([[cues[n] for n in _RANKED_BY] for each in choices for cues in each.cues])
    priors, counts = np.concatenate([e.priors for e in choices]), [len(e.cues) for e in choices]
    starts, spread = np.cumsum([0, *counts[:-1]]), values.std(axis=0)
    truths = starts + [each.truth for each in choices]

    def surprise(x: np.ndarray) -> float:
        scores = values / spread @ x + priors
        shares = np.exp(scores[truths] - np.logaddexp.reduceat(scores, starts))
        return -np.log(shares + _MISREAD).sum() + x @ x / 20

    weights = minimize(surprise, np.zeros(len(spread))).x / spread
    # Exact renders fit better than any photo, and their order still counts.
    bounds = np.outer((-1, 1), np.full(len(spread), 1e3))
    return Calibrator(list(_RANKED_BY), bounds, [np.r_[weights, 0][:, None]])


def fit(found: Sequence[Choice | Row]) -> None:
    write("mesh-ranks", [each for each in found if isinstance(each, Choice)], ranks)
    rows = [each for each in found if isinstance(each, Row)]
    rows = [row._replace(cues={name: row.cues[name] for name in _KNOWN_BY}) for row in rows]
    write("meshes", rows, lambda own: logistic(own, _DECAY, _SHARES))


def main() -> None:
    fit(list(recorded()))
