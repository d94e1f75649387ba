"""Align each close photo of `training.examples` with its own mesh and with near misses."""

from __future__ import annotations

import argparse
from pathlib import Path

import cv2
import numpy as np

from nextview.features.surface import MAP_SIDE, SIDE, Region, layers_of
from nextview.geometry.crop_pose import CropPose
from nextview.imaging.canvas import Window
from nextview.meshes.align import Target
from nextview.meshes.cascade import proposed, refined
from nextview.meshes.proposals import Proposals, TemplateIndex
from nextview.meshes.templates import Templates
from nextview.meshes.verifier import drawn_layers, seen_layers
from nextview.render.shape import Shape
from nextview.render.surface import LAYERS, MASK
from training.examples import SHARD, TOKEN_SCALE, recipe
from training.shapes import Recipe

SIBLINGS, OTHERS = 4, 3
_STRANGERS = 600
_UNIT = np.eye(3)[None]


def shape_of(made: Recipe) -> Shape:
    return Shape.of(made.mesh())


def visible_difference(truth: np.ndarray, drawn: np.ndarray, free: np.ndarray) -> np.ndarray:
    """From 0 to 1 at each place: what a shift of one pixel does not explain, either way round."""
    window, excess = np.ones((3, 3), np.uint8), np.zeros_like(truth)
    for one, other in (truth, drawn), (drawn, truth):
        excess = np.maximum(
            excess, np.maximum(one - cv2.dilate(other, window), cv2.erode(other, window) - one)
        )
    return ((excess.max(axis=2) - 0.3) / 0.3).clip(0, 1) * free


def trial(
    number: int, arrays: dict[str, np.ndarray], strangers: list[Shape], index: TemplateIndex
) -> dict[str, np.ndarray] | None:
    rng, made = np.random.default_rng([2, number]), recipe(number)
    true, known = CropPose.unpacked(arrays["placing"]), arrays["truth"].astype(np.float32) / 127
    central, rgb = known[..., LAYERS], np.array(arrays["rgb"])
    if true.scale < 0.55 or central.sum() < 200:
        return None
    roots = arrays["tokens"].astype(np.float32) / TOKEN_SCALE
    tokens, flat = (
        roots * np.abs(roots),
        (rgb == rgb[0, 0]).all(axis=2) | (rgb == rgb[-1, -1]).all(axis=2),
    )
    inside = np.outer(~flat.all(axis=1), ~flat.all(axis=0))[::2, ::2].astype(np.float32)
    own = shape_of(made)

    def start(shape: Shape) -> CropPose:
        x, y, _ = true.rotation @ shape.center + (true.x, true.y, 0)
        return true._replace(
            x=x / shape.diameter, y=y / shape.diameter, scale=true.scale * shape.diameter
        )

    truth = own.drawn(start(own), MAP_SIDE)
    if (central * (1 - truth[..., MASK])).sum() > 0.03 * central.sum():
        return None  # What was left out of the CAD file held the part together.
    # Flat rows are padding only if they hide something; a cut-out on white has them too.
    if (truth[..., MASK] * (1 - inside)).sum() < 1 and rng.random() < 0.5:
        inside[:] = 1
    region = Region(Window(0, 0, SIDE), rgb, inside, layers_of(rgb, tokens))
    free = inside * (cv2.dilate(truth[..., MASK] - central, np.ones((3, 3))) < 0.5)
    target, perfect = Target.of(region), Target(truth, np.repeat(free[..., None], LAYERS, axis=2))

    def settled(shape: Shape, crop_pose: CropPose, on: Target) -> CropPose:
        for level, steps in (2, 5), (1, 5), (0, 4):
            crop_pose = on.align(shape, crop_pose, level, steps)[0]
        return crop_pose

    fits = [(own, settled(own, start(own), target))]
    for _ in range(SIBLINGS):
        sibling = made.sibling(rng)
        shape = shape_of(sibling.sibling(rng) if rng.random() < 0.25 else sibling)
        fits.append((shape, settled(shape, start(shape), target)))
    proposals = Proposals(index, target.levels[1][0])
    starts = proposed(proposals, lambda _: _UNIT)
    starts = [starts[i] for i in sorted({0, *rng.choice(len(starts), 11).tolist()})]
    others = refined(target, starts, strangers.__getitem__, lambda _: _UNIT, most=OTHERS - 1)
    fits += [(strangers[fit.shape], fit.crop_pose) for fit in (others * OTHERS)[: OTHERS - 1]]
    axis = np.diag(2.0 * (np.arange(3) == rng.integers(3)) - 1)
    fits.append((own, settled(own, start(own)._replace(rotation=true.rotation @ axis), target)))

    differs = [np.zeros_like(free)]
    for shape, crop_pose in fits[1:]:
        exact = perfect.align(shape, crop_pose, 0, 5)[0]
        differs.append(visible_difference(truth, shape.drawn(exact, MAP_SIDE), free))
    coarse = np.reshape(differs, (len(fits), MAP_SIDE // 4, 4, -1, 4)).sum(axis=(2, 4))
    return {
        "seen": np.rint(127 * seen_layers(region)).astype(np.int8),
        "drawn": np.rint(127 * np.array([drawn_layers(*fit) for fit in fits])).astype(np.int8),
        "differs": coarse.astype(np.float16),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="what training.examples wrote")
    parser.add_argument("--shards", type=int, default=110)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    rng = np.random.default_rng(3)
    strangers = [shape_of(Recipe.random(rng)) for _ in range(_STRANGERS)]
    index = TemplateIndex([Templates.of(shape) for shape in strangers])
    # The last shards come first: the surface network has seen them least.
    for path in sorted(args.folder.glob("*-tokens.npy"), reverse=True)[: args.shards]:
        shard = path.name[:4]
        if (args.folder / f"{shard}-differs.npy").exists():
            continue
        arrays = {
            name: np.load(args.folder / f"{shard}-{name}.npy")
            for name in ("rgb", "tokens", "truth", "placing")
        }
        rows = ({name: array[row] for name, array in arrays.items()} for row in range(SHARD))
        found = (
            trial(int(shard) * SHARD + row, each, strangers, index) for row, each in enumerate(rows)
        )
        trials = [each for each in found if each]
        for name in trials[0]:
            np.save(args.folder / f"{shard}-{name}.npy", np.array([each[name] for each in trials]))


if __name__ == "__main__":
    main()
