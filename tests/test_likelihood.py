"""From one frame's scores and odds to nats for every face and pose, by their laws."""

import numpy as np
import pytest

from nextview import View
from nextview.evidence.calibrator import Odds
from nextview.evidence.frame_evidence import FrameEvidence
from nextview.evidence.repeats import Seen, fresh_share
from nextview.imaging.cutout import cut_out
from nextview.render.parts import random_part
from nextview.turntable.match import TurntableMatch
from nextview.turntable.observation import TurntableObservation
from tests.bench import enrolled, frame

PARTS = {f"part{seed}": random_part(seed) for seed in range(3)}
FACES = range(len(PARTS))


@pytest.fixture(scope="module")
def seen_at():
    backend = enrolled(PARTS, 30).appearance

    def seen_at(azimuth, known=None, *earlier, seed=1, blurred=False, order=1, objects=3):
        match = TurntableMatch(
            backend.forecaster.views, cut_out(frame(PARTS["part1"], azimuth, seed=seed))
        )
        match.is_blurred = blurred
        if known is not None:
            match.odds = Odds(known, -5.0)
        seen = Seen(TurntableObservation(match, lambda _: order), View(90 * len(earlier)), None)
        return FrameEvidence(seen, earlier, backend, objects)

    return seen_at


def own(evidence):
    """The log-likelihood of the true face, at any pose."""
    return np.log(np.exp(evidence.log_likelihood([1])).mean())


def test_the_peak_is_at_the_true_face_and_pose_and_nothing_is_under_the_floor(seen_at):
    evidence = seen_at(77)
    logs = evidence.log_likelihood(FACES)
    face, _, node = np.unravel_index(logs.argmax(), logs.shape)
    assert face == 1 and 3 * node == pytest.approx(77, abs=4)
    assert logs.min() >= evidence.rest - 1e-5 and evidence.shortlist == [1]


def test_a_worse_fit_says_less_for_its_match_and_then_speaks_for_a_stranger(seen_at):
    logs = [own(seen_at(77, known)) for known in (8.0, 2.0, -6.0)]
    assert logs[0] > logs[1] > 0 > logs[2]


def test_the_odds_against_a_stranger_do_not_depend_on_how_many_are_enrolled(seen_at):
    few, many = (own(seen_at(77, 6.0, objects=count)) - np.log(count) for count in (3, 3000))
    assert few == pytest.approx(6, abs=0.01) and many == pytest.approx(6, abs=0.01)


def test_a_frame_counts_less_after_another_and_hardly_at_all_after_its_like(seen_at):
    like, other = seen_at(77, 8.0, seed=2), seen_at(200, 8.0)
    alone, after_other, after_like = (own(seen_at(77, 8.0, *e)) for e in ([], [other], [like]))
    assert alone > after_other > after_like + 2 and after_like < 0.2 * alone


def test_a_blurred_frame_counts_less(seen_at):
    assert 0 < own(seen_at(77, 8.0, blurred=True)) < 0.7 * own(seen_at(77, 8.0))


def test_a_gear_with_too_few_photos_to_a_tooth_gives_no_pose(seen_at):
    assert np.ptp(seen_at(77, order=9).log_likelihood([1])) == 0


def test_repeats_share_one_frames_worth():
    assert fresh_share([]) == 1 and fresh_share([1e6]) == pytest.approx(1)
    assert fresh_share([0.0]) < 0.01
    assert fresh_share([1.0, 1.0]) < fresh_share([1.0]) < fresh_share([2.0])
