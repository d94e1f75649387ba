"""What the server holds on to after a verdict."""

import gc

import pytest

import nextview
from nextview.imaging.types import Cutout
from nextview.web.shelf import Shelf
from tests.test_web_api import client_of, run, upload
from tests.web_parts import frame, png


def alive():
    gc.collect()
    return sum(type(each) in (nextview.Recognizer, Cutout) for each in gc.get_objects())


def test_an_explained_verdict_keeps_no_beliefs_or_pictures_in_memory():
    client = client_of()
    before = alive()
    path, _ = run(client, "marked", 3, explain=True)
    assert client.get(f"{path}/evidence").json()[0]["rings"]
    assert alive() == before


def test_the_shelf_uses_its_room_again():
    shelf = Shelf()
    first = shelf.put("first")
    for number in range(20):
        assert shelf.put(data := bytes([number]) * 10**6)() == data
    assert shelf._database.execute("PRAGMA page_count").fetchone()[0] * 32768 < 2 * 10**6
    assert first() == "first"


@pytest.mark.parametrize("disk_is_full", [False, True])
def test_a_verdict_is_taken_back_and_reached_again(disk_is_full):
    client = client_of()
    if disk_is_full:
        client.app.state.station._shelf._database.execute("PRAGMA max_page_count = 2")
    path, (*_, earlier, last) = run(client, "marked", 3, explain=True)
    evidence = client.get(f"{path}/evidence").json()
    assert client.delete(f"{path}/views/{len(last['frames'])}").json() == earlier
    azimuth = earlier["next_view"]["azimuth"]
    assert upload(client, path, png(frame("marked", 3 + azimuth)), azimuth).json() == last
    assert client.get(f"{path}/evidence").json() == evidence
