"""The cluttered frames of LM-O. A third of its arrangements are held out."""

from __future__ import annotations

from dataclasses import replace
from functools import cache
from itertools import groupby
from pathlib import Path

from benchmarks.scenes.scene import data_folder
from benchmarks.sets import bricks, inspection
from benchmarks.sets.cad import box_of
from benchmarks.sets.form import Part, Setup, Trial, evenly, set_aside
from nextview.evaluation.bop import DataSet, label_of
from nextview.sources.mesh_file import read_mesh

_FEWEST_VIEWS, _BRICKS, _PHOTOS = 3, 40, 8


@cache
def data_set() -> DataSet:
    return DataSet(data_folder("lm-o"))


def load(views: int) -> list[Setup]:
    """Each frame alone, or the first frames of each arrangement with their cameras' poses."""
    data, files = data_set(), _meshes()
    vertices = {file.stem: read_mesh(file, 0.001).vertices for file in files}
    scenes = {f"{scene:06}": list(own) for scene, own in groupby(data.shots, lambda s: s.scene)}
    trials = []
    for scene, own in scenes.items():
        together = [own[:views]] if len(own) >= _FEWEST_VIEWS else []
        for shots in together if views > 1 else [[shot] for shot in own]:
            camera, held_out = shots[-1].camera, scene in set_aside(list(scenes))
            parts = [
                Part(label, box_of(vertices[label], pose, camera))
                for number, poses in shots[-1].truths.items()
                if (label := label_of(number)) in vertices
                for pose in poses
            ]
            places = [shot.world_from_camera for shot in shots] if views > 1 else None
            trials.append(Trial([shot.path for shot in shots], parts, held_out, camera, places))
    return [Setup("meshes", files, trials, finds=True)]


def mixed() -> list[Setup]:
    """With many bricks and a part from photos enrolled too. No frame shows any of those."""
    (plain,), (screws,) = load(1), inspection.screws(_PHOTOS)
    sources = [*plain.sources, *evenly(bricks.meshes(), _BRICKS), *screws.sources]
    return [replace(plain, name="mixed", sources=sources)]


def _meshes() -> list[Path]:
    return sorted((data_set().folder / "models").glob("*.ply"))
