"""What a model derives from its meshes and photos is derived again when it no longer holds."""

import shutil

import numpy as np
import pytest
import trimesh

import nextview
from nextview import Photo, Recognizer
from nextview.features import fingerprint
from nextview.meshes import templates
from nextview.render.mesh import Mesh
from nextview.render.shape import Shape
from nextview.render.symmetry import are_one_shape
from nextview.rigs.virtual import VirtualRig
from tests.format_fixture import ELL, FOLDER, GRAY, PARTS

RING = trimesh.creation.annulus(8, 20, 12, sections=24)


def photo(mesh, azimuth):
    return VirtualRig(mesh, azimuth=azimuth, size=128, field=110, seed=azimuth).grab()


def guess(model, mesh, azimuth):
    return Recognizer(model).observe(photo(mesh, azimuth)).best_guess


@pytest.fixture
def refit_projections(tmp_path, monkeypatch):
    """As a later release would."""

    def forget():
        fingerprint.fingerprint.cache_clear()
        templates._eigenspace.cache_clear()

    def refit():
        folder = shutil.copytree(templates.FITTED, tmp_path / "fitted")
        np.save(folder / "templates.npy", -np.load(folder / "templates.npy"))
        for module in fingerprint, templates:
            monkeypatch.setattr(module, "FITTED", folder)
        forget()

    yield refit
    forget()


def test_a_shape_that_was_stored_under_another_name_is_repaired(tmp_path, caplog):
    model = nextview.load(FOLDER / "format-2-swapped.nextview")
    (notice,) = caplog.messages
    assert "format-2-swapped" in notice and "shape of ring was not its own" in notice
    ring = Mesh.build(RING.vertices, RING.faces, (200, 60, 50))
    shapes = {face.label: face.solid.shape for face in model.faces}
    assert are_one_shape(shapes["ring"], Shape.of(ring))
    assert shapes["ring"].diameter == pytest.approx(0.0418, abs=1e-4)
    assert guess(model, ring, 40) == "ring"
    caplog.clear()
    model.save(tmp_path / "sound.nextview")
    assert guess(nextview.load(tmp_path / "sound.nextview"), ring, 40) == "ring"
    assert not caplog.messages


def test_a_dense_mesh_is_one_shape_however_it_was_simplified():
    ring = trimesh.creation.torus(20, 6, 96, 48)
    one, other = (Shape.of(Mesh.build(ring.vertices, ring.faces[::step], GRAY)) for step in (1, -1))
    assert are_one_shape(one, other) and not are_one_shape(one, Shape.of(ELL))


def test_other_projections_give_what_enrolling_again_would(tmp_path, caplog, refit_projections):
    RING.export(tmp_path / "ring.stl")
    nextview.enroll(tmp_path / "ring.stl").save(tmp_path / "ring.nextview")
    refit_projections()
    caplog.clear()
    loaded = nextview.load(tmp_path / "ring.nextview")
    assert "rebuilt" in caplog.text and "repaired" not in caplog.text
    own, fresh = (
        each.faces[0].solid.templates().points
        for each in (loaded, nextview.enroll(tmp_path / "ring.stl"))
    )
    assert np.abs(own - fresh).mean() < 0.02 * np.abs(fresh).mean()


def test_photos_without_angles_of_format_2_are_rebuilt_whole(tmp_path):
    nextview.load(FOLDER / "format-2-unordered.nextview").save(tmp_path / "copy.nextview")
    model = nextview.load(tmp_path / "copy.nextview")
    assert {label: own[0]["views"] for label, own in model.info().items()} == {"cam": 3, "écrou": 3}
    assert [guess(model, mesh, 8) for mesh in PARTS.values()] == list(PARTS)
    with pytest.raises(nextview.NextviewError, match="this photo is enrolled"):
        model.calibrate([Photo(photo(PARTS["cam"], 15), "cam")])


def test_photos_with_angles_do_not_depend_on_the_networks(caplog, refit_projections):
    refit_projections()
    assert nextview.load(FOLDER / "format-2.nextview").labels == list(PARTS)
    assert not caplog.messages
