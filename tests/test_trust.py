"""Strangers, spoiled frames, repeated frames and changed conditions."""

import cv2
import numpy as np
import pytest

from nextview import Recognizer, View
from nextview.render.parts import demo_parts, random_part
from nextview.render.primitives import cylinder
from nextview.rigs.virtual import BACKDROP
from tests.bench import (
    FIRST,
    POSES,
    Altered,
    ByHand,
    enrolled,
    frame,
    missed,
    results,
    rig,
    verdict,
    verdicts,
)

PARTS = {f"part{seed}": random_part(seed) for seed in range(4)}
TWINS = {label: demo_parts()[label] for label in ("valve", "valve-mark")}
STRANGERS = {f"stranger{seed}": random_part(seed) for seed in range(50, 56)}
SPOILERS = {
    "blocked": lambda image: np.random.default_rng(0).integers(0, 6, image.shape, np.uint8),
    "empty": lambda image: np.full_like(image, BACKDROP),
    "blurred": lambda image: cv2.GaussianBlur(image, (0, 0), 4),
    "covered": lambda image: cv2.rectangle(image.copy(), (84, 40), (125, 135), (205, 150, 125), -1),
    "reached into": lambda image: cv2.line(image.copy(), (90, 90), (170, 170), (60, 60, 70), 44),
}


@pytest.fixture(scope="module")
def model():
    return enrolled(PARTS | TWINS, 15)


def chance_of(result, label):
    return next((each.probability for each in result.candidates if each.label == label), 0.0)


@pytest.mark.parametrize("count", [1, 2, 4])
def test_strangers_are_unknown_and_the_enrolled_are_not(count):
    known = dict(list(PARTS.items())[:count])
    model = enrolled(known, 15)
    outcomes = verdicts(model, STRANGERS, POSES[:2])
    assert not {key: got.status for key, got in outcomes.items() if got.status != "unknown"}
    assert all(got.label is None and got.best_guess in known for got in outcomes.values())
    assert not missed(verdicts(model, known, POSES[:4]))


@pytest.mark.parametrize("spoiler", SPOILERS)
@pytest.mark.parametrize("number", [1, 2])
def test_a_spoiled_frame_is_flagged_and_never_kills_the_truth(model, spoiler, number):
    def spoil(image, taken):
        return SPOILERS[spoiler](image) if taken == number else image

    for label in ("part0", "part3", "valve-mark"):
        table = Altered(rig((PARTS | TWINS)[label], 63.5), spoil)
        run = results(model, table, at_least=number + 1)
        assert {result.label for result in run} <= {None, label}
        assert "unknown" not in {result.status for result in run}, label
        assert run[-1].label == label
        assert run[number - 1].frame != "ok", label
        assert run[number].frame == "ok", label


@pytest.mark.parametrize("spoiler", ["blocked", "empty"])
def test_a_run_of_nothing_names_nothing(model, spoiler):
    run = results(model, Altered(rig(PARTS["part0"]), lambda image, _: SPOILERS[spoiler](image)))
    assert (len(run), run[-1].status, run[-1].label) == (8, "ambiguous", None)
    assert {result.frame for result in run} == {"empty"}


@pytest.mark.parametrize("fresh_noise", [False, True])
def test_fifty_frames_of_one_view_count_about_once(model, fresh_noise):
    recognizer, table = Recognizer(model, max_views=99), rig(TWINS["valve"], 37)
    image = table.grab()
    once = recognizer.observe(image, at=FIRST)
    for _ in range(49):
        last = recognizer.observe(table.grab() if fresh_noise else image, at=FIRST)
    assert once.probability < 0.9
    assert last.label is None
    assert last.probability == pytest.approx(once.probability, abs=0.02)


def test_a_frozen_camera_does_not_settle_twins(model):
    image = frame(TWINS["valve-mark"], 37)
    run = results(model, Altered(rig(TWINS["valve-mark"]), lambda *_: image))
    assert run[-1].label is None


def tinted(*gains):
    def tint(image, _):
        return np.clip(image * gains, 0, 255).astype(np.uint8)

    return lambda mesh, pose: Altered(rig(mesh, pose), tint)


CONDITIONS = {
    "dim": tinted(0.6, 0.6, 0.6),
    "warm": tinted(1.05, 0.97, 0.82),
    "dark backdrop": lambda mesh, pose: rig(mesh, pose, backdrop=(22, 22, 26)),
    "farther": lambda mesh, pose: rig(mesh, pose, field=200, size=240),
    "off center": lambda mesh, pose: rig(mesh, pose, offset=(10, -8)),
}


@pytest.mark.parametrize("condition", CONDITIONS)
def test_other_conditions_change_no_verdict(model, condition):
    put = CONDITIONS[condition]
    assert not missed(verdicts(model, PARTS, POSES[1:3], put))
    assert {got.status for got in verdicts(model, STRANGERS, [77], put).values()} == {"unknown"}


def test_turning_by_hand(model):
    def by_hand(mesh, pose):
        return ByHand(rig(mesh, pose), 10, seed=int(pose))

    assert not missed(verdicts(model, PARTS, POSES[:3], by_hand, motion_noise=10, at_least=4))


def test_a_prior_shifts_the_odds_and_lasts_one_run(model):
    def odds(prior):
        recognizer.reset(prior)
        result = recognizer.observe(frame(TWINS["valve"], 7), at=FIRST)
        return chance_of(result, "valve") / chance_of(result, "valve-mark")

    recognizer = Recognizer(model)
    even = odds(None)
    assert odds({"valve": 4, "valve-mark": 1}) == pytest.approx(4 * even, rel=0.02)
    assert odds(None) == even


def test_evidence_overrules_a_mistaken_prior(model):
    result = verdict(model, TWINS["valve-mark"], 7, prior={"valve": 9, "valve-mark": 1})
    assert result.label == "valve-mark"
    assert verdict(model, PARTS["part2"], prior={"part0": 1}).label == "part2"


@pytest.mark.parametrize("risk", [0.1, 0.01, 0.001])
def test_a_name_is_given_only_within_the_risk(model, risk):
    for pose in POSES[:3]:
        *earlier, last = results(model, rig(TWINS["valve"], pose), risk=risk)
        assert last.label == "valve" and last.probability >= 1 - risk
        assert all(each.label is None and not each.done for each in earlier)
        chances = [each.probability for each in last.candidates]
        assert chances == sorted(chances, reverse=True) and sum(chances) <= 1 + 1e-9


def test_the_budget_ends_a_run_and_looking_on_still_works(model):
    recognizer, table = Recognizer(model, max_views=1), rig(TWINS["valve-mark"], 7)
    assert recognizer.observe(table.grab(), at=FIRST).status == "ambiguous"
    behind = View(170, 25)
    assert recognizer.next_view(reachable=[View(20, 25), behind]) == behind
    table.move(behind)
    assert recognizer.observe(table.grab(), at=behind).best_guess == "valve-mark"


def test_a_round_stranger_is_unknown_though_all_its_frames_look_the_same():
    ending = verdict(enrolled(PARTS, 30), cylinder(30, 50, (40, 160, 90)))
    assert ending.status == "unknown" and ending.views <= 6
