"""Objects that differ by little, or by nothing."""

from dataclasses import replace
from functools import cache, partial

import cv2
import numpy as np
import pytest

import nextview
from benchmarks import accuracy, scenes
from nextview import Photo, Recognizer, View
from nextview.geometry.angles import turn
from nextview.imaging.cutout import cut_out
from nextview.render.mesh import Mesh
from nextview.render.parts import demo_parts, random_part
from nextview.render.primitives import box, facing
from nextview.rigs.virtual import BACKDROP
from nextview.turntable.references import ReferenceViews
from nextview.turntable.residual import differences
from tests.bench import (
    FIRST,
    POSES,
    RED,
    Altered,
    ByHand,
    bracket,
    enrolled,
    frame,
    missed,
    results,
    rig,
    shot,
    verdict,
    verdicts,
    wrong,
)

VALVES = demo_parts()
TWINS = {label: VALVES[label] for label in ("valve", "valve-mark")}
"""The mark is at azimuth 180."""
OTHERS = {f"part{seed}": random_part(seed) for seed in range(2)}
SIZES = {"small": bracket().transformed(np.eye(3) / 1.1), "large": bracket()}


@cache
def twins(step=10, interleaved=False):
    """With `interleaved`, the marked twin's photos lie midway between the plain one's."""
    marked = shot({"valve-mark": TWINS["valve-mark"]}, step, azimuth=step / 2 * interleaved, seed=9)
    return nextview.enroll([*shot({"valve": TWINS["valve"]} | OTHERS, step), *marked])


@pytest.fixture(scope="module")
def sizes():
    return enrolled(SIZES | OTHERS)


@pytest.mark.parametrize("step", [10, 30])
def test_twins_are_told_by_a_marks_presence_and_absence(step):
    assert not missed(verdicts(twins(step), TWINS))


@pytest.mark.parametrize("step", [10, 30])
def test_twins_with_interleaved_photos_are_never_mixed_up(step):
    # Each enrolled view is the worst case for the twin that has no photo there.
    poses = (*POSES[:4], 0.0, step / 2, 90.0, 90 + step / 2)
    outcomes = verdicts(twins(step, interleaved=True), TWINS, poses)
    assert not wrong(outcomes)
    assert len(missed(outcomes)) <= len(outcomes) / 4, missed(outcomes)


@pytest.mark.parametrize("label", TWINS)
def test_the_planner_goes_to_where_twins_differ(label):
    recognizer = Recognizer(twins())
    assert recognizer.observe(frame(TWINS[label], 23), at=FIRST).status == "undecided"
    assert abs(turn(23 + recognizer.next_view().azimuth, 180)) <= 60


def test_a_hole_in_the_mask_alone_is_no_difference():
    model, plain = twins(), frame(TWINS["valve"], 0)
    face = model.labels.index("valve")

    def worst(rgba):
        comparison = ReferenceViews(model.faces).compare(rgba)
        return differences(comparison.frame, comparison.likeness((face, 0)).patch).max()

    cutout = cut_out(plain).rgba
    middle = tuple(slice(length // 2, length // 2 + 6) for length in cutout.shape[:2])
    lost, drilled = cutout.copy(), cutout.copy()
    lost[*middle, 3] = 0
    drilled[middle] = (*BACKDROP, 0)
    assert worst(lost) < 15
    assert worst(drilled) > 60


def test_a_twin_with_no_photo_near_the_frame_is_shortlisted():
    # Each decoy has a photo at the frame's pose, and so lies nearer than the marked twin does.
    decoys = {f"decoy{n}": bracket((40 + 12 * n, 100, 226 - 12 * n)) for n in range(14)}
    marked = {"marked": Mesh.join([bracket(), facing(box(6, 6, 0.1, RED), 180, 32, 30)])}
    photos = [*shot({"plain": bracket()} | decoys, 60), *shot(marked, 60, azimuth=30)]
    recognizer = Recognizer(nextview.enroll(photos))
    recognizer.observe(frame(marked["marked"], 0), at=FIRST)
    assert recognizer.belief.probabilities()["marked"] > 0.1


def test_cad_parts_that_differ_by_a_bore_or_a_boss():
    pytest.importorskip("embreex")
    scene = scenes.get("cad-variants")
    system = accuracy.product(accuracy.enroll(scene), scene)
    outcomes = accuracy.run(system, scene.episodes(16), at_least=1).outcomes
    assert all(each.verdict.label in (None, each.label) for each in outcomes)
    assert sum(each.right for each in outcomes) >= 13


@pytest.mark.parametrize("backdrop", [(20, 20, 24), (60, 150, 90)])
def test_twins_on_another_backdrop(backdrop):
    assert not missed(verdicts(twins(), TWINS, put=partial(rig, backdrop=backdrop)))


def test_twins_turned_by_hand():
    def by_hand(mesh, pose):
        return ByHand(rig(mesh, pose), 10, seed=int(pose))

    assert not missed(verdicts(twins(), TWINS, put=by_hand, motion_noise=10))


@pytest.mark.parametrize("label", TWINS)
def test_a_difference_out_of_reach_is_ambiguous(label):
    front = [View(azimuth, 25) for azimuth in range(-40, 41, 10)]
    result = verdict(twins(), TWINS[label], 3, reachable=front)
    assert (result.status, result.label) == ("ambiguous", None)
    assert result.views <= 3
    assert {each.label for each in result.candidates[:2]} == set(TWINS)


def test_duplicates_end_ambiguous_promptly_with_the_candidates():
    first, second = shot({"one": bracket()} | OTHERS), shot({"other": bracket()}, seed=9)
    outcomes = verdicts(nextview.enroll(first + second), {"one": bracket()})
    for result in outcomes.values():
        assert (result.status, result.label) == ("ambiguous", None)
        assert result.views <= 3
        assert {each.label for each in result.candidates[:2]} == {"one", "other"}
        assert "one" in result.reason and "other" in result.reason


def smeared(image):
    return cv2.GaussianBlur(image, (0, 0), 4)


def mark_covered(color):
    def cover(image):
        return cv2.circle(image.copy(), (80, 92), 15, color, -1)

    return cover


@pytest.mark.parametrize(
    "spoil",
    [smeared, mark_covered((205, 150, 125)), mark_covered((30, 30, 30)), mark_covered(BACKDROP)],
    ids=["blurred", "thumb", "dark", "backdrop"],
)
@pytest.mark.parametrize("label", TWINS)
def test_a_spoiled_view_of_the_very_mark_decides_nothing_wrongly(label, spoil):
    for pose in (176.0, 184.5):
        table = Altered(rig(TWINS[label], pose), lambda f, n: spoil(f) if n == 1 else f)
        run = results(twins(), table)
        assert run[-1].label == label, [(r.status, r.best_guess, r.frame) for r in run]


@pytest.mark.parametrize(
    "pair",
    [
        {"blue": bracket((70, 146, 226)), "teal": bracket((60, 180, 190))},
        {"left": bracket(), "right": bracket().transformed(np.diag([1, -1, 1]))},
    ],
    ids=["color", "mirror"],
)
def test_variants(pair):
    assert not missed(verdicts(enrolled(pair | OTHERS), pair))


@pytest.mark.parametrize("offset", [(0, 0), (9, -7)])
def test_size_counts_under_a_fixed_camera(sizes, offset):
    outcomes = verdicts(sizes, SIZES, POSES[:3], lambda m, pose: rig(m, pose, offset=offset))
    assert not missed(outcomes)


def hand_held(mesh, pose, seed=0):
    rng = np.random.default_rng(int(pose) + seed)
    bias = rng.choice([1 / 1.1, 1.1])

    def shake(image, _):
        scale = bias * rng.uniform(0.92, 1.08)
        crop_pose = cv2.getRotationMatrix2D((80, 80), 0, scale)
        crop_pose[:, 2] += rng.uniform(-6, 6, 2)
        return cv2.warpAffine(image, crop_pose, (160, 160), borderValue=BACKDROP)

    return Altered(rig(mesh, pose), shake)


def cropped(margin):
    def crop(image, _):
        rows, columns = np.nonzero(np.abs(image.astype(int) - BACKDROP).max(axis=2) > 20)
        top, left = max(rows.min() - margin, 0), max(columns.min() - margin, 0)
        return image[top : rows.max() + margin, left : columns.max() + margin]

    return lambda mesh, pose: Altered(rig(mesh, pose), crop)


def trimmed(mesh, pose):
    """The same crop of every frame, by just the share that the sizes differ."""
    return Altered(rig(mesh, pose), lambda image, _: image[7:-7, 7:-7])


def moved(factor):
    return lambda mesh, pose: rig(mesh, pose, field=130 * factor)


@pytest.mark.parametrize(
    "put",
    [cropped(4), cropped(20), trimmed, moved(0.8), moved(1.3)],
    ids=["tight", "loose", "trimmed", "nearer", "farther"],
)
def test_size_is_not_relied_on_under_another_camera(sizes, put):
    assert not wrong(verdicts(sizes, SIZES, POSES[:3], put))


def test_size_is_not_relied_on_under_a_camera_in_the_hand(sizes):
    assert not wrong(verdicts(sizes, SIZES, np.arange(7.0, 360, 30), hand_held))


def test_size_is_not_learned_from_hand_held_photos():
    photos = []
    for seed, (label, mesh) in enumerate(SIZES.items()):
        table = hand_held(mesh, 0.0, seed)
        for azimuth in range(0, 360, 10):
            table.move(view := replace(FIRST, azimuth=azimuth))
            photos.append(Photo(table.grab(), label, view))
    assert not wrong(verdicts(nextview.enroll(photos), SIZES, POSES[:3]))
