"""Recognition after each kind of enrollment: odd views, several faces, and CAD files."""

import pytest
import trimesh

import nextview
from nextview import NextviewError, Photo, View
from nextview.render.mesh import Mesh
from nextview.render.parts import random_part
from nextview.render.primitives import box, cylinder, drilled_box, facing
from nextview.rigs.virtual import photographed
from tests.bench import (
    BLUE,
    CAMERA,
    POSES,
    bracket,
    frame,
    half_width,
    missed,
    pose_error,
    results,
    rig,
    shot,
    verdict,
    verdicts,
    wrong,
)

PARTS = {f"part{seed}": random_part(seed) for seed in range(3)}
ON_ITS_SIDE = [[1, 0, 0], [0, 0, -1], [0, 1, 0]]
COLORS = {"blue": BLUE, "red": (210, 50, 40), "gray": (140, 140, 140), "black": (45, 45, 48)}


def photos_at(azimuths, meshes=PARTS, face=None):
    return [
        Photo(frame(mesh, azimuth, seed=seed), label, View(azimuth), face)
        for label, mesh in meshes.items()
        for seed, azimuth in enumerate(azimuths)
    ]


@pytest.mark.parametrize(
    "azimuths",
    [
        [201, 3, 17.5, 52, 60, 98, 131, 139, 177, 236, 250, 288, -41, -19],
        [*range(0, 360, 30)] * 3,
        [*range(0, 360, 30), 360, 0.4],
    ],
    ids=["irregular", "repeated", "closed turn"],
)
def test_uneven_views(azimuths):
    outcomes = verdicts(nextview.enroll(photos_at(azimuths)), PARTS, POSES[::2])
    assert not missed(outcomes)
    assert max(pose_error(result, pose) for (_, pose), result in outcomes.items()) < 6


def test_half_a_turn_of_photos_serves_any_pose():
    assert not missed(verdicts(nextview.enroll(photos_at(range(0, 181, 15))), PARTS))


def test_three_photos_give_no_wrong_name():
    assert not wrong(verdicts(nextview.enroll(photos_at([0, 120, 240])), PARTS))


def test_an_elevation_left_out_is_inferred_and_not_planned():
    subjects = [photographed(m, label, 20, (10, 30, 50), **CAMERA) for label, m in PARTS.items()]
    model = nextview.enroll(subjects)
    for (label, mesh), elevation in zip(PARTS.items(), (14, 38, 47), strict=True):
        for first in (View(0), View(0, elevation)):
            result = results(model, rig(mesh, 63.5, elevation=elevation), first, at_least=3)[-1]
            assert result.label == label and pose_error(result, 63.5) < 4
    recognizer = nextview.Recognizer(model)
    recognizer.observe(frame(PARTS["part0"]), at=View(0))
    assert recognizer.next_view().elevation is None


def test_views_that_cannot_work_are_refused():
    with pytest.raises(NextviewError, match="2 views, too few"):
        nextview.enroll(photos_at([0, 360, 90, 90]))
    with pytest.raises(NextviewError, match="has no elevation"):
        nextview.enroll([*photos_at([0, 120, 240]), Photo(frame(bracket()), "part0", View(9, 25))])


def test_a_photo_set_with_several_faces():
    ring, lying = range(0, 360, 20), {"bracket": bracket().transformed(ON_ITS_SIDE).shifted(y=20)}
    photos = photos_at(ring, {"bracket": bracket()}, "standing") + photos_at(ring, lying, "lying")
    model = nextview.enroll(photos + photos_at(ring))
    assert model.labels == ["bracket", *PARTS]
    for face, mesh in {"standing": bracket(), "lying": lying["bracket"]}.items():
        result = verdict(model, mesh, 251)
        assert (result.label, result.face) == ("bracket", face)
        assert pose_error(result, 251) < 4
        assert [each.label for each in result.candidates].count("bracket") == 1
    assert verdict(model, PARTS["part0"]).face is None


def test_twins_that_differ_underneath_ask_to_be_turned_over():
    ring, photos = range(0, 360, 20), []
    for label, underside in [("one", PARTS["part0"]), ("other", PARTS["part1"])]:
        photos += photos_at(ring, {label: bracket()}, "up") + photos_at(
            ring, {label: underside}, "down"
        )
    result = verdict(nextview.enroll(photos), bracket())
    assert result.status == "ambiguous" and "Turning the part over" in result.reason


def housing(drilled, color=BLUE):
    """The hole is in the upright wall, which faces azimuth 180. Only shading shows it."""
    wall = drilled_box(44, 44, 12, 7, 10, color) if drilled else box(44, 44, 12, color)
    pieces = [box(50, 44, 12, color).shifted(5), facing(wall, 180, 20, 22)]
    mesh = Mesh.join([*pieces, cylinder(8, 28, color).shifted(16, 10)])
    return Mesh.build(mesh.vertices, mesh.triangles, color)


@pytest.fixture(scope="module")
def cad_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cad")
    for label, mesh in {"plain": housing(False), "drilled": housing(True)}.items():
        trimesh.Trimesh(mesh.vertices, mesh.triangles).export(folder / f"{label}.stl")
    return folder


@pytest.fixture(scope="module")
def cad(cad_files):
    return nextview.enroll(cad_files, faces="modeled", elevations=[15, 27.5, 40])


@pytest.mark.parametrize("color", COLORS)
def test_bare_cad_twins_are_told_by_a_hole_in_any_color(cad, color):
    twins = {"plain": housing(False, COLORS[color]), "drilled": housing(True, COLORS[color])}
    outcomes = {
        (label, pose): results(cad, rig(mesh, pose, elevation=32), View(0))[-1]
        for label, mesh in twins.items()
        for pose in POSES[::2]
    }
    assert not wrong(outcomes)
    assert not missed(outcomes)
    assert all(half_width(result) < 15 for result in outcomes.values())


@pytest.mark.parametrize("meshes_first", [False, True])
def test_a_model_of_photos_and_meshes(cad_files, tmp_path, meshes_first):
    sources = [(shot(PARTS, 15), {})]
    sources.append((cad_files / "plain.stl", {"faces": "modeled", "elevations": [15, 27.5, 40]}))
    (first, options), (second, later_options) = sources[:: -1 if meshes_first else 1]
    model = nextview.enroll(first, **options)
    model.add(second, **later_options)
    model.save(tmp_path / "mixed.nextview")
    model = nextview.load(tmp_path / "mixed.nextview")
    assert not missed(verdicts(model, PARTS | {"plain": housing(False, COLORS["red"])}, POSES[:3]))
    assert verdict(model, random_part(50)).status == "unknown"
