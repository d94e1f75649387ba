"""Render photos and keep them with the pretrained network's tokens, a shard to a file."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from nextview.features.network import tokens_of
from nextview.render.mesh import Mesh
from training import shards
from training.photos import Shot, photograph
from training.shapes import Recipe

SHARD, FIRST_CROWDED = 256, 184
TOKEN_SCALE = 28
"""Tokens are kept as bytes of their signed roots, which spares their few large channels."""


def shot(number: int, mesh_of: Callable[[int], Mesh]) -> Shot:
    rng = np.random.default_rng([1, number])
    if number // SHARD >= FIRST_CROWDED:
        others = number // SHARD * SHARD + rng.integers(SHARD, size=rng.integers(1, 10))
        return photograph([mesh_of(n) for n in (number, *others)], rng, close=True, crowded=True)
    close = rng.random() < 0.73
    others = rng.integers(1, 5 if close else 14) * (rng.random() < (0.2 if close else 0.35))
    # Neighbors come from this shard, whose meshes are at hand.
    numbers = [number, *(number // SHARD * SHARD + rng.integers(SHARD, size=others))]
    if rng.random() < 0.3:
        numbers = [number] * len(numbers)
    empty = rng.random() < (0.01 if close else 0.12)
    return photograph([] if empty else [mesh_of(n) for n in numbers], rng, close=close)


def recipe(number: int) -> Recipe:
    return Recipe.random(np.random.default_rng([0, number]))


def shard(index: int) -> shards.Arrays:
    cv2.setNumThreads(1)
    mesh_of = cache(lambda number: recipe(number).mesh(as_made=True))
    shots = [shot(index * SHARD + offset, mesh_of) for offset in range(SHARD)]
    rgb = np.array([each.rgb for each in shots])
    tokens = np.array([tokens_of(each) for each in rgb])
    truth = np.array([np.dstack([each.surface, each.central]) for each in shots])
    return {
        "rgb": rgb,
        "truth": np.rint(127 * truth).astype(np.int8),
        "crop_pose": np.array([each.crop_pose.packed() for each in shots]),
        "tokens": np.rint(np.sign(tokens) * np.sqrt(np.abs(tokens)) * TOKEN_SCALE).astype(np.int8),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--shards", type=int, default=215)
    args = parser.parse_args()
    shards.write_missing(args.folder, range(args.shards), shard)
