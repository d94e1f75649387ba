"""Hard shadows that the surface network takes for parts."""

import numpy as np
import pytest

from nextview.features.shade import hard_shadow

BENCH, RED = np.array([170, 160, 140]), (200, 40, 40)


@pytest.mark.parametrize(
    ("paint", "beside", "chance", "is_shadow"),
    [
        (RED, 0.6 * BENCH, 0.9, True),
        (RED, 0.6 * BENCH, 0.999, False),
        (RED, (90, 90, 130), 0.9, False),
        (0.8 * BENCH, 0.6 * BENCH, 0.9, False),
    ],
    ids=["shadow", "surely a face", "another color", "a face of a part like the bench"],
)
def test_a_shadow_is_the_bench_made_darker_beside_another_color(paint, beside, chance, is_shadow):
    rgb, parts = np.full((112, 112, 3), BENCH, np.uint8), np.zeros((112, 112), np.float32)
    part, other = np.s_[20:80, 20:50], np.s_[40:90, 50:90]
    rgb[part], parts[part], rgb[other], parts[other] = paint, 1, beside, chance
    found = hard_shadow(rgb, parts, np.ones(parts.shape, bool))
    assert found[other].all() == found[other].any() == is_shadow and not found[part].any()
