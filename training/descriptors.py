"""Fit the projection that makes a place on a part the same in a photo and in its template."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from scipy.linalg import eigh
from scipy.spatial.transform import Rotation

from nextview.features.backbone import PATCH
from nextview.features.descriptors import DIMENSIONS, FILE
from nextview.features.network import tokens_of
from nextview.geometry.crop_pose import CropPose
from nextview.meshes.clutter.patch_templates import PatchTemplate
from nextview.render.shape import Shape
from nextview.render.surface import LAYERS
from training import shards
from training.examples import SHARD, recipe

_GRID, _RIDGE, _WHITENING = 12, 1.0, 0.25


def pairs(folder: Path, shard: int) -> Iterator[np.ndarray]:
    """For each photo, (places, channels): its token and then the template's, from near by."""
    arrays = shards.read(folder, shard)
    rgbs, truths, crop_poses = (np.array(arrays[name]) for name in ("rgb", "truth", "crop_pose"))
    for row, (rgb, truth, crop_pose) in enumerate(zip(rgbs, truths, crop_poses, strict=True)):
        number, own = shard * SHARD + row, truth[..., LAYERS] > 64
        if own.mean() < 0.04:
            continue
        rng, true = np.random.default_rng([4, number]), CropPose.unpacked(crop_pose)
        shape = Shape.of(recipe(number).mesh())
        if rng.random() < 0.65:
            color = np.quantile(rgb[::2, ::2][own], 0.65, axis=0)
            color = color * np.exp(rng.normal(0.15, 0.25) + rng.normal(0, 0.07, 3))
            shape = replace(shape, paint=color.clip(5, 255).astype(np.uint8).reshape(1, 1, 1, 3))
        turn = Rotation.from_rotvec(rng.normal(0, 0.2, 3)).as_matrix()
        template = PatchTemplate.of(shape, turn @ true.rotation)
        places = true.project(shape.center + shape.diameter * template.points)
        near = cv2.dilate(own.view(np.uint8), np.ones((5, 5), np.uint8))
        columns, rows = (places * len(own)).astype(int).clip(0, len(own) - 1).T
        # Tokens know their place, so the part must not always be in the middle.
        shrink = rng.uniform(0.5, 1.05)
        corner = (1 - shrink) / 2 + rng.uniform(-1, 1, 2) * (0.6 - 0.45 * shrink)
        pasting, photo = (
            np.column_stack([np.eye(2) * shrink, corner * len(rgb)]),
            rgbs[row - 1].copy(),
        )
        cv2.warpAffine(rgb, pasting, rgb.shape[:2], photo, borderMode=cv2.BORDER_TRANSPARENT)
        photo = cv2.resize(photo, (_GRID * PATCH,) * 2, interpolation=cv2.INTER_AREA)
        cells = np.floor((corner + shrink * places) * _GRID).astype(int)
        seen = (near[rows, columns] > 0) & ((cells >= 0) & (cells < _GRID)).all(axis=1)
        drawn = tokens_of(template.rgb, rough=True)[template.on_mesh]
        yield np.hstack([tokens_of(photo, rough=True)[cells[seen, 1], cells[seen, 0]], drawn[seen]])


def fitted(tokens: np.ndarray) -> np.ndarray:
    """The two means, then the basis."""
    means = tokens.mean(axis=0)
    photos, drawn = np.hsplit(tokens - means, 2)
    shared, apart = photos.T @ drawn / len(tokens), photos - drawn
    noise = apart.T @ apart / len(tokens) + _RIDGE * np.eye(len(shared))
    ratios, axes = (each[..., -DIMENSIONS:] for each in eigh((shared + shared.T) / 2, noise))
    return np.column_stack([*np.split(means, 2), axes * ratios**-_WHITENING])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="what training.examples wrote")
    parser.add_argument("--shards", type=int, default=8, help="from the last, which are crowded")
    args = parser.parse_args()
    last = shards.finished(args.folder)[-args.shards :]
    found = np.concatenate([each for shard in last for each in pairs(args.folder, shard)])
    np.save(shards.output(args.folder, FILE.name), fitted(found).astype(np.float16))
