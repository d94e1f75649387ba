"""Pose and size from a camera whose intrinsics and poses are known."""

import json

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from benchmarks.bench import CAMERA, Bench, at_rest, put_down, ring
from benchmarks.robot import covariance_holds, enrolled, recognized
from benchmarks.scenes import hardware
from nextview import Intrinsics, NextviewError, Recognizer, Scene, demo_scene
from nextview.geometry.crop_pose import degrees_between
from nextview.geometry.rigid import vector_of

pytest.importorskip("embreex")
MESHES = {
    "bracket": hardware.brackets()["good"].apply_translation((0.1, -0.05, 0.02)),
    "M8": hardware.screw(0.008),
    "M10": hardware.screw(0.01),
}
POSES = ring(0.25)


@pytest.fixture(scope="module")
def model():
    return enrolled(MESHES)


def placed(mesh, seed):
    rng = np.random.default_rng(seed)
    return put_down(
        "", mesh, Rotation.random(rng=rng).as_matrix(), rng.uniform(-0.03, 0.03, 2)
    ), rng


@pytest.mark.parametrize("seed", range(3))
def test_the_pose_is_that_of_the_files_own_axes_and_its_covariance_holds(model, seed):
    part, rng = placed(MESHES["bracket"], seed)
    result = recognized(model, part, rng, 0.25, camera_error=(0.1, 0.0003))
    assert result.label == "bracket" and result.size_checked and result.views >= 2
    pose = result.world_from_object
    assert np.abs(part._replace(pose=pose).vertices - part.vertices).max() < 0.002
    miss = np.r_[vector_of(part.pose[:3, :3] @ pose[:3, :3].T), (part.pose - pose)[:3, 3]]
    assert miss @ np.linalg.solve(result.pose_covariance, miss) < 25
    assert np.allclose(json.loads(json.dumps(result.to_dict()))["world_from_object"], pose)


@pytest.mark.parametrize(("diameter", "label"), [(0.008, "M8"), (0.01, "M10"), (0.012, None)])
def test_size_tells_screws_of_one_shape_apart(model, diameter, label):
    result = recognized(model, *placed(hardware.screw(diameter), 3), 0.25)
    assert result.label == label and result.done
    assert label or "times the size of M10" in result.reason


def test_a_symmetric_part_never_flips(model):
    part, rng = placed(MESHES["M10"], 4)
    bench, recognizer = Bench([part], rng), Recognizer(model, intrinsics=CAMERA)
    *_, before, after = [recognizer.observe(bench.photograph(p), at=p) for p in POSES[12:21:3]]
    assert len(after.equivalent_poses) >= 6
    assert degrees_between(before.world_from_object[:3, :3], after.world_from_object[:3, :3]) < 31


def test_pose_tolerance_keeps_looking_until_the_covariance_is_small_enough(model):
    def ended(**options):
        part, rng = placed(MESHES["bracket"], 0)
        return recognized(model, part, rng, 0.25, camera_error=(0.1, 0.0003), **options)

    def error(result):
        return 1.96 * np.degrees(np.linalg.eigvalsh(result.pose_covariance[:3, :3])[-1] ** 0.5)

    plain = ended()
    finer = ended(pose_tolerance=0.9 * error(plain))
    assert finer.label == "bracket" and finer.views > plain.views
    assert error(finer) <= 0.9 * error(plain)
    hopeless = ended(pose_tolerance=0.01, max_views=2)
    assert hopeless.status == "ambiguous" and "the rotation is known to ±" in hopeless.reason


def test_a_turn_about_a_round_parts_axis_is_no_pose_error():
    mesh, poses = demo_scene.part("bushing", (200, 70, 60)).shifted(0.03), demo_scene.POSES
    recognizer = Recognizer(
        demo_scene.enroll_parts(), intrinsics=demo_scene.CAMERA, pose_tolerance=3
    )
    *_, result = [recognizer.observe(demo_scene.photograph(mesh, p), at=p) for p in poses[:9:4]]
    assert result.label == "bushing" and np.degrees(result.pose_covariance[2, 2] ** 0.5) > 3


def test_a_part_at_rest_has_a_face_and_a_yaw(model):
    turn = Rotation.from_euler("z", 40, degrees=True).as_matrix()
    result = recognized(
        model, put_down("", MESHES["bracket"], turn, np.zeros(2)), np.random.default_rng(0), 0.25
    )
    assert result.face == "-Z down" and result.yaw == pytest.approx(40, abs=2)


def test_without_a_pose_the_world_is_the_first_camera(model):
    part, rng = placed(MESHES["bracket"], 1)
    result = Recognizer(model, intrinsics=CAMERA).observe(Bench([part], rng).photograph(POSES[14]))
    found = part._replace(pose=POSES[14] @ result.world_from_object)
    assert np.abs(found.vertices - part.vertices).max() < 0.01 and not result.size_checked


def test_bad_poses_and_intrinsics_name_their_cause(model):
    part, rng = placed(MESHES["bracket"], 1)
    first = Bench([part], rng).photograph(POSES[13])
    recognizer, in_millimeters = Recognizer(model, intrinsics=CAMERA), POSES[13].copy()
    in_millimeters[:3, 3] *= 1000
    for pose, cause in (in_millimeters, "millimeters"), (POSES[13] * (2, 1, 1, 1), "not a rigid"):
        with pytest.raises(NextviewError, match=cause):
            recognizer.observe(first, at=pose)
    with pytest.raises(NextviewError, match="camera_error is"):
        Recognizer(model, camera_error=(1, 3))
    with pytest.raises(NextviewError, match=r"640×480, but the intrinsics are for about 1280×960"):
        Recognizer(model, intrinsics=Intrinsics(1400, 1400, 640, 480)).observe(first)
    with pytest.raises(NextviewError, match="needs intrinsics"):
        Recognizer(model).observe(first, at=POSES[13])


@pytest.mark.parametrize(("fault", "seed"), [("stopped-short", 249), ("one-hole-missing", 261)])
def test_a_view_that_would_not_show_a_fault_does_not_clear_it(fault, seed):
    brackets, rng = hardware.brackets(), np.random.default_rng([0, seed])
    mesh = brackets[fault]
    part = put_down(fault, mesh, at_rest(mesh, rng), rng.uniform(-0.015, 0.015, 2))
    result = recognized(enrolled({"good": brackets["good"]}), part, rng, 0.25)
    assert result.label is None and result.differences


@pytest.fixture(scope="module")
def frames():
    part, rng = placed(MESHES["bracket"], 1)
    bench = Bench([part], rng)
    return [(bench.photograph(POSES[each]), POSES[each]) for each in (13, 16)]


OPENGL = np.diag([1, -1, -1, 1])
CAMERA_LINK = np.array([[0, -1, 0, 0], [0, 0, -1, 0], [1, 0, 0, 0], [0, 0, 0, 1]])


@pytest.mark.parametrize("kind", [Recognizer, Scene])
@pytest.mark.parametrize(
    ("cause", "written"),
    [
        ("inverted. ", np.linalg.inv),
        ("are in OpenGL's", lambda pose: pose @ OPENGL),
        ("are of ROS's camera_link", lambda pose: pose @ CAMERA_LINK),
        ("inverted and in OpenGL's", lambda pose: np.linalg.inv(pose @ OPENGL)),
    ],
)
def test_poses_in_another_convention_are_named_with_their_fix(model, frames, kind, cause, written):
    observer, ((first, here), (second, there)) = kind(model, intrinsics=CAMERA), frames
    results = observer.observe(first, at=written(here))
    assert not any(each.done for each in (results if kind is Scene else [results]))
    with pytest.raises(NextviewError, match=cause) as raised:
        observer.observe(second, at=written(there))
    fix = str(raised.value).split("which is ")[1].removesuffix(", and start again.")
    assert np.allclose(eval(fix, {"np": np, "pose": written(there)}), there)


def test_views_that_disagree_for_no_known_cause_give_no_pose(model, frames):
    recognizer = Recognizer(model, intrinsics=CAMERA, max_views=2)
    recognizer.observe(*frames[0])
    result = recognizer.observe(frames[1][0], at=POSES[20])
    assert result.status != "identified" and result.world_from_object is None


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("diameter", "label"), [(0.01, "M10"), (0.0125, None)])
def test_a_hand_eye_error_is_allowed_for_and_lets_no_copy_pass(model, seed, diameter, label):
    part, rng = placed(hardware.screw(diameter), seed)
    result = recognized(model, part, rng, 0.25, is_off=True)
    assert result.label == label
    assert label is None or (result.size_checked and covariance_holds(part, result))


def test_a_run_goes_on_while_a_flipped_pose_is_about_as_likely():
    """Only a hole in one end tells the plate's ends apart, and the first views do not show it."""
    hole = trimesh.creation.cylinder(0.004, segment=[(0.03, 0, 0), (0.05, 0, 0)])
    plate = trimesh.creation.box((0.08, 0.04, 0.016)).difference(hole)
    part = put_down("plate", plate, np.eye(3), np.zeros(2))
    bench = Bench([part], np.random.default_rng(0))
    recognizer = Recognizer(enrolled({"plate": plate}), intrinsics=CAMERA, reachable=POSES)
    for pose in POSES[15], POSES[21]:
        result = recognizer.observe(bench.photograph(pose), at=pose)
    assert not result.done and np.degrees(result.pose_covariance[2, 2] ** 0.5) > 45
    while not result.done:
        result = recognizer.observe(bench.photograph(pose := recognizer.next_view()), at=pose)
    assert result.label == "plate" and result.world_from_object[0, 0] > 0.99
