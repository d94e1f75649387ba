"""Work that is spread over threads gives what it gives in turn."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import joblib
import numpy as np
import pytest
import trimesh
from fast_simplification import _simplify

import nextview
from nextview.render.mesh import Mesh
from nextview.render.shape import Shape
from nextview.sources.mesh_file import read_mesh

DENSE = {
    "egg": trimesh.creation.icosphere(5).apply_scale((20, 12, 9)),
    "ring": trimesh.creation.torus(20, 6, 96, 48),
}


@pytest.fixture
def waiting_to_simplify(monkeypatch):
    """A thread that has loaded its mesh waits until another has loaded one too."""
    both, simplify = threading.Barrier(2), _simplify.simplify

    def after_the_other(*arguments):
        with suppress(threading.BrokenBarrierError):
            both.wait(1)
        return simplify(*arguments)

    return lambda: monkeypatch.setattr(_simplify, "simplify", after_the_other)


def test_meshes_that_are_enrolled_at_once_keep_their_own_shapes(
    tmp_path, monkeypatch, waiting_to_simplify
):
    for label, mesh in DENSE.items():
        mesh.export(tmp_path / f"{label}.stl")

    def records(threads):
        monkeypatch.setattr(joblib._parallel_backends, "cpu_count", lambda: threads)
        model = nextview.enroll(tmp_path, faces="modeled")
        return [list(face.solid.records.packed()) for face in model.faces]

    in_turn = records(1)
    waiting_to_simplify()
    assert records(2) == in_turn


def test_shapes_that_are_coarsened_at_once_stay_their_own(waiting_to_simplify):
    meshes = [Mesh.build(mesh.vertices, mesh.faces, (128, 128, 128)) for mesh in DENSE.values()]
    in_turn, shapes = [Shape.of(mesh).coarse for mesh in meshes], list(map(Shape.of, meshes))
    waiting_to_simplify()
    with ThreadPoolExecutor(2) as pool:
        at_once = list(pool.map(lambda shape: shape.coarse, shapes))
    for one, other in zip(in_turn, at_once, strict=True):
        assert np.array_equal(one.vertices, other.vertices)


@pytest.mark.parametrize("name", ["block.step", "cases/concave.obj", "cases/modifier.3mf"])
def test_files_that_are_read_at_once_give_the_same_mesh(name):
    pytest.importorskip("cascadio")
    path = Path(__file__).with_name("fixtures") / name
    with ThreadPoolExecutor(4) as pool:
        at_once = list(pool.map(read_mesh, [path] * 8))
    assert all(np.array_equal(each.vertices, read_mesh(path).vertices) for each in at_once)
