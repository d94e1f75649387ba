"""Adding, removing and calibrating, on a model whose photos are gone."""

from dataclasses import replace

import numpy as np
import pytest

import nextview
from nextview import NextviewError, Photo, Recognizer, View
from nextview.render.parts import demo_parts, random_part
from nextview.rigs.virtual import BACKDROP
from tests.bench import (
    FIRST,
    POSES,
    ByHand,
    enrolled,
    frame,
    half_width,
    missed,
    rig,
    shot,
    verdict,
    verdicts,
)

PARTS = {f"part{seed}": random_part(seed) for seed in range(6)}
NEW = {"new": random_part(20)}
EMPTY = np.full((160, 160, 3), BACKDROP, np.uint8)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    enrolled(PARTS, 15).save(path := tmp_path_factory.mktemp("edits") / "parts.nextview")
    return path


@pytest.fixture
def model(saved):
    return nextview.load(saved)


def reopened(model, folder):
    model.save(folder / "copy.nextview")
    return nextview.load(folder / "copy.nextview")


def test_adding_and_removing_lose_no_other_object(model, tmp_path):
    assert verdict(model, NEW["new"]).status == "unknown"
    assert model.add(shot(NEW, 15)) == ["new"]
    model.remove("part1")
    model, kept = reopened(model, tmp_path), {k: v for k, v in PARTS.items() if k != "part1"} | NEW
    assert model.labels == list(kept)
    assert not missed(verdicts(model, kept, POSES[:2]))
    assert verdict(model, PARTS["part1"]).status == "unknown"


def test_a_label_is_replaced_only_on_request(model):
    other = shot({"part0": NEW["new"]}, 15)
    with pytest.raises(NextviewError, match=r"part0 is already enrolled.*replace=True"):
        model.add(other)
    assert verdict(model, PARTS["part0"]).label == "part0"
    model.add(other, replace=True)
    assert sorted(model.labels) == list(PARTS)
    assert verdict(model, NEW["new"]).label == "part0"
    assert verdict(model, PARTS["part0"]).status == "unknown"


def test_the_only_object_can_be_replaced():
    model = enrolled({"only": PARTS["part0"]}, 30)
    model.add(shot({"only": NEW["new"]}, 30), replace=True)
    assert verdict(model, NEW["new"]).label == "only"


def test_a_failed_edit_changes_nothing(model):
    before, good = verdict(model, PARTS["part0"]), shot({"part0": NEW["new"]}, 90)
    blank = [Photo(EMPTY, "blank", View(azimuth)) for azimuth in (0, 120, 240)]
    for edit, cause in [
        (lambda: model.add([*good, *blank], replace=True), "no object stands out"),
        (lambda: model.add([*good, *shot(NEW, 180)], replace=True), "too few"),
        (lambda: model.add([*good, "no-such-folder"], replace=True), "no such file"),
        (lambda: model.remove("part0", "prat1"), "'prat1' is not enrolled"),
        (lambda: model.remove(*PARTS), "at least one"),
    ]:
        with pytest.raises(NextviewError, match=cause):
            edit()
        assert model.labels == list(PARTS)
        assert verdict(model, PARTS["part0"]) == before


def test_an_edit_reaches_a_recognizer_at_its_next_reset(model):
    recognizer, image = Recognizer(model), frame(PARTS["part0"], 50)
    model.remove("part0")
    assert recognizer.observe(image, at=FIRST).best_guess == "part0"
    recognizer.reset()
    assert recognizer.observe(image, at=FIRST).best_guess != "part0"


def test_growing_one_object_at_a_time_down_to_a_twin():
    parts = {f"part{seed}": random_part(seed) for seed in range(9)}
    parts |= {label: demo_parts()[label] for label in ("valve", "valve-mark")}
    first, *later = shot(parts, 30)
    model = nextview.enroll(first)
    for subject in later:
        model.add(subject)
    assert model.labels == list(parts)
    assert not missed(verdicts(model, parts, POSES[:2]))


def recorded(sigma, labels=tuple(PARTS), frames=8):
    photos = []
    for number, label in enumerate(labels):
        table = ByHand(rig(PARTS[label], 50 * number + 7), sigma, seed=number)
        for view in [View(41 * step, 25) for step in range(frames)]:
            table.move(view)
            photos.append(Photo(table.grab(), label, view, run=f"run{number}"))
    return photos


@pytest.mark.parametrize("sigma", [0, 10])
def test_calibration_recovers_the_motion_noise(model, sigma):
    refit = model.calibrate([*recorded(sigma), Photo(EMPTY, "part0", View(350, 25), run="run0")])
    assert (refit.runs, refit.frames, refit.before.motion_noise) == (6, 48, None)
    assert refit.after.motion_noise[0] == pytest.approx(sigma, rel=0.25, abs=1)
    assert not missed(verdicts(model, PARTS, POSES[:1]))
    assert verdict(model, NEW["new"]).status == "unknown"


def test_calibration_can_make_a_model_surer_and_reaches_a_recognizer_at_its_reset(model):
    def striped(image):
        on_part = np.abs(image - np.int16(BACKDROP)).max(axis=2, keepdims=True) > 20
        flicker = 1 + 0.3 * np.sin(np.arange(len(image)) / 2.2)[:, None, None]
        return (image * np.where(on_part, flicker, 1)).clip(0, 255).astype(np.uint8)

    recognizer, image = Recognizer(model), striped(frame(PARTS["part3"], 200))
    before = recognizer.observe(image, at=FIRST)
    model.calibrate([replace(photo, image=striped(photo.image)) for photo in recorded(10)])
    recognizer.reset()
    after = recognizer.observe(image, at=FIRST)
    assert after.best_guess == "part3"
    assert 1 - after.probability < 0.75 * (1 - before.probability)
    blind = recognizer.observe(EMPTY, at=View(90, 25))
    assert half_width(blind) > 14


def test_calibration_is_replaced_and_not_compounded(model):
    once = model.calibrate(recorded(3)).after
    model.calibrate(recorded(10))
    assert model.calibrate(recorded(3)).after == once


def test_calibration_outlasts_saving_and_editing(model, tmp_path):
    sigma = model.calibrate(recorded(8)).after.motion_noise[0]
    before = verdict(model, PARTS["part2"], at_least=3)
    model = reopened(model, tmp_path)
    assert verdict(model, PARTS["part2"], at_least=3) == before
    # The first addition keeps the eigenspace, and the second fits a new one.
    for seeds in ([20], [21, 22, 23]):
        model.add(shot({f"new{seed}": random_part(seed) for seed in seeds}, 30))
        model = reopened(model, tmp_path)
        assert model.gallery.calibration.motion_noise[0] == pytest.approx(sigma, rel=0.1)


def test_calibration_refuses_what_would_mislead_it(model):
    before, two = model.gallery.calibration, recorded(0, ["part0", "part1"])
    for photos, cause in [
        (shot({"part0": PARTS["part0"]}, 15), "this photo is enrolled"),
        (shot(NEW, 15), "not photos of an enrolled object"),
        (recorded(0, ["part0"], frames=5), "too few"),
        (recorded(120, ["part0", "part1"]), "which no rig or hand does"),
        ([replace(p, view=View(-p.view.azimuth, 25)) for p in two], "turn the other way"),
        ([replace(photo, label="part2") for photo in two], "more like another object"),
    ]:
        with pytest.raises(NextviewError, match=cause):
            model.calibrate(photos)
    assert model.gallery.calibration == before
    with pytest.raises(NextviewError, match="recorded runs"):
        nextview.enroll(recorded(0, ["part0"]))


def test_calibration_outlasts_objects_that_its_frames_resemble(model, monkeypatch):
    calibrated = model.calibrate(recorded(8)).after
    eigenspace = model.gallery.eigenspace
    # As if the new objects had explained every frame better.
    monkeypatch.setattr("nextview.model.calibrate.true_margin", lambda *_: -0.1)
    model.add(shot({f"new{seed}": random_part(seed) for seed in range(20, 26)}, 30))
    kept = model.gallery.calibration
    assert model.gallery.eigenspace is not eigenspace
    assert kept.motion_noise == calibrated.motion_noise
    assert kept.temperature > calibrated.temperature
