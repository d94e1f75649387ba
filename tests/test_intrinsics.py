import cv2
import numpy as np
import pytest

from nextview import Intrinsics, NextviewError
from nextview.cli.options import read_pose
from nextview.imaging.canvas import Canvas

LENS = Intrinsics(700, 705, 322, 237, (-0.2, 0.07, 0.001, 0, 0), (640, 480))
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


@pytest.mark.parametrize("suffix", ["yml", "json", "xml"])
def test_opencvs_own_files(tmp_path, suffix):
    file = cv2.FileStorage(str(tmp_path / f"camera.{suffix}"), cv2.FILE_STORAGE_WRITE)
    file.write("image_width", 640)
    file.write("image_height", 480)
    file.write("camera_matrix", np.array([[700.0, 0, 322], [0, 705, 237], [0, 0, 1]]))
    file.write("distortion_coefficients", np.array([LENS.distortion]))
    file.release()
    assert Intrinsics.load(tmp_path / f"camera.{suffix}") == LENS


@pytest.mark.parametrize("text", [ROS, "\ufeff" + ROS.replace("\n", "\r\n"), ROS + "---\n"])
def test_a_ros_file(tmp_path, text):
    (tmp_path / "camera.yaml").write_bytes(text.encode())
    assert Intrinsics.load(tmp_path / "camera.yaml") == LENS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ROS.replace("plumb_bob", "equidistant"), "fisheye"),
        (ROS.replace("camera_matrix", "matrix"), "no 3×3"),
        (ROS.replace("700, 0, ", ""), "no 3×3"),
        ("just words", "not YAML"),
        ("", "not YAML"),
    ],
)
def test_other_files_name_the_cause(tmp_path, text, cause):
    (tmp_path / "camera.yaml").write_text(text)
    with pytest.raises(NextviewError, match=f"camera.yaml: .*{cause}"):
        Intrinsics.load(tmp_path / "camera.yaml")


@pytest.mark.parametrize(
    "numbers", [(8, 8, 320, 240), (700, 700, np.nan, 240), (700, 700, 320, 240, (1, 2))]
)
def test_numbers_that_are_no_camera(numbers):
    with pytest.raises(NextviewError):
        Intrinsics(*numbers)


def test_rays_undo_the_projection():
    pixels = np.random.default_rng(0).uniform(0, (640, 480), (50, 2))
    assert LENS.project(LENS.rays(pixels)) == pytest.approx(pixels, abs=0.05)


def test_a_window_shows_each_pixel_where_it_says():
    image = np.zeros((480, 640, 3), np.uint8)
    image[88:93, 538:543] = 255
    canvas = Canvas(image, camera=LENS)
    window = canvas.window((480, 40, 600, 160), 1.2)
    sums = cv2.moments(canvas.square(window, 224)[0][..., 0])
    middle = (np.array([sums["m10"], sums["m01"]]) / sums["m00"] + 0.5) / 224
    assert window.in_frame(middle) == pytest.approx((540.5, 90.5), abs=0.25)


@pytest.mark.parametrize("first", ["-0.5", "−0.5", '"-5e-1"'])
def test_a_pose_file_keeps_its_signs(tmp_path, first):
    (tmp_path / "pose.csv").write_text(f"[[{first}; 0, 0 0]\r\n" + "1\t" * 12, "utf-8-sig")
    assert read_pose(tmp_path / "pose.csv") == [[-0.5, 0, 0, 0], *[[1] * 4] * 3]


@pytest.mark.parametrize("first", ["(0.5)", "0.5-", "#DIV/0!", "0,5"])
def test_a_pose_file_with_an_unclear_number_is_refused(tmp_path, first):
    (tmp_path / "pose.csv").write_text(first + " 1" * 15)
    with pytest.raises(NextviewError, match="Give the 16 numbers"):
        read_pose(tmp_path / "pose.csv")
