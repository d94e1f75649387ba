"""Render photos and keep them with the pretrained network's tokens, a shard to a file."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from functools import cache
from multiprocessing import Process
from pathlib import Path

import cv2
import numpy as np
import torch
from transformers import AutoModel

from nextview.features.backbone import BLOCKS, MEAN, REGISTERS, SPREAD
from nextview.features.weights import REPOSITORY
from nextview.render.mesh import Mesh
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


@cache
def _backbone() -> torch.nn.Module:
    network = AutoModel.from_pretrained(REPOSITORY).eval().bfloat16()
    del network.encoder.layer[BLOCKS[-1] :]
    return network


@torch.inference_mode()
def tokens_of(rgb: np.ndarray) -> np.ndarray:
    """(photos, 16, 16, channels), as `nextview.features.backbone` gives them, in bfloat16."""
    pixels = torch.from_numpy((rgb - MEAN) / SPREAD).permute(0, 3, 1, 2).bfloat16()
    states = _backbone()(pixels, output_hidden_states=True).hidden_states
    kept = [torch.layer_norm(states[b][:, 1 + REGISTERS :].float(), (384,)) for b in BLOCKS]
    return torch.cat(kept, dim=2).reshape(len(rgb), 16, 16, -1).numpy()


def write_shard(folder: Path, index: int) -> None:
    mesh_of = cache(lambda number: recipe(number).mesh(as_made=True))
    shots = [shot(index * SHARD + offset, mesh_of) for offset in range(SHARD)]
    rgb = np.array([each.rgb for each in shots])
    tokens = np.concatenate([tokens_of(batch) for batch in np.split(rgb, SHARD // 4)])
    truth = np.array([np.dstack([each.surface, each.central]) for each in shots])
    arrays = {
        "rgb": rgb,
        "truth": np.rint(127 * truth).astype(np.int8),
        "placing": np.array([each.placing.packed() for each in shots]),
        "tokens": np.rint(np.sign(tokens) * np.sqrt(np.abs(tokens)) * TOKEN_SCALE).astype(np.int8),
    }
    for name, array in arrays.items():
        np.save(folder / f"draft-{index}.npy", array)
        (folder / f"draft-{index}.npy").replace(folder / f"{index:04}-{name}.npy")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--shards", type=int, default=215)
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    cv2.setNumThreads(1)
    for index in range(args.shards):
        if not (args.folder / f"{index:04}-tokens.npy").exists():
            # manifold3d crashes on a rare recipe, which must cost no more than its shard.
            (worker := Process(target=write_shard, args=(args.folder, index))).start()
            worker.join()
