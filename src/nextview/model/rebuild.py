"""Deriving a model's records anew from its meshes and photos, for other networks or methods."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

from nextview.imaging.face import Face
from nextview.meshes.solid import MeshFace
from nextview.model.blobs import BlobTable
from nextview.model.intake import moved_to_table, solid_of, with_derived_records
from nextview.photos.face import UnorderedFace
from nextview.render.mesh import Mesh
from nextview.render.symmetry import are_one_shape
from nextview.workers import Work


def rebuilt(faces: Sequence[Face], work: Work) -> list[Face]:
    objects = [(list(own),) for _, own in groupby(faces, lambda face: (face.label, face.kind))]
    table, found = BlobTable(), list[Face]()
    for (own,), new in zip(objects, work(_rebuilt, objects, "Rebuilding"), strict=True):
        found += moved_to_table(new, table) if new else own
    return found


def misshapen(stored: Sequence[Face], sound: Sequence[Face]) -> list[str]:
    """The labels whose stored shapes were not their own."""
    solids = {
        old.label: (old.solid, new.solid)
        for old, new in zip(stored, sound, strict=True)
        if isinstance(old, MeshFace) and isinstance(new, MeshFace)
    }
    return [label for label, (a, b) in solids.items() if not are_one_shape(a.shape, b.shape)]


def mesh_in(glb: bytes) -> Mesh:
    from nextview.sources.mesh_file import read_mesh  # It needs trimesh, which is slow.

    with TemporaryDirectory() as folder:
        (path := Path(folder, "mesh.glb")).write_bytes(glb)
        return read_mesh(path, 1.0)


def _rebuilt(faces: Sequence[Face]) -> Sequence[Face]:
    """Of one object; none if nothing is derived from them."""
    if meshes := [face for face in faces if isinstance(face, MeshFace)]:
        glb = (old := meshes[0].solid).records.unpacked(0)
        solid = solid_of(glb, mesh_in(glb), old.textured, old.turned_upright)
        return [replace(face, solid=solid) for face in meshes]
    return [with_derived_records(face) for face in faces if isinstance(face, UnorderedFace)]
