"""A data set in BOP's format (Hodaň et al. 2020), and its two pose errors."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextview.errors import SourceError
from nextview.evaluation.bop_layout import Layout, is_bop
from nextview.geometry.intrinsics import Intrinsics
from nextview.geometry.rigid import inverse, pose_from, rotation_by
from nextview.imaging.read import read_image
from nextview.sources.mesh_file import read_mesh

__all__ = ["DataSet", "Pose", "Shot", "is_bop", "label_of"]

_LEAST_VISIBLE = 0.1
"""The share of an instance that must show for BOP to count it."""
_ROUND_STEPS = 315
"""As BOP's toolkit divides a continuous symmetry."""

Pose = NDArray[np.float64]


class Shot(NamedTuple):
    scene: int
    image: int
    path: Path
    camera: Intrinsics
    world_from_camera: Pose | None
    truths: dict[int, list[Pose]]
    """Of each object, the most visible first."""
    targets: dict[int, int]
    """How many of each count."""


class DataSet:
    def __init__(self, source: Path) -> None:
        self._layout = Layout.of(source)
        self.folder = self._layout.root
        self._vertices: dict[int, NDArray[np.float64]] = {}

    @cached_property
    def shots(self) -> list[Shot]:
        try:
            scenes = sorted(self._listed().items())
            shots = [shot for scene, images in scenes for shot in self._shots_of(scene, images)]
        except (KeyError, TypeError, ValueError) as error:
            raise SourceError(
                f"{self._layout.split}: an entry ({error}) is missing or not in BOP's format. "
                "Unpack the whole split with its true poses."
            ) from None
        if not any(shot.targets for shot in shots):
            raise SourceError(f"{self._layout.split}: it shows no objects. Name another split.")
        return shots

    def diameter(self, number: int) -> float:
        return float(self._infos[str(number)]["diameter"]) / 1000

    def errors(
        self, number: int, pose: Pose, truth: Pose, camera: Intrinsics
    ) -> tuple[float, float]:
        """MSSD in diameters, and MSPD in pixels."""
        if number not in self._vertices:
            path = self._models / f"{label_of(number)}.ply"
            self._vertices[number] = read_mesh(path, 0.001).vertices
        vertices, errors = self._vertices[number], []
        own = vertices @ pose[:3, :3].T + pose[:3, 3]
        for each in truth @ self._symmetries(number):
            true = vertices @ each[:3, :3].T + each[:3, 3]
            apart = own - true, camera.project(own) - camera.project(true)
            errors.append([np.linalg.norm(each, axis=1).max() for each in apart])
        surface, projected = np.min(errors, axis=0).tolist()
        return surface / self.diameter(number), projected

    def _symmetries(self, number: int) -> NDArray[np.float64]:
        info, turns = self._infos[str(number)], []
        flips = [np.eye(4), *(np.reshape(m, (4, 4)) for m in info.get("symmetries_discrete", []))]
        for each in info.get("symmetries_continuous", []):
            for step in range(_ROUND_STEPS):
                turn = rotation_by(np.array(each["axis"]) * (2 * np.pi * step / _ROUND_STEPS))
                turns.append(pose_from(turn, each["offset"] - turn @ each["offset"]))
        both = np.array([turn @ flip for flip in flips for turn in turns or [np.eye(4)]])
        both[:, :3, 3] /= 1000
        return both

    @cached_property
    def _models(self) -> Path:
        return self._layout.models()

    @cached_property
    def _infos(self) -> Any:
        return _json(self._models / "models_info.json")

    def _listed(self) -> dict[int, dict[int, dict[int, int]]]:
        """By scene and image, how many of each object count. What is empty is left to the truth."""
        if (file := self._layout.targets()) is None:
            return {scene: {} for scene in self._layout.scenes()}
        listed: dict[int, dict[int, dict[int, int]]] = defaultdict(dict)
        for each in _json(file):
            counts = listed[each["scene_id"]].setdefault(each["im_id"], {})
            if "obj_id" in each:  # The list of 2024 names only the images.
                counts[each["obj_id"]] = each["inst_count"]
        return listed

    def _shots_of(self, scene: int, listed: dict[int, dict[int, int]]) -> Iterator[Shot]:
        cameras, poses, infos = (
            _json(self._layout.scene_file(scene, kind)) for kind in ("camera", "gt", "gt_info")
        )
        for image in sorted(listed or map(int, poses)):
            camera, truths = cameras[str(image)], defaultdict(list)
            pairs = list(zip(poses[str(image)], infos[str(image)], strict=True))
            for pose, _ in sorted(pairs, key=lambda pair: -pair[1]["visib_fract"]):
                truths[pose["obj_id"]].append(_pose(pose["cam_R_m2c"], pose["cam_t_m2c"]))
            targets = listed.get(image) or Counter(
                pose["obj_id"] for pose, info in pairs if info["visib_fract"] >= _LEAST_VISIBLE
            )
            if any(len(truths[number]) < count for number, count in targets.items()):
                raise ValueError(f"a true pose in image {image} of scene {scene}")
            if "cam_model" in camera and "cam_K" not in camera:
                raise SourceError(
                    f"{self._layout.scene_file(scene, 'camera')}: it has a cam_model, as for a "
                    "fisheye lens. Undistort the images, and give their cam_K."
                )
            fx, _, cx, _, fy, cy, *_ = camera["cam_K"]
            place = (
                inverse(_pose(camera["cam_R_w2c"], camera["cam_t_w2c"]))
                if "cam_R_w2c" in camera
                else None
            )
            path = self._layout.image(scene, image)
            lens = Intrinsics(fx, fy, cx, cy, size=read_image(path, longest=16).full_size)
            yield Shot(scene, image, path, lens, place, truths, dict(targets))


def label_of(number: int) -> str:
    return f"obj_{number:06}"


def _pose(rotation: Sequence[float], millimeters: Sequence[float]) -> Pose:
    return pose_from(np.reshape(rotation, (3, 3)), np.divide(millimeters, 1000))


def _json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise SourceError(f"{path}: cannot be read ({error}). Unpack the data set again.") from None
