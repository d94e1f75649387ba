"""The flow, the warp and the lamp, against shifts and gains that are known."""

import cv2
import numpy as np
import pytest

from nextview.imaging.alignment import Aligner
from nextview.imaging.flow import GUIDE_SIDE, flow
from nextview.imaging.normalize import Extent
from nextview.imaging.patch import Patch


def mottled(side, channels):
    coarse = np.random.default_rng(0).integers(40, 180, (12, 12, channels), np.uint8)
    return cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC)


def shifted(image, right, down):
    placing = np.array([[1, 0, right], [0, 1, down]], float)
    return cv2.warpAffine(image, placing, image.shape[:2], borderMode=cv2.BORDER_REFLECT)


@pytest.mark.parametrize("shift", [(0, 0), (0.4, 0), (-1.5, 1), (2.5, -0.5)])
def test_flow_finds_a_shift_under_another_brightness(shift):
    own = mottled(GUIDE_SIDE, 1)
    found = GUIDE_SIDE * flow(own, shifted(own, *shift) + 10)[:, 3:-3, 3:-3]
    assert np.abs(found - np.reshape(shift, (2, 1, 1))).max() < 0.3


def test_a_lone_faint_mark_moves_its_own_nodes_and_a_plain_guide_none():
    plain = np.full((GUIDE_SIDE, GUIDE_SIDE), 120, np.uint8)
    marked = cv2.blur(cv2.rectangle(plain.copy(), (20, 20), (23, 23), 100, -1), (2, 2))
    assert GUIDE_SIDE * flow(marked, shifted(marked, 1, 0))[0, 5, 5] == pytest.approx(1, abs=0.25)
    assert not flow(plain, plain).any()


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
