"""From one frame's scores and odds to nats for every face and pose, by their laws."""

import numpy as np
import pytest

from nextview.imaging.cutout import cut_out
from nextview.inference.evidence import fresh_share
from nextview.render.parts import random_part
from nextview.turntable.fitted import Odds
from nextview.turntable.likelihood import Likelihood
from nextview.turntable.observation import TurntableObservation
from tests.bench import enrolled, frame

PARTS = {f"part{seed}": random_part(seed) for seed in range(3)}
FACES = range(len(PARTS))


@pytest.fixture(scope="module")
def look_at():
    model = enrolled(PARTS, 30)

    def look_at(azimuth, proposed=None, seed=1, blurred=False):
        cutout = cut_out(frame(PARTS["part1"], azimuth, seed=seed))
        look = TurntableObservation(model.appearance.forecaster.views, cutout)
        look.is_blurred = blurred
        if proposed is not None:
            look.odds = Odds(proposed, -5.0)
        return look

    return look_at


def by_face(look, *earlier):
    return np.log(np.exp(Likelihood(look, earlier, 1)(FACES)).mean(axis=1))


def test_the_peak_is_at_the_true_face_and_pose_and_nothing_is_under_the_floor(look_at):
    likelihood = Likelihood(look_at(77), [], 1)
    logs = likelihood(FACES)
    face, node = np.unravel_index(logs.argmax(), logs.shape)
    assert face == 1 and 3 * node == pytest.approx(77, abs=4)
    assert logs.min() >= likelihood.floor - 1e-5 and likelihood.shortlist == [1]


def test_a_worse_fit_says_less_for_its_match_and_then_speaks_for_a_stranger(look_at):
    logs = [by_face(look_at(77, proposed))[1] for proposed in (8.0, 2.0, -6.0)]
    assert logs[0] > logs[1] > 0 > logs[2]


def test_a_frame_counts_less_after_another_and_hardly_at_all_after_its_like(look_at):
    first, like, other = look_at(77, 8.0), look_at(77, 8.0, seed=2), look_at(200, 8.0)
    assert by_face(first)[1] > by_face(first, other)[1] > by_face(first, like)[1] + 2
    assert by_face(first, like)[1] < 0.2 * by_face(first)[1]


def test_a_blurred_frame_counts_less(look_at):
    assert 0 < by_face(look_at(77, 8.0, blurred=True))[1] < 0.7 * by_face(look_at(77, 8.0))[1]


def test_a_gear_with_too_few_photos_to_a_tooth_gives_no_pose(look_at):
    assert np.ptp(Likelihood(look_at(77), [], 9)([1])) == 0


def test_repeats_share_one_frames_worth():
    assert fresh_share([]) == 1 and fresh_share([1e6]) == pytest.approx(1)
    assert fresh_share([0.0]) < 0.01
    assert fresh_share([1.0, 1.0]) < fresh_share([1.0]) < fresh_share([2.0])
