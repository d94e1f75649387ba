"""A round or regular mesh beside a twin that has a small mark, which many views hide."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchmarks.bench import Bench, at_rest, put_down
from benchmarks.robot import enrolled, recognized
from benchmarks.scenes import hardware
from nextview import Recognizer, View

pytest.importorskip("embreex")
MESHES = hardware.marked()


@pytest.fixture(scope="module")
def model():
    return enrolled(MESHES)


def dropped(label, seed):
    rng = np.random.default_rng(seed)
    return put_down(label, MESHES[label], at_rest(MESHES[label], rng), np.zeros(2)), rng


@pytest.mark.parametrize("seed", [2, 8])
def test_a_robot_names_the_marked_twin(model, seed):
    result = recognized(model, *dropped("bushing-drilled", seed), 0.2)
    assert result.label == "bushing-drilled"


def test_a_robot_names_the_plain_twin_once_it_has_seen_all_sides(model):
    upright = put_down("", MESHES["pulley"], np.eye(3), np.zeros(2))
    result = recognized(model, upright, np.random.default_rng(0), 0.2)
    assert result.label == "pulley" and result.views >= 2


def test_frames_that_hide_the_mark_do_not_favor_the_plain_twin(model):
    mark_down = Rotation.from_euler("zy", (-30, 90), degrees=True).as_matrix()
    part = put_down("", MESHES["spacer-drilled"], mark_down, np.zeros(2))
    bench, recognizer = Bench([part], np.random.default_rng(0)), Recognizer(model, max_views=4)
    for view in View(50, 30), View(100, 60), View(230, 40), View(290, 25):
        result = recognizer.observe(bench.photograph(view.to_camera_pose((0, 0, 0), 0.2)))
    assert result.status == "ambiguous" and recognizer.belief.probabilities()["spacer"] < 0.7


def test_no_variant_is_dropped_while_its_mark_is_hidden():
    variants = hardware.drilled_bushings()
    part = put_down("", variants["bushing"], np.eye(3), np.zeros(2))
    recognizer, bench = Recognizer(enrolled(variants)), Bench([part], np.random.default_rng(0))
    recognizer.observe(bench.photograph(View(180, 30).to_camera_pose((0, 0, 0), 0.2)))
    assert min(recognizer.belief.probabilities()[label] for label in variants) > 0.02
