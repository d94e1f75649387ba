"""Reading and writing mesh files, through trimesh."""

from __future__ import annotations

import io
import json
import zipfile
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import trimesh
from numpy.typing import NDArray
from PIL import Image

from nextview.errors import NextviewError, SourceError
from nextview.imaging.read import read_image
from nextview.render.mesh import UNTEXTURED, Mesh

MAX_BYTES = 500_000_000
MAX_TRIANGLES = 5_000_000

_STEP = ("step", "stp")
_GAMMA = 2.2  # glTF's plain colors are linear light; its textures and all ours are not
_UNREAD_EXTENSIONS = {
    "EXT_meshopt_compression",
    "KHR_draco_mesh_compression",
    "KHR_mesh_quantization",
    "KHR_texture_basisu",
    "KHR_texture_transform",
}
_EXPORT_AGAIN = "Export it again from the program that made it."


def read_mesh(path: Path, meters_per_unit: float | None = None) -> Mesh:
    """All bodies of a file as one mesh, in meters, in the file's own axes.

    `meters_per_unit` is for the formats that state no unit.
    """
    form = path.suffix.lower()[1:]
    if form in _STEP and find_spec("cascadio") is None:
        raise SourceError(
            f'{path}: STEP needs an extra. Run pip install "nextview[step]", or export it as STL.'
        )
    try:
        scene = _load(path, form)
        mesh = _welded(Mesh.join(_pieces(path, scene, form)))
        length = float(np.ptp(mesh.vertices, axis=0).max())
        if not 0 < length < np.inf:
            raise SourceError(
                f"{path}: its coordinates are NaN, infinite or alike. {_EXPORT_AGAIN}"
            )
        if scene.units:
            meters_per_unit = trimesh.units.unit_conversion(scene.units, "meters")
    except NextviewError:
        raise
    except Exception as error:  # trimesh's parsers raise whatever they run into
        if isinstance(error, OSError) and error.filename == str(path):
            raise SourceError(
                f"{path}: {error.strerror}. Check the path and its rights."
            ) from error
        raise SourceError(
            f"{path}: this is damaged, or is no {form.upper()} file ({error}). {_EXPORT_AGAIN}"
        ) from error
    # Nothing on a turntable is under 2 mm long, so such a file is in meters.
    return mesh.transformed(np.eye(3) * (meters_per_unit or (1.0 if length < 2 else 0.001)))


def to_glb(mesh: Mesh) -> bytes:
    """A GLB file in the mesh's own axes, which `read_mesh` reads back."""
    scene = trimesh.Scene()
    for slot in np.unique(mesh.texture_index):
        chosen = mesh.texture_index == slot
        paint = mesh.colors[chosen] if slot == UNTEXTURED else mesh.uv[chosen]
        corners = np.dstack([mesh.vertices[mesh.triangles[chosen]], paint])
        rows, index = _unique_rows(corners.reshape(-1, corners.shape[2]))
        piece = trimesh.Trimesh(rows[:, :3], index.reshape(-1, 3), process=False)
        if slot == UNTEXTURED:
            linear = np.rint(255 * (rows[:, 3:] / 255) ** _GAMMA).astype(np.uint8)
            piece.visual = trimesh.visual.ColorVisuals(piece, vertex_colors=linear)
        else:
            image = Image.fromarray(mesh.textures[slot])
            material = trimesh.visual.material.PBRMaterial(baseColorTexture=image)
            piece.visual = trimesh.visual.TextureVisuals(rows[:, 3:], material)
        scene.add_geometry(piece)
    return trimesh.exchange.gltf.export_glb(scene, include_normals=False)


class _Companions(trimesh.resolvers.FilePathResolver):
    """The files in a mesh's own folder. Notes each failure, as trimesh carries on without them."""

    def __init__(self, path: Path) -> None:
        super().__init__(str(path))
        self.failed: list[str] = []

    def get(self, name: str) -> bytes:
        try:
            data = super().get(name.replace("\\", "/"))
            if not name.strip().lower().endswith((".mtl", ".bin")):
                Image.open(io.BytesIO(data))
        except Exception:
            self.failed.append(name.strip())
            raise
        return data


def _load(path: Path, form: str) -> trimesh.Scene:
    _check_bytes(path, path.stat().st_size)
    if form == "3mf":
        with zipfile.ZipFile(path) as archive:
            _check_bytes(path, sum(member.file_size for member in archive.infolist()))
    if form in _STEP and b"END-ISO-10303-21" not in path.read_bytes():
        raise ValueError("it lacks the closing line")  # before OpenCASCADE prints to stdout
    companions = _Companions(path)
    with path.open("rb") as file:
        textured = _gltf_textured_materials(path, file) if form == "glb" else 0
        scene = trimesh.load_scene(file, file_type=form, resolver=companions, process=False)
    if form == "ply":
        _check_ply_complete(scene)
    if companions.failed:
        raise SourceError(
            f"{path}: it takes its colors from {companions.failed[0]!r}, which is missing or "
            "unreadable. Put that file in the mesh's folder, or export an STL to use shape alone."
        )
    materials = [getattr(body.visual, "material", None) for body in scene.geometry.values()]
    if len({id(each) for each in materials if _image_of(each) is not None}) < textured:
        raise SourceError(f"{path}: one of its textures is damaged. {_EXPORT_AGAIN}")
    return scene


def _check_ply_complete(scene: trimesh.Scene) -> None:
    """trimesh reads as much of a text PLY as there is."""
    for body in scene.geometry.values():
        declared = body.metadata.get("_ply_raw", {}).get("face", {}).get("length", 0)
        if len(getattr(body, "faces", ())) < declared:
            raise ValueError(f"it ends before its {declared:,} faces do")


def _check_bytes(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise SourceError(
            f"{path}: it holds {size / 1e6:,.0f} MB, and the limit is {MAX_BYTES / 1e6:,.0f} MB. "
            "Export a coarser mesh."
        )


def _gltf_textured_materials(path: Path, file: io.BufferedIOBase) -> int:
    """How many materials must come with a texture. Refuses what trimesh would misread."""
    header = file.read(20)
    tree = json.loads(file.read(min(int.from_bytes(header[12:16], "little"), MAX_BYTES)))
    file.seek(0)
    if unread := _UNREAD_EXTENSIONS.intersection(tree.get("extensionsUsed", ())):
        raise SourceError(
            f"{path}: it uses {min(unread)}, which cannot be read. Export it without, or as OBJ."
        )
    used = {part.get("material") for body in tree.get("meshes", ()) for part in body["primitives"]}
    materials = [tree["materials"][index] for index in used - {None}]
    return sum("baseColorTexture" in each.get("pbrMetallicRoughness", ()) for each in materials)


def _pieces(path: Path, scene: trimesh.Scene, form: str) -> list[Mesh]:
    placed = [scene.graph[node] for node in scene.graph.nodes_geometry]
    counts = [len(getattr(scene.geometry[name], "faces", ())) for _, name in placed]
    if not any(counts):
        raise SourceError(
            f"{path}: it holds no triangles, so it is empty, damaged or a point cloud. "
            "Export it again as a surface mesh."
        )
    if sum(counts) > MAX_TRIANGLES:
        raise SourceError(
            f"{path}: it has {sum(counts):,} triangles, and the limit is {MAX_TRIANGLES:,}. "
            "Export a coarser mesh."
        )
    placed = [each for each, count in zip(placed, counts, strict=True) if count]
    names = {name for _, name in placed}
    bodies = {name: _painted(path, scene.geometry[name], form) for name in names}
    return [bodies[name].transformed(pose[:3, :3]).shifted(*pose[:3, 3]) for pose, name in placed]


def _painted(path: Path, body: trimesh.Trimesh, form: str) -> Mesh:
    faces, visual = np.asarray(body.faces), body.visual
    if faces.min() < 0 or faces.max() >= len(body.vertices):
        raise SourceError(f"{path}: a triangle names a vertex that is not there. {_EXPORT_AGAIN}")
    if form == "stl":  # what some programs keep in its spare bytes is no agreed color
        return Mesh.build(body.vertices, faces)
    material = getattr(visual, "material", None)
    factor = getattr(material, "baseColorFactor", None)
    tint = np.ones(3) if factor is None else factor[:3] / 255
    if (image := _image_of(material)) is not None:
        uv = getattr(visual, "uv", None)
        if uv is None or not np.isfinite(uv).all():
            raise SourceError(f"{path}: it has a texture but no UV map for it. {_EXPORT_AGAIN}")
        texture = _texture(path, image, tint ** (1 / _GAMMA))
        return Mesh.build(body.vertices, faces, uv=uv[faces, :2], texture=texture)
    colors = _plain_colors(visual, faces) / 255 * tint
    if form in ("glb", *_STEP):
        colors = colors ** (1 / _GAMMA)
    return Mesh.build(body.vertices, faces, np.rint(255 * colors))


def _plain_colors(visual: Any, faces: NDArray[np.int64]) -> np.ndarray:
    if visual.kind == "face":
        return visual.face_colors[:, None, :3]
    if visual.kind == "vertex":
        return visual.vertex_colors[faces, :3]
    if (colors := getattr(visual, "vertex_attributes", {}).get("color")) is not None:
        full = np.iinfo(colors.dtype).max if colors.dtype.kind == "u" else 1
        return np.clip(colors[faces, :3] * (255 / full), 0, 255)
    return getattr(getattr(visual, "material", None), "diffuse", np.full(3, 255))[:3]


def _image_of(material: Any) -> Image.Image | None:
    image = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
    # For a UV map with no texture, trimesh makes up a tiny image that came from no file.
    return image if image is not None and (image.format or max(image.size) > 2) else None


def _texture(path: Path, image: Image.Image, tint: np.ndarray) -> NDArray[np.uint8]:
    image.getexif().clear()  # a UV map addresses the pixels as they are stored
    rgb = read_image(image, name=f"{path}, its texture").rgb
    return np.ascontiguousarray(rgb if (tint == 1).all() else rgb * tint, dtype=np.uint8)


def _welded(mesh: Mesh) -> Mesh:
    """Each position once, and none that no triangle uses."""
    vertices, index = _unique_rows(mesh.vertices[mesh.triangles.ravel()])
    return replace(mesh, vertices=vertices, triangles=index.reshape(-1, 3).astype(np.int32))


def _unique_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    # As bytes, rows sort several times faster than with `axis=0`.
    keys = np.ascontiguousarray(rows).view(f"V{rows.itemsize * rows.shape[1]}").ravel()
    _, first, index = np.unique(keys, return_index=True, return_inverse=True)
    return rows[first], index
