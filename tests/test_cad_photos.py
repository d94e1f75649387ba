"""Parts known from their meshes, in pictures from the independent ray tracer."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import nextview
from benchmarks.bench import Bench, put_down
from benchmarks.robot import enrolled
from benchmarks.scenes import hardware
from nextview import NextviewError, Photo, Recognizer, View
from nextview.render.mesh import Mesh
from nextview.render.primitives import box, cylinder
from nextview.render.shape import Shape
from nextview.render.symmetry import symmetries_of

pytest.importorskip("embreex")
MESHES = hardware.look_alikes()


@pytest.fixture(scope="module")
def model():
    return enrolled(MESHES)


def photo(mesh, seed, rotation=None, view=None, distance=0.25):
    rng = np.random.default_rng(seed)
    part = put_down("", mesh, np.eye(3) if rotation is None else rotation, np.zeros(2))
    view = view or View(rng.uniform(0, 360), rng.uniform(35, 60), rng.uniform(0, 360))
    return Bench([part], rng).photograph(view.to_camera_pose((0.01, -0.01, 0.01), distance))


@pytest.mark.parametrize("label", ["bracket-left", "bracket-right", "bushing-slotted"])
def test_a_part_is_named_in_any_color_from_unknown_places(model, label):
    recognizer = Recognizer(model, max_views=3)
    *_, result = [recognizer.observe(photo(MESHES[label], seed)) for seed in (1, 2, 3)]
    assert result.label == label
    assert "size was not checked" in result.reason and result.world_from_object is None


def test_a_part_is_known_from_below(model):
    over, recognizer = Rotation.from_euler("x", 180, degrees=True).as_matrix(), Recognizer(model)
    *_, result = [recognizer.observe(photo(MESHES["step-drilled"], s, over)) for s in (1, 2, 3)]
    assert result.best_guess == "step-drilled"


def test_a_stranger_and_an_empty_bench_get_no_name(model):
    recognizer = Recognizer(model, max_views=3)
    *_, result = [recognizer.observe(photo(hardware.screw(0.012), seed)) for seed in (1, 2, 3)]
    assert result.status == "unknown"
    assert Recognizer(model).observe(photo(hardware.screw(1e-5), 5)).frame == "empty"


def test_missing_holes_block_the_name_and_are_shown():
    brackets = hardware.brackets()
    model = enrolled({"good": brackets["good"]})
    views = [View(azimuth, 55) for azimuth in (0, 30, 330)]
    for label, name in ("good", "good"), ("no-holes", None):
        recognizer = Recognizer(model, max_views=3)
        *_, result = [recognizer.observe(photo(brackets[label], 6, view=v), at=v) for v in views]
        assert result.label == name
        assert bool(result.differences) == (label != "good")


def test_a_calibrated_fixed_camera_checks_size():
    meshes = {"M4": hardware.screw(0.004), "M5": hardware.screw(0.005)}
    model, camera = enrolled(meshes), View(0, 60)

    def shown(label, seed):
        lying = Rotation.from_euler("xz", (90, 50 * seed), degrees=True).as_matrix()
        return photo(meshes[label], seed, lying, camera, 0.13)

    assert Recognizer(model, max_views=1).observe(shown("M5", 20)).status == "ambiguous"
    model.calibrate([Photo(shown(label, seed), label) for label in meshes for seed in range(6)])
    for label in meshes:
        result = Recognizer(model, max_views=1).observe(shown(label, 20))
        assert result.label == label and result.size_checked


def test_calibration_refuses_swapped_labels(model):
    photos = [Photo(photo(MESHES["step"], seed), "bushing") for seed in range(12)]
    with pytest.raises(NextviewError, match="Check the labels"):
        model.calibrate(photos)


def test_a_model_of_meshes_is_saved_whole(model, tmp_path):
    model.save(tmp_path / "cad.nextview")
    image = photo(MESHES["step"], 8)
    copy = nextview.load(tmp_path / "cad.nextview")
    assert Recognizer(copy).observe(image) == Recognizer(model).observe(image)


GRAY = (128, 128, 128)


@pytest.mark.parametrize(
    ("mesh", "count"),
    [
        (box(10, 10, 10, GRAY), 24),
        (box(10, 20, 30, GRAY), 4),
        (cylinder(5, 14, GRAY, 6), 12),
        (Mesh.join([box(10, 20, 30, GRAY), box(4, 4, 34, GRAY).shifted(2, 6)]), 1),
    ],
)
def test_symmetries_are_those_of_the_solid(mesh, count):
    assert len(symmetries_of(Shape.of(mesh))) == count


def test_an_empty_belt_is_empty(model, data):
    assert Recognizer(model).observe(data / "bricks/empty-belt.jpg").frame == "empty"
