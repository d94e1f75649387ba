"""The steps from residuals and colors to nats, against brute force and by their laws."""

import math
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nextview import Recognizer, View
from nextview.evidence.calibrator import calibrator
from nextview.imaging.edges import edges
from nextview.imaging.frame import Frame
from nextview.imaging.normalize import Extent, extent_of
from nextview.imaging.patch import Patch
from nextview.inference.slips import CHANCES, slipped
from nextview.render.parts import random_part
from nextview.turntable.colors import color_fit
from nextview.turntable.residual import MAP_SIDE, ColorResidual, residual
from nextview.turntable.tolerance import tolerances
from nextview.turntable.trials import fit_temperature
from tests.bench import enrolled, frame

quick = settings(max_examples=25, deadline=None, derandomize=True, database=None)
colors = st.tuples(*[st.floats(40, 200)] * 3).map(np.array)
lamps = st.tuples(*[st.floats(0.85, 1.15)] * 3).map(np.array)


def patch(*dots, shift=0):
    """A gray disc with a bar, and red dots at these (x, y)."""
    pixels = np.zeros((128, 128, 4), np.uint8)
    cv2.circle(pixels, (64, 64), 55, (120, 120, 120, 255), -1)
    cv2.rectangle(pixels, (40 + shift, 30), (50 + shift, 50), (30, 30, 30, 255), -1)
    for center in dots:
        cv2.circle(pixels, center, 4, (220, 40, 40, 255), -1)
    return Patch(pixels, Extent(64, 64, 28, 28))


@quick
@given(st.integers(45, 85), st.integers(65, 90))
def test_a_mark_leaves_a_residual_at_its_place_whether_added_or_missing(x, y):
    for shown, known in (patch((x, y)), patch()), (patch(), patch((x, y))):
        levels = residual(shown, [known, known], (5, 5)).levels
        rows, columns = np.nonzero(levels)
        assert levels.max() > 90
        assert np.hypot(4 * columns + 2 - x, 4 * rows + 2 - y).max() < 12


def test_what_one_reference_explains_is_no_residual():
    plain, marked = patch(), patch((64, 80))
    for shown in plain, marked:
        assert not residual(shown, [plain, marked], (5, 5)).levels.any()


def test_a_missing_mark_counts_though_the_references_put_it_at_different_places():
    assert residual(patch(), [patch((58, 80)), patch((72, 80))], (0, 10)).levels.max() > 90


def test_parallax_is_allowed_for_by_the_gap():
    shown, moved = patch(), patch(shift=4)
    assert residual(shown, [moved], (0,)).levels.max() > 50
    assert not residual(shown, [moved], (15,)).levels.any()


@quick
@given(st.integers(0, 2**31), st.floats(0, 16), st.floats(0, 30))
def test_a_tolerance_grows_with_every_cause_and_its_bound_holds(seed, gap, usual):
    levels, left = np.random.default_rng(seed).integers(0, 200, (2, MAP_SIDE, MAP_SIDE), np.uint8)
    found = ColorResidual(levels, int(levels.max()), usual, gap)
    for tolerance in tolerances().alone, tolerances().among_rivals:
        nats = tolerance.nats(found, left)
        assert nats.max() <= tolerance.bound(found) + 1e-4
        assert (tolerance.nats(found._replace(gap=gap + 1, usual=usual + 1), left) < nats).all()
        assert (tolerance.nats(found, left + 20) < nats).all()


def test_edges_equal_their_correlation_and_ignore_the_tone_curve():
    rng = np.random.default_rng(0)
    one, other = (cv2.blur(rng.integers(0, 200, (32, 32), np.uint8), (2, 2)) for _ in range(2))
    other = one // 2 + other // 2
    a, b = (np.array(np.gradient(each.astype(float)))[:, 1:-1, 1:-1] for each in (one, other))
    one, other, faint = (
        cv2.cvtColor(x, cv2.COLOR_GRAY2RGBA) for x in (one, other, other // 2 + 60)
    )
    expected = (a * b).sum() / math.sqrt((a * a).sum() * (b * b).sum())
    assert edges(one, [other], 100).whole == pytest.approx(expected, abs=1e-4)
    assert edges(one, [faint], 100).whole == pytest.approx(expected, abs=0.01)
    assert edges(one, [other, one], 100).whole == pytest.approx(1)


def test_the_extent_equals_the_silhouettes_moments():
    rgba = patch().pixels[:100, 20:].copy()
    rows, columns = np.nonzero(rgba[..., 3])
    spreads = (math.sqrt(each.var() + 0.25) for each in (columns, rows))
    assert extent_of(rgba) == pytest.approx((columns.mean(), rows.mean(), *spreads))


def fit_of(enrolled_color, color, enrolled_backdrop, backdrop):
    likeness = SimpleNamespace(gains=np.log(color / enrolled_color), levels=enrolled_color)
    now, then = (SimpleNamespace(backdrop=list(each)) for each in (backdrop, enrolled_backdrop))
    return color_fit(now, then, likeness)


@quick
@given(colors, lamps)
def test_a_lamp_that_the_backdrop_shows_is_no_other_color(color, lamp):
    paper = np.full(3, 200.0)
    assert -0.5 < fit_of(color, color * lamp, paper, paper * lamp).shade <= 0


@quick
@given(colors)
def test_a_shade_counts_only_on_a_backdrop_that_shows_the_lamp(color):
    other, paper, black = color * (1.08, 0.9, 1.05), np.full(3, 200.0), np.zeros(3)
    assert fit_of(color, other, paper, paper).shade < -4
    assert fit_of(color, other, black, black).shade > -1


def test_the_network_does_not_guess_beyond_what_it_was_fitted_on():
    network = calibrator("turntable")
    highest = dict(zip(network.names, network.bounds[1], strict=True))
    assert network.odds({name: value + 100 for name, value in highest.items()}) == network.odds(
        highest
    )


def test_the_fitted_temperature_recovers_the_one_that_margins_were_drawn_at():
    rng = np.random.default_rng(0)
    for temperature in (0.06, 0.2):
        margins = rng.uniform(0, 0.6, 20_000)
        is_right = rng.random(len(margins)) < 1 / (1 + np.exp(-margins / temperature))
        fit = fit_temperature(np.where(is_right, margins, -margins).tolist(), usual=0.1)
        assert fit == pytest.approx(temperature, rel=0.07)


@quick
@given(st.lists(st.floats(-180, 180), max_size=3), st.integers(0, 2**31))
def test_failed_moves_keep_each_faces_mass(turns, seed):
    logs = np.random.default_rng(seed).normal(0, 5, (3, 2, 120))
    before, after = (np.exp(each).sum(axis=(1, 2)) for each in (logs, slipped(logs, turns)))
    assert after == pytest.approx(before) and CHANCES.sum() == pytest.approx(1)


def test_a_frames_evidence_adds_up_to_its_odds_against_a_stranger():
    parts = {f"part{seed}": random_part(seed) for seed in range(3)}
    model = enrolled(parts, 30)
    for mesh in (*parts.values(), random_part(50)):
        image, recognizer = frame(mesh, 77), Recognizer(model, view_noise=0)
        result = recognizer.observe(image, at=View(0))
        evidence = model.appearance.evidence(Frame(image), [])
        enrolled_odds = np.exp(evidence.log_likelihood(range(3)), dtype=np.float64).mean()
        expected = np.exp(evidence.known) + np.exp(evidence.rest)
        assert enrolled_odds == pytest.approx(expected, rel=0.05)
        assert recognizer.belief.unknown == pytest.approx(1 / (1 + 9 * enrolled_odds), rel=0.05)
        assert sum(recognizer.belief.probabilities().values()) <= 1 + 1e-9
        assert result.probability <= 1 - recognizer.stranger_probability + 1e-9
