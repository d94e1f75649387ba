"""Objects that are taught from photos without angles."""

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import nextview
from nextview import NextviewError, Photo, Recognizer, View
from nextview.cli import app
from nextview.render.parts import random_part
from nextview.rigs.virtual import BACKDROP
from tests.bench import frame

PARTS = {"cam": random_part(0), "knob": random_part(1)}
TAUGHT, SHOWN = (0, 200, 120, 280, 50, 330), (25, 160, 300)


def saved(folder, azimuths):
    for label, mesh in PARTS.items():
        (folder / label).mkdir(parents=True)
        for number, azimuth in enumerate(azimuths):
            Image.fromarray(frame(mesh, azimuth)).save(
                folder / label / f"IMG_{412 + number:04}.png"
            )
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = saved(tmp_path_factory.mktemp("unordered") / "photos", TAUGHT)
    Image.new("RGB", (160, 160), BACKDROP).save(folder / "cam/IMG_0500.png")
    outcome = CliRunner().invoke(app, ["enroll", str(folder), "-o", str(folder.parent / "m.nv")])
    assert outcome.exit_code == 0, outcome.output
    assert "--full-turn" in outcome.output and "IMG_0500.png: left out" in outcome.output
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return nextview.load(folder.parent / "m.nv")


def test_each_is_named_at_any_roll_and_has_no_pose(model):
    for label, mesh in PARTS.items():
        recognizer = Recognizer(model, max_views=3)
        *_, result = [recognizer.observe(np.rot90(frame(mesh, a), a % 4)) for a in SHOWN]
        assert result.label == label
        assert result.azimuth is None and result.azimuth_interval is None


def test_a_stranger_is_unknown(model):
    recognizer = Recognizer(model, max_views=3)
    *_, result = [recognizer.observe(frame(random_part(50), azimuth)) for azimuth in SHOWN]
    assert result.status == "unknown"


def test_a_tiny_crop_is_enough_to_guess(model):
    for label, mesh in PARTS.items():
        tiny = Image.fromarray(frame(mesh, SHOWN[0])).resize((56, 56), Image.Resampling.BOX)
        assert Recognizer(model).observe(np.array(tiny)).best_guess == label


def test_a_photo_takes_under_60_kb(folder):
    assert (folder.parent / "m.nv").stat().st_size < 60_000 * len(PARTS) * len(TAUGHT)


def test_a_photo_of_something_else_is_left_out_and_reported(caplog):
    photos = [Photo(frame(PARTS["cam"], azimuth), "cam") for azimuth in range(0, 20, 4)]
    model = nextview.enroll([*photos, Photo(frame(PARTS["knob"]), "cam", name="stray.png")])
    assert "stray.png: left out" in caplog.text and model.info()["cam"][0]["views"] == 5
    assert Recognizer(model, max_views=1).observe(frame(PARTS["knob"], 3)).label is None


def test_too_few_photos_and_a_part_that_is_taught_twice_are_warned_of(folder, caplog):
    model = nextview.load(folder.parent / "m.nv")
    model.add([Photo(frame(random_part(2), azimuth), "other") for azimuth in SHOWN[:2]])
    assert "other: under 5 photos" in caplog.text and "looks the same" not in caplog.text
    model.add([Photo(frame(PARTS["knob"], azimuth), "handle") for azimuth in SHOWN])
    assert "handle looks the same as knob" in caplog.text


def spotted(image):
    image[76:86, 75:85] = np.indices((10, 10)).sum(axis=0)[..., None] // 3 % 2 * 255
    return image


def test_inspection_finds_a_spot_though_one_good_photo_had_it(caplog):
    photos = [Photo(frame(PARTS["cam"], azimuth / 2), "cam") for azimuth in range(0, 16, 2)]
    faulty = Photo(spotted(frame(PARTS["cam"], 2.5)), "cam", name="faulty.png")
    model = nextview.enroll([*photos, faulty])
    assert "faulty.png" in caplog.text and len(caplog.messages) == 1
    passed, failed = (
        Recognizer(model, inspect=True, max_views=1).observe(image)
        for image in (frame(PARTS["cam"], 3.5), spotted(frame(PARTS["cam"], 3.5)))
    )
    left, top, right, bottom = failed.differences[0].box
    assert (passed.label, failed.label) == ("cam", None) and left < 80 < right and top < 81 < bottom
    assert passed.anomaly_score < 1 < failed.anomaly_score


def test_under_eight_good_photos_no_part_passes(model):
    recognizer = Recognizer(model, inspect=True, max_views=3)
    *_, result = [recognizer.observe(frame(PARTS["cam"], azimuth)) for azimuth in SHOWN]
    assert result.label is None and "Add at least 2 more" in result.reason


def test_evaluate_takes_such_folders_and_knows_enrolled_photos(model, folder, tmp_path):
    evaluation = nextview.evaluate(model, saved(tmp_path, SHOWN), jobs=1)
    assert evaluation.planned.episodes == 6 and evaluation.planned.wrong.value == 0
    assert evaluation.planned.right.value > 0.8 and evaluation.pose is None
    assert not evaluation.enrolled_photos_shown
    assert nextview.evaluate(model, folder / "knob", episodes=1, jobs=1).enrolled_photos_shown


def test_calibration_takes_them_and_is_saved(folder, tmp_path):
    model = nextview.load(folder.parent / "m.nv")
    with pytest.raises(NextviewError, match="this photo is enrolled"):
        model.calibrate(folder)
    refit = model.calibrate(saved(tmp_path, range(10, 360, 60)))
    model.save(tmp_path / "m.nv")
    assert refit.frames == 12 and 0.5 < refit.after.temperature < 2
    assert nextview.load(tmp_path / "m.nv").objects.confidences["unordered"] == refit.after


def test_a_shuffled_full_turn_gives_no_pose(tmp_path, caplog):
    azimuths = np.random.default_rng(0).permutation(np.arange(0, 360, 30))
    model = nextview.enroll(saved(tmp_path, azimuths) / "cam", full_turn=True)
    assert "no turn in even steps" in caplog.text
    assert Recognizer(model).observe(frame(PARTS["cam"], 15)).azimuth is None


def test_photos_with_and_without_angles_compete_in_one_model(folder):
    model, other = nextview.load(folder.parent / "m.nv"), random_part(2)
    model.add(
        [Photo(frame(other, azimuth), "turned", View(azimuth)) for azimuth in range(0, 360, 30)]
    )
    assert Recognizer(model).observe(frame(other, 45)).azimuth == pytest.approx(45, abs=6)
    assert Recognizer(model).observe(frame(PARTS["knob"], 45)).best_guess == "knob"


def test_a_paper_needs_angles():
    with pytest.raises(NextviewError, match="have no angles"):
        nextview.enroll([Photo(frame(PARTS["cam"]), "cam")], preset="borotschnig2000")
