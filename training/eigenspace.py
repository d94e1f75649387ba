"""Fit the eigenspaces of the meshes' templates and of the photos' patches."""

import argparse
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from nextview.features import patches
from nextview.features.backbone import WIDTH
from nextview.meshes import templates
from nextview.render.shape import Shape
from training.examples import TOKEN_SCALE
from training.shapes import Recipe
from training.shards import output


def of_templates() -> np.ndarray:
    rng, vectors = np.random.default_rng(0), []
    for _ in range(300):
        mesh = Recipe.random(rng).mesh().transformed(Rotation.random(rng=rng).as_matrix())
        vectors += [vector for vector, _, _ in templates.drawings_of(Shape.of(mesh))][::4]
    return np.linalg.eigh(np.cov(np.concatenate(vectors).T))[1][:, : -templates.DIMENSIONS - 1 : -1]


def of_patches(folder: Path) -> np.ndarray:
    """The mean, then the basis."""
    found = []
    for shard in range(6):
        on_part = np.load(folder / f"{shard:04}-truth.npy")[:, 3::7, 3::7, 0] > 0
        roots = np.load(folder / f"{shard:04}-tokens.npy")[on_part][:, -WIDTH:] / TOKEN_SCALE
        found.append(roots * np.abs(roots))
    tokens = np.concatenate(found)
    variances, axes = (
        each[..., -patches.DIMENSIONS :] for each in np.linalg.eigh(np.cov(tokens.T))
    )
    return np.column_stack([tokens.mean(axis=0), axes / np.sqrt(variances + variances[0])])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="what training.examples wrote")
    folder = parser.parse_args().folder
    np.save(output(folder, "patches.npy"), of_patches(folder).astype(np.float16))
    np.save(output(folder, "templates.npy"), of_templates().astype(np.float16))
