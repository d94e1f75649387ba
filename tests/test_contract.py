"""What `identified` claims, for every kind of object."""

from functools import cache
from itertools import permutations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
import trimesh

import nextview
from nextview import Photo, Recognizer, View
from nextview.render.mesh import Mesh
from nextview.render.parts import demo_parts, random_part
from nextview.render.primitives import box, cylinder
from nextview.rigs.virtual import VirtualRig
from tests.bench import BLUE, CAMERA, bracket, enrolled, frame

KINDS = ("turntable", "photos", "meshes")
PARTS = {
    "bracket": bracket(),
    "tower": Mesh.join([box(30, 44, 20, BLUE), cylinder(11, 62, BLUE).shifted(0, 8)]),
    "unrelated": random_part(3),
}
VALVES = demo_parts()
SIDES = (25.0, 140.0, 265.0)

each_kind = pytest.mark.parametrize("kind", KINDS)


@cache
def photo(label, azimuth, seed=1):
    mesh = PARTS.get(label) or ALTERED[label]
    return VirtualRig(mesh, azimuth=azimuth, seed=seed, **CAMERA | {"size": 224}).grab()


ALTERED = {
    "stranger": random_part(50),
    "mirrored": PARTS["bracket"].transformed(np.diag([1.0, -1, 1])),
    "shortened": PARTS["bracket"].transformed(np.diag([0.82, 1, 1])),
}


def sources(kind, label, folder):
    if kind == "meshes":
        mesh, path = PARTS[label], Path(folder, f"{label}.stl")
        trimesh.Trimesh(mesh.vertices, mesh.triangles).export(path)
        return [path]
    azimuths = range(0, 360, 10 if kind == "turntable" else 30)
    view = (lambda azimuth: View(azimuth, 25)) if kind == "turntable" else lambda _: None
    return [Photo(photo(label, azimuth, 0), label, view(azimuth)) for azimuth in azimuths]


@cache
def model_of(kind, labels=("bracket", "tower")):
    with TemporaryDirectory() as folder:
        return nextview.enroll([each for label in labels for each in sources(kind, label, folder)])


@cache
def valves():
    return enrolled(VALVES)


def shown(model, labels, sides=SIDES, *, at_views=False, **options):
    """The results, from unknown places unless `at_views`."""
    recognizer = Recognizer(model, **options)
    return [
        recognizer.observe(photo(label, side), at=View(side, 25) if at_views else None)
        for label, side in zip(labels, sides, strict=False)
    ]


def noisy(image, seed):
    noise = np.random.default_rng(seed).integers(-1, 2, image.shape)
    return (image + noise).clip(0, 255).astype(np.uint8)


def log_odds(result):
    return np.log(result.probability / (1 - result.probability + 1e-12) + 1e-12)


@each_kind
def test_a_good_part_is_named(kind):
    assert shown(model_of(kind), ["bracket"] * 3)[-1].label == "bracket"


@each_kind
@pytest.mark.parametrize("at", [None, View(0, 25)])
@pytest.mark.parametrize("label", ["bracket", "shortened"])
def test_noisy_repeats_add_nothing(kind, at, label):
    recognizer, image = Recognizer(model_of(kind)), photo(label, SIDES[0])
    first, *_, last = [recognizer.observe(noisy(image, seed), at=at) for seed in range(3)]
    assert last.label == first.label and log_odds(last) < log_odds(first) + 0.2


@each_kind
def test_the_order_of_exactly_known_views_does_not_matter(kind):
    exact = {"at_views": True, "motion_noise": 0, "view_noise": 0}
    orders = list(permutations(SIDES))[::2]
    first, *others = (shown(model_of(kind), ["bracket"] * 3, o, **exact)[-1] for o in orders)
    for each in others:
        assert (each.status, each.label) == (first.status, first.label)
        assert each.probability == pytest.approx(first.probability, abs=1e-4)
        assert each.azimuth == pytest.approx(first.azimuth, abs=0.5)


@each_kind
def test_undo_restores_the_state(kind):
    def last(with_mistake):
        recognizer = Recognizer(model_of(kind))
        first = recognizer.observe(photo("bracket", SIDES[0]), at=View(SIDES[0], 25))
        if with_mistake:
            recognizer.observe(photo("tower", SIDES[2]), at=View(90, 25))
            assert recognizer.undo() == first
        return recognizer.observe(photo("bracket", SIDES[1]), at=View(SIDES[1], 25))

    assert last(with_mistake=True) == last(with_mistake=False)


@each_kind
@pytest.mark.parametrize("at_views", [False, True])
def test_a_frame_of_another_object_is_never_outvoted(kind, at_views):
    labels, sides = ["bracket", "tower", "bracket", "bracket"], (*SIDES, 325.0)
    _, *later = shown(model_of(kind), labels, sides, at_views=at_views)
    assert [each.label for each in later] == [None] * 3
    assert later[-1].status == "ambiguous" and "tower" in later[-1].reason


@each_kind
def test_a_run_follows_a_swap_that_all_later_frames_agree_on(kind):
    labels, sides = ["tower", *["bracket"] * 3], (325.0, *SIDES)
    _, contradicting, _, last = shown(model_of(kind), labels, sides)
    assert (contradicting.status, last.label) == ("undecided", "bracket")
    assert "swapped" in last.reason
    assert shown(model_of(kind), labels, sides, motion_noise=0)[-1].label is None


@each_kind
def test_a_spoiled_frame_contradicts_nothing(kind):
    covered = photo("bracket", 200.0).copy()
    covered[60:170, 50:150] = 205, 150, 125
    recognizer = Recognizer(model_of(kind))
    frames = (
        photo("bracket", SIDES[0]),
        covered,
        *(photo("bracket", s) for s in (190.0, *SIDES[1:])),
    )
    *_, last = map(recognizer.observe, frames)
    assert last.label == "bracket" and "swapped" not in last.reason


@each_kind
@pytest.mark.parametrize("label", ALTERED)
def test_a_model_of_one_object_names_no_other(kind, label):
    sides = 75.0, 115.0, 285.0  # From these, its length and its hand both show.
    model = model_of(kind, ("bracket",))
    if kind == "photos":
        # Without angles, a part may differ from its photos as much as they do from each other.
        near = (photo("bracket", side + step, 0) for side in sides for step in (-3, -1, 1, 3))
        model = nextview.enroll([Photo(image, "bracket") for image in near])
        assert shown(model, ["bracket"] * 3, sides, max_views=3)[-1].label == "bracket"
    results = shown(model, [label] * 3, sides, max_views=3)
    assert [each.label for each in results] == [None] * 3


@each_kind
@pytest.mark.parametrize("other", KINDS)
def test_an_unrelated_object_changes_no_verdict(kind, other, tmp_path):
    alone = model_of(kind, ("bracket",))
    alone.save(tmp_path / "copy.nextview")
    both = nextview.load(tmp_path / "copy.nextview")
    both.add(sources(other, "unrelated", tmp_path)[:: 3 if other != "meshes" else 1])
    for label in ("bracket", "stranger"):
        before, after = Recognizer(alone, max_views=1), Recognizer(both, max_views=1)
        image = photo(label, SIDES[0])
        assert after.observe(image).label == before.observe(image).label
        assert label == "stranger" or after.belief.unknown == pytest.approx(
            before.belief.unknown, abs=0.005
        )


@each_kind
def test_more_views_of_a_good_part_never_make_it_unknown(kind):
    results = shown(model_of(kind), ["bracket"] * 8, np.arange(8) * 45 + 7.0, at_views=True)
    assert all(each.status != "unknown" for each in results) and results[-1].label == "bracket"


@each_kind
def test_a_frame_that_the_camera_writes_over_changes_no_verdict(kind):
    recognizer, buffer = Recognizer(model_of(kind), inspect=True), photo("tower", 0.0).copy()
    labels, results = ["stranger", "bracket", "bracket"], []
    for label, side in zip(labels, SIDES, strict=True):
        buffer[:] = photo(label, side)
        results.append(recognizer.observe(buffer))
    assert results == shown(model_of(kind), labels, inspect=True)


@pytest.mark.parametrize("told", [0, 60, 170, 300])
def test_a_stray_frame_that_the_run_flagged_does_not_decide_among_variants(told):
    """It alone shows the front, where the hole is."""
    recognizer = Recognizer(valves())
    recognizer.observe(frame(VALVES["valve-hole-pin"], 240), at=View(240, 25))
    results = [recognizer.observe(frame(VALVES["valve"], 350), at=View(told + 15, 25))]
    for azimuth in 280, 220, 0, 180:
        image = frame(VALVES["valve-hole-pin"], azimuth)
        results.append(recognizer.observe(image, at=View(azimuth, 25)))
    assert "Before view 2" in results[0].reason
    assert {each.label for each in results} == {None, "valve-hole-pin"}


@pytest.mark.xfail(strict=True, reason="docs/limits.md: photos from all sides excuse too much")
@pytest.mark.parametrize("label", ["mirrored", "shortened"])
def test_photos_from_all_sides_name_no_altered_copy(label):
    results = shown(model_of("photos", ("bracket",)), [label] * 3, (75.0, 115.0, 285.0))
    assert [each.label for each in results] == [None] * 3
