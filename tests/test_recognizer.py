"""What users can count on from a Recognizer and its options."""

import numpy as np
import pytest

import nextview
from nextview import NextviewError, Recognizer, View
from nextview.geometry.angles import turn
from nextview.inference.planning import entropy_loss
from nextview.render.parts import demo_parts, random_part
from nextview.rigs.loop import steps
from nextview.rigs.virtual import VirtualRig, photographed

CAMERA = {"size": 160, "field": 130}
MESHES = {f"part{seed}": random_part(seed) for seed in range(4)}
MESHES |= dict(list(demo_parts().items())[:2])
TWIN = list(MESHES)[-1]
FIRST, RING = View(0, 25), [View(azimuth, 25) for azimuth in range(0, 360, 10)]
EMPTY = np.full((160, 160, 3), 236, np.uint8)


@pytest.fixture(scope="module")
def model():
    return nextview.enroll([photographed(m, label, 10, **CAMERA) for label, m in MESHES.items()])


def rig(label="part1", azimuth=123.4):
    return VirtualRig(MESHES[label], azimuth=azimuth, seed=5, **CAMERA)


def run(model, label="part1", azimuth=123.4, at_least=1, **options):
    return list(steps(Recognizer(model, **options), rig(label, azimuth), FIRST, at_least=at_least))


def after_one_view(model, label="part1", **options):
    recognizer = Recognizer(model, **options)
    recognizer.observe(rig(label).grab(), at=FIRST)
    return recognizer


def half_width(result):
    return np.diff(result.azimuth_interval)[0] / 2


@pytest.mark.parametrize("options", [{}, {"fusion": "particles"}, {"fusion": "condensation"}])
@pytest.mark.parametrize(("label", "azimuth"), [("part1", 359.6), (TWIN, 123.4)])
def test_it_names_the_object_and_its_pose(model, options, label, azimuth):
    result = run(model, label, azimuth, **options)[-1].result
    assert (result.status, result.label) == ("identified", label)
    assert result.probability >= 0.99
    assert abs(turn(result.azimuth, azimuth)) < min(half_width(result), 3)
    assert turn(result.yaw, -result.azimuth) == pytest.approx(0)


@pytest.mark.parametrize("options", [{}, {"fusion": "particles", "planner": "random"}])
def test_the_same_inputs_give_the_same_answers_after_a_reset(model, options):
    recognizer = Recognizer(model, **options)
    first = [(step.view, step.result) for step in steps(recognizer, rig(), FIRST, at_least=3)]
    assert recognizer.next_view() == recognizer.next_view()
    recognizer.reset()
    assert first == [(s.view, s.result) for s in steps(recognizer, rig(), FIRST, at_least=3)]


@pytest.mark.parametrize("planner", ["entropy", "random"])
def test_next_view_has_the_best_score(model, planner):
    recognizer = after_one_view(model, TWIN, planner=planner, reachable=RING[1:])
    views = recognizer.reachable_views()
    assert views == RING[1:]
    assert recognizer.next_view() == views[recognizer.scores(views).argmax()]
    assert recognizer.next_view(reachable=[FIRST, RING[1]]) == RING[1]


def test_a_users_own_planner(model):
    def planner(belief, views):
        assert next(iter(belief.probabilities())) == "part1"
        return [-abs(view.azimuth - 200) for view in views]

    assert after_one_view(model, planner=planner, reachable=RING).next_view() == RING[20]
    for answer in ([1, 2], [np.nan] * 36, None, ["a"] * 36, [[1], [1, 2]]):
        with pytest.raises(NextviewError, match="one number for each of the 36"):
            after_one_view(model, planner=lambda *_, a=answer: a, reachable=RING).next_view()


@pytest.mark.parametrize("label", [TWIN, "part1"])  # In doubt, and settled.
def test_a_near_view_that_is_almost_as_good_wins(model, label):
    free = after_one_view(model, label, reachable=RING)
    scores = dict(zip(RING, free.scores(RING), strict=True))
    best = free.next_view()
    priced = after_one_view(
        model, label, reachable=RING, move_cost=lambda a, b: a.degrees_to(b) / 500
    )
    near = priced.next_view()
    assert FIRST.degrees_to(near) <= FIRST.degrees_to(best)
    assert scores[near] > 0.64 * scores[best]
    dear = after_one_view(model, label, reachable=RING, move_cost=View.degrees_to)
    assert FIRST.degrees_to(dear.next_view()) == pytest.approx(10)


def test_an_infinite_cost_forbids_a_move(model):
    def cost(_, view):
        return 0 if view == RING[7] else np.inf

    assert after_one_view(model, reachable=RING, move_cost=cost).next_view() == RING[7]
    for bad in (np.inf, np.nan, None):
        with pytest.raises(NextviewError, match="cost"):
            after_one_view(model, move_cost=lambda *_, bad=bad: bad).next_view()


def test_it_looks_two_moves_ahead_where_one_gains_nothing():
    # The object is the parity of two marks, and views 1 and 3 each show one of them.
    marks = np.array([[0, 0], [1, 1], [0, 1], [1, 0]])
    forecast = np.zeros((5, 4, 1, 4))
    forecast[[1, 3], :, 0] = -20.0 * (marks.T[:, :, None] != marks.T[:, None])
    scores = entropy_loss(np.full(4, 0.25), np.array([0, 0, 1, 1]), forecast)
    assert scores == pytest.approx(np.log(2) / 2 * np.array([0, 1, 0, 1, 0]), abs=1e-3)


def test_pose_tolerance_keeps_looking(model):
    plain = run(model)
    tolerance = 0.7 * half_width(plain[-1].result)
    finer = run(model, pose_tolerance=tolerance)
    assert len(finer) > len(plain)
    assert finer[-1].result.status == "identified"
    assert abs(turn(finer[-1].result.azimuth, 123.4)) < half_width(finer[-1].result) <= tolerance


def test_a_tolerance_that_cannot_be_met_is_said_so(model):
    hopeless = run(model, pose_tolerance=0.1)
    assert (len(hopeless), hopeless[-1].result.status) == (len(run(model)), "ambiguous")
    assert "allow no better" in hopeless[-1].result.reason
    spent = run(model, pose_tolerance=0.01, motion_noise=0, view_noise=0, max_views=3)[-1].result
    assert (spent.status, spent.label, spent.views) == ("ambiguous", None, 3)


@pytest.mark.parametrize("fusion", ["grid", "particles"])
def test_the_azimuth_is_as_of_the_latest_move(model, fusion):
    recognizer = after_one_view(model, motion_noise=10, fusion=fusion)
    slipped = recognizer.observe(rig(azimuth=123.4 + 90 + 14).grab(), at=View(90, 25))
    assert abs(turn(slipped.azimuth, 123.4 + 14)) < half_width(slipped) < 8
    blind = recognizer.observe(EMPTY, at=View(180, 25))
    assert blind.frame == "empty"
    assert half_width(blind) > 19


def test_calibration_finds_the_motion_noise(model, tmp_path):
    rng, photos = np.random.default_rng(0), []
    for number, label in enumerate(["part0", "part1", "part2", "part3"]):
        slips = np.cumsum(rng.normal(0, 6, 8))
        for view, slip in zip(RING[::4], slips, strict=False):
            frame = rig(label, 50 + view.azimuth + slip).grab()
            photos.append(nextview.Photo(frame, label, view, run=f"run{number}"))
    model.save(tmp_path / "copy.nextview")
    copy = nextview.load(tmp_path / "copy.nextview")
    sigma = copy.calibrate(photos).after.motion_noise[0]
    assert 4 < sigma < 8
    blind = after_one_view(copy).observe(EMPTY, at=View(180, 25))
    assert half_width(blind) > 1.9 * sigma


def test_a_prior_of_zero_rules_an_object_out(model):
    for fusion in ("grid", "particles"):
        result = run(model, prior={"part1": 0}, fusion=fusion)[-1].result
        assert result.best_guess != "part1"
        assert result.status != "identified"


def test_starting_on_an_object_reuses_the_uniform_prior(model):
    assert model.uniform_prior is model.uniform_prior


@pytest.mark.parametrize(
    "options",
    [
        {"risk": 0},
        {"risk": "low"},
        {"max_views": 0},
        {"pose_tolerance": -1},
        {"planner": "greedy"},
        {"move_cost": 3},
        {"fusion": "kalman"},
        {"particles": 3500},
        {"particles": 10**9, "fusion": "particles"},
        {"motion_noise": (1, 2, 3)},
        {"view_noise": "ab"},
        {"reachable": []},
        {"seed": -1},
        {"stop_entropy": 0.2},
    ],
)
def test_a_bad_option_is_named(model, options):
    with pytest.raises(NextviewError, match=next(iter(options))):
        Recognizer(model, **options)
