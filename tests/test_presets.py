"""The papers' presets, against their equations written out."""

import pickle
from itertools import product

import cv2
import numpy as np
import pytest
from scipy.stats import entropy, multivariate_normal

import nextview
from benchmarks.papers import standins
from benchmarks.papers.segmentation_error import with_segmentation_error
from nextview import NextviewError, Photo, Recognizer, View
from nextview.imaging.cutout import cut_out
from nextview.inference.planning import visited_mask
from nextview.papers.pixel_space import gray_vector
from nextview.rigs.loop import steps
from nextview.rigs.virtual import VirtualRig, photographed

CAMERA = {"size": 80, "field": 100}
CARS = {label: standins.cars()[label] for label in ("o1", "o3", "o7", "o8")}
RING = [View(azimuth, 25) for azimuth in range(0, 360, 30)]


def enroll(meshes=CARS, step=30, elevations=(25,), **options):
    sources = [photographed(m, label, step, elevations, **CAMERA) for label, m in meshes.items()]
    return nextview.enroll(sources, **{"preset": "borotschnig2000", **options})


def shot(label, azimuth, elevation=25):
    return VirtualRig(CARS[label], azimuth=azimuth, elevation=elevation, seed=9, **CAMERA).grab()


def point_of(model, frame):
    return model.appearance.space.project(gray_vector(cut_out(frame).rgba))


def densities(model, point):
    """p(g | object, pose), by SciPy."""
    means, whiteners, _ = (each.astype(float) for each in model.appearance.gaussians)
    pairs = zip(means, whiteners, strict=True)
    values = [multivariate_normal.pdf(point, mean, np.linalg.inv(w.T @ w)) for mean, w in pairs]
    return np.reshape(values, (len(model.labels), -1))


@pytest.fixture(scope="module")
def model():
    return enroll()


def test_the_eigenspace_is_that_of_the_normalized_photos(model):
    vectors = np.array([gray_vector(crop) for face in model.faces for crop in face.crops])
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-4)
    axes = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)[2][:3]
    assert np.abs(axes @ model.appearance.space.basis.T) == pytest.approx(np.eye(3), abs=1e-3)


def test_scale_and_brightness_are_normalized_but_shape_is_kept():
    rgba = np.full((20, 60, 4), 255, np.uint8)
    rgba[:, :30, :3] = 100
    other = cv2.resize(rgba, (180, 60), interpolation=cv2.INTER_NEAREST)
    other[..., :3] //= 2
    assert gray_vector(rgba) @ gray_vector(other) > 0.999
    column = gray_vector(rgba).reshape(100, 100)[:, 75]
    assert column.sum() / column.max() == pytest.approx(100 / 3, abs=0.2)


@pytest.mark.parametrize("width", [30, 90, 240])
def test_a_faint_fringe_changes_neither_scale_nor_place(width):
    rgba = np.full((width // 2, width, 4), 255, np.uint8)
    fringed = np.pad(rgba, ((2, 0), (1, 3), (0, 0)), constant_values=8)
    assert np.linalg.norm(gray_vector(rgba) - gray_vector(fringed)) < 0.01


def test_a_transparent_crop_gives_a_black_square():
    assert not gray_vector(np.zeros((5, 7, 4), np.uint8)).any()


def test_simulated_errors_are_shifts_of_three_percent(model):
    space, image = model.appearance.space, gray_vector(model.faces[0].crops[1]).reshape(100, 100)
    moves = [np.c_[np.eye(2), [3 * np.cos(a), 3 * np.sin(a)]] for a in np.radians(np.arange(360))]
    ring = space.project(np.array([cv2.warpAffine(image, m, (100, 100)).ravel() for m in moves]))
    found = space.project_shifted(image.reshape(1, -1))[0]
    assert np.linalg.norm(found[:, None] - ring, axis=2).min(axis=1).max() < 0.002
    assert found.mean(axis=0) == pytest.approx(ring.mean(axis=0), abs=2e-4)


def test_the_experiment_gives_frames_the_error_that_the_gaussians_model(model):
    frame, shifting = shot("o7", 60), with_segmentation_error(model)
    ring = model.appearance.space.project_shifted(gray_vector(cut_out(frame).rgba)[None])[0]
    exact, shifted = (
        np.linalg.norm(ring - point_of(each, frame), axis=1).min() for each in (model, shifting)
    )
    assert shifted < exact / 3


@pytest.mark.parametrize("covariance", ["isotropic", "full"])
def test_repeated_photos_give_the_gaussians(covariance):
    strays = np.random.default_rng(0).uniform(-9, 9, (8, 2))
    photos = [
        Photo(shot("o1", a + across, 25 + up), "o1", View(a, 25))
        for a in (0, 120, 240)
        for across, up in strays
    ]
    model = nextview.enroll(photos, preset="borotschnig2000", dimensions=2, covariance=covariance)
    points = np.array([point_of(model, photo.image) for photo in photos[:8]])
    means, whiteners, _ = model.appearance.gaussians
    expected = np.cov(points.T)
    if covariance == "isotropic":
        expected = np.eye(2) * np.trace(expected) / 2
    assert means[0] == pytest.approx(points.mean(axis=0), abs=1e-4)
    found = np.linalg.inv(whiteners[0].T @ whiteners[0])
    assert found == pytest.approx(expected, abs=0.01 * expected.max())


@pytest.mark.parametrize("covariance", ["isotropic", "full"])
def test_fusion_is_equations_1_to_7(covariance):
    model, prior = enroll(covariance=covariance), np.array([0.4, 0.3, 0.2, 0.1])
    recognizer = Recognizer(model, prior=dict(zip(CARS, prior, strict=True)))
    objects, poses = prior, np.full((4, 12), 1 / 12)
    for psi in (0, 90, 330):
        frame = shot("o7", 61 + psi)
        recognizer.observe(frame, at=View(psi, 25))
        joint = densities(model, point_of(model, frame)) * prior[:, None] / 12
        joint = np.roll(joint / joint.sum(), -psi // 30, axis=1)
        objects = objects * joint.sum(axis=1) / prior
        poses = poses * joint / joint.sum(axis=1, keepdims=True)
        objects, poses = objects / objects.sum(), poses / poses.sum(axis=1, keepdims=True)
        found = recognizer.belief.prob[:, 0, ::7] * 7  # Seven cells stand for each pose.
        assert found == pytest.approx(objects[:, None] * poses, abs=1e-4)


@pytest.mark.parametrize("hypotheses", [48, 3])
def test_the_scores_are_equations_9_to_13(model, hypotheses):
    recognizer = Recognizer(model, hypotheses=hypotheses)
    recognizer.observe(shot("o7", 92), at=RING[0])
    joint = recognizer.belief.prob[:, 0, ::7] * 7
    objects, least = joint.sum(axis=1), np.sort(joint, axis=None)[-hypotheses]
    loss = np.zeros((4, 12))
    for (o, pose), samples in zip(
        np.ndindex(4, 12), model.appearance.gaussians.samples, strict=True
    ):
        likelihoods = densities(model, samples).reshape(4, 12, -1).sum(axis=1)
        after = [entropy(objects * each) for each in likelihoods.T]
        loss[o, pose] = entropy(objects) - np.mean(after)
    expected = np.zeros(12)
    for move, o, pose in product(range(12), range(4), range(12)):
        expected[move] += (joint[o, pose] >= least) * joint[o, pose] * loss[o, (pose + move) % 12]
    expected *= visited_mask(RING, RING[:1])
    assert expected.max() > 0.05
    assert recognizer.scores(RING) == pytest.approx(expected, abs=1e-4)
    assert recognizer.next_view() == RING[expected.argmax()]


def test_both_stopping_rules(model):
    frame = shot("o7", 92)
    assert Recognizer(model).observe(frame, at=RING[0]).status == "undecided"
    assert Recognizer(model, stop_entropy=1.4).observe(frame, at=RING[0]).status == "identified"
    result = Recognizer(model, stop_score=1.4).observe(frame, at=RING[0])
    assert (result.status, result.label) == ("ambiguous", None)
    twins = enroll({"a": CARS["o1"], "b": CARS["o1"]})
    assert "expected to lower" in Recognizer(twins).observe(frame, at=RING[0]).reason


def test_only_joint_fusion_concludes_from_absence():
    blocks = standins.blocks(40)
    model, found = enroll(blocks), {}
    for fusion in (None, "grid"):
        recognizer, rig = (
            Recognizer(model, fusion=fusion),
            VirtualRig(blocks["plain"], seed=9, **CAMERA),
        )
        for view in RING[::3]:
            rig.move(view)
            recognizer.observe(rig.grab(), at=view)
        found[fusion] = recognizer.belief.probabilities()["plain"]
    assert found[None] < 0.85 < 0.99 < found["grid"]


@pytest.mark.parametrize("fusion", [None, "particles", "grid"])
def test_deinzer_takes_all_views_at_random(fusion):
    meshes = {label: standins.toys()[label] for label in ("o1", "o10", "o12")}
    model = enroll(meshes, 20, (0, 30, 60), preset="deinzer2001", dimensions=6)
    recognizer = Recognizer(model, fusion=fusion, max_views=6)
    run = list(steps(recognizer, VirtualRig(meshes["o10"], azimuth=47, **CAMERA), View(0, 30)))
    assert [step.result.done for step in run] == [False] * 5 + [True]
    assert len({step.view.elevation for step in run}) == 6
    assert run[-1].result.label == "o10"
    assert run[-1].result.azimuth == pytest.approx(47, abs=10)


def test_it_is_saved_pickled_and_edited_like_any_model(model, tmp_path):
    def answer(model):
        return Recognizer(model).observe(shot("o3", 31), at=RING[0])

    model.save(tmp_path / "cars.nextview")
    loaded = nextview.load(tmp_path / "cars.nextview")
    assert answer(loaded) == answer(pickle.loads(pickle.dumps(model))) == answer(model)
    loaded.remove("o8")
    assert "o8" not in {each.label for each in answer(loaded).candidates}
    loaded.add([photographed(CARS["o8"], "o8", 30, **CAMERA)])
    assert loaded.preset == model.preset
    assert answer(loaded).probability == pytest.approx(answer(model).probability, abs=1e-3)
    with pytest.raises(NextviewError, match="without a preset"):
        loaded.calibrate(tmp_path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"preset": "murase"}, "borotschnig2000, deinzer2001"),
        ({"preset": None, "dimensions": 3}, "add preset="),
        ({"dimensions": 0}, "from 1 to 100"),
        ({"dimensions": 60}, "48 photos"),
        ({"covariance": "diagonal"}, "isotropic"),
        ({"features": "dinov2"}, "its own features"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(NextviewError, match=message):
        enroll(**options)
