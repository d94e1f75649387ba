"""The warp and the lamp, against shifts and gains that are known."""

import cv2
import numpy as np
import pytest

from nextview.imaging.alignment import Aligner
from nextview.imaging.flow import flow
from nextview.imaging.normalize import Extent
from nextview.imaging.patch import Patch


def mottled(side, channels):
    coarse = np.random.default_rng(0).integers(40, 180, (12, 12, channels), np.uint8)
    return cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC)


def shifted(image, right, down):
    crop_pose = np.array([[1, 0, right], [0, 1, down]], float)
    return cv2.warpAffine(image, crop_pose, image.shape[:2], borderMode=cv2.BORDER_REFLECT)


@pytest.mark.parametrize("shift", [(0, 0), (0.4, -0.3), (-2.5, 1), (4, 3)])
def test_the_flow_finds_a_shift_whatever_the_brightness(shift):
    theirs = mottled(48, 1)
    found = flow(shifted(theirs, *shift) + 30, theirs)[10:-10, 10:-10]
    assert np.abs(found + shift).max() < 0.2


def test_two_halves_can_slide_past_each_other():
    theirs = mottled(48, 1)
    found = flow(np.vstack([shifted(theirs, 2, 0)[:24], shifted(theirs, -2, 0)[24:]]), theirs)
    assert found[4:17, 8:-8, 0] == pytest.approx(-2, abs=0.3)
    assert found[31:-4, 8:-8, 0] == pytest.approx(2, abs=0.3)


def test_the_flow_stays_finite_and_still_on_nothing():
    blank, noise = (
        np.zeros((48, 48), np.uint8),
        np.random.default_rng(0).integers(256, size=(48, 48), dtype=np.uint8),
    )
    assert not flow(blank, noise).any()
    assert np.isfinite(flow(noise, blank)).all()


@pytest.mark.parametrize("side", [96, 128, 224])
def test_a_reference_is_laid_over_a_shifted_frame_under_another_lamp(side):
    colors, lamp = mottled(side, 3), np.array([1.25, 1.1, 0.8])
    frame, reference = (
        Patch(cv2.cvtColor(each, cv2.COLOR_RGB2RGBA), Extent(0, 0, 1, 1))
        for each in ((shifted(colors, 3, -2) * lamp).astype(np.uint8), colors)
    )
    laid, light = Aligner(frame).likeness(reference)
    inside = np.s_[side // 6 : -side // 6, side // 6 : -side // 6]
    assert cv2.absdiff(laid.pixels, frame.pixels)[inside].mean() < 2
    assert light.gains == pytest.approx(np.log(lamp), abs=0.02)
