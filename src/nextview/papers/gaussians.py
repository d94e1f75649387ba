"""The papers' appearance: a Gaussian for each enrolled view (Borotschnig et al. 2000, section 4).

Every pose takes the Gaussian of the nearest view (Deinzer et al. 2001, section 3). It knows no
strangers and no spoiled frames.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextview.geometry.angles import view_distance
from nextview.geometry.lattice import Lattice
from nextview.imaging.face import Face, spans
from nextview.imaging.frame import Frame, box_of
from nextview.inference.evidence import Box, Evidence, Flaw, FrameQuality, Sights, owners_of
from nextview.papers.pixel_space import PixelSpace, gray_vector
from nextview.papers.presets import Preset
from nextview.workers import Work

PLANNING_SAMPLES = 10
_FEWEST_REPEATS = 5
_FEWEST_COLUMNS = 72
_DEPTH = 700.0
"""Nats below the best view at which a likelihood would underflow."""


class Gaussians(NamedTuple):
    """One row for each distinct view of each face."""

    means: NDArray[np.float32]
    whiteners: NDArray[np.float32]
    """(views, dimensions, dimensions): the inverse Cholesky factors of the covariances."""
    samples: NDArray[np.float32]
    """(views, PLANNING_SAMPLES, dimensions): some that it was estimated from (footnote 8)."""


class ViewGaussians:
    def __init__(
        self, faces: Sequence[Face], preset: Preset, space: PixelSpace, gaussians: Gaussians
    ) -> None:
        self.faces, self.preset, self.space, self.gaussians = faces, preset, space, gaussians
        self.owners = owners_of(faces)[1]
        self.views = [_distinct(face)[0] for face in faces]
        self.lattice, self.columns_per_view = _lattice_for(np.concatenate(self.views))
        self._spans = spans(map(len, self.views))
        pairs = zip(self._spans, self.views, strict=True)
        self.nearest = np.array([span.start + self._nearest(views) for span, views in pairs])
        """(faces, nodes): the row of `gaussians` that each pose takes."""
        whiteners = gaussians.whiteners.astype(np.float64)
        self._whiten = whiteners.reshape(-1, preset.dimensions).T.copy()
        self._centers = np.einsum("vij,vj->vi", whiteners, gaussians.means)
        self._log_heights = np.log(np.diagonal(whiteners, axis1=1, axis2=2)).sum(axis=1)
        self._tables: dict[tuple[int, bool], NDArray[np.float32]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return ViewGaussians.restore, (self.faces, self.preset, self.stored()[1])

    @classmethod
    def fit(cls, faces: Sequence[Face], preset: Preset, work: Work) -> ViewGaussians:
        space = PixelSpace.fit(faces, preset.dimensions)
        each = work(_estimate, [(face, space, preset) for face in faces], "Fitting")
        return cls(faces, preset, space, Gaussians(*map(np.concatenate, zip(*each, strict=True))))

    def edited(self, faces: Sequence[Face], work: Work) -> ViewGaussians:
        """The papers' eigenspace is that of all photos, so it is fitted anew."""
        return self.fit(faces, self.preset, work)

    def stored(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        return {}, {"mean": self.space.mean, "basis": self.space.basis, **self.gaussians._asdict()}

    @classmethod
    def restore(
        cls, faces: Sequence[Face], preset: Preset, arrays: Mapping[str, np.ndarray]
    ) -> ViewGaussians:
        gaussians = Gaussians(*(arrays[name] for name in Gaussians._fields))
        return cls(faces, preset, PixelSpace(arrays["mean"], arrays["basis"]), gaussians)

    def log_densities(self, points: NDArray[np.float32]) -> NDArray[np.float64]:
        """log p(g | object, pose) as (..., views), relative to each point's likeliest view."""
        white = (points @ self._whiten).reshape(*points.shape[:-1], *self._centers.shape)
        white -= self._centers
        logs = self._log_heights - 0.5 * np.einsum("...i,...i->...", white, white)
        return np.maximum(logs - logs.max(axis=-1, keepdims=True), -_DEPTH)

    def evidence(self, frame: Frame, earlier: Sequence[Evidence]) -> PointEvidence | None:
        if (cutout := frame.cutout) is None:
            return None
        evidence = self.evidence_at(self.space.project(gray_vector(cutout.rgba)))
        return replace(evidence, unchecked=Unchecked(box_of(cutout, frame.roll)))

    def evidence_at(self, point: NDArray[np.float32]) -> PointEvidence:
        logs = self.log_densities(point).astype(np.float32)[self.nearest]
        return PointEvidence(logs.reshape(-1, *self.lattice.shape), list(range(len(self.faces))))

    def table(self, face: int, elevation_known: bool) -> NDArray[np.float32]:
        """P(object | ĝ) under an even prior, as (the face's views, samples, objects).

        This is the off-line table of Borotschnig et al. 2000, section 6. No run changes it, so a
        face's part is computed when it is first needed, and kept.
        """
        if (face, elevation_known) not in self._tables:
            nearest = self.nearest.reshape(-1, *self.lattice.shape)
            shares = np.array([each.prior for each in self.faces])
            rows = (
                self.lattice.nearest(0, np.nan_to_num(self.views[face][:, 1])) // nearest.shape[2]
            )
            table = np.zeros((len(rows), PLANNING_SAMPLES, self.owners.max() + 1))
            for view, samples in enumerate(self.gaussians.samples[self._spans[face]]):
                poses = nearest[:, rows[view]] if elevation_known else self.nearest
                by_face = np.exp(self.log_densities(samples))[:, poses].mean(axis=2)
                np.add.at(table[view].T, self.owners, (by_face * shares).T)
            table /= table.sum(axis=2, keepdims=True)
            self._tables[face, elevation_known] = table.astype(np.float32)
        return self._tables[face, elevation_known]

    def view_of(self, face: int, nodes: NDArray[np.intp]) -> NDArray[np.intp]:
        """Which of the face's own views is nearest to each node."""
        return self.nearest[face, nodes] - self._spans[face].start

    def forecast(self, sights: Sights) -> NDArray[np.float64]:
        rows = self.nearest[sights.face, self.lattice.nearest(sights.azimuth, sights.elevation)]
        (views, count), dimensions = rows.shape, self.preset.dimensions
        samples = self.gaussians.samples[rows].reshape(views, -1, dimensions)
        white = samples @ self.gaussians.whiteners[rows].reshape(views, -1, dimensions).mT
        white = (
            white.reshape(views, count, -1, count, dimensions) - self._centers[rows][:, None, None]
        )
        logs = self._log_heights[rows][:, None, None] - 0.5 * np.square(white).sum(axis=-1)
        return np.maximum(logs - logs.max(axis=-1, keepdims=True), -_DEPTH)

    def clarity(self, sights: Sights) -> NDArray[np.float64]:
        return np.ones(sights.azimuth.shape)

    def visible(self, face: int, azimuth: np.ndarray, elevation: np.ndarray) -> None:
        return None

    def symmetry(self, face: int) -> int:
        return 1

    def _nearest(self, views: NDArray[np.float64]) -> NDArray[np.intp]:
        azimuths, elevations = self.lattice.nodes
        return view_distance(azimuths[:, None], elevations[:, None], *views.T).argmin(axis=1)


class Unchecked(NamedTuple):
    """The papers check nothing, so all that is found is where the object is."""

    box: Box
    outline: tuple[()] = ()
    flaws: tuple[()] = ()
    checked: None = None
    anomaly: None = None
    heat_map: None = None

    def second_look(self, flaw: Flaw) -> float:
        return 0.0


@dataclass(frozen=True, eq=False)
class PointEvidence:
    """What one point of the eigenspace says. Every face is listed."""

    logs: NDArray[np.float32]
    shortlist: list[int]
    quality: FrameQuality = FrameQuality.OK
    rest: float = -_DEPTH
    unchecked: Unchecked | None = None
    known: float = 0.0
    weight: float = 1.0

    def log_likelihood(self, faces: Sequence[int]) -> NDArray[np.float32]:
        return self.logs[list(faces)]

    def lasting(self, faces: Sequence[int]) -> float:
        return 0.0

    def closer(self, sights: Sights, slack: float) -> PointEvidence:
        return self

    def continued(self) -> PointEvidence:
        return self

    def findings(
        self, face: int, azimuth: float, elevation: float, slack: float, inspect: bool
    ) -> Unchecked | None:
        return self.unchecked


def _distinct(face: Face) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """The face's views without repeats, and each photo's index into them."""
    keys = np.nan_to_num(face.views).round(2)
    _, first, index = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    return face.views[first], index.ravel()


def _estimate(face: Face, space: PixelSpace, preset: Preset) -> Gaussians:
    """From a view's repeated photos if they are enough, and else from simulated shifts too."""
    vectors = np.array([gray_vector(crop) for crop in face.crops])
    points, shifted = space.project(vectors), space.project_shifted(vectors)
    full, identity = preset.covariance == "full", np.eye(preset.dimensions)
    enough = max(_FEWEST_REPEATS, (preset.dimensions + 2) * full)
    views, index = _distinct(face)
    rows = []
    for view in range(len(views)):
        samples = points[index == view]
        if len(np.unique(samples.round(5), axis=0)) < enough:
            samples = np.concatenate([samples, *shifted[index == view]])
        covariance = np.atleast_2d(np.cov(samples.T))
        variance = np.trace(covariance) / preset.dimensions + 1e-12
        # Shifts span few directions, so a full covariance can be all but singular.
        covariance = covariance + 1e-3 * variance * identity if full else variance * identity
        kept = np.linspace(0, len(samples), PLANNING_SAMPLES, endpoint=False).astype(int)
        rows.append(
            (samples.mean(axis=0), np.linalg.inv(np.linalg.cholesky(covariance)), samples[kept])
        )
    return Gaussians(*(np.array(column, np.float32) for column in zip(*rows, strict=True)))


def _lattice_for(views: NDArray[np.float64]) -> tuple[Lattice, int]:
    """A lattice with a node on every regular view, and its columns for each such view.

    An odd number of them leaves no node halfway between two views.
    """
    azimuths = np.unique(views[:, 0] - views[0, 0]) / 360
    counts = (n for n in range(1, 361) if np.abs((azimuths * n + 0.5) % 1 - 0.5).max() < 0.01)
    count = next(counts, 120)
    each = math.ceil(_FEWEST_COLUMNS / count) | 1
    gaps = np.diff(np.unique(np.nan_to_num(views[:, 1]).round(2)))
    return Lattice.spanning(views[:, 1], count * each, max(gaps.min(initial=90), 5)), each
