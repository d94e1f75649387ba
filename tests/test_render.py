import pickle
from dataclasses import replace

import numpy as np
import pytest

from nextview.errors import OptionError
from nextview.geometry.view import View
from nextview.render.mesh import Mesh
from nextview.render.parts import demo_parts, random_part
from nextview.render.primitives import ball, box, facing
from nextview.render.raster import Camera, Lamp, render, render_normals
from nextview.rigs.virtual import BACKDROP, VirtualRig, photographed

UNLIT = Lamp(ambient=1, diffuse=0, gloss=0)


def cast_rays(mesh, camera, x, y):
    """The nearest triangle (or -1) and its corners' weights at each pixel position."""
    pose = camera.world_from_camera
    rays = np.stack([x - camera.size / 2, y - camera.size / 2, 0 * x + camera.focal], axis=-1)
    corners = (mesh.vertices[mesh.triangles] - pose[:3, 3]) @ pose[:3, :3]
    weights = np.einsum("...j,tjk->...tk", rays, np.linalg.inv(corners))
    nearness = np.where((weights >= 0).all(axis=-1), weights.sum(axis=-1), 0)
    nearest = nearness.argmax(axis=-1)
    best = np.take_along_axis(weights, nearest[..., None, None], axis=-2)[..., 0, :]
    return np.where(nearness.any(axis=-1), nearest, -1), best / best.sum(axis=-1, keepdims=True)


@pytest.mark.parametrize("seed", range(5))
def test_coverage_and_depth_match_ray_casting(seed):
    rng = np.random.default_rng(seed)
    colors = rng.integers(256, size=(12, 1, 3))
    mesh = Mesh.build(rng.uniform(-1, 1, (36, 3)), np.arange(36).reshape(12, 3), colors)
    camera = Camera.framing(View(*rng.uniform(-80, 80, 3)), (0, 0, 0), 1.8, 3, 40)
    y, x = np.mgrid[:80, :80] / 2 + 0.25
    nearest, _ = cast_rays(mesh, camera, x, y)
    hits = (nearest >= 0).reshape(40, 2, 40, 2).sum(axis=(1, 3))
    summed = (colors[nearest, 0] * (nearest >= 0)[..., None]).reshape(40, 2, 40, 2, 3).sum((1, 3))
    expected = np.dstack([summed / np.maximum(hits, 1)[..., None], hits * 63.75])
    assert np.abs(render(mesh, camera, UNLIT) - expected).max() <= 0.51


def test_textures_follow_perspective_and_repeat():
    down, across = np.mgrid[:256, :256]
    texture = np.dstack([across, 255 - down, 0 * down]).astype(np.uint8)
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    triangles = np.array([(0, 1, 2), (0, 2, 3)])
    sheet = Mesh.build(
        np.c_[corners, [0] * 4], triangles, uv=corners[triangles] - 3, texture=texture
    )
    camera = Camera.framing(View(20, 30), (0.5, 0.5, 0), 1.5, 1.2, 64)
    image = render(Mesh.join([box(0.01, 0.01, 0.001, (9, 9, 9)), sheet]), camera, UNLIT)
    nearest, weights = cast_rays(sheet, camera, *(np.mgrid[:64, :64] + 0.5)[::-1])
    uv = np.einsum("yxk,yxkj->yxj", weights, corners[triangles][nearest])
    inner = (nearest >= 0) & (np.abs(uv - 0.5) < 0.4).all(axis=-1)
    assert inner.sum() > 300
    assert np.abs(image[..., :2] - 256 * uv)[inner].max() < 2


def test_normals_are_in_camera_axes_whatever_the_winding():
    sphere = ball(1, (255, 255, 255), 128).shifted(z=-1)
    camera = Camera.framing(View(70, 20), (0, 0, 0), 2, 1000, 50)
    image = render_normals(sphere, camera)
    y, x = (np.mgrid[:50, :50] + 0.5) / 25 - 1
    inner = x**2 + y**2 < 0.8
    expected = np.dstack([x, y, -np.sqrt(np.abs(1 - x**2 - y**2))])
    assert np.abs(image[..., :3] / 127.5 - 1 - expected)[inner].max() < 0.05
    assert (image[inner, 3] == 255).all()
    flipped = replace(sphere, triangles=sphere.triangles[:, ::-1].copy())
    assert np.abs(render_normals(flipped, camera) - image.astype(int)).max() <= 1


def test_a_mesh_out_of_frame_is_blank_and_one_behind_the_camera_is_refused():
    camera = Camera.framing(View(0, 0), (0, 0, 0), 2, 5, 16)
    assert not render(box(1, 1, 1, (9, 9, 9)).shifted(y=50), camera).any()
    with pytest.raises(OptionError, match="behind the camera"):
        render(box(20, 1, 1, (9, 9, 9)), camera)


def frame(mesh, at, **options):
    rig = VirtualRig(mesh, size=96, noise=0, **options)
    rig.move(View(at))
    return rig.grab().astype(int)


def test_the_rig_adds_its_azimuth_to_the_objects():
    part = random_part(1)
    assert np.abs(frame(part, 50, azimuth=30) - frame(part, 80)).mean() < 0.01
    marked = Mesh.join([box(2, 2, 2, (0, 0, 255)), facing(box(1, 1, 0.1, (255, 0, 0)), 90, 1, 1)])
    red, _, blue = frame(marked, 60, azimuth=30)[56, 48]
    assert red > 100 > blue


@pytest.mark.parametrize("sides", [(1, 1, 30), (30, 30, 1), (30, 1, 1)])
@pytest.mark.parametrize("elevation", [0, 45, 90])
def test_the_default_field_holds_the_whole_mesh(sides, elevation):
    image = frame(box(*sides, (200, 0, 0)), 45, elevation=elevation)
    assert (image[[0, -1]] == BACKDROP).all() and (image[:, [0, -1]] == BACKDROP).all()
    assert (image != BACKDROP).any()


def test_demo_parts_differ_from_some_sides_only():
    parts = demo_parts()
    front, back = ({frame(part, at).tobytes() for part in parts.values()} for at in (0, 180))
    both = {frame(part, 0).tobytes() + frame(part, 180).tobytes() for part in parts.values()}
    assert (len(front), len(back), len(both)) == (2, 3, 6)


def test_random_parts_are_repeatable_and_distinct():
    assert np.array_equal(random_part(3).vertices, random_part(3).vertices)
    assert len({frame(random_part(seed), 0).tobytes() for seed in range(30)}) == 30


def test_a_photographed_subject_survives_pickling():
    subject = photographed(random_part(0), "part", 90, size=64)
    photos = list(pickle.loads(pickle.dumps(subject)).photos())
    assert [photo.view for photo in photos] == [View(a, 25) for a in (0, 90, 180, 270)]
    assert all(
        np.array_equal(a.image, b.image) for a, b in zip(photos, subject.photos(), strict=True)
    )
    assert 0.7 < photos[0].image[:4].std(axis=(0, 1)).mean() < 1.4
