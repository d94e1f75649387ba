import numpy as np
import pytest

from benchmarks.scenes import families
from benchmarks.scenes.rendered import SCENES
from nextview.geometry.view import View
from nextview.render.primitives import turned
from nextview.render.raster import Camera, render
from nextview.rigs.virtual import VirtualRig
from nextview.sources.mesh_file import read_mesh


def frame(mesh, view, **options):
    rig = VirtualRig(mesh, noise=0, **options)
    rig.move(view)
    return rig.grab().astype(int)


def test_no_single_view_names_one_of_the_last_four_figures():
    figures, rng = families.figures(), np.random.default_rng(0)
    for azimuth, elevation in rng.uniform(0, (360, 90), (25, 2)):
        view = View(azimuth, elevation)
        frames = [frame(figures[f"o{n}"], view, size=96, field=112) for n in range(4, 8)]
        for one in frames:
            assert sum((np.abs(one - other).max(axis=2) > 20).sum() < 3 for other in frames) >= 2


def test_the_hole_is_three_pixels_wide():
    parts = families.variants("hole")
    plain, drilled = (
        frame(parts[name], View(0, 25), size=400, field=160)
        for name in ("pump-plain", "pump-front")
    )
    assert np.abs(plain - drilled).any(axis=(0, 2)).sum() in (3, 4)


@pytest.mark.parametrize("name", SCENES)
def test_episodes_repeat(name, request):
    if name.startswith(("printed", "ycb", "cad")):
        pytest.importorskip("embreex")
    if name.startswith(("printed", "ycb")):
        request.getfixturevalue("data")
    (episode,) = SCENES[name]().episodes(1)
    rigs = episode.rig(), episode.rig()
    for rig in rigs:
        rig.move(episode.first_view)
    one, other = (rig.grab() for rig in rigs)
    assert np.array_equal(one, other)
    assert one.std(axis=(0, 1)).max() > 5


def test_the_ray_tracer_and_the_rasterizer_agree_on_an_outline(data):
    pytest.importorskip("embreex")
    from benchmarks.raytrace import Body, Shot, Studio

    path = data / "cad/printer-parts/extruder-cover.stl"
    studio = Studio(35, 4, 1.5, np.zeros(3), 0, 60, np.ones(3), 1.0, 0, 20)
    traced = Shot(Body(path), np.eye(3), np.zeros(2), np.full(3, 255), studio).photograph(70)
    mesh = read_mesh(path)
    mesh = mesh.shifted(*-mesh.center).transformed(np.eye(3) / mesh.diameter)
    mesh = turned(mesh.shifted(z=-mesh.vertices[:, 2].min()), -30)
    drawn = render(mesh, Camera.framing(View(40, 35), (0, 0, 0.2), 1.5, 4, 256))
    one, other = traced[..., 0] > 150, drawn[..., 3] > 120
    assert (one & other).sum() / (one | other).sum() > 0.98
