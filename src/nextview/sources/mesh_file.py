"""Reading and writing mesh files."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import trimesh
from PIL import Image

from nextview.errors import NextviewError, SourceError
from nextview.imaging.color import linear_from_srgb
from nextview.render.mesh import UNTEXTURED, Mesh, unique_rows
from nextview.sources.mesh_formats import glb, obj, ply, step, stl, three_mf
from nextview.sources.mesh_formats.source import EXPORT_AGAIN, Source
from nextview.sources.mesh_units import METERS, gltf_unit, unstated_unit

MAX_BYTES = 500_000_000
MAX_TRIANGLES = 5_000_000

_FORMATS = {"stl": stl, "obj": obj, "ply": ply, "glb": glb, "3mf": three_mf}
_FORMATS |= {"gltf": glb, "step": step, "stp": step}


class Sized(NamedTuple):
    mesh: Mesh
    notices: tuple[str, ...] = ()
    """That its unit was guessed."""


def read_mesh(path: Path, meters_per_unit: float = 1.0) -> Mesh:
    """For a file whose unit is known. `meters_per_unit` is for the formats that state none."""
    mesh, stated_unit = _read(path)
    return mesh.transformed(np.eye(3) * (stated_unit or meters_per_unit))


def read_sized(path: Path, units: str | None) -> Sized:
    """For a user's file, in meters."""
    mesh, meters = _read(path)
    if meters is not None:
        return Sized(mesh.transformed(np.eye(3) * meters))
    unit = (gltf_unit if is_gltf(path) else unstated_unit)(_length(mesh), units)
    notices = (f"{path}: {unit.doubt}",) if unit.doubt else ()
    return Sized(mesh.transformed(np.eye(3) * METERS[unit.name]), notices)


def is_gltf(path: Path) -> bool:
    return _FORMATS.get(path.suffix.lower()[1:]) is glb


def _length(mesh: Mesh) -> float:
    return float(np.ptp(mesh.vertices, axis=0).max())


def _read(path: Path) -> tuple[Mesh, float | None]:
    """All bodies as one mesh, in the file's own axes and unit; and that unit, if it is stated."""
    form, source = path.suffix.lower()[1:], Source(path, MAX_BYTES, MAX_TRIANGLES)
    if form not in _FORMATS:
        raise source.refusal("this is no mesh format. Give STL, OBJ, PLY, glTF, GLB, 3MF or STEP.")
    if _FORMATS[form] is step and find_spec("cascadio") is None:
        raise source.refusal(
            'STEP needs an extra. Run pip install "nextview[step]", or export it as STL.'
        )
    try:
        source.check_bytes(path.stat().st_size)
        bodies, stated_unit = _FORMATS[form].read(source)
    except (NextviewError, MemoryError, ImportError):
        raise
    except Exception as error:  # Parsing raises whatever it runs into.
        if isinstance(error, OSError) and error.filename:
            raise SourceError(
                f"{error.filename}: {error.strerror}. Check the path and its rights."
            ) from error
        raise source.refusal(
            f"this is damaged, or is no {form.upper()} file ({error}). {EXPORT_AGAIN}"
        ) from error
    if not any(len(each.triangles) for each in bodies):
        raise source.refusal(
            "it holds no triangles, so it is empty, damaged or a point cloud. "
            "Export it again as a surface mesh."
        )
    mesh = Mesh.join(bodies).welded()
    if not 0 < _length(mesh) < np.inf:
        raise source.refusal(f"its coordinates are NaN, infinite or alike. {EXPORT_AGAIN}")
    return mesh, stated_unit


def to_glb(mesh: Mesh) -> bytes:
    """A GLB file in the mesh's own axes, which `read_mesh` reads back."""
    scene = trimesh.Scene()
    for slot in np.unique(mesh.texture_index):
        chosen = mesh.texture_index == slot
        points = mesh.vertices[mesh.triangles[chosen]]
        corners = np.dstack([points, mesh.colors[chosen], mesh.uv[chosen]])
        rows, index = unique_rows(corners.reshape(-1, corners.shape[2]))
        piece = trimesh.Trimesh(rows[:, :3], index.reshape(-1, 3), process=False)
        if (rows[:, 3:6] < 255).any():
            piece.vertex_attributes["_COLOR_0"] = linear_from_srgb(rows[:, 3:6] / 255).astype("f4")
        if slot != UNTEXTURED:
            image = Image.fromarray(mesh.textures[slot])
            material = trimesh.visual.material.PBRMaterial(baseColorTexture=image)
            piece.visual = trimesh.visual.TextureVisuals(rows[:, 6:], material)
        scene.add_geometry(piece)
    return trimesh.exchange.gltf.export_glb(
        scene, include_normals=False, tree_postprocessor=_name_colors
    )


def _name_colors(tree: dict[str, Any]) -> None:
    """trimesh rounds colors to 8 bits of linear light, too few for dark ones, unless custom."""
    for mesh in tree["meshes"]:
        for primitive in mesh["primitives"]:
            named = primitive["attributes"].items()
            primitive["attributes"] = {name.removeprefix("_"): index for name, index in named}
