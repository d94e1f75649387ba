"""CAD files and scans as subjects: each likely resting face, rendered from all around."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from nextview.errors import SourceError
from nextview.sources.subject import Subject

MESH_SUFFIXES = frozenset({".stl", ".obj", ".ply", ".glb", ".3mf", ".step", ".stp"})


@dataclass(frozen=True)
class MeshOptions:
    """How meshes are read and rendered. `None` takes the default."""

    elevations: Sequence[float] | None = None
    faces: str | int | None = None
    units: str | None = None
    up: str | None = None


def mesh_subject(path: Path, label: str, options: MeshOptions) -> Subject:
    """The object in one mesh file."""
    raise SourceError(f"{path}: meshes cannot be read yet. Enroll photos or a video.")
