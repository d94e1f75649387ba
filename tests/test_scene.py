"""Several objects in one frame."""

import csv
import json

import numpy as np
import pytest
import trimesh
from PIL import Image
from typer.testing import CliRunner

import nextview
from nextview import Recognizer, Scene, View, demo_scene
from nextview.cli import app
from nextview.demo_scene import CAMERA, LAYOUT, POSES, photograph
from nextview.evaluation.bop import DataSet
from nextview.evaluation.poses import Prediction, scored
from nextview.geometry.rigid import inverse, pose_from, rotation_by
from nextview.meshes.vantage import Body, visible_share
from nextview.render.mesh import Mesh
from nextview.render.parts import random_part
from tests.bench import enrolled, frame

ABOVE = View(0, 65).to_camera_pose((0, 0, 0), 0.42)


@pytest.fixture(scope="module")
def model():
    return demo_scene.enroll_parts()


@pytest.fixture(scope="module")
def looks(model):
    return list(demo_scene.look_over(model))


@pytest.mark.xfail(strict=True, reason="Each new frame of one part raises a new faint suspect.")
def test_four_parts_take_at_most_six_views(looks):
    assert len(looks) <= 6


def test_each_part_is_followed_named_and_placed(looks):
    assert len(looks) >= 2 and not any(each.done for each in looks[0].found)
    places = np.array([each[3:] for each in LAYOUT])
    orders = []
    for look in looks:
        found = np.array([each.world_from_object[:2, 3] for each in look.found])
        orders.append(np.linalg.norm(found[:, None] - places, axis=2).argmin(axis=1).tolist())
    assert sorted(orders[0]) == [0, 1, 2, 3] and orders == [orders[0]] * len(looks)
    assert [each.label for each in looks[-1].found] == [LAYOUT[index][0] for index in orders[-1]]
    assert np.abs(found - places[orders[-1]]).max() < 0.002


def test_clutter_is_listed_but_not_named(model):
    stranger = random_part(3).transformed(np.eye(3) / 1500).shifted(0, 0.06)
    bushing = demo_scene.part("bushing", (200, 70, 60)).shifted(0, -0.06)
    found = Scene(model).observe(photograph(Mesh.join([stranger, bushing]), ABOVE))
    assert sorted(str(each.label) for each in found) == ["None", "bushing"]
    assert all(each.done and each.world_from_object is None for each in found)
    assert Scene(model).observe(np.full((480, 640, 3), 180, np.uint8)) == []


def test_what_the_empty_rig_shows_is_not_listed(model):
    fixture = demo_scene.part("bracket", (70, 146, 226)).shifted(0, 0.06)
    bushing = demo_scene.part("bushing", (200, 70, 60)).shifted(0, -0.06)
    empty, image = photograph(fixture, ABOVE), photograph(Mesh.join([fixture, bushing]), ABOVE)
    assert len(Scene(model).observe(image)) == 2
    scene = Scene(model, background=(0.9 * empty).astype(np.uint8))
    assert [each.label for each in scene.observe(image)] == ["bushing"]
    assert scene.observe(empty) == []
    with pytest.raises(nextview.NextviewError, match="same size"):
        scene.observe(image[:400])


def test_a_part_of_many_colors_is_recognized_once(monkeypatch):
    knob = random_part(1)
    model, fused, fuse = enrolled({"knob": knob}, 30), [], Recognizer.fuse
    monkeypatch.setattr(Recognizer, "fuse", lambda *a, **k: fused.append(a) or fuse(*a, **k))
    assert [each.label for each in Scene(model).observe(frame(knob, 15))] == ["knob"]
    assert len(fused) == 1


def test_the_planner_knows_what_hides_what(model):
    solid, level = model.faces[0].solid, View(0, 5).to_camera_pose((0, 0, 0), 0.4)
    body, before = (Body(solid, np.eye(3), np.array([x, 0, 0.0])) for x in (0, 0.08))
    assert visible_share(body, level, CAMERA, [before]) < 0.4
    assert (
        visible_share(before, level, CAMERA, [body])
        == visible_share(body, ABOVE, CAMERA, [before])
        == 1
    )


def test_a_recognizer_does_not_pick_one_of_two(model):
    parts = {"cam": random_part(0), "knob": random_part(1)}
    photos, both = enrolled(parts, 30), np.hstack([frame(mesh, 15) for mesh in parts.values()])
    for each, image in (photos, both), (model, photograph(demo_scene.bench(), ABOVE)):
        result = Recognizer(each).observe(image)
        assert result.status == "ambiguous" and result.label is None and "roi" in result.reason
    assert Recognizer(photos, roi=(160, 0, 320, 160)).observe(both).best_guess == "knob"
    assert sorted(each.best_guess for each in Scene(photos).observe(both)) == ["cam", "knob"]


def test_find_writes_a_row_for_each_part_and_a_picture(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.save("m.nv")
    (tmp_path / "camera.json").write_text(
        json.dumps({"K": [900, 0, 319.5, 0, 900, 319.5, 0, 0, 1]})
    )
    arguments = [
        "find",
        "m.nv",
        "--intrinsics",
        "camera.json",
        "--csv",
        "parts.csv",
        "--draw",
        "p.png",
    ]
    for name, pose in ("=a", POSES[12]), ("b", POSES[16]):
        Image.fromarray(photograph(demo_scene.bench(), pose)).save(f"{name}.png")
        np.savetxt(f"{name}.txt", pose)
        arguments += [f"{name}.png", "--pose", f"{name}.txt"]
    outcome = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert outcome.exit_code == 0 and "1 × bushing" in outcome.output
    with (tmp_path / "parts.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    (bushing,) = (row for row in rows if row["label"] == "bushing")
    assert len(rows) == 4 and float(bushing["x"]) == pytest.approx(0.07, abs=0.002)
    assert Image.open("p.png").width > 1000
    assert CliRunner().invoke(app, ["find", "m.nv", "=a.png", "--csv", "parts.csv"]).exit_code == 0
    assert "'=a.png" in (tmp_path / "parts.csv").read_text("utf-8")
    refused = CliRunner().invoke(app, ["find", "m.nv", "b.png", "--csv", "b.txt"])
    assert refused.exit_code == 2 and "not a list of parts" in refused.output


@pytest.fixture
def bop(tmp_path):
    mesh, scene = demo_scene.part("bracket-drilled", (70, 146, 226)), tmp_path / "test/000002"
    (scene / "rgb").mkdir(parents=True)
    (tmp_path / "models").mkdir()
    trimesh.Trimesh(1000 * mesh.vertices, mesh.triangles).export(tmp_path / "models/obj_000007.ply")
    Image.fromarray(photograph(mesh, POSES[17])).save(scene / "rgb/000003.png")
    truth = inverse(POSES[17])
    pose = {
        "cam_R_m2c": truth[:3, :3].ravel().tolist(),
        "cam_t_m2c": (1000 * truth[:3, 3]).tolist(),
    }
    files = {
        "models/models_info": {"7": {"diameter": 70}},
        "test_targets_bop19": [{"scene_id": 2, "im_id": 3, "obj_id": 7, "inst_count": 1}],
        "test/000002/scene_camera": {"3": {"cam_K": [900, 0, 319.5, 0, 900, 319.5, 0, 0, 1]}},
        "test/000002/scene_gt": {"3": [pose | {"obj_id": 7}]},
        "test/000002/scene_gt_info": {"3": [{"visib_fract": 1}]},
    }
    for name, content in files.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(content))
    return tmp_path


def test_bops_recalls_count_ten_thresholds(bop):
    data = DataSet(bop)
    truth = data.shots[0].truths[7][0]
    # 0.0154 m is 0.22 diameters, which passes 6 of 10; and 33 to 35 px, which pass 3 or 4.
    aside = pose_from(rotation_by(np.zeros(3)), (0.0154, 0, 0)) @ truth
    predictions = [Prediction(2, 3, 7, 0.5, truth, 0), Prediction(2, 3, 7, 0.9, aside, 0, True)]
    evaluation = scored(data, data.shots, predictions)
    assert evaluation.mssd.value == pytest.approx(0.6) and 0.29 < evaluation.mspd.value < 0.41
    assert (evaluation.right.value, evaluation.wrong.value) == (1, 0)


def test_evaluate_reads_bop_and_writes_its_results(bop):
    nextview.enroll([bop / "models/obj_000007.ply"], units="mm").save(bop / "m.nv")
    arguments = ["evaluate", bop / "m.nv", bop, "--results", bop / "out.csv", "--json"]
    outcome = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert json.loads(outcome.stdout)["mspd"]["value"] >= 0.9
    header, row = (bop / "out.csv").read_text().splitlines()
    assert header == "scene_id,im_id,obj_id,score,R,t,time" and row.startswith("2,3,7,")
    assert float(row.split(",")[5].split()[2]) == pytest.approx(420, abs=15)
