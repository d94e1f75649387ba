"""Frames without `at`, repeated pictures, undo, and models of several appearances."""

import numpy as np
import pytest

from nextview import NextviewError, Recognizer, View
from nextview.render.parts import demo_parts, random_part
from nextview.render.primitives import cylinder
from nextview.rigs.virtual import BACKDROP
from tests.bench import FIRST, enrolled, frame, pose_error

TWINS = {label: demo_parts()[label] for label in ("valve", "valve-mark")}
"""The mark is at azimuth 180."""
PARTS = TWINS | {"part": random_part(0)}


@pytest.fixture(scope="module")
def model():
    return enrolled(PARTS)


def test_the_first_frame_is_at_zero(model):
    image, recognizer = frame(PARTS["part"], 123), Recognizer(model)
    assert recognizer.observe(image) == Recognizer(model).observe(image, at=View(0))
    assert isinstance(recognizer.next_view(), View)


@pytest.mark.parametrize("fusion", ["grid", "particles"])
@pytest.mark.parametrize("label", TWINS)
def test_later_frames_count_for_identity_alone(model, label, fusion):
    recognizer = Recognizer(model, fusion=fusion)
    recognizer.observe(frame(TWINS[label], 23))
    second = recognizer.observe(frame(TWINS[label], 305))
    assert (second.status, recognizer.next_view()) == ("undecided", None)
    assert "another side" in second.reason
    *_, last = (recognizer.observe(frame(TWINS[label], pose)) for pose in (184, 165))
    assert last.label == label
    assert pose_error(last, 23) < 3


def test_the_same_picture_twice_counts_once(model):
    recognizer, image = Recognizer(model), frame(TWINS["valve"], 23)
    once = recognizer.observe(image)
    for at in (None, View(180)):
        again = recognizer.observe(image.copy(), at=at)
        assert again.candidates == once.candidates and again.box == once.box
        assert "same picture as view 1" in again.reason


def test_the_last_frame_of_the_budget_gives_the_verdict(model):
    recognizer = Recognizer(model, max_views=2)
    assert not recognizer.observe(frame(TWINS["valve"], 23)).done
    assert recognizer.observe(frame(TWINS["valve"], 305)).status == "ambiguous"


def test_undo_leaves_no_trace(model):
    def run(mistake):
        recognizer = Recognizer(model)
        first = recognizer.observe(frame(TWINS["valve"], 23), at=FIRST)
        if mistake:
            recognizer.observe(frame(TWINS["valve-mark"], 184), at=View(100, 25))
            assert recognizer.undo() == first
        view = recognizer.next_view()
        return view, recognizer.observe(frame(TWINS["valve"], 23 + view.azimuth), at=view)

    assert run(mistake=True) == run(mistake=False)
    with pytest.raises(NextviewError, match="no frame to undo"):
        Recognizer(model).undo()


@pytest.mark.parametrize("roll", [0, 30])
def test_the_box_is_where_the_object_is(model, roll):
    image = np.pad(frame(PARTS["part"], 50), ((0, 60), (90, 0), (0, 0)), "edge")
    rows, columns = np.nonzero(np.abs(image.astype(int) - BACKDROP).max(axis=2) > 20)
    recognizer = Recognizer(model)
    box = recognizer.observe(image, at=View(0, 25, roll)).box
    assert box == pytest.approx((columns.min(), rows.min(), columns.max(), rows.max()), abs=3)
    assert recognizer.observe(np.full_like(image, BACKDROP)).box is None


@pytest.mark.parametrize("elevation", [25, 60])
def test_a_bare_plate_is_an_empty_frame(model, elevation):
    plate = frame(cylinder(55, 4, (120, 120, 125), 96), elevation=elevation)
    assert Recognizer(model).observe(plate).frame == "empty"
