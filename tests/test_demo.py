import pytest
from PIL import Image

import nextview
from tests.command_line import facts


def test_the_demo_needs_several_views_and_is_right(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    answer = facts("demo", "--model", "valves.nextview")
    assert answer["label"] == answer["truth"]["label"] and answer["views"] > 1
    assert answer["azimuth"] == pytest.approx(answer["truth"]["azimuth"], abs=3)
    assert len(nextview.load("valves.nextview").labels) == 6
    with Image.open(answer["picture"]) as picture:
        assert picture.height > 250 * answer["views"]
