"""More photos for an object, or fewer, or another label; and photos beside a mesh."""

from copy import copy

import numpy as np
import pytest
import trimesh

import nextview
from nextview import NextviewError, Photo, Recognizer, View, demo_scene
from nextview.render.parts import random_part
from tests.bench import frame
from tests.command_line import facts, photograph, run

CAM = random_part(0)
RED, GREEN = (200, 70, 60), (60, 170, 80)


def photos(azimuths, *, angles=False):
    return [
        Photo(frame(CAM, a), "cam", View(a) if angles else None, name=f"{a}.png") for a in azimuths
    ]


def test_photos_without_angles_are_added_and_removed(tmp_path, caplog):
    model = nextview.enroll(photos([0, 120]))
    before = Recognizer(model).observe(frame(CAM, 235)).probability
    again = Photo(frame(CAM, 240), "cam", name="0.png")
    assert model.add([*photos([120]), again], extend=True) == ["cam"]
    assert "120.png: left out, as cam already has it" in caplog.text
    model.save(tmp_path / "m")
    model = nextview.load(tmp_path / "m")
    assert model.photo_names("cam") == ["0.png", "120.png", "0.png (2)"]
    assert Recognizer(model).observe(frame(CAM, 235)).probability > before
    model.remove_photos("cam", ["0.png (2)"])
    assert Recognizer(model).observe(frame(CAM, 235)).probability == pytest.approx(before, abs=1e-3)


def test_a_gap_in_a_turn_is_filled():
    model = nextview.enroll(photos(range(0, 181, 30), angles=True))
    assert not Recognizer(model).observe(frame(CAM, 275)).coverage
    model.add(photos([270], angles=True), extend=True)
    model.add([Photo(frame(CAM, 270, seed=3), "cam", View(270))], extend=True)
    result = Recognizer(model).observe(frame(CAM, 275))
    assert (
        result.label == "cam"
        and result.coverage > 0.1
        and result.azimuth == pytest.approx(275, abs=8)
    )


def test_the_commands(tmp_path):
    model = tmp_path / "m.nextview"
    for seed, label in enumerate(["brakcet", "hinge"]):
        photograph(tmp_path / "first" / label, seed, range(0, 360, 60))
    photograph(tmp_path / "more" / "bracket", 0, range(30, 360, 60))
    run("enroll", tmp_path / "first", "-o", model)
    photo = tmp_path / "first/brakcet/060.png"
    before = facts("identify", model, photo)
    assert facts("rename", model, "brakcet", "bracket")["labels"] == ["bracket", "hinge"]
    after = facts("identify", model, photo)
    assert (after["label"], after["probability"]) == ("bracket", before["probability"])
    assert facts("add", model, tmp_path / "more", "--extend")["views"] == 12
    left = facts("remove-photos", model, "bracket", "030.png", "brakcet/000.png")["photos"]
    assert len(left) == 10 and facts("info", model, "--photos", "bracket")["photos"] == left
    saved = model.read_bytes()
    for words, *arguments in [
        ("--extend", "add", model, tmp_path / "more"),
        ("contradict", "add", model, tmp_path / "more", "--extend", "--replace"),
        ("already enrolled", "rename", model, "bracket", "hinge"),
        ("Give the object a name", "rename", model, "bracket", " "),
        ("Choose from: bracket, hinge", "rename", model, "brakcet", "b"),
        ("brakcet/060.png", "remove-photos", model, "bracket", "61.png"),
        ("needs 3 photos", "remove-photos", model, "bracket", *left[2:]),
        ("remove the object", "remove-photos", model, "bracket", *left),
    ]:
        assert words in run(*arguments, status=2).output
    assert model.read_bytes() == saved


def taken(shape, color, number):
    return demo_scene.photograph(demo_scene.part(shape, color), demo_scene.POSES[number])


def lesson(label, shape, color):
    return [Photo(taken(shape, color, number), label) for number in (0, 3, 5, 8, 10)]


@pytest.fixture(scope="module")
def cad(tmp_path_factory):
    """Two parts of one shape, and a third."""
    folder = tmp_path_factory.mktemp("cad")
    for label, shape in {"red": "bushing", "green": "bushing", "bracket": "bracket"}.items():
        mesh = demo_scene.part(shape)
        trimesh.Trimesh(mesh.vertices, mesh.triangles).export(folder / f"{label}.stl")
    return nextview.enroll(folder), folder


def test_photos_teach_what_a_mesh_lacks_and_cost_the_others_nothing(cad, tmp_path):
    def seen(model, shape, color):
        recognizer = Recognizer(model, intrinsics=demo_scene.CAMERA)
        recognizer.observe(taken(shape, color, 1), demo_scene.POSES[1])
        return recognizer.observe(taken(shape, color, 16), demo_scene.POSES[16])

    bare, model = cad[0], copy(cad[0])
    assert seen(bare, "bushing", RED).label is None
    model.add(lesson("red", "bushing", RED), extend=True)
    assert seen(model, "bushing", RED).probability < 0.6  # Green's photos might be the same.
    model.add(lesson("green", "bushing", GREEN), extend=True)
    model.save(tmp_path / "m")
    model = nextview.load(tmp_path / "m")
    prior = model.uniform_prior
    assert np.bincount(prior.owners, prior.chances) == pytest.approx([1 / 3] * 3)
    red, other = seen(model, "bushing", RED), seen(model, "bracket", RED)
    assert red.label == "red" and red.size_checked and red.world_from_object is not None
    assert other.label == "bracket"
    assert other.probability == pytest.approx(seen(bare, "bracket", RED).probability, abs=1e-3)


def test_a_mesh_and_photos_enroll_as_one_object(cad):
    model = nextview.enroll([Photo(taken("bushing", RED, 0), "red", View(0)), cad[1] / "red.stl"])
    assert [face["kind"] for face in model.info()["red"]][-2:] == ["bare", "unordered"]
    with pytest.raises(NextviewError, match="already has a mesh"):
        model.add(cad[1] / "red.stl", extend=True)
    model.remove_photos("red", model.photo_names("red"))
    assert {face["kind"] for face in model.info()["red"]} == {"bare"}
