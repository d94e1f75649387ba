"""CAD files and scans, with the faces that they are likely to rest on."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.errors import OptionError, SourceError
from nextview.geometry.view import View
from nextview.render.mesh import Mesh
from nextview.sources.mesh_units import METERS

ELEVATIONS = (15.0, 27.5, 40.0, 52.5, 65.0)

AXES = {f"{sign}{name}": float(f"{sign}1") * np.eye(3)["xyz".index(name)]
        for name in "xyz" for sign in "+-"}  # fmt: skip
_TEXELS = 384
"""Across the object. Finer textures would shimmer between views."""
_PALE = 90
"""CAD programs' default colors are grays and pale blues, whose channels differ by less."""


@dataclass(frozen=True)
class MeshOptions:
    """How meshes are read and rendered. `None` takes the default."""

    elevations: Sequence[float] | None = None
    """The camera heights that a rig can take, in degrees."""
    faces: str | int | None = None
    """One of "resting" (the default), "modeled", or the largest number of resting faces."""
    units: str | None = None
    """mm, cm, m, in or ft, for the formats that state none, and for glTF that is not in meters."""
    up: str | None = None
    """The axis that points up as modeled, such as "y" or "-z". By default Y for glTF, else Z."""

    def __post_init__(self) -> None:
        if self.elevations is not None:
            given = np.ravel(np.array(self.elevations, dtype=object))
            elevations = {View(0, each).elevation for each in given}
            if not elevations or None in elevations:
                raise OptionError(f"elevations is {self.elevations!r}. Give one or more angles.")
            object.__setattr__(self, "elevations", tuple(sorted(map(float, set(given)))))
        if str(self.faces).isdecimal() and int(str(self.faces)) > 0:
            object.__setattr__(self, "faces", int(str(self.faces)))
        elif self.faces not in (None, "resting", "modeled"):
            raise OptionError(
                f'faces is {self.faces!r}. Give "resting", "modeled", or a number from 1 up.'
            )
        if self.units not in (None, *METERS):
            raise OptionError(f"units is {self.units!r}. Choose from {', '.join(METERS)}.")
        if self.up is not None:
            up = str(self.up).lower().rjust(2, "+")
            if up not in AXES:
                raise OptionError(f"up is {self.up!r}. Choose from x, y, z, -x, -y, -z.")
            object.__setattr__(self, "up", up)


class Resting(NamedTuple):
    name: str
    chance: float
    rotation: NDArray[np.float64]
    """From the mesh's axes to the table's."""


class Laid(NamedTuple):
    """A mesh in meters and in its file's own axes, and the ways that it lies on a table."""

    mesh: Mesh
    textured: bool
    faces: list[Resting]
    elevations: Sequence[float]
    notices: Sequence[str] = ()


def laid_mesh(path: Path, options: MeshOptions) -> Laid:
    # trimesh, SciPy and Numba take a second to import, which only meshes should cost.
    from nextview.sources.mesh_file import is_gltf, read_sized
    from nextview.sources.resting import DOWN, Face, laid_on, resting_faces

    suffix = path.suffix.lower()
    upright = laid_on(-AXES[options.up or ("+y" if is_gltf(path) else "+z")])
    read, notices = read_sized(path, options.units)
    mesh = _with_fitted_textures(read)
    if options.faces == "modeled":
        faces = [Face(DOWN, 1.0)]
    else:
        _check_solid(path, mesh)
        most = options.faces if isinstance(options.faces, int) else None
        faces = resting_faces(mesh.transformed(upright), most, str(path))
    return Laid(
        mesh,
        _is_textured(mesh, from_cad=suffix in (".step", ".stp", ".3mf")),
        [Resting(_face_name(f.down @ upright), f.chance, laid_on(f.down) @ upright) for f in faces],
        options.elevations or ELEVATIONS,
        notices,
    )


def _check_solid(path: Path, mesh: Mesh) -> None:
    spreads = np.linalg.svd(mesh.vertices - mesh.vertices.mean(axis=0), compute_uv=False)
    if len(mesh.vertices) < 4 or spreads[2] < 1e-6 * spreads[0]:
        raise SourceError(
            f"{path}: it has no thickness, so it has no resting faces. "
            'Export the solid, or use faces="modeled".'
        )


def _is_textured(mesh: Mesh, *, from_cad: bool) -> bool:
    """One color throughout is the program's and not the object's, if it is pale or from CAD."""
    color = mesh.colors[0, 0]
    plain = not mesh.textures and (mesh.colors == color).all()
    return not (plain and (from_cad or np.ptp(color) < _PALE))


def _with_fitted_textures(mesh: Mesh) -> Mesh:
    wanted = _TEXELS / mesh.diameter
    textures = []
    for slot, image in enumerate(mesh.textures):
        chosen = mesh.texture_index == slot
        a, b, c = mesh.vertices[mesh.triangles[chosen].T]
        area = np.linalg.norm(np.cross(b - a, c - a), axis=1).sum()
        height, width = image.shape[:2]
        texels = np.abs(np.linalg.det(np.diff(mesh.uv[chosen], axis=1))).sum() * height * width
        shrink = min(1.0, wanted * math.sqrt(area / max(texels, 1e-9)))
        size = (max(1, round(width * shrink)), max(1, round(height * shrink)))
        textures.append(np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA), np.uint8))
    return replace(mesh, textures=tuple(textures))


def _face_name(down: NDArray[np.float64]) -> str:
    """Such as "-Z down" or "+X down, 25° toward -Y", for a direction in the file's axes."""
    main, *others = np.argsort(-np.abs(down).round(6), kind="stable")
    axes = [f"{'-' if down[index] < 0 else '+'}{name}" for index, name in enumerate("XYZ")]
    tilts = {axes[i]: round(math.degrees(math.atan(abs(down[i] / down[main])))) for i in others}
    level = abs(down[main]) > math.cos(math.radians(2))
    leaning = [f"{tilt}° toward {axis}" for axis, tilt in tilts.items() if tilt and not level]
    return ", ".join([f"{axes[main]} down", *leaning])
