"""Photograph stand-ins, and follow recognizers view by view."""

from __future__ import annotations

import pickle
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

import nextview
from benchmarks.scenes.disturb import disturb
from benchmarks.scenes.scene import Episode, cached_array
from nextview import Photo, View
from nextview.geometry.angles import turn
from nextview.render.mesh import Mesh
from nextview.rigs.loop import steps
from nextview.rigs.virtual import VirtualRig


class Studio:
    def __init__(self, meshes: dict[str, Mesh], field: float = 112, size: int = 112) -> None:
        self.meshes, self.labels = meshes, list(meshes)
        # A rig's noise depends on its earlier shots, and so on what was cached. `disturb` adds it.
        self._camera = {"field": field, "size": size, "noise": 0}
        self._rigs = {label: VirtualRig(mesh, **self._camera) for label, mesh in meshes.items()}
        self.shot = cache(self._render)

    def _render(self, label: str, azimuth: float, elevation: float) -> np.ndarray:
        self._rigs[label].move(View(azimuth, float(np.clip(elevation, -90, 90))))
        return self._rigs[label].grab()

    def photos(
        self, step: float, elevations: Sequence[float], repeats: int = 1, stray: float = 0
    ) -> list[Photo]:
        """Each view `repeats` times, from up to `stray` degrees beside where it is said to be."""
        views = [View(a, e) for e in elevations for a in np.arange(0, 360, step)] * repeats
        shots = [(label, view) for label in self.labels for view in views]
        errors = np.random.default_rng(0).uniform(-stray, stray, (len(shots), 2))

        def render() -> np.ndarray:
            pairs = zip(shots, errors, strict=True)
            return np.array(
                [self._render(o, v.azimuth + a, v.elevation + e) for (o, v), (a, e) in pairs]
            )

        key = zlib.crc32(
            pickle.dumps((self.meshes, self._camera, step, elevations, repeats, stray))
        )
        images = cached_array(f"papers-{key:08x}", render)
        return [Photo(image, *shot) for image, shot in zip(images, shots, strict=True)]

    def episode(
        self, label: str, azimuth: float, first: View, seed: int, height: float | None = None
    ) -> Episode:
        """`height` is the camera's elevation in the views that leave it out."""
        rig = partial(_Rig, partial(self.shot, label), azimuth, height, seed)
        return Episode(label, azimuth, first, None, rig)


class _Rig:
    def __init__(self, shot: Callable, azimuth: float, height: float | None, seed: int) -> None:
        self._shot, self._azimuth, self._height = shot, azimuth, height
        self._rng, self._view = np.random.default_rng(seed), View(0)

    def move(self, view: View, /) -> None:
        self._view = view

    def grab(self) -> np.ndarray:
        elevation = self._height if self._view.elevation is None else self._view.elevation
        azimuth = round(self._azimuth + self._view.azimuth, 3) % 360
        return disturb(self._shot(azimuth, elevation), self._rng)


@dataclass(frozen=True)
class Tracks:
    """Arrays of (episodes, views)."""

    labels: np.ndarray
    """(episodes,)."""
    right: np.ndarray
    """Whether the best guess is."""
    truth: np.ndarray
    """The probability of the true object."""
    entropy: np.ndarray
    pose_error: np.ndarray


def track(model: nextview.Model, episodes: Sequence[Episode], views: int, **options: Any) -> Tracks:
    """Take `views` views in each episode, whatever the verdicts."""
    rows = []
    for seed, episode in enumerate(episodes):
        recognizer = nextview.Recognizer(
            model, reachable=episode.reachable, max_views=views, seed=seed, **options
        )
        for step in steps(recognizer, episode.rig(), episode.first_view, at_least=views):
            belief, result = recognizer.belief, step.result
            truth = belief.probabilities().get(episode.label, 0)
            error = abs(turn(result.azimuth, episode.azimuth))
            rows.append((result.best_guess == episode.label, truth, belief.entropy(), error))
    columns = np.array(rows).reshape(len(episodes), views, -1).transpose(2, 0, 1)
    return Tracks(np.array([episode.label for episode in episodes]), *columns)


def percent(flags: np.ndarray) -> str:
    return f"{100 * np.mean(flags):.0f}%"
