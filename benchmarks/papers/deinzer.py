"""Deinzer et al. 2001, section 3, and the answers to its open questions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

import nextview
from benchmarks import accuracy, scenes
from benchmarks.papers import standins
from benchmarks.papers.page import BLUE, GRAY, GREEN, ORANGE, Page
from benchmarks.papers.studio import Studio, Tracks, percent, track
from benchmarks.scenes import Episode, families
from nextview import View

VIEWS, SEQUENCES = 10, 25
_AFTER = (1, 2, 5, 10)
_ELEVATIONS = (0, 15, 30, 45, 60, 75)
_NOISE = np.array([1.8, 1.5])
_TABLE_1 = {
    "o1": (32, 16, 16, 16),
    "o2": (48, 84, 92, 92),
    "o3": (16, 36, 60, 60),
    "o4": (24, 56, 64, 68),
    "o5": (64, 88, 88, 92),
    "o6": (24, 52, 76, 80),
    "o7": (40, 80, 88, 88),
    "all": (35, 59, 69, 71),
}
_PLAIN, _OURS = "Condensation, 43,400", "ours, 3,500"
_FILTERS: dict[str, dict[str, Any]] = {
    "Condensation, 3,500": {"particles": 3500},
    "Condensation, 14,000": {"particles": 14_000},
    _PLAIN: {},
    _OURS: {"fusion": "particles", "particles": 3500},
    "grid": {"fusion": "grid"},
}


def _sequences(studio: Studio, told: bool = True) -> list[Episode]:
    """Unless `told`, the camera stays at one elevation, which the recognizer is not given."""
    rng, episodes = np.random.default_rng(1), []
    for seed, label in enumerate(studio.labels * SEQUENCES):
        azimuth, height = rng.uniform(0, (360, _ELEVATIONS[-1]))
        first = View(0, height if told else None)
        episodes.append(studio.episode(label, azimuth, first, seed, height))
    return episodes


def _rates(tracks: Tracks, label: str = "all") -> list[str]:
    own = tracks.right if label == "all" else tracks.right[tracks.labels == label]
    return [percent(own[:, n - 1]) for n in _AFTER]


def _filter_row(name: Sequence[str], tracks: Tracks) -> list[str]:
    return [*name, *_rates(tracks), percent(tracks.truth[:, -1] == 0)]


def manikins(page: Page) -> None:
    """Table 1, figures 3 and 4, and our filter on the same frames."""
    studio = Studio(standins.manikins())
    photos = studio.photos(15, _ELEVATIONS, repeats=8, stray=7.5)
    model, episodes = nextview.enroll(photos, preset="deinzer2001"), _sequences(studio)
    found = {name: track(model, episodes, VIEWS, **options) for name, options in _FILTERS.items()}
    rows = [
        [
            label,
            *(
                " / ".join(r)
                for r in (
                    _rates(found[_PLAIN], label),
                    _rates(found[_OURS], label),
                    [f"{n}%" for n in paper],
                )
            ),
        ]
        for label, paper in _TABLE_1.items()
    ]
    page.table("deinzer-table-1", ["Object", _PLAIN, _OURS, "Paper, 43,400"], rows)

    rows = [_filter_row(["hemisphere", name], tracks) for name, tracks in found.items()]
    untold = _sequences(studio, told=False)
    for name in (_PLAIN, _OURS):
        tracks = track(model, untold, VIEWS, **_FILTERS[name])
        rows.append(_filter_row(["one undisclosed elevation", name], tracks))
    planned = track(model, episodes, VIEWS, planner="entropy", **_FILTERS[_OURS])
    rows.append(_filter_row(["planned", _OURS], planned))
    header = ["Moves", "Filter, samples", "1 view", *_AFTER[1:], "True class died"]
    page.table("deinzer-filters", header, rows)

    noisy = {
        times: track(model, episodes, VIEWS, motion_noise=tuple(times * _NOISE))
        if times != 1
        else found[_PLAIN]
        for times in (0, 1, 3, 10)
    }
    names = {times: "{:g}°, {:g}°".format(*times * _NOISE) for times in noisy}
    rows = [[names[times], *_rates(tracks)] for times, tracks in noisy.items()]
    page.table("deinzer-figure-3", ["σα, σβ", "1 view", *_AFTER[1:]], rows)

    plain, levels = found[_PLAIN], (95, 90, 75, 50)
    errors = np.nanpercentile(np.where(plain.right, plain.pose_error, np.nan), levels, axis=0)
    rows = [
        [f"P{p}", *(f"{e[n - 1]:.1f}°" for n in _AFTER)]
        for p, e in zip(levels, errors, strict=True)
    ]
    rows.append(["paper, P90", "50°", "", "", "13°"])
    page.table("deinzer-figure-4", ["Percentile", "1 view", *_AFTER[1:]], rows)

    views, colors = np.arange(1, VIEWS + 1), (GRAY, ORANGE, GREEN, BLUE)
    with page.plot("manikins", 1, 3, (12, 3.8)) as (samples, noise, pose):
        for name, color in zip(found, colors, strict=False):
            samples.plot(views, 100 * found[name].right.mean(axis=0), color=color, label=name)
        samples.plot(_AFTER, _TABLE_1["all"], "kx", label="paper, 43,400")
        for (times, tracks), color in zip(noisy.items(), colors, strict=True):
            noise.plot(views, 100 * tracks.right.mean(axis=0), color=color, label=names[times])
        for level, error, color in zip(levels, errors, colors, strict=True):
            pose.semilogy(views, error, color=color, label=f"P{level}")
        pose.plot([1, 10], [50, 13], "kx", label="paper, P90")
        samples.set(title="Table 1: right, %", ylim=(0, 100))
        noise.set(title="Figure 3: right, %, by motion noise", ylim=(0, 100))
        pose.set(title="Figure 4: azimuth error when right, degrees")
        pose.set_yticks([1, 2, 5, 10, 20, 50, 100])
        pose.minorticks_off()
        pose.yaxis.set_major_formatter("{x:g}")
        for axes in (samples, noise, pose):
            axes.set(xlabel="views", xticks=views)
            axes.legend()


def figures(page: Page) -> None:
    """The harder `figures` scene: the preset, and the product's own features with particles."""
    scene, studio = scenes.get("figures"), Studio(families.figures())
    model = nextview.enroll(studio.photos(15, _ELEVATIONS, 8, 7.5), preset="deinzer2001")
    episodes = _sequences(studio)
    rows = [
        [name, *_rates(track(model, episodes, VIEWS, **_FILTERS[name]))] for name in (_PLAIN, _OURS)
    ]
    page.table("figures-preset", ["Filter, samples", "1 view", *_AFTER[1:]], rows)

    system = accuracy.product(nextview.enroll(scene.sources()), scene, fusion="particles")
    outcomes = accuracy.run(system, scene.episodes(350), at_least=1).outcomes
    views = np.array([outcome.views for outcome in outcomes])
    right = np.array([outcome.right for outcome in outcomes])
    errors = np.percentile([outcome.pose_error(outcome.views) for outcome in outcomes], (50, 90))
    shares = right, [outcome.wrong for outcome in outcomes], right & (views <= 4)
    row = [len(views), *(f"{100 * np.mean(share):.1f}%" for share in shares), f"{views.mean():.2f}"]
    header = ["Runs", "Right", "Wrong", "Right within 4 views", "Mean views", "Pose, median / P90"]
    page.table("figures-default", header, [[*row, "{:.1f}° / {:.1f}°".format(*errors)]])


EXPERIMENTS = {"manikins": manikins, "figures": figures}
