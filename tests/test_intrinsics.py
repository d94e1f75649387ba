import cv2
import numpy as np
import pytest

from nextview import Intrinsics, NextviewError
from nextview.cli.options import read_pose
from nextview.imaging.canvas import Canvas

LENS = Intrinsics(700, 705, 322, 237, (-0.2, 0.07, 0.001, 0, 0), (640, 480))


@pytest.mark.parametrize(
    "numbers", [(8, 8, 320, 240), (700, 700, np.nan, 240), (700, 700, 320, 240, (1, 2))]
)
def test_numbers_that_are_no_camera(numbers):
    with pytest.raises(NextviewError):
        Intrinsics(*numbers)


@pytest.mark.parametrize(
    "terms",
    [
        (),
        LENS.distortion,
        (-0.35, 0.15, 0.001, -0.0005, -0.02),
        (0.9, 0.5, 0, 0),
        (0.5, -2.7, 0.001, 0, 1.6, 0.4, -2.5, 1.5),
        (-0.3, 0.1, 0, 0, 0, 0, 0, 0, 0.002, 0, -0.001, 0, 0.01, -0.02),
    ],
    ids=["none", "mild", "wide", "pincushion", "rational", "tilted"],
)
def test_rays_undo_the_projection_all_over_the_frame(terms):
    lens = Intrinsics(380, 381, 322, 236, terms)
    pixels = np.mgrid[0:641:16, 0:481:16].reshape(2, -1).T
    rays = lens.rays(pixels)
    assert lens.project(rays) == pytest.approx(pixels, abs=1e-3)
    assert (np.sign(rays[:, 0]) == np.sign(pixels[:, 0] - 322.5))[pixels[:, 0] != 320].all()


def test_a_pixel_beyond_the_lens_model_gets_the_outermost_ray():
    # x - 0.3 x³ turns back at x = 1.054, which is 351 pixels from the center.
    rays = Intrinsics(500, 500, 319.5, 239.5, (-0.3, 0, 0, 0)).rays([(700, 240), (900, 240)])
    assert rays[:, 0] / rays[:, 2] == pytest.approx(1.054, abs=0.02)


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
