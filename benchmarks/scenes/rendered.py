"""Scenes of rendered objects: procedural look-alikes, printed parts and scans."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from benchmarks.scenes import families
from benchmarks.scenes.disturb import disturb
from benchmarks.scenes.scene import (
    CACHE,
    Episode,
    Scene,
    Targets,
    cached_array,
    data_folder,
    held_out_half,
)
from nextview.geometry.view import View
from nextview.render.mesh import Mesh
from nextview.render.parts import demo_parts
from nextview.rigs.virtual import VirtualRig, photographed

if TYPE_CHECKING:
    from benchmarks.raytrace import Body

_AZIMUTHS = range(0, 360, 10)
_TABLES = np.array(
    [(205, 205, 200), (235, 232, 225), (128, 130, 134), (62, 64, 68), (176, 160, 132)]
)
_TELLING_DIFFERENCE = 25
"""In CIELAB, between a part's paint and the table."""


class RenderedRig:
    """Disturbs what `photograph` draws. The same seed and moves give the same frames."""

    def __init__(self, photograph: Callable[[View], np.ndarray], seed: int) -> None:
        self._photograph, self._rng, self._view = photograph, np.random.default_rng(seed), View(0)

    def move(self, view: View, /) -> None:
        self._view = view

    def grab(self) -> np.ndarray:
        return disturb(self._photograph(self._view), self._rng)


def virtual_rig(mesh: Mesh, seed: int, **options: Any) -> RenderedRig:
    rig = VirtualRig(mesh, noise=0, **options)

    def photograph(view: View) -> np.ndarray:
        rig.move(view)
        return rig.grab()

    return RenderedRig(photograph, seed)


def _within(radius: float, rng: np.random.Generator) -> np.ndarray:
    """A point drawn evenly from a disc."""
    bearing = rng.uniform(0, 2 * np.pi)
    return radius * np.sqrt(rng.random()) * np.array([np.cos(bearing), np.sin(bearing)])


def fixed_rig_scene(
    name: str,
    meshes: dict[str, Mesh],
    held_out: frozenset[str],
    targets: Targets,
    *,
    off_center: float,
    step: float = 10,
    elevations: Sequence[float] = (25,),
    **camera: float,
) -> Scene:
    """Objects that are enrolled and shown on one rig. Several elevations make a hemisphere."""

    def sources() -> list[Any]:
        return [
            photographed(mesh, label, step, elevations, seed=seed, **camera)
            for seed, (label, mesh) in enumerate(meshes.items())
        ]

    def place(label: str, rng: np.random.Generator) -> Episode:
        azimuth, offset = rng.uniform(0, 360), tuple(_within(off_center, rng))
        first, reachable = View(0, elevations[0]), None
        if len(elevations) > 1:
            heights = rng.uniform(min(elevations), max(elevations), 4)
            reachable = [View(a, height) for height in heights for a in _AZIMUTHS]
            first = reachable[0]
        seed = int(rng.integers(2**32))
        rig = partial(virtual_rig, meshes[label], seed, azimuth=azimuth, offset=offset, **camera)
        return Episode(label, azimuth, first, reachable, rig)

    return Scene(name, list(meshes), held_out, sources, place, targets)


def _variants(difference: str) -> Scene:
    meshes = families.variants(difference)
    pumps = frozenset(label for label in meshes if label.startswith("pump"))
    # At 2.5 px a millimeter a part is 200 px wide, and its hole 3 px.
    return fixed_rig_scene(
        f"variants-{difference}",
        meshes,
        pumps,
        Targets(right=98, wrong=1),
        off_center=0.2 * families.WIDTH,
        size=400,
        field=160,
    )


def _demo_parts() -> Scene:
    meshes = demo_parts()
    targets = Targets(right=98, wrong=1, views=4)
    held_out = held_out_half(list(meshes))
    return fixed_rig_scene("demo-parts", meshes, held_out, targets, off_center=5, field=130)


def _figures() -> Scene:
    meshes = families.figures()
    return fixed_rig_scene(
        "figures",
        meshes,
        held_out_half(list(meshes)),
        Targets(right=99, views=4, pose_p90=3),
        off_center=0,
        step=15,
        elevations=(0, 15, 30, 45, 60, 75),
        size=192,
        field=112,
    )


@cache
def _body(path: Path) -> Body:
    from benchmarks.raytrace import Body

    return Body(path)


@cache
def _landings(path: Path) -> np.ndarray:
    """Rows of (chance, down), by trimesh's stable poses: not nextview's, and not merged."""

    def compute() -> np.ndarray:
        import trimesh

        mesh = _body(path).mesh
        # On a hull with slivers, trimesh gets a chance of NaN and drops that pose.
        jitter = np.random.default_rng(0).normal(0, 1e-5, mesh.vertices.shape)
        hull = trimesh.convex.convex_hull(mesh.vertices + jitter)
        poses, chances = trimesh.poses.compute_stable_poses(hull, center_mass=mesh.center_mass)
        if not chances.sum() > 0.999:
            raise ValueError(f"The stable poses of {path} cover only {chances.sum():.1%}.")
        return np.column_stack([chances / chances.sum(), -poses[:, 2, :3]])

    return cached_array(f"stable-poses-{path.parent.name}-{path.stem}", compute)


def _traced_rig(
    path: Path, azimuth: float, elevation: float, offset: np.ndarray, seed: int, upright: bool
) -> RenderedRig:
    from scipy.spatial.transform import Rotation

    from benchmarks.raytrace import Shot, Studio

    rng = np.random.default_rng(seed)
    landings = np.array([[1.0, 0, 0, -1]]) if upright else _landings(path)
    down = landings[rng.choice(len(landings), p=landings[:, 0]), 1:]
    # Azimuth 0 of a face is where the shortest rotation leaves it, as in docs/cad.md.
    overturned = down[2] > 1 - 1e-9
    axis = np.array([1.0, 0, 0]) if overturned else np.cross(down, (0, 0, -1))
    tip = axis / (np.linalg.norm(axis) or 1) * np.arccos(np.clip(-down[2], -1, 1))
    rotation = Rotation.from_euler("z", -azimuth, degrees=True) * Rotation.from_rotvec(tip)

    body = _body(path)
    while True:
        table, paint = rng.choice(_TABLES), rng.integers(15, 245, 3)
        if _difference(table, paint if body.color is None else body.color) > _TELLING_DIFFERENCE:
            break
    shot = Shot(body, rotation.as_matrix(), offset, paint, Studio.random(rng, elevation, table))
    return RenderedRig(lambda view: shot.photograph(view.azimuth), seed)


def _difference(one: np.ndarray, other: np.ndarray) -> float:
    lab = cv2.cvtColor(np.array([[one, other]], np.float32) / 255, cv2.COLOR_RGB2Lab)[0]
    return float(np.linalg.norm(lab[0] - lab[1]))


def _mesh_scene(
    name: str,
    files: dict[str, Path],
    sources: Any,
    told: float | None,
    targets: Targets,
    upright: bool = False,
) -> Scene:
    """Enrolled from mesh files, and ray traced from `told` or an undisclosed 20° to 60°."""
    reachable = [View(azimuth, told) for azimuth in _AZIMUTHS]

    def place(label: str, rng: np.random.Generator) -> Episode:
        azimuth, elevation = rng.uniform(0, 360), told or rng.uniform(20, 60)
        offset, seed = _within(0.15, rng), int(rng.integers(2**32))
        rig = partial(_traced_rig, files[label], azimuth, elevation, offset, seed, upright)
        return Episode(label, azimuth, reachable[0], reachable, rig)

    labels, options = list(files), {"faces": "modeled"} if upright else {}
    return Scene(
        name, labels, held_out_half(labels), lambda: sources, place, targets, {}, options, count=120
    )


def _is_one_piece(path: Path) -> bool:
    """Whether no shell lies apart from the largest; cavities and overlapping shells are fine."""
    import trimesh

    mesh = trimesh.load_mesh(path)
    shells = [mesh.vertices[each] for each in trimesh.graph.connected_components(mesh.edges)]
    low, high = max(
        ((s.min(axis=0), s.max(axis=0)) for s in shells), key=lambda b: (b[1] - b[0]).prod()
    )
    return all(((low < shell.mean(axis=0)) & (shell.mean(axis=0) < high)).all() for shell in shells)


def printer_parts() -> dict[str, Path]:
    paths = sorted(data_folder("cad/printer-parts").glob("*.stl"))
    return {path.stem: path for path in paths if _is_one_piece(path)}


def _printed_parts(told: float | None) -> Scene:
    files, name = printer_parts(), f"printed-parts-{told or 'unknown'}"
    return _mesh_scene(name, files, list(files.values()), told, Targets(right=95, wrong=1, views=3))


def _ycb() -> Scene:
    files = {path.parent.name: path for path in sorted(data_folder("ycb").glob("*/*.obj"))}
    return _mesh_scene("ycb", files, data_folder("ycb"), 35, Targets(right=97, wrong=1))


def _cad_variants() -> Scene:
    import trimesh

    (folder := CACHE / "cad-variants").mkdir(parents=True, exist_ok=True)
    files = {}
    for label, mesh in families.reliefs().items():
        files[label] = folder / f"{label}.stl"
        trimesh.Trimesh(mesh.vertices, mesh.triangles).export(files[label])
    return _mesh_scene(
        "cad-variants", files, list(files.values()), 35, Targets(wrong=1), upright=True
    )


SCENES: dict[str, Callable[[], Scene]] = {
    **{f"variants-{way}": partial(_variants, way) for way in ("color", "mirror", "size", "hole")},
    "printed-parts-35": partial(_printed_parts, 35),
    "printed-parts-unknown": partial(_printed_parts, None),
    "cad-variants": _cad_variants,
    "ycb": _ycb,
    "demo-parts": _demo_parts,
    "figures": _figures,
}
