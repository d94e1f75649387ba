"""Meshes before a backdrop that is too busy for parts to be read off it."""

import cv2
import numpy as np
import pytest
from huggingface_hub import constants
from scipy.spatial.transform import Rotation

import nextview
from nextview import Scene, View, demo_scene
from nextview.demo_scene import CAMERA, LAYOUT
from nextview.features.surface import MAP_SIDE, SIDE, Region
from nextview.geometry.crop_pose import degrees_between, rolled
from nextview.geometry.rigid import into, inverse, rotation_by
from nextview.imaging.canvas import Canvas, Window
from nextview.imaging.frame import Frame
from nextview.meshes.clutter import patch_templates
from nextview.meshes.clutter.contours import Crop, SizedPose, traced
from nextview.meshes.clutter.hypotheses import CLOSE, FINE, ROUGH, Hypothesis
from nextview.meshes.clutter.table import Rests, Table
from nextview.render.mesh import Mesh
from nextview.render.parts import random_part
from nextview.render.raster import Camera, render

POSES = [View(azimuth, 45).to_camera_pose((0, 0, 0), 0.45) for azimuth in (10, 70, 200)]


@pytest.fixture(scope="module")
def model():
    return demo_scene.enroll_parts()


def littered(mesh, pose, seed=0):
    rng, backdrop = np.random.default_rng(seed), np.full((640, 640, 3), 150, np.uint8)
    for _ in range(900):
        place, sides = rng.integers(640, size=2).tolist(), rng.integers(2, 22, 2).tolist()
        ink = rng.integers(256, size=3).tolist()
        cv2.ellipse(backdrop, place, sides, rng.uniform(0, 180), 0, 360, ink, -1)
    rgba = render(mesh, Camera(pose, CAMERA.fx, 640))
    share = rgba[..., 3:] / 255
    return cv2.GaussianBlur(rgba[..., :3] * share + backdrop * (1 - share), (0, 0), 0.7).astype(
        "u1"
    )


def test_parts_are_named_and_placed_in_a_stable_order(model):
    scene, places = Scene(model, intrinsics=CAMERA, max_views=3), np.array([p[3:] for p in LAYOUT])
    orders, buffer = [], np.empty((640, 640, 3), np.uint8)
    for seed, pose in enumerate(POSES):
        buffer[:] = littered(demo_scene.bench(), pose, seed)  # As a camera's driver does.
        found = scene.observe(buffer, pose)
        found = [each for each in found if each.probability > 0.3]
        apart = [np.linalg.norm(each.world_from_object[:2, 3] - places, axis=1) for each in found]
        orders.append(np.argmin(apart, axis=1).tolist())
    assert sorted(orders[-1]) == [0, 1, 2, 3] and orders[-1][: len(orders[0])] == orders[0]
    assert [each.label for each in found] == [LAYOUT[index][0] for index in orders[-1]]
    assert np.min(apart, axis=1).max() < 0.002 and all(each.size_checked for each in found)


@pytest.mark.parametrize("is_traced", [False, True])
def test_a_blot_beside_a_traced_part_is_no_piece_of_it(is_traced):
    layers = np.full((7, MAP_SIDE, MAP_SIDE), -9, np.float32)
    layers[0, 30:80, 30:90] = layers[6, 30:80, 30:80] = 9
    rgb, inside = np.zeros((SIDE, SIDE, 3), np.uint8), np.ones_like(layers[0])
    region = Region(Window(0, 0, SIDE), rgb, inside, layers, is_traced=is_traced)
    assert (region.central[50, 85] < 0.5) == is_traced and region.central[50, 50] > 0.5


def test_without_intrinsics_a_part_is_named_and_a_stranger_is_not(model):
    stranger = random_part(3).transformed(np.eye(3) / 1500).shifted(0, 0.07)
    bushing = demo_scene.part("bushing", (200, 70, 60)).shifted(0, -0.06)
    found = Scene(model).observe(littered(Mesh.join([stranger, bushing]), POSES[0]))
    assert [each.label for each in found if each.label] == ["bushing"]
    assert all(each.done and each.world_from_object is None for each in found)


@pytest.mark.parametrize("size", [0.85, 1.7])
def test_a_copy_of_another_size_is_not_named(model, size):
    copy = demo_scene.part("bushing", (200, 70, 60)).transformed(np.eye(3) * size)
    scene = Scene(model, intrinsics=CAMERA, max_views=2)
    *_, found = [scene.observe(littered(copy, pose, n), pose) for n, pose in enumerate(POSES[:2])]
    assert not any(each.label for each in found)
    assert any("times the size of bushing" in each.reason for each in found)


def test_inverted_poses_are_refused(model):
    scene = Scene(model, intrinsics=CAMERA)
    scene.observe(littered(demo_scene.bench(), POSES[0]), inverse(POSES[0]))
    with pytest.raises(nextview.NextviewError, match="invert"):
        scene.observe(littered(demo_scene.bench(), POSES[1]), inverse(POSES[1]))


@pytest.mark.parametrize("seed", range(4))
def test_tracing_two_frames_finds_the_pose_and_the_size(model, seed):
    rng, shape = np.random.default_rng(seed), model.faces[0].solid.shape
    mesh = demo_scene.part("bracket", (70, 146, 226)).transformed(np.eye(3) * 1.05)
    center, crops = 1.05 * shape.center, []
    for pose in POSES[:2]:
        canvas = Canvas(littered(mesh, pose, seed), camera=CAMERA)
        x, y = CAMERA.project(into(pose, center))
        crops.append(Crop(canvas, canvas.window((x - 70, y - 70, x + 70, y + 70), 1.5), pose))
    start = SizedPose(rotation_by(rng.normal(0, 0.08, 3)), center + rng.normal(0, 0.002, 3))
    sized = traced(shape, start, crops, (*ROUGH, *CLOSE, *FINE))
    assert degrees_between(sized.rotation, np.eye(3)) < 2
    assert sized.size == pytest.approx(1.05, abs=0.012)
    assert sized.center == pytest.approx(center, abs=0.0006)


def test_a_table_favors_what_stands_on_it_and_a_heap_favors_nothing(model):
    solid, eye = model.faces[0].solid, POSES[0][:3, 3]
    rests, places = {solid: Rests.of(model.faces[:1])}, 0.12 * np.exp(1j * np.arange(7))

    def sized(rotation, place, lift=0.0):
        return SizedPose(rotation, np.array([place.real, place.imag, solid.shape.center[2] + lift]))

    standing = [Hypothesis(solid, sized(rolled(n), p), {}, 4.0) for n, p in enumerate(places[:6])]
    table, tipped = Table(standing, rests, eye), rotation_by(np.array([0.9, 0, 0]))
    assert table.is_known and table.nats(solid, sized(rolled(1), 0j)) > 1.5
    for wrong in sized(tipped, 0j), sized(np.eye(3), 0j, 0.06):
        assert -2 < table.nats(solid, wrong) < -1
    turns = Rotation.random(6, rng=np.random.default_rng(0)).as_matrix()
    heap = Table(
        [g._replace(pose=sized(r, p)) for g, r, p in zip(standing, turns, places[:6], strict=True)],
        rests,
        eye,
    )
    assert not heap.is_known and abs(heap.nats(solid, sized(tipped, 0j))) < 0.7
    assert Table(standing[:1], rests, eye).nats(solid, standing[0].pose) == 0


def test_patch_templates_leave_no_rotation_far_from_one():
    others = Rotation.random(300, rng=np.random.default_rng(0)).as_matrix()
    assert (
        max(degrees_between(patch_templates.even_rotations(400), each).min() for each in others)
        < 33
    )


def test_patch_templates_are_cached_and_a_damaged_cache_is_made_anew(model, tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path))
    monkeypatch.setattr(patch_templates, "_COUNT", 6)
    solid, of = model.faces[0].solid, patch_templates.patch_templates_of.__wrapped__
    made = of(solid)
    (path,) = tmp_path.glob("nextview/*")
    path.write_bytes(path.read_bytes()[:1000])
    assert np.array_equal(of(solid).vectors, made.vectors)
    monkeypatch.setattr(patch_templates, "PatchTemplate", None)
    assert np.array_equal(of(solid).vectors, made.vectors)


def test_a_kept_frame_outlives_its_file(tmp_path):
    cv2.imwrite(path := str(tmp_path / "frame.png"), np.full((40, 60, 3), 9, np.uint8))
    frame = Frame(path).kept()
    cv2.imwrite(path, np.zeros((8, 8, 3), np.uint8))
    assert frame.canvas.size == (60, 40) and frame.name == path
