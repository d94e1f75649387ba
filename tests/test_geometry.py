import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from nextview.errors import OptionError
from nextview.geometry.angles import camera_axes, seen_azimuth, turn, view_distance, wrap
from nextview.geometry.view import View

seeded = settings(max_examples=60, derandomize=True, deadline=None, database=None)
azimuths = st.floats(-1080, 1080) | st.sampled_from([-1e-20, 0, 360, 359.9999999999999, 180])
elevations = st.floats(-90, 90) | st.sampled_from([-90, 90, 89.9999999, 89.99999, 0])
targets = st.tuples(*[st.floats(-5, 5)] * 3)


@seeded
@given(azimuths)
def test_wrap_keeps_the_direction(azimuth):
    assert 0 <= wrap(azimuth) < 360
    assert np.exp(1j * np.radians(wrap(azimuth))) == pytest.approx(np.exp(1j * np.radians(azimuth)))


@seeded
@given(azimuths, azimuths)
def test_a_turn_is_short_and_arrives(start, end):
    assert -180 <= turn(start, end) < 180
    assert turn(start + turn(start, end), end) == pytest.approx(0, abs=1e-9)


def test_the_seam():
    assert (turn(350, 10), turn(10, 350), seen_azimuth(350, 20)) == (20, -20, 10)
    assert View(360) == View(0) == View(-720)
    assert view_distance(359, 20, 1, 20) == pytest.approx(2)
    assert str(View(359.99, -0.01)) == "0,0"


@seeded
@given(azimuths, elevations, azimuths, elevations)
def test_distance_is_the_angle_between_camera_rotations(az_a, el_a, az_b, el_b):
    between = Rotation.from_matrix(camera_axes(az_a, el_a).T @ camera_axes(az_b, el_b))
    expected = np.degrees(between.magnitude())
    assert view_distance(az_a, el_a, az_b, el_b) == pytest.approx(expected, abs=1e-4)


def test_an_unknown_elevation_matches_any():
    assert view_distance(10, np.nan, 40, 70) == pytest.approx(30)


@seeded
@given(azimuths, elevations, st.floats(-179, 179), targets, st.floats(0.1, 10))
def test_camera_poses_round_trip(azimuth, elevation, roll, target, distance):
    pose = View(azimuth, elevation, roll).to_camera_pose(target, distance)
    assert pose[:3, 3] + distance * pose[:3, 2] == pytest.approx(target, abs=1e-9)
    back = View.from_camera_pose(pose, target)
    assert back.to_camera_pose(target, distance) == pytest.approx(pose, abs=1e-5)
    if abs(elevation) < 89:
        assert turn(back.azimuth, azimuth) == pytest.approx(0, abs=1e-6)
        assert (back.elevation, back.roll) == pytest.approx((elevation, roll), abs=1e-6)


@pytest.mark.parametrize("elevation", [90, -90])
def test_at_a_pole_the_camera_s_own_turn_is_the_azimuth(elevation):
    back = View.from_camera_pose(View(70, elevation).to_camera_pose((1, 2, 3), 2), (1, 2, 3))
    assert (back.azimuth, back.elevation, back.roll) == pytest.approx((70, elevation, 0), abs=1e-6)


def test_a_pose_worked_by_hand():
    on_the_y_axis = [[-1, 0, 0, 0], [0, 0, -1, 2], [0, -1, 0, 0], [0, 0, 0, 1]]
    assert View(90, 0).to_camera_pose((0, 0, 0), 2) == pytest.approx(np.array(on_the_y_axis))


def test_a_rising_azimuth_moves_the_near_side_left():
    right = View(10, 0).to_camera_pose((0, 0, 0), 5)[:3, 0]
    assert right @ (1, 0, 0) < 0


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: View(float("nan")), "azimuth"),
        (lambda: View(0, 91), "elevation"),
        (lambda: View(0).to_camera_pose((0, 0, 0), 1), "no elevation"),
        (lambda: View(0, 0).to_camera_pose((0, 0, 0), -1), "distance"),
        (lambda: View(0, 0).to_camera_pose((0, 0, 0), "far"), "distance"),
        (lambda: View(0, 0).to_camera_pose("middle", 1), "target"),
        (lambda: View.from_camera_pose(np.eye(3), (0, 0, 1)), "rigid"),
        (lambda: View.from_camera_pose([[1, 0], [0]], (0, 0, 1)), "rigid"),
        (lambda: View.from_camera_pose(np.diag([1, -1, 1, 1]), (0, 0, 1)), "rigid"),
        (lambda: View.from_camera_pose(np.eye(4), (0, 0, -1)), "does not face"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(OptionError, match=cause):
        call()
