"""The mixture on the circle, and the interval that is read from it."""

import numpy as np
import pytest
from scipy.optimize import least_squares

from nextview.geometry.angles import turn
from nextview.inference.pose import mixture, summarize

AZIMUTHS = np.arange(120) * 3.0


def bell(mean, sigma, at=AZIMUTHS):
    values = np.exp(-0.5 * (turn(mean, at) / sigma) ** 2)
    return values / values.sum()


@pytest.mark.parametrize("mean", [0, 359.2, 1.4, 181])
@pytest.mark.parametrize("sigma", [0.3, 1, 2.5, 8, 30])
def test_one_peak_is_found_between_the_cells(mean, sigma):
    pose = summarize(bell(mean, sigma), 1, 0, None)
    assert abs(turn(pose.azimuth, mean)) < 0.01
    assert pose.half_width == pytest.approx(1.96 * sigma, rel=0.02)


def test_two_peaks_are_two_components():
    found = mixture(0.7 * bell(20, 4) + 0.3 * bell(200, 8))
    assert found[:2] == pytest.approx(np.array([[0.7, 20, 4], [0.3, 200, 8]]), abs=0.01)
    assert found[:, 0].sum() == pytest.approx(1)


def test_a_component_minimizes_the_squared_error():
    prob = 0.6 * bell(100, 6) + 0.4 * bell(106, 10)

    def errors(p):
        return prob - p[0] * np.exp(-0.5 * ((AZIMUTHS - p[1]) / p[2]) ** 2)

    assert mixture(prob)[0, 1:] == pytest.approx(
        least_squares(errors, (0.1, 99, 5)).x[1:], abs=0.02
    )


def test_the_interval_holds_what_it_says():
    rng, fine = np.random.default_rng(0), np.arange(7200) / 20
    for _ in range(100):
        means = rng.uniform(0, 360) + rng.normal(0, rng.choice([3, 20, 100]), 3)
        parts = list(zip(rng.dirichlet([3, 1, 0.3]), means, rng.uniform(2, 15, 3), strict=True))
        coarse, exact = (sum(w * bell(m, s, at) for w, m, s in parts) for at in (AZIMUTHS, fine))
        pose = summarize(coarse, 1, 0, None)
        assert 0.93 < exact[np.abs(turn(pose.azimuth, fine)) <= pose.half_width].sum() < 0.98


def test_equivalents_are_one_peak_and_do_not_flip():
    prob = bell(100, 3) + bell(280, 3)
    assert summarize(prob, 2, 0, None).equivalents == pytest.approx((100, 280))
    assert summarize(prob, 2, 0, near=275).equivalents == pytest.approx((280, 100))
    assert summarize(prob, 2, 0, None).half_width == pytest.approx(1.96 * 3, rel=0.02)
    assert summarize(prob, 0, 0, None) == (0, 180, ())


@pytest.mark.parametrize("prob", [np.ones(120), np.zeros(120)])
def test_no_peak_is_no_pose(prob):
    assert summarize(prob, 1, 0, None).half_width > 160
