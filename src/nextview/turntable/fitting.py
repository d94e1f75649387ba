"""From enrolled crops to points in the eigenspace, a face at a time."""

from __future__ import annotations

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextview.features.choice import Features
from nextview.features.disturb import disturb
from nextview.geometry.lattice import Lattice
from nextview.imaging.face import Face, lattice_for
from nextview.turntable.eigenspace import Eigenspace, fit_eigenspace
from nextview.turntable.interpolation import lattice_stencil
from nextview.turntable.manifold import held_out_misses
from nextview.turntable.placement import if_fixed, placement
from nextview.workers import Work

_SAMPLE_PHOTOS, _SAMPLE_FACES = 4000, 100
_SAME_RIG, _OTHER_RIG = 0.2, 1.0
_OTHER_RIG_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class Embedding:
    """What is kept of each of a face's photos, so that recognition need not read them."""

    points: NDArray[np.float32]
    """(photos, channels, dimensions)."""
    placements: NDArray[np.float32]
    """(photos, 2): the log size and sideways position in the frame; NaN without a fixed camera."""

    @cached_property
    def size(self) -> float:
        return float(self.placements[:, 0].mean())


class Trial(NamedTuple):
    """A disturbed copy of an enrolled photo."""

    face: int
    photo: int
    strength: float
    vector: NDArray[np.float32]


class _Study(NamedTuple):
    vectors: NDArray[np.float32]
    placements: NDArray[np.float32]
    trials: list[Trial]

    def embedded(self, eigenspace: Eigenspace) -> Embedding:
        return Embedding(eigenspace.project(self.vectors), self.placements)


class Fit(NamedTuple):
    eigenspace: Eigenspace
    noise: NDArray[np.float32]
    """(channels,): the variance that changing conditions add."""
    embeddings: list[Embedding]
    trials: list[Trial]


def fit(faces: Sequence[Face], features: Features, work: Work) -> Fit:
    """Fit the eigenspace to a sample of the faces, then stream the others through it."""
    photos = sum(len(face.views) for face in faces)
    count = min(len(faces), max(_SAMPLE_FACES, len(faces) * _SAMPLE_PHOTOS // photos))
    sample = np.linspace(0, len(faces) - 1, count).round().astype(int).tolist()
    jobs = [(faces[i], features, i, math.ceil(features.trials / count)) for i in sample]
    studied = dict(zip(sample, work(_study, jobs, "Learning"), strict=True))
    vectors = {index: study.vectors for index, study in studied.items()}
    trials = [trial for study in studied.values() for trial in study.trials]

    lattice = lattice_for(faces)
    gaps = np.concatenate([_gap_errors(vectors[i], faces[i], lattice) for i in sample])
    same_rig, other_rig = (
        np.array([t.vector - vectors[t.face][t.photo] for t in trials if t.strength == strength])
        for strength in (_SAME_RIG, _OTHER_RIG)
    )
    widths = [len(channel) for channel in features.describe(faces[0].crops[0])]
    errors = [gaps, same_rig, other_rig]
    eigenspace = fit_eigenspace(
        np.concatenate(list(vectors.values())), errors, widths, features.weights
    )
    small, large = (
        np.median(np.square(eigenspace.project(error + eigenspace.mean)).sum(axis=-1), axis=0)
        for error in (same_rig, other_rig)
    )

    others = embed([f for i, f in enumerate(faces) if i not in studied], features, eigenspace, work)
    others.reverse()
    embeddings = [
        studied[i].embedded(eigenspace) if i in studied else others.pop() for i in range(len(faces))
    ]
    return Fit(eigenspace, small + _OTHER_RIG_SHARE * large, embeddings, trials)


def embed(
    faces: Sequence[Face], features: Features, eigenspace: Eigenspace, work: Work
) -> list[Embedding]:
    studies = work(_study, [(face, features, 0, 0) for face in faces], "Projecting")
    return [study.embedded(eigenspace) for study in studies]


def _study(face: Face, features: Features, index: int, trial_count: int) -> _Study:
    rng = np.random.default_rng(zlib.crc32(str(face).encode()))
    chosen = rng.integers(len(face.views), size=trial_count + trial_count % 2).tolist()
    vectors, trials = [], []
    placements = np.empty((len(face.views), 2), np.float32)
    for photo, crop in enumerate(face.crops):
        vectors.append(features.vector(crop))
        placements[photo] = placement(crop, face.boxes[photo])
        for turn in (turn for turn, each in enumerate(chosen) if each == photo):
            strength = (_SAME_RIG, _OTHER_RIG)[turn % 2]
            copy = disturb(crop, strength, rng)
            trials.append(Trial(index, photo, strength, features.vector(copy)))
    return _Study(features.stacked(vectors), if_fixed(placements, face), trials)


def _gap_errors(vectors: NDArray[np.float32], face: Face, lattice: Lattice) -> NDArray[np.float32]:
    """Errors of the size that interpolation makes at a typical pose."""
    typical = lattice_stencil(face.views, lattice).variance.mean()
    return held_out_misses(vectors[:, None], face.views)[:, 0] * np.sqrt(typical)
