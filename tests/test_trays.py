"""Many thin parts on a tray, taught from crops."""

import cv2
import numpy as np
import pytest

import nextview
from nextview import Photo, Recognizer, Scene
from nextview.features import surface
from nextview.imaging.islands import Marks

KINDS = {"stout": (13, 16), "slim": (7, 9)}
"""Half the shank's width and the thread's pitch, in pixels."""
TAUGHT = 10, 85, 130, 215, 250
PLACES = [(x, y) for x in range(200, 1500, 400) for y in range(200, 1100, 400)]


def tray(screws, size=(1600, 1200), seed=0):
    """From each one's kind, place and turn. The tray has a sheen, and the screws soft shadows."""
    x, y = np.meshgrid(*map(np.arange, size))
    light, cover = np.zeros((2, *x.shape))
    for kind, place, degrees in screws:
        own = (x + 1j * y - complex(*place)) / np.exp(1j * np.radians(degrees))
        (width, pitch), along = KINDS[kind], own.real
        thread = np.sin(2 * np.pi * (along + own.imag / 4) / pitch)
        shank = np.minimum(width * (1 + thread / 6), (110 - along) / 2)
        radius = np.where(along < -92, 1.9 * width, shank)
        inside = (along > -110) & (np.abs(own.imag) < radius)
        shine = 1 - np.square(own.imag[inside] / radius[inside])
        light[inside], cover[inside] = (
            100 + shine * (110 + 30 * (thread * (along > -92))[inside]),
            1,
        )
    shadow = cv2.GaussianBlur(np.roll(cover, 8, axis=1), (0, 0), 6)
    light += (1 - cover) * (55 + 12 * np.sin(x / 300) * np.cos(y / 250)) * (1 - shadow / 2)
    light = cv2.GaussianBlur(light, (0, 0), 1) + np.random.default_rng(seed).normal(0, 3, x.shape)
    return (light[..., None] * (1, 0.97, 0.92)).clip(0, 255).astype(np.uint8)


@pytest.fixture(scope="module")
def model():
    crops = (tray([("stout", (150, 150), turn)], (300, 300), turn) for turn in TAUGHT)
    return nextview.enroll([Photo(crop, "stout") for crop in crops])


def test_a_recognizer_finds_one_thin_screw_and_does_not_pick_one_of_two(model):
    screws = [("stout", place, 20) for place in PLACES[3:5]]
    assert Recognizer(model, max_views=1).observe(tray(screws[:1])).label == "stout"
    assert "more than one object" in Recognizer(model).observe(tray(screws)).reason


def test_each_screw_is_read_once_and_only_the_taught_kind_is_named(model, monkeypatch):
    screws = [(list(KINDS)[i % 2], place, 47 * i) for i, place in enumerate(PLACES[:8])]
    scene, read, tokens_of = Scene(model), [], surface.tokens_of
    monkeypatch.setattr(surface, "tokens_of", lambda rgb: read.append(rgb) or tokens_of(rgb))
    found = scene.observe(tray(screws))
    assert len(found) == len(read) == len(screws)
    for kind, place, _ in screws:
        (result,) = (
            r for r in found if np.abs(np.reshape(r.box, (2, 2)).mean(0) - place).max() < 30
        )
        assert result.label == (kind if kind == "stout" else None)
        assert np.hypot(*np.subtract(result.box[2:], result.box[:2])) == pytest.approx(235, abs=25)


def test_marks_tell_thin_things_from_thick_ones_and_from_scraps_of_an_outline():
    rgb = np.full((240, 320, 3), 200, np.uint8)
    rgb[40:44, 30:80] = rgb[100:140, 30:70] = 60
    rgb[100:140, 200:280] = (
        np.linspace(150, 200, 80)[:, None] + np.linspace(0, 9, 40)[:, None, None]
    )
    marks = Marks.on_tray(rgb, np.ones((240, 320), bool))
    assert [
        [bool(each[place]) for each in marks] for place in ((42, 50), (120, 50), (120, 200))
    ] == (np.eye(3, dtype=bool).tolist())
    noisy = np.random.default_rng(0).integers(0, 255, rgb.shape, np.uint8)
    assert Marks.on_tray(noisy, np.ones((240, 320), bool)).vague.all()


def test_screws_that_touch_are_two(model):
    found = Scene(model).observe(tray([("stout", (700, 600), 0), ("stout", (895, 632), 0)]))
    assert [each.probability > 0.9 for each in found] == [True, True]
