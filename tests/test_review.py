from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import nextview
from nextview.plots.contact_sheet import MOST_ROWS, draw_contact_sheet
from nextview.render.parts import random_part
from nextview.review import review
from nextview.rigs.virtual import BACKDROP, photographed


def turn(seed, label, step=15, **options):
    return list(
        photographed(random_part(seed), label, step, size=128, field=150, **options).photos()
    )


def spoiled(label, change):
    photos = turn(7, label)
    images = [photo.image.copy() for photo in photos]
    change(images)
    return [replace(photo, image=image) for photo, image in zip(photos, images, strict=True)]


def swap(images):
    images[3], images[18] = images[18], images[3]


def copy(images):
    images[9] = images[8]


def lose_the_top(images):
    images[5][:70] = BACKDROP


def add_a_hand(images):
    images[7][60:90, 6:122] = (200, 140, 110)


@pytest.fixture(scope="module")
def model():
    photos = [photo for seed in range(3) for photo in turn(seed, f"clean{seed}")]
    photos += turn(5, "clean hemisphere", 30, elevations=(15, 40, 65))
    for change in (swap, copy, lose_the_top, add_a_hand):
        photos += spoiled(change.__name__, change)
    photos += [photo for photo in turn(1, "gap") if not 300 < photo.view.azimuth < 360]
    photos += [replace(p, mask=np.full((128, 128), 255, np.uint8)) for p in turn(2, "uncut", 90)]
    return nextview.enroll(photos)


def found(model, label):
    return [(suspect.kind, suspect.index) for suspect in review(model, [label])]


def test_clean_turns_have_no_suspects(model):
    assert review(model, [label for label in model.labels if label.startswith("clean")]) == []


def test_planted_faults_are_named(model):
    assert found(model, "swap") == [("order", 3), ("order", 18)]
    assert found(model, "copy") == [("order", 9)]
    assert found(model, "lose_the_top") == [("segmentation", 5)]
    assert found(model, "add_a_hand") == [("segmentation", 7)]
    assert found(model, "uncut") == [("segmentation", photo) for photo in range(4)]


def test_a_gap_is_found_across_the_seam(model):
    (gap,) = review(model, ["gap"])
    assert "between 300° and 0°" in gap.message


@pytest.mark.parametrize("preset", [None, "borotschnig2000"])
def test_a_small_model_does_not_hide_its_own_faults(preset):
    model = nextview.enroll(spoiled("swap", swap) + turn(0, "clean"), preset=preset)
    assert [(s.label, s.index) for s in review(model)] == [("swap", 3), ("swap", 18)]


def test_real_photos_raise_no_alarm(data):
    assert review(nextview.enroll(data / "raw-frames")) == []


def test_the_sheet_is_bounded_and_still_shows_the_suspect(model):
    faces = {face.label: face for face in model.faces}
    few = replace(faces["clean0"], views=faces["clean0"].views[:1])
    many = [replace(few, label=str(number)) for number in range(10_000)]
    large = SimpleNamespace(faces=[*many, faces["swap"]], labels=[*map(str, range(10_000)), "swap"])
    sheet = np.array(draw_contact_sheet(large, review(model, ["swap"])))
    assert len(sheet) < 130 * MOST_ROWS
    assert (sheet[:200] == (0xD0, 0x20, 0)).all(axis=2).sum() > 1000
