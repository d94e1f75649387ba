"""Fusion, planning and priors, against enumeration."""

import math
from functools import partial, reduce
from itertools import permutations, product
from types import SimpleNamespace

import numpy as np
import pytest

from nextview import NextviewError, View
from nextview.geometry.angles import turn
from nextview.geometry.lattice import Lattice
from nextview.inference.fusion import Measurement
from nextview.inference.grid import GridFilter
from nextview.inference.motion import Noise, heights_for
from nextview.inference.particles import ParticleFilter
from nextview.inference.planning import entropy_loss, expected_entropy, visited_mask
from nextview.inference.prior import Prior
from nextview.inference.slips import CHANCES, diagnosis

RING, DOME = Lattice(8), Lattice(6, 3, 10, 50)
FACES = [
    SimpleNamespace(label=label, prior=chance, views=np.zeros((1, 2)))
    for label, chance in [("a", 0.75), ("a", 0.25), ("b", 1.0), ("c", 1.0)]
]


def looked_up(table, lattice, azimuth, elevation):
    """The bilinear value of a (rows, columns) table."""
    by_row = [np.interp(azimuth, lattice.azimuths, row, period=360) for row in table]
    return np.interp(elevation, lattice.elevations, by_row)


def transitions(places, sigma, period=math.inf):
    apart = np.abs(places[:, None] - places)
    apart = np.minimum(apart, period - apart)
    weights = np.exp(-0.5 * (apart / sigma) ** 2) if sigma else np.eye(len(places))
    return weights / weights.sum(axis=1, keepdims=True)


def failing(azimuths, degrees):
    """(from, to) under a move that may fail. `degrees` is a whole number of cells."""
    stay = np.eye(len(azimuths))
    cells = round(degrees / azimuths[1])
    ways = [np.roll(stay, -cells * times, axis=1) for times in (0, 1, 2)]
    ways += [transitions(azimuths, 20, 360), np.full_like(stay, 1 / len(stay))]
    return np.tensordot(CHANCES, ways, 1)


def enumerated(start, measurements):
    """The posterior, as a sum over every path that each face's pose could have taken."""
    states = list(np.ndindex(start.prob.shape[1:]))
    moves = [
        np.kron(
            transitions(start.heights, each.motion.elevation),
            reduce(
                np.matmul,
                (failing(start.azimuths, degrees) for degrees in each.turns),
                transitions(start.azimuths, each.motion.azimuth, 360),
            ),
        )
        for each in measurements
    ]
    posterior = np.zeros(start.prob.shape)
    for face in range(len(posterior)):
        fits = [
            [
                looked_up(
                    each.log_likelihood[face],
                    each.lattice,
                    start.azimuths[column] + each.view.azimuth,
                    start.heights[height] + (each.view.elevation or 0),
                )
                for height, column in states
            ]
            for each in measurements
        ]
        for path in product(range(len(states)), repeat=len(measurements)):
            weight = start.prob[face][states[path[0]]] * math.exp(fits[0][path[0]])
            for step in range(1, len(path)):
                weight *= moves[step][path[step - 1], path[step]] * math.exp(fits[step][path[step]])
            posterior[face][states[path[-1]]] += weight
    rest = math.exp(start.log_rest + sum(each.rest for each in measurements))
    return posterior / (posterior.sum() + rest), posterior.sum() + rest


def problem(lattice, views, noise):
    rng, known = np.random.default_rng(0), views[0].elevation is not None
    heights = heights_for(lattice, known, noise)
    start = Prior(FACES).belief([0, 1, 2], heights, known, lattice.columns)
    return start, [
        Measurement(
            rng.normal(0, 2, (3, *lattice.shape)), rng.normal(), lattice, view, noise.after(i > 0)
        )
        for i, view in enumerate(views)
    ]


def fused(start, measurements):
    grid = GridFilter(start)
    for measurement in measurements:
        grid = grid.updated(measurement)
    return grid.belief


@pytest.mark.parametrize(
    ("lattice", "views", "noise"),
    [
        (RING, [View(0), View(100), View(200.5)], Noise()),
        (RING, [View(359.9), View(-0.1), View(720)], Noise()),
        (RING, [View(10), View(350), View(123)], Noise(30)),
        (DOME, [View(0), View(77), View(333)], Noise(40)),
        (DOME, [View(5, 10), View(77, 33), View(333, 80)], Noise()),
        (DOME, [View(5, 22), View(341, 45)], Noise(35, 6)),
    ],
    ids=["ring", "seam", "motion", "unknown elevation", "elevations", "motion on both axes"],
)
def test_grid_fusion_equals_enumeration(lattice, views, noise):
    start, measurements = problem(lattice, views, noise)
    (expected, total), belief = enumerated(start, measurements), fused(start, measurements)
    assert belief.unknown == pytest.approx(0.1 / (0.1 + 0.9 * total), rel=1e-4)
    np.testing.assert_allclose(belief.prob, expected, rtol=1e-4, atol=1e-9)
    by_object = {"a": expected[:2].sum(), "b": expected[2].sum()}
    assert belief.probabilities() == pytest.approx(by_object, rel=1e-4)
    assert math.exp(belief.log_rest) == pytest.approx(1 - expected.sum(), rel=1e-4)


@pytest.mark.parametrize("fusion", [GridFilter, partial(ParticleFilter, count=400_000)])
def test_moves_that_may_fail_equal_enumeration(fusion):
    start, (first, *later) = problem(RING, [View(0), View(90), View(315)], Noise(1e-3))
    # Level between the cells, so that particles see what the grid does.
    soft = [each._replace(log_likelihood=each.log_likelihood / 8) for each in (first, *later)]
    measurements = [soft[0], soft[1]._replace(turns=(90,)), soft[2]._replace(turns=(45, 180))]
    fusing = reduce(lambda state, each: state.updated(each), measurements, fusion(start))
    expected = enumerated(start, measurements)[0]
    exact = fusion is GridFilter
    assert fusing.belief.face_mass == pytest.approx(expected.sum(axis=(1, 2)), abs=0.01)
    np.testing.assert_allclose(fusing.belief.prob, expected, rtol=1e-4 if exact else 0.4)


@pytest.mark.parametrize(
    ("shown", "slip"),
    [(130, "NONE"), (40, "STALLED"), (310, "REVERSED"), (151, "FAR_OFF"), (230, "REPLACED")],
)
def test_a_failed_move_is_diagnosed(shown, slip):
    ring = Lattice(120)

    def showing(azimuth, view, *turns):
        logs = np.maximum(9 - 0.5 * (turn(azimuth, ring.azimuths) / 2) ** 2, -3)
        return Measurement(np.tile(logs, (3, 1, 1)), -3, ring, View(view), Noise(), turns)

    start = Prior(FACES).belief([0, 1, 2], np.zeros(1), False, ring.columns)
    before = fused(start, [showing(40, 0)])
    assert diagnosis(before, start, showing(shown, 90, 90)).name == slip


def test_a_prior_applied_afterwards_equals_one_applied_first():
    prior = Prior(FACES, {"a": 5, "b": 1, "c": 0.2})
    even, measurements = problem(RING, [View(0), View(100)], Noise())
    first = fused(prior.belief([0, 1, 2], even.heights, False, RING.columns), measurements)
    np.testing.assert_allclose(prior.applied(fused(even, measurements)).prob, first.prob, rtol=1e-5)
    assert Prior(FACES, {"a": 5, "b": 0}).even.chances == pytest.approx([0.375, 0.125, 0, 0.5])


def test_the_order_of_exact_views_does_not_matter():
    start, measurements = problem(DOME, [View(0), View(77), View(333)], Noise())
    first, *others = (fused(start, order).prob for order in permutations(measurements))
    for other in others:
        np.testing.assert_allclose(other, first, rtol=1e-4)


def test_overwhelming_evidence_can_still_be_reversed():
    start, (like, *_) = problem(RING, [View(0)], Noise())
    against = np.zeros((2, 3, *RING.shape))
    against[0, 2], against[1, :2] = -5000, -5010
    both = [like._replace(log_likelihood=logs, rest=-5000, motion=Noise(20)) for logs in against]
    assert fused(start, both).probabilities()["b"] > 0.999


def entropy_after(mass, classes, forecast):
    """For one move's (truth, samples, hypotheses)."""
    total = 0.0
    for truth, samples in enumerate(forecast):
        for logs in samples:
            posterior = mass * np.exp(logs) / (mass @ np.exp(logs))
            chances = [posterior[classes == each].sum() for each in set(classes)]
            entropy = -sum(p * math.log(p) for p in chances if p)
            total += mass[truth] / mass.sum() * entropy / len(samples)
    return total


@pytest.mark.parametrize("seed", range(3))
def test_each_moves_score_equals_enumeration(seed):
    rng = np.random.default_rng(seed)
    mass, classes = rng.uniform(0.02, 0.2, 5), np.array([7, 2, 7, 4, 2])
    forecast = rng.normal(0, 1, (6, 5, 3, 5)) + 3 * np.eye(5)[:, None]
    after = np.array([entropy_after(mass, classes, move) for move in forecast])
    now = entropy_after(mass, classes, np.zeros((5, 1, 5)))
    assert expected_entropy(mass, classes, forecast - 900) == pytest.approx(after, abs=1e-5)
    assert entropy_loss(mass, classes, forecast) == pytest.approx(now - after, abs=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_two_moves_ahead_equals_enumeration(seed):
    # The object is the parity of two marks, and each view shows one of them, more or less well.
    rng, marks = np.random.default_rng(seed), np.array([[0, 1, 0, 1], [0, 1, 1, 0]])
    differs = (marks[:, :, None] != marks[:, None])[np.arange(6) % 2]
    forecast = -(rng.uniform(0.5, 8, (6, 1, 1)) * differs)[:, :, None]
    mass, classes = np.full(4, 0.25), np.array([0, 0, 1, 1])
    gains = np.zeros((6, 6))
    for first, second in permutations(range(6), 2):
        after = entropy_after(mass, classes, forecast[first] + forecast[second])
        gains[first, second] = math.log(2) - after
    assert entropy_loss(mass, classes, forecast) == pytest.approx(gains.max(axis=1) / 2, abs=1e-5)


def test_visited_views_are_masked_across_the_seam():
    mask = visited_mask([View(a) for a in (355, 5, 345, 175)], [View(-5)])
    assert mask[0] == 0 < mask[1] == pytest.approx(mask[2])
    assert mask[1] < 0.5 < 0.999 < mask[3]


@pytest.mark.parametrize(
    ("weights", "by_object"),
    [
        (None, [1 / 3, 1 / 3, 1 / 3]),
        ({"a": 6, "b": 3, "c": 1}, [0.6, 0.3, 0.1]),
        ({"b": 7}, [0.025, 0.95, 0.025]),
        ({"a": 1, "b": 0}, [0.95, 0, 0.05]),
        ({"b": 0}, [0.5, 0, 0.5]),
    ],
)
def test_a_prior_weighs_objects_and_then_their_faces(weights, by_object):
    a, b, c = by_object
    belief = Prior(FACES, weights).belief([0, 1, 2], DOME.elevations, False, DOME.columns)
    assert belief.face_mass == pytest.approx([0.75 * a, 0.25 * a, b])
    assert math.exp(belief.log_rest) == pytest.approx(c)
    assert not np.ptp(belief.prob, axis=(1, 2)).any()


@pytest.mark.parametrize(
    "weights", [{"d": 1}, {"a": -1}, {"a": math.nan}, {"a": "1"}, dict.fromkeys("abc", 0), ["a"]]
)
def test_a_bad_prior_is_refused(weights):
    with pytest.raises(NextviewError, match="prior"):
        Prior(FACES, weights)


@pytest.mark.parametrize("lattice", [Lattice(120), Lattice(72, 7, -10, 80)])
def test_lattice_lookups_equal_a_search(lattice):
    rng, (azimuths, elevations) = np.random.default_rng(0), lattice.nodes
    table = rng.normal(size=lattice.shape)
    for azimuth, elevation in rng.uniform((-400, -30), (400, 90), (40, 2)):
        across = np.abs((azimuths - azimuth + 180) % 360 - 180)
        node = int(np.argmin(across + np.abs(elevations - elevation)))
        assert lattice.nearest(azimuth, elevation) == node

        away = np.abs((azimuths - azimuths[node] + 180) % 360 - 180)
        near = np.flatnonzero(np.maximum(away, np.abs(elevations - elevations[node])) <= 16)
        assert sorted(lattice.around(azimuth, elevation, 16)) == near.tolist()

        turned = lattice.nearest(azimuths[node] + azimuth, elevations[node])
        assert lattice.turned(np.array([node]), azimuth) == [turned]

        seen = lattice.seen_from(table, azimuth, np.array([elevation]))[0]
        expected = [looked_up(table, lattice, a + azimuth, elevation) for a in lattice.azimuths]
        assert seen == pytest.approx(expected, abs=1e-5)
