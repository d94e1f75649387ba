"""What residuals, shades and sizes say among look-alikes."""

from types import SimpleNamespace

import numpy as np
import pytest

from nextview import View
from nextview.turntable.lasting import by_shade, by_size, shades_behind
from nextview.turntable.references import References
from nextview.turntable.residual import MAP_SIDE, ColorResidual
from nextview.turntable.rivals import least_left, most_nats, penalties

HERE, THERE = (10, 10), (22, 20)


def left(*places, level=150, gap=5):
    levels = np.full((MAP_SIDE, MAP_SIDE), 2, np.uint8)
    for place in places:
        levels[place] = level
    return ColorResidual(levels, int(levels.max()), 2.0, gap)


def around(face, *gaps):
    return References(((face, 0), (face, 1)), gaps)


def nats(*glances, full=None, marks=None):
    """Each hypothesis is another face. `full` is what is left by both of its references.

    `marks` has, for some photos, where they differ from face 0's.
    """
    comparison = SimpleNamespace(
        glance=lambda own: glances[own.face], residual=lambda own: (full or glances)[own.face]
    )
    known = {photo: ((0, photo[1]), left(place)) for photo, place in (marks or {}).items()}
    views = SimpleNamespace(marks=known.get, rises=lambda _: False)
    rivals = [around(f, each.gap, 10 - each.gap) for f, each in enumerate(glances)]
    return penalties(comparison, views, rivals)[0]


def test_a_residual_counts_only_where_a_rival_explains_it():
    plain, marked = nats(left(), left(HERE))
    assert plain == 0 and marked > 6
    assert not nats(left(HERE), left(HERE)).any()
    finger_alone, with_mark = nats(left(HERE), left(HERE, THERE))
    assert finger_alone == 0 and with_mark == pytest.approx(marked)


def test_two_alignments_may_put_one_difference_a_cell_apart():
    assert not nats(left(HERE), left((11, 11))).any()


def test_the_second_reference_can_clear_what_the_nearest_leaves():
    assert not nats(left(), left(HERE), full=[left(), left()]).any()


def test_a_stronger_residual_counts_more_up_to_a_limit():
    found = [nats(left(), left(HERE, level=level))[1] for level in (10, 30, 60, 255)]
    assert found[0] == 0 and found == sorted(set(found))
    assert found[-1] <= most_nats(around(0, 5, 5), 5)


def test_the_order_and_the_number_of_equal_rivals_do_not_matter():
    glances = [left(HERE), left(), left(THERE, level=60, gap=2)]
    assert nats(*glances[::-1])[::-1] == pytest.approx(nats(*glances))
    assert nats(*glances, *[left()] * 20)[:3] == pytest.approx(nats(*glances))


def test_a_variant_is_ruled_out_unaligned_only_if_both_its_photos_have_what_the_frame_lacks():
    both = {(1, 0): HERE, (1, 1): HERE}
    # Aligned, it would leave nothing here. So any nats come from its marks alone.
    assert nats(left(), left(), marks=both)[1] == pytest.approx(nats(left(), left(HERE))[1])
    assert nats(left(THERE), left(THERE), marks=both)[1] > 6
    assert not nats(left(), left(), marks={(1, 0): HERE}).any()
    for place in HERE, (10, 12):
        plain, marked = nats(left(place), left(), marks=both)
        assert plain > 6 and marked == 0


def test_a_rival_far_from_its_photo_explains_less():
    far, near = (least_left([left(HERE), left(gap=gap)])[5][HERE] for gap in (15, 5))
    assert far > near


def test_photos_far_apart_can_say_less():
    steps = [most_nats(around(0, 2, step - 2), 2) for step in (10, 20, 30, 60)]
    assert steps == sorted(set(steps), reverse=True)


def shades(*fits):
    """A frame in which each face has this fit of color."""
    comparison = SimpleNamespace(color_fit=lambda photo: SimpleNamespace(shade=fits[photo[0]]))
    return shades_behind(comparison, {face: (face, 0) for face in range(len(fits))})


def test_a_shade_counts_once_however_often_it_is_seen():
    once = by_shade([shades(-1.0, -1.5, -8.0, -90.0)])
    assert once[0] == once[1] == 0 > once[2] > once[3] >= -10
    assert by_shade([shades(-1.0, -1.5, -8.0, -90.0)] * 5) == pytest.approx(once)


def sized(azimuth, *surprises):
    return SimpleNamespace(
        view=View(azimuth),
        ranking=SimpleNamespace(best_faces=range(len(surprises))),
        placement_surprise=lambda face: np.array([surprises[face], 0.0]),
    )


def test_size_counts_only_after_enough_views_from_a_steady_camera():
    steady = [sized(azimuth, 0.0, 0.1) for azimuth in range(0, 360, 60)]
    assert by_size(steady[:5]) == {}
    assert by_size(steady)[0] == 0 and by_size(steady)[1] < -5
    shakes = (0.05, -0.04, 0.0, 0.04, -0.06, 0.02)
    in_hand = [sized(60 * n, shake, shake + 0.1) for n, shake in enumerate(shakes)]
    assert min(by_size(in_hand).values()) > -0.5
