from dataclasses import replace

import cv2
import numpy as np
import pytest

from nextview import Intrinsics, NextviewError
from tests.mesh_samples import FIXTURES
from tests.test_intrinsics import LENS

ROS = """image_width: 640
image_height: 480
camera_name: wrist
camera_matrix:
  rows: 3
  cols: 3
  data: [700, 0, 322, 0, 705, 237, 0, 0, 1]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [-0.2, 0.07, 1e-3, 0, 0]
"""
PINHOLE = "fx: 700\nfy: 705\ncx: 322\ncy: 237\n"
KALIBR = """cam0:
  T_cam_imu: [[1, 0, 0, 0.07], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
  cam_overlaps: []
  camera_model: pinhole
  distortion_coeffs: [-0.2, 0.07, 0.001, 0]
  distortion_model: radtan
  intrinsics: [700, 705, 322, 237]
  resolution: [640, 480]
"""
REALSENSE = """{"width":640,"height":480,"fx":700,"fy":705,"ppx":322,"ppy":237,
"model":"distortion.brown_conrady","coeffs":[-0.2,0.07,0.001,0,0]}"""
ECHO = """header:
  seq: {}
  stamp: {{secs: 640, nsecs: 480}}
height: 480
width: 640
distortion_model: "plumb_bob"
D: [-0.2, 0.07, 0.001, 0.0, 0.0]
K: [700.0, 0.0, 322.0, 0.0, 705.0, 237.0, 0.0, 0.0, 1.0]
R: [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0]
P: [650.5, 0.0, 322.1, 0.0, 0.0, 680.2, 237.3, 0.0, 0.0, 0.0, 1.0, 0.0]
binning_x: 0
binning_y: 0
roi: {{x_offset: 0, y_offset: 0, height: 0, width: 0, do_rectify: False}}
---
"""
MATLAB = """{"RadialDistortion":[-0.2,0.07],"TangentialDistortion":[0.001,0],"ImageSize":[480,640],
"NumRadialDistortionCoefficients":2,"EstimateTangentialDistortion":true,"WorldUnits":"mm",%s}"""
NAMED = "k1: -0.2, k2: 0.07, p1: 0.001, p2: 0"
FORMS = {
    "kalibr": KALIBR,
    "realsense": REALSENSE,
    "rostopic echo": ECHO.format(1) + ECHO.format(2),
    "matlab": MATLAB % '"K":[[700,0,323],[0,705,238],[0,0,1]]',
    "older matlab": MATLAB % '"IntrinsicMatrix":[[700,0,0],[0,705,0],[323,238,1]]',
    "matlab's pairs": MATLAB % '"FocalLength":[700,705],"PrincipalPoint":[323,238]',
    "colmap": "# Number of cameras: 1\n1 OPENCV 640 480 700 705 322.5 237.5 -0.2 0.07 0.001 0\n",
    "colmap as json": '{"model": "OPENCV", "width": 640, "height": 480, '
    '"params": [700, 705, 322.5, 237.5, -0.2, 0.07, 0.001, 0]}',
    "orb-slam": "%YAML:1.0\nCamera."
    + f"{PINHOLE}{NAMED}, width: 640, height: 480".replace(", ", "\n").replace("\n", "\nCamera."),
    "nested": f"camera: {{matrix: {{fx: 700, fy: 705, cx: 322, cy: 237}}, distortion: {{{NAMED}}}}}"
    "\nresolution: 640x480\nboard: {width: 9, height: 6}\nmodel: C920",
    "numpy": '{"mtx": [[700, 0, 322], [0, 705, 237], [0, 0, 1]], "ret": 0.21, '
    '"dist": [[-0.2, 0.07, 0.001, 0, 0]], "image_shape": [480, 640, 3]}',
    "height first": PINHOLE + "dist: [-0.2, 0.07, 0.001, 0]\nimage_size: !!python/tuple [480, 640]",
}
WIDE = -0.3, 0.1, 0.001, -0.0005, -0.012
CASE = Intrinsics(520, 521, 322, 236, WIDE, (640, 480))


def loaded(folder, text):
    (folder / "camera.yaml").write_bytes(text.encode())
    return Intrinsics.load(folder / "camera.yaml")


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("binning.yaml", {}),
        ("dist_coeff.yaml", {"size": None}),
        ("interactive.xml", {}),
        ("open3d.json", {"distortion": ()}),
        ("opencv24.xml", {}),
        ("radtan.yaml", {"distortion": WIDE[:4]}),
        ("realsense.json", {"distortion": [0] * 5}),
        ("roi.yaml", {"fx": 1040, "fy": 1042, "cx": 144, "cy": 372}),
        ("tabs.json", {"size": None}),
        ("transposed.json", {}),
    ],
)
def test_files_of_many_tools(name, changes):
    assert Intrinsics.load(FIXTURES / "cases/cameras" / name) == replace(CASE, **changes)


@pytest.mark.parametrize("tool", FORMS)
def test_one_camera_in_each_tool_s_form(tmp_path, tool):
    camera = loaded(tmp_path, FORMS[tool])
    assert replace(camera, distortion=(*camera.distortion, 0)[:5]) == LENS


def test_colmap_s_simplest_lens(tmp_path):
    camera = loaded(tmp_path, "1 SIMPLE_RADIAL 640 480 700 320 240 -0.1")
    assert camera == Intrinsics(700, 700, 319.5, 239.5, (-0.1, 0, 0, 0), (640, 480))


def test_ros_crops_before_it_bins(tmp_path):
    text = (FIXTURES / "cases/cameras/roi.yaml").read_text().replace("_x: 0", "_x: 2")
    assert loaded(tmp_path, text) == Intrinsics(520, 1042, 72, 372, WIDE, (320, 480))


def test_other_numbers_do_not_stand_in_a_pinhole_s_way(tmp_path):
    others = "square_size: 100\nrms: 0.3\nper_view_errors: [0.1, 0.2, 0.3, 0.2]\nframes: 500"
    assert loaded(tmp_path, PINHOLE + others) == Intrinsics(700, 705, 322, 237)


def test_the_first_of_opencv_s_stereo_pair_is_taken_with_a_warning(tmp_path, caplog):
    first = ROS.replace("camera_matrix", "M1").replace("distortion_coefficients", "D1")
    second = "M2: [710, 0, 322, 0, 705, 237, 0, 0, 1]\nD2: [-0.1, 0, 0, 0, 0]"
    assert loaded(tmp_path, first + second) == LENS
    assert "stereo pair" in caplog.text


@pytest.mark.parametrize("suffix", ["yml", "json", "xml"])
def test_opencvs_own_files(tmp_path, suffix):
    file = cv2.FileStorage(str(tmp_path / f"camera.{suffix}"), cv2.FILE_STORAGE_WRITE)
    file.write("image_width", 640)
    file.write("image_height", 480)
    file.write("camera_matrix", np.array([[700.0, 0, 322], [0, 705, 237], [0, 0, 1]]))
    file.write("distortion_coefficients", np.array([LENS.distortion]))
    file.writeComment("flags: +fix_k4")
    file.write("calibration_time", "Mon Jan  4 10:00:00 2021")
    file.write("board_width", 9)
    file.write("fisheye_model", 0)
    file.write("dist_coeffs_std_dev", np.full((5, 1), 0.01))
    file.write("extrinsic_parameters", np.full((2, 6), 0.5))
    file.release()
    assert Intrinsics.load(tmp_path / f"camera.{suffix}") == LENS


@pytest.mark.parametrize("text", [ROS, "\ufeff" + ROS.replace("\n", "\r\n"), ROS + "---\n"])
def test_a_ros_file(tmp_path, text):
    assert loaded(tmp_path, text) == LENS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ROS.replace("plumb_bob", "equidistant"), "fisheye"),
        (ROS + "fisheye_model: 1", "fisheye"),
        (KALIBR.replace("pinhole", "omni"), "fisheye"),
        ("1 OPENCV_FISHEYE 640 480 700 705 322 237 0 0 0 0", "fisheye"),
        (PINHOLE + "k1: 0.1\nk2: 0.01\nk3: 0.002\nk4: 0.001", "fisheye"),
        (PINHOLE + "D: [-0.04, 0.06, -0.09, 0.04]", "look like a fisheye"),
        (REALSENSE.replace('"distortion.brown_conrady"', "5"), "fisheye"),
        (REALSENSE.replace(".brown", ".inverse_brown"), "inverse Brown"),
        (ROS.replace("plumb_bob", "division"), "not OpenCV's lens model"),
        (KALIBR + KALIBR.replace("cam0", "cam1").replace("700", "710"), "cam0.* and cam1.* differ"),
        (ROS.replace("distortion_coefficients", "lens"), "lens may be distortion"),
        (PINHOLE + "radial_terms: [-0.2, 0.07]", "radial_terms may be distortion"),
        (PINHOLE + "dist: [-0.2, 0.07, 0, 0]\nk3: 0.01", "k3 may be distortion"),
        (PINHOLE + "dist: [-0.2, 0.07]", "4, 5, 8"),
        (PINHOLE + "dist: -0,2 0,07 0,001 0,0", "decimal points"),
        (PINHOLE + "sensor_size_px: [1280, 960]", "sensor_size_px may be the frame's size"),
        (PINHOLE + "nx: 640\nny: 480", "nx may be the frame's size"),
        (ROS.replace("image_height: 480", ""), "only one side"),
        (ROS + "roi: {x_offset: 8, y_offset: 8, width: 320}", "roi is incomplete"),
        (ROS.replace("700, 0,", "700, 9,"), "skew of 9"),
        (ROS.replace("0, 0, 1]", "0, 0, 2]"), "no camera's"),
        ("K: [0, 0, 0, 0, 0, 0, 0, 0, 0]", "Calibrate the camera"),
        (ROS.replace("700", "4.2"), "in pixels"),
        (ROS.replace("camera_matrix", "matrix"), "no 3×3"),
        (ROS.replace("700, 0, ", ""), "no 3×3"),
        ("just words", "not YAML"),
        ("", "not YAML"),
    ],
)
def test_other_files_name_the_cause(tmp_path, text, cause):
    with pytest.raises(NextviewError, match=f"camera.yaml: .*{cause}"):
        loaded(tmp_path, text)
