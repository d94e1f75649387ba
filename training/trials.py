"""Render photos for the verifier, and align each with its own mesh and with near misses.

They have seeds of their own. On the photos that it learned from, the surface network is better
than it ever is in use, and a verifier would learn to trust it too much.
"""

from __future__ import annotations

import argparse
from dataclasses import replace
from enum import IntEnum
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from nextview.features.network import FITTED, Network, session_of, tokens_of
from nextview.features.surface import MAP_SIDE, SIDE, Region
from nextview.geometry.crop_pose import CropPose
from nextview.imaging.canvas import Window
from nextview.meshes.align import Target
from nextview.meshes.cascade import proposed, refined
from nextview.meshes.proposals import Proposals, TemplateIndex
from nextview.meshes.templates import Templates
from nextview.meshes.verifier import drawn_layers, seen_layers
from nextview.render.shape import Shape
from nextview.render.surface import LAYERS, MASK
from training import shards
from training.photos import Shot, photograph
from training.shapes import Recipe

SUBFOLDER = "trials"
SAME, DIFFERENT = 6.0, 24.0
"""Pixels of visible difference up to which two parts are the same, and from which they are not."""
NEAR_MISSES = {
    "other figures": Recipe.with_other_figures,
    "one missing": Recipe.with_one_missing,
    "mirrored": Recipe.mirrored,
    "shortened": Recipe.shortened,
    "sibling": Recipe.sibling,
}
FITS = ("own", *NEAR_MISSES, "stranger", "stranger", "turned over")
"""The meshes of every trial, in order."""
_PHOTOS, _FEWEST_PIXELS = 128, 200
_UNIT = np.eye(3)[None]
Fit = tuple[Shape, CropPose, float]


class Scene(IntEnum):
    PART = 0
    PAINTED = 1
    """The part's outline, flat on the table."""
    BACKDROP = 2
    """The piece of an empty table that looks most like a part."""


_SCENE_SHARES = 0.85, 0.1, 0.05


class Strangers:
    """Unrelated parts, of which the nearest to a photo are aligned with it."""

    def __init__(self, count: int) -> None:
        rng = np.random.default_rng(3)
        self._shapes = [Shape.of(Recipe.random(rng).mesh()) for _ in range(count)]
        self._index = TemplateIndex([Templates.of(shape) for shape in self._shapes])

    def fitted(self, target: Target, rng: Generator) -> list[Fit]:
        wanted = FITS.count("stranger")
        starts = proposed(Proposals(self._index, target.levels[1][0]), lambda _: _UNIT)
        starts = [starts[i] for i in sorted({0, *rng.choice(len(starts), 11).tolist()})]
        found = refined(target, starts, self._shapes.__getitem__, lambda _: _UNIT, most=wanted)
        return [(self._shapes[shape], *rest) for shape, *rest in (found * wanted)[:wanted]]


def family(rng: Generator) -> list[Recipe]:
    """The part to photograph, then its near misses."""
    usual = Recipe.random(rng)
    recipes = [usual, *(change(usual, rng) for change in NEAR_MISSES.values())]
    if rng.random() < 0.5:  # Or an odd mesh would be known to be wrong without a look at the photo.
        odd = rng.integers(1, len(recipes))
        recipes[0], recipes[odd] = recipes[odd], usual
    return recipes


def shot_of(made: Recipe, scene: Scene, rng: Generator) -> Shot:
    if scene == Scene.BACKDROP:
        return photograph([], rng, close=True, crowded=True)
    crowded = scene == Scene.PART and rng.random() < 0.25
    others = rng.integers(1, 7 if crowded else 4) * (crowded or rng.random() < 0.15)
    parts = [each.mesh(as_made=True) for each in (made, *map(Recipe.random, [rng] * others))]
    return photograph(parts, rng, close=True, crowded=crowded, flat=scene == Scene.PAINTED)


def visible_difference(truth: np.ndarray, drawn: np.ndarray, free: np.ndarray) -> np.ndarray:
    """From 0 to 1 at each place: what a shift of one pixel does not explain, either way round."""
    window, excess = np.ones((3, 3), np.uint8), np.zeros_like(truth)
    for one, other in (truth, drawn), (drawn, truth):
        excess = np.maximum(
            excess, np.maximum(one - cv2.dilate(other, window), cv2.erode(other, window) - one)
        )
    return ((excess.max(axis=2) - 0.3) / 0.3).clip(0, 1) * free


def region_of(rgb: np.ndarray, coverage: np.ndarray, surface: Network, rng: Generator) -> Region:
    plain = (rgb == rgb[0, 0]).all(axis=2) | (rgb == rgb[-1, -1]).all(axis=2)
    inside = np.outer(~plain.all(axis=1), ~plain.all(axis=0))[::2, ::2].astype(np.float32)
    # Plain rows are padding only if they hide something; a cut-out on white has them too.
    if (coverage * (1 - inside)).sum() < 1 and rng.random() < 0.5:
        inside[:] = 1
    inputs = {"rgb": rgb.astype(np.float32), "tokens": tokens_of(rgb)}
    planes = {name: array.transpose(2, 0, 1)[None] for name, array in inputs.items()}
    return Region(Window(0, 0, SIDE), rgb, inside, surface.run(None, planes)[0][0])


def overrated(region: Region, rng: Generator) -> Region:
    """As if some of it were a part. The surface network errs so too rarely to wait for it."""
    layers, share = region.layers.copy(), rng.uniform(0.15, 0.4)
    for logits in layers[0], layers[6]:
        logits[:] = 4 * (logits - min(np.quantile(logits, 1 - share), 0))
    return replace(region, layers=layers)


def laid(shape: Shape, true: CropPose) -> CropPose:
    """From the pose of a mesh to that of its shape, which has another center and diameter."""
    x, y, _ = true.rotation @ shape.center + (true.x, true.y, 0)
    return true._replace(
        x=x / shape.diameter, y=y / shape.diameter, scale=true.scale * shape.diameter
    )


def settled(shape: Shape, crop_pose: CropPose, target: Target) -> Fit:
    for level, steps in (2, 5), (1, 5), (0, 4):
        crop_pose, cost = target.align(shape, crop_pose, level, steps)
    return shape, crop_pose, cost


def trial(number: int, strangers: Strangers, surface: Network) -> shards.Arrays | None:
    """None if the photo shows too little."""
    rng = np.random.default_rng([2, number])
    scene, (made, *misses) = Scene(rng.choice(len(Scene), p=_SCENE_SHARES)), family(rng)
    shot, own = shot_of(made, scene, rng), Shape.of(made.mesh())
    true, truth = shot.crop_pose, shot.surface * (shot.central > 0)[..., None]
    if scene != Scene.BACKDROP and (true.scale < 0.55 or shot.central.sum() < _FEWEST_PIXELS):
        return None
    if scene == Scene.PART:
        truth = own.drawn(laid(own, true), MAP_SIDE)
        if (shot.central * (1 - truth[..., MASK])).sum() > 0.03 * shot.central.sum():
            return None  # What was left out of the CAD file held the part together.
    region = region_of(shot.rgb, truth[..., MASK], surface, rng)
    region = overrated(region, rng) if scene == Scene.BACKDROP else region
    if region.central.sum() < _FEWEST_PIXELS:
        return None

    target = Target.of(region)
    shapes = [own, *(Shape.of(each.mesh()) for each in misses)]
    fits = [settled(shape, laid(shape, true), target) for shape in shapes]
    fits += strangers.fitted(target, rng)
    axis = np.diag(2.0 * (np.arange(3) == rng.integers(3)) - 1)
    fits.append(settled(own, laid(own, true)._replace(rotation=true.rotation @ axis), target))

    free = region.inside * (cv2.dilate(truth[..., MASK] - shot.central, np.ones((3, 3))) < 0.5)
    perfect = Target(truth, np.repeat(free[..., None], LAYERS, axis=2))
    differs = [np.zeros_like(free)] if scene == Scene.PART else []
    for shape, crop_pose, _ in fits[len(differs) :]:
        if scene == Scene.PART:  # A poor alignment is no difference between two parts.
            crop_pose = perfect.align(shape, crop_pose, 0, 5)[0]
        differs.append(visible_difference(truth, shape.drawn(crop_pose, MAP_SIDE), free))
    coarse = np.reshape(differs, (len(fits), MAP_SIDE // 4, 4, -1, 4)).sum(axis=(2, 4))
    return {
        "seen": np.rint(127 * seen_layers(region)).astype(np.int8),
        "drawn": np.rint(127 * np.array([drawn_layers(*fit[:2]) for fit in fits])).astype(np.int8),
        "differs": coarse.astype(np.float16),
        "costs": np.array([cost for *_, cost in fits], np.float32),
        "scene": np.array(scene, np.int8),
    }


def shard(strangers: Strangers, surface_file: Path, index: int) -> shards.Arrays:
    cv2.setNumThreads(1)
    surface = session_of(surface_file.read_bytes(), {})
    found = (trial(index * _PHOTOS + row, strangers, surface) for row in range(_PHOTOS))
    trials = [each for each in found if each]
    return {name: np.array([each[name] for each in trials]) for name in trials[0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the run's")
    parser.add_argument("--shards", type=int, default=200)
    parser.add_argument("--strangers", type=int, default=600)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    new = shards.output(args.folder, "surface.onnx")
    surface_file = new if new.exists() else FITTED / new.name
    print(f"Surfaces are predicted by {surface_file}.", flush=True)
    make = partial(shard, Strangers(args.strangers), surface_file)
    shards.write_missing(args.folder / SUBFOLDER, range(args.shards), make)


if __name__ == "__main__":
    main()
