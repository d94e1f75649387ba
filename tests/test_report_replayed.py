"""The report's advice, followed and then played with the recognizer on new frames."""

import pytest

import nextview
from nextview import Photo, View
from nextview.render.mesh import Mesh
from nextview.render.parts import random_part
from nextview.render.primitives import box
from nextview.rigs.virtual import VirtualRig
from tests.test_report import BODY, MARKED, RIG, enrolled

PAIR = {"plain": BODY, "dot": MARKED}
STARTS = range(5, 360, 70)


def photos(label, mesh, azimuths, seed=0):
    rigs = {a: VirtualRig(mesh, azimuth=a, seed=seed + round(a), **RIG) for a in azimuths}
    return [Photo(rig.grab(), label, View(azimuth)) for azimuth, rig in rigs.items()]


def every(step, meshes=PAIR):
    return [
        photo
        for seed, (label, mesh) in enumerate(meshes.items())
        for photo in photos(label, mesh, range(0, 360, step), 1000 * seed)
    ]


def named_by(cameras, model, meshes=PAIR):
    right = []
    for label, mesh in meshes.items():
        for start in STARTS:
            rig = VirtualRig(mesh, azimuth=start, seed=start, **RIG)
            recognizer = nextview.Recognizer(model, max_views=len(cameras), motion_noise=0)
            for camera in cameras:
                rig.move(camera)
                result = recognizer.observe(rig.grab(), at=camera)
            right.append(result.label == label)
    return sum(right) / len(right)


def test_a_dot_in_photos_every_20_degrees_is_named_by_the_cameras():
    model = nextview.enroll(every(20))
    plan = nextview.analyze(model).cameras
    assert plan.identified_share == named_by(plan.cameras, model) == 1


def test_photos_every_30_degrees_promise_nothing_until_the_advised_ones_are_added():
    taken = every(30)
    before = nextview.analyze(nextview.enroll(taken))
    assert before.cameras.identified_share == 0 and "Add 24 photos" in before.html()
    for gap in before.gaps:
        label = gap.side.label
        taken += photos(label, PAIR[label], [view.azimuth for view in gap.views])
    model = nextview.enroll(taken)
    after = nextview.analyze(model)
    assert not after.gaps
    assert after.cameras.identified_share == named_by(after.cameras.cameras, model) == 1


@pytest.mark.xfail(strict=True, reason="The plan promises all, and 7 of 12 reach the asked risk.")
def test_overhead_takes_one_camera():
    dotted = Mesh.join([BODY, box(5, 5, 0.3, (240, 40, 40)).shifted(-8, -12, 40)])
    meshes = {"plain": BODY, "dot": dotted}
    model = enrolled(meshes, elevations=(90,))
    plan = nextview.analyze(model).cameras
    assert plan.cameras == (View(0, 90),) and plan.identified_share == 1
    assert named_by(plan.cameras, model, meshes) >= 0.9


def test_sparse_photos_take_more_cameras():
    meshes = {str(number): random_part(number) for number in range(4)}
    model = nextview.enroll(every(90, meshes))
    report = nextview.analyze(model)
    assert len(report.cameras.cameras) > 2 and report.cameras.identified_share == 1
    assert named_by(report.cameras.cameras, model, meshes) >= 0.9


@pytest.mark.parametrize(("name", "step"), [("obj8", 10), ("obj37", 10), ("obj57", 30)])
def test_one_object_photographed_twice_is_never_promised(data, name, step):
    model = nextview.enroll(
        [
            Photo(data / "coil-100" / f"{name}__{azimuth + later}.png", label, View(azimuth))
            for label, later in (("once", 0), ("again", 5))
            for azimuth in range(0, 360, step)
        ]
    )
    report = nextview.analyze(model)
    assert [part.identified_share for part in report.parts] == [0, 0]
    assert report.cameras.identified_share == 0 and "enrolled twice" in report.html()
