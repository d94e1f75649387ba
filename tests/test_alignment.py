"""The warp and the lamp, against shifts and gains that are known."""

import cv2
import numpy as np
import pytest

from nextview.imaging.alignment import Aligner
from nextview.imaging.normalize import Extent
from nextview.imaging.patch import Patch


def mottled(side, channels):
    coarse = np.random.default_rng(0).integers(40, 180, (12, 12, channels), np.uint8)
    return cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC)


def shifted(image, right, down):
    placing = np.array([[1, 0, right], [0, 1, down]], float)
    return cv2.warpAffine(image, placing, image.shape[:2], borderMode=cv2.BORDER_REFLECT)


@pytest.mark.parametrize("side", [96, 128, 224])
def test_a_reference_is_laid_over_a_shifted_frame_under_another_lamp(side):
    colors, lamp = mottled(side, 3), np.array([1.25, 1.1, 0.8])
    frame, reference = (
        Patch(cv2.cvtColor(each, cv2.COLOR_RGB2RGBA), Extent(0, 0, 1, 1))
        for each in ((shifted(colors, 3, -2) * lamp).astype(np.uint8), colors)
    )
    laid, light, _ = Aligner(frame).likeness(reference)
    inside = np.s_[side // 6 : -side // 6, side // 6 : -side // 6]
    assert cv2.absdiff(laid.pixels, frame.pixels)[inside].mean() < 2
    assert light.gains == pytest.approx(np.log(lamp), abs=0.02)
