"""Borotschnig et al. 2000, section 8."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product

import numpy as np

import nextview
from benchmarks import scenes
from benchmarks.papers import standins
from benchmarks.papers.page import BLUE, GRAY, GREEN, ORANGE, Page
from benchmarks.papers.segmentation_error import with_segmentation_error
from benchmarks.papers.studio import Studio, Tracks, percent, track
from benchmarks.scenes import Episode, coil
from nextview import Photo, View
from nextview.papers.rules import STOP_ENTROPY
from nextview.rigs.loop import steps

STEPS = 15
_PLANNERS = {"planned": ("entropy", BLUE), "random": ("random", ORANGE)}
_COVARIANCES = "isotropic", "full"
_THRESHOLDS = (1.0, 0.8, 0.6, 0.4, 0.2, 0.1, 0.05)
_ON_POSE = 0.1
"""Degrees. The paper's turntable returns to its learned poses; this keeps the frames new."""
_COIL_CARS = tuple(f"obj{number}" for number in (6, 8, 15, 19, 23, 27, 69))
_FIGURE_11 = {3: ("30%", "84%"), 5: ("57%", "96%"), 10: ("60% or 69%", "98%")}
_TABLE_1 = {
    "paper: ψ": ("0°", "290°", "125°", "170°"),
    "paper: o7": ("0.171 / 0.171", "0.354 / 0.403", "0.224 / 0.597", "0.822 / 0.967"),
    "paper: o8": ("0.153 / 0.153", "0.338 / 0.344", "0.139 / 0.315", "0.032 / 0.019"),
}


def _enroll(photos: Sequence[Photo], dimensions: int, covariance: str) -> nextview.Model:
    options = {"dimensions": dimensions, "covariance": covariance}
    return nextview.enroll(list(photos), preset="borotschnig2000", progress=False, **options)


def _both_ways(model: nextview.Model, episodes: Sequence[Episode]) -> dict[str, Tracks]:
    return {way: track(model, episodes, STEPS, planner=p) for way, (p, _) in _PLANNERS.items()}


def _near_learned_poses(
    studio: Studio, count: int, step: int, offsets: Sequence[float], elevations: Sequence[float]
) -> list[Episode]:
    """No offset is 0, so no frame is an enrolled photo."""
    rng = np.random.default_rng(0)
    episodes = []
    for seed, label in enumerate(studio.labels * count):
        azimuth = (step * rng.integers(360 // step) + rng.choice(offsets)) % 360
        episodes.append(studio.episode(label, azimuth, View(0, rng.choice(elevations)), seed))
    return episodes


def cars(page: Page) -> None:
    """Table 1, and figures 7b and 8."""
    studio = Studio(standins.cars(), field=96)
    exact = {kind: _enroll(studio.photos(5, [20]), 3, kind) for kind in _COVARIANCES}
    models = {kind: with_segmentation_error(each) for kind, each in exact.items()}
    on, off = (_near_learned_poses(studio, 16, 5, (-by, by), [20]) for by in (_ON_POSE, 1))
    model = models["full"]
    frames = _table_1(page, model, _telling_run(model, studio))
    found = {kind: _both_ways(each, on) for kind, each in models.items()}
    _steps_table(page, "figure-8b", found, studio.labels[-2:])
    departures = {
        "without the segmentation error": (exact, on),
        "1° off the learned poses": (models, off),
        "both": (exact, off),
    }
    rows = [
        [name, *(percent(_at_stop(track(used[k], episodes, STEPS))[1]) for k in _COVARIANCES)]
        for name, (used, episodes) in departures.items()
    ]
    page.table("departures", ["Test frames", *(f"Right, {kind}" for kind in _COVARIANCES)], rows)
    with page.plot("objects", 3, 8, (11, 4.6)) as grid:
        for axes in grid.flat:
            axes.set_axis_off()
        for axes, label in zip(grid[0], studio.labels, strict=True):
            axes.imshow(studio.shot(label, 145, 20))
            axes.set_title(label)
        for axes, (view, frame) in zip(grid[1], frames, strict=False):
            axes.imshow(frame)
            axes.set_title(f"run: ψ = {view.azimuth:g}°")
        manikins = Studio(standins.manikins())
        for axes, label in zip(grid[2], manikins.labels, strict=False):
            axes.imshow(manikins.shot(label, 25, 15))
            axes.set_title(f"manikin {label}")
    with page.plot("cars", 1, 2, (10, 3.6)) as (apart, needed):
        means = model.appearance.gaussians.means.reshape(8, -1, 3)
        apart.plot(np.arange(0, 360, 5), np.linalg.norm(means[6] - means[7], axis=1), color=GREEN)
        apart.set(title="Figure 7b: distance between the manifolds of o7 and o8")
        apart.set(xlabel="pose (the marker faces 180°)", xticks=range(0, 361, 90), ylim=0)
        apart.set(ylabel="distance in eigenspace")
        for way, each in found["full"].items():
            counts = [_views_until(each, threshold).mean() for threshold in _THRESHOLDS]
            needed.plot(_THRESHOLDS, counts, "o-", color=_PLANNERS[way][1], label=way)
        needed.set(
            title="Figure 8b: views needed", xlabel="entropy threshold", ylabel="views", ylim=1
        )
        needed.legend()


def _telling_run(model: nextview.Model, studio: Studio) -> Episode:
    """Selected as the paper's is: the first run of o7 that starts wrong and is right by view 4."""
    for seed, azimuth in product(range(10), range(0, 360, 5)):
        episode = studio.episode("o7", azimuth + _ON_POSE, View(0, 20), seed)
        run = list(steps(nextview.Recognizer(model), episode.rig(), episode.first_view))
        if run[0].result.best_guess != "o7" and run[:4][-1].result.label == "o7":
            return episode
    raise RuntimeError("No run of o7 starts wrong and is right by its fourth view.")


def _table_1(page: Page, model: nextview.Model, episode: Episode) -> list[tuple[View, np.ndarray]]:
    recognizer, columns, frames = nextview.Recognizer(model), [], []
    for step in steps(recognizer, episode.rig(), episode.first_view):
        alone = nextview.Recognizer(model)
        alone.observe(step.frame, at=step.view)
        single, fused = alone.belief.probabilities(), recognizer.belief.probabilities()
        cells = [f"{single[label]:.3f} / {fused[label]:.3f}" for label in model.labels]
        columns.append([f"{step.view.azimuth:g}°", *cells, f"{recognizer.belief.entropy():.2f}"])
        frames.append((step.view, step.frame))
    rows = dict(zip(["ψ", *model.labels, "entropy"], zip(*columns, strict=True), strict=True))
    width = max(len(columns), 4)
    padded = [[name, *row, *[""] * (width - len(row))] for name, row in (rows | _TABLE_1).items()]
    page.table("table-1", ["View", *range(1, width + 1)], padded)
    return frames


def _views_until(tracks: Tracks, threshold: float) -> np.ndarray:
    low = tracks.entropy < threshold
    return np.where(low.any(axis=1), low.argmax(axis=1) + 1, STEPS)


def _at_stop(tracks: Tracks) -> tuple[np.ndarray, np.ndarray]:
    """The views until the paper's rule stops, and whether the best guess is then right."""
    views = _views_until(tracks, STOP_ENTROPY)
    return views, tracks.right[np.arange(len(views)), views - 1]


def _steps_table(
    page: Page, name: str, found: dict[str, dict[str, Tracks]], twins: Sequence[str]
) -> None:
    rows = []
    for kind, way in product(found, _PLANNERS):
        tracks = found[kind][way]
        views, right = _at_stop(tracks)
        means = views.mean(), views[np.isin(tracks.labels, twins)].mean()
        rows.append([kind, way, len(views), *(f"{mean:.1f}" for mean in means), percent(right)])
    header = ["Gaussians", "Moves", "Runs", "Views until the entropy is under 0.2", "For the twins"]
    page.table(name, [*header, "Right by then"], rows)


def coil_cars(page: Page) -> None:
    """Figure 8b on photos: the toy cars of COIL-100, the last of them twice, once with a dot."""
    shown = dict.fromkeys(_COIL_CARS[:6], coil.photo)
    shown |= {f"{_COIL_CARS[6]}-{member}": coil.twin_photo for member in ("back", "plain")}
    photos = [Photo(at(o, a), o, View(a)) for o, at in shown.items() for a in range(0, 360, 10)]
    episodes = [
        coil.ring_episode(o, np.random.default_rng(seed), lambda a, o=o: shown[o](o, a))
        for seed, o in enumerate(list(shown) * 12)
    ]
    found = {kind: _both_ways(_enroll(photos, 3, kind), episodes) for kind in _COVARIANCES}
    _steps_table(page, "figure-8b-coil", found, list(shown)[-2:])


def toys(page: Page) -> None:
    """Figure 11."""
    studio, elevations = Studio(standins.toys(), field=104), (0, 20, 40)
    photos = studio.photos(30, elevations, repeats=8, stray=5)
    episodes = _near_learned_poses(studio, 12, 30, (-4.5, -1.5, 1.5, 4.5), elevations)
    found = {k: _both_ways(_enroll(photos, k, "isotropic"), episodes) for k in _FIGURE_11}
    _rates_table(page, "figure-11", found)
    with page.plot("toys", 2, 3, (11, 5.6)) as grid:
        views = np.arange(1, STEPS + 1)
        for (rate, entropy), (dimensions, tracks) in zip(grid.T, found.items(), strict=True):
            for way, each in tracks.items():
                rate.plot(views, 100 * each.right.mean(axis=0), color=_PLANNERS[way][1], label=way)
                entropy.plot(views, each.entropy.mean(axis=0), color=_PLANNERS[way][1])
            published = [int(text[:2]) for text in _FIGURE_11[dimensions]]
            rate.plot([1, STEPS], published, "x", color=GRAY, label="paper")
            rate.set(title=f"{dimensions} dimensions: right, %", ylim=(20, 102), xticks=views[::2])
            entropy.set(title="entropy", xlabel="views", ylim=0, xticks=views[::2])
        grid[0, 0].legend()


def eth(page: Page) -> None:
    """Figure 11 on photos: 15 objects of ETH-80, tested between the enrolled views."""
    scene = scenes.get("hemisphere")
    labels = scenes.scene.pick(scene.objects, 15, "figure 11")
    photos = [photo for photo in scene.sources() if photo.label in labels]
    episodes = [episode for episode in scene.episodes(160) if episode.label in labels]
    found = {k: _both_ways(_enroll(photos, k, "isotropic"), episodes) for k in _FIGURE_11}
    _rates_table(page, "figure-11-eth", found)


def _rates_table(page: Page, name: str, found: dict[int, dict[str, Tracks]]) -> None:
    after = (1, 2, 3, 6, STEPS)
    rows = [
        [k, way, len(each.labels), *(percent(each.right[:, n - 1]) for n in after), *_FIGURE_11[k]]
        for k, tracks in found.items()
        for way, each in tracks.items()
    ]
    header = ["Dimensions", "Moves", "Runs", "1 view", *after[1:], "Paper, 1 view", "Paper, 15"]
    page.table(name, header, rows)


def absence(page: Page) -> None:
    """Section 8.3: the block without the marker, under both fusions."""
    rows, views = [], 8
    shapes = {"oblong (2 like sides)": 64, "square (4 like sides)": 40}
    fusions = {"factored": ("equations 5 to 7", ORANGE), "grid": ("joint", BLUE)}
    with page.plot("absence", 1, 2, (10, 3.6)) as panels:
        for axes, (shape, length) in zip(panels, shapes.items(), strict=True):
            studio = Studio(standins.blocks(length), field=100)
            model = _enroll(studio.photos(10, [20], repeats=10, stray=5), 3, "isotropic")
            episodes = _near_learned_poses(studio, 40, 10, (-3, 3), [20])
            tracks = {name: track(model, episodes, views, fusion=name) for name in fusions}
            for (name, each), label in product(tracks.items(), studio.labels):
                own, (title, color) = each.labels == label, fusions[name]
                style = "-" if label == "plain" else ":"
                truth = each.truth[own].mean(axis=0)
                axes.plot(range(1, views + 1), truth, style, color=color, label=f"{label}, {title}")
                sure = (each.entropy[own] < 0.2) * each.right[own]
                rows.append([shape, label, title, *(percent(sure[:, n - 1]) for n in (2, 4, 8))])
            axes.set(title=f"{shape}: mean P(true object)", xlabel="views", ylim=(0.45, 1.02))
        panels[0].legend()
    header = ["Block", "Shown", "Fusion", "Right with entropy under 0.2: 2 views", 4, 8]
    page.table("section-8-3", header, rows)


EXPERIMENTS = {"cars": cars, "coil": coil_cars, "toys": toys, "eth": eth, "absence": absence}
