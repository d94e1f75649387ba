"""LINE-2D (Hinterstoisser et al. 2012) from OpenCV's contrib modules, on a BOP data set.

It is told that the objects stand upright, and how far away they may be.
"""

from __future__ import annotations

import subprocess
import tempfile
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.peers.environment import python_with
from benchmarks.scenes.scene import CACHE
from nextview.evaluation.bop import DataSet, label_of
from nextview.evaluation.poses import Prediction
from nextview.geometry.crop_pose import rolled
from nextview.geometry.rigid import pose_from, turned_to
from nextview.render.raster import SOFT_LIGHT, Camera, render
from nextview.render.shape import around
from nextview.sources.mesh_file import read_mesh

VERSION = 1
"""Raise it when the peer changes, so that its kept matches are found again."""
_OPENCV = "opencv-contrib-python-headless==5.1.0.95"
_VIEWS = np.array([view for view in around(200) if view[2, 2] < -0.05])
"""From above, about 14° apart."""
_VARIANTS = np.array(list(product(np.radians(range(-45, 46, 15)), 1 / np.geomspace(0.65, 1.4, 9))))
"""Each roll, and scale over that at a meter."""


def predictions(data: DataSet) -> list[Prediction]:
    """The best match of each object in each frame. They are kept, as they take minutes."""
    path = CACHE / "peers" / f"line-2d-{VERSION}-{data.folder.name}-{len(data.shots)}.npy"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        _match(data, path)
    found = []
    for frame, number, score, view, variant, x, y, seconds in np.load(path).tolist():
        shot, (roll, scale) = data.shots[int(frame)], _VARIANTS[int(variant)]
        ray = shot.camera.rays([(x, y)])[0]
        # Off the lens's axis, a thing looks larger than its distance says.
        place = ray / scale / ray[2] ** 1.5
        pose = pose_from(turned_to(ray) @ rolled(roll) @ _VIEWS[int(view)], place)
        found.append(Prediction(shot.scene, shot.image, int(number), score, pose, seconds))
    return found


def _match(data: DataSet, path: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        problem = Path(folder, "problem.npz")
        numbers = sorted({number for shot in data.shots for number in shot.targets})
        renders = {str(number): _renders(data, number) for number in numbers}
        frames = [str(shot.path) for shot in data.shots]
        np.savez(problem, frames=frames, numbers=numbers, variants=_VARIANTS, **renders)
        script = Path(__file__).with_name("line_2d_match.py")
        subprocess.run([python_with(_OPENCV), "-P", script, problem, path], check=True)


def _renders(data: DataSet, number: int) -> np.ndarray:
    """From a meter away."""
    mesh, focal = (
        read_mesh(data.folder / f"models/{label_of(number)}.ply", 0.001),
        data.shots[0].camera.fx,
    )
    side = int(2.2 * focal * np.linalg.norm(mesh.vertices, axis=1).max())
    cameras = (Camera(pose_from(view.T, -view[2]), focal, side) for view in _VIEWS)
    return np.array([render(mesh, camera, SOFT_LIGHT) for camera in cameras])
