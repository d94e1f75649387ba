"""The models that every later release must open. `python -m tests.format_fixture` makes them.

A new format gets new files beside the old ones, which are never made again once released.
Release 2 also made `format-2-unordered`, and `format-2-swapped`, whose ring has the ell's shape.
"""

from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import trimesh

import nextview
from nextview.model.store import FORMAT
from nextview.render.mesh import Mesh
from nextview.render.parts import random_part
from nextview.render.primitives import box
from nextview.rigs.virtual import photographed

FOLDER = Path(__file__).with_name("fixtures")
PARTS = {"cam": random_part(0), "écrou": random_part(1)}
CAMERA = {"size": 72, "field": 110, "noise": 0}
GRAY = (128, 128, 128)
ELL = Mesh.join(
    [box(60, 20, 12, GRAY), box(14, 20, 40, GRAY).shifted(-23), box(10, 8, 20, GRAY).shifted(20, 6)]
)
"""Enrolled with `up="y"`, so that the file's axes are not the table's."""


def made(kind, folder):
    subjects = [photographed(mesh, label, 30, **CAMERA) for label, mesh in PARTS.items()]
    if kind == "-mesh":
        trimesh.Trimesh(ELL.vertices, ELL.triangles).export(folder / "ell.stl")
        sources = [subjects[0], folder / "ell.stl"]
        return nextview.enroll(sources, faces=2, elevations=[25], up="y", units="mm")
    return nextview.enroll(subjects, features="dinov2" if kind else "default")


if __name__ == "__main__":
    # Few dimensions keep the files small.
    with patch("nextview.turntable.eigenspace.DIMENSIONS", 32), TemporaryDirectory() as scratch:
        for kind in ("", "-mesh", "-dinov2")[: 3 if FORMAT == 1 else 2]:
            if not (path := FOLDER / f"format-{FORMAT}{kind}.nextview").exists():
                made(kind, Path(scratch)).save(path)
