"""Parts from their meshes, in whole frames of a robot's camera."""

from __future__ import annotations

import json
from collections.abc import Container

import numpy as np

import nextview
from benchmarks.scenes.scene import data_folder
from benchmarks.sets.form import Box, Part, Setup, Trial
from nextview.sources.mesh_file import read_mesh


def load(name: str, with_unboxed: Container[str] = ()) -> list[Setup]:
    folder = data_folder(f"sets/cad/{name}")
    truth = json.loads((folder / "truth.json").read_text())
    (fx, _, cx), (_, fy, cy), _ = truth["K"]
    camera, files = nextview.Intrinsics(fx, fy, cx, cy), sorted((folder / "cad").iterdir())
    vertices = {file.stem: read_mesh(file, 1).vertices for file in files}

    def part(label: str, box: list | None = None, pose: list | None = None) -> Part:
        return Part(label, tuple(box) if box else box_of(vertices[label], np.array(pose), camera))

    trials = [
        Trial(
            [folder / "test" / file],
            [part(**each) for each in parts],
            camera=camera,
            has_unboxed=file in with_unboxed,
        )
        for file, parts in sorted(truth["frames"].items())
    ]
    return [Setup("meshes", files, trials, finds=True)]


def t_less() -> list[Setup]:
    """One part a frame has a box. These frames were model-labelled as showing a second one."""
    return load("t-less", ["019.jpg", "020.jpg"])


def box_of(
    vertices: np.ndarray, camera_from_object: np.ndarray, camera: nextview.Intrinsics
) -> Box:
    pixels = camera.project(vertices @ camera_from_object[:3, :3].T + camera_from_object[:3, 3])
    return (*pixels.min(axis=0).tolist(), *pixels.max(axis=0).tolist())
