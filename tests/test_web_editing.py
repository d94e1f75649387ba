"""Teaching and removing parts, through the API and on the page."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import trimesh
from playwright.sync_api import expect
from starlette.testclient import TestClient

import nextview
from nextview.render.parts import random_part
from nextview.rigs.virtual import VirtualRig
from nextview.web import Limits, create_app
from tests import web_browser
from tests.test_web_api import EMPTY, client_of, refusal, run, start, upload
from tests.web_browser import click, drop, opened, press, says, settle, show
from tests.web_parts import HOSTILE, PARTS, frame, model, png

browser, camera = web_browser.browser, web_browser.camera  # fixtures
BAR = trimesh.creation.box((80, 20, 10)).export(file_type="stl")


def new_part(azimuth):
    return VirtualRig(random_part(3), azimuth=azimuth).grab()


@pytest.fixture
def path(tmp_path):
    model().save(tmp_path / "parts.nextview")
    return tmp_path / "parts.nextview"


def editor(path, **options):
    app = create_app(nextview.load(path), edit=path, **options)
    return TestClient(app, "http://localhost", client=("127.0.0.1", 1))


def teach(client, label, files, **query):
    form = [("file", each) for each in files.items()]
    return client.post("/api/parts", params={"label": label, **query}, files=form)


def labels(client):
    return client.get("/api/model").json()["labels"]


def test_editing_is_off_by_default():
    client = client_of()
    for response in (teach(client, "bar", {"a.stl": BAR}), client.delete("/api/parts?label=plain")):
        assert response.status_code == 403 and "--edit" in response.json()["error"]
    assert not client.get("/api/model").json()["editable"]


def test_an_edit_is_saved_and_disturbs_no_recognition(path, monkeypatch):
    client, save = editor(path), nextview.Model.save
    saving, go_on = threading.Event(), threading.Event()

    def held_up(*arguments):
        saving.set()
        assert go_on.wait(60)
        save(*arguments)

    monkeypatch.setattr(nextview.Model, "save", held_up)
    expected = [answer["result"] for answer in run(client, "marked", 3)[1]]
    with ThreadPoolExecutor() as pool:
        removal = pool.submit(client.delete, "/api/parts?label=marked")
        assert saving.wait(60)
        recognition = start(client, explain=True)
        answers = [upload(client, recognition, png(frame("marked", 3))).json()]
        assert client.delete("/api/parts?label=plain").status_code == 503
        go_on.set()
        assert removal.result().status_code == 204
    while view := answers[-1]["next_view"]:
        image = png(frame("marked", 3 + view["azimuth"]))
        answers.append(upload(client, recognition, image, view["azimuth"]).json())
    assert len(answers) > 1 and [answer["result"] for answer in answers] == expected
    assert client.get(f"{recognition}/views/1/likeness?label=marked").status_code == 200
    assert labels(client) == nextview.load(path).labels == ["plain", HOSTILE]
    assert run(client, "marked", 3)[1][-1]["result"]["label"] != "marked"


def test_a_refused_lesson_changes_nothing(path):
    client, before = editor(path, limits=Limits(lesson_bytes=10**5)), path.read_bytes()
    for label, files, status, words in [
        ("plain", {"a.stl": BAR}, 409, "already enrolled"),
        (" ", {"a.stl": BAR}, 422, "label"),
        ("bar", {"a.stl": BAR, "a?.mtl": b""}, 422, "cannot be a file's name"),
        ("bar", {"a.stl": BAR, "b.stl": BAR}, 422, "several"),
        ("bar", {"mine.stl": b"solid"}, 422, "mine.stl: "),
        ("bar", {"notes.txt": b"words"}, 422, "notes.txt: this is not an image"),
        ("bar", {"empty.png": EMPTY}, 422, "no object"),
        ("bar", {"a.stl": bytes(10**5)}, 413, "MiB"),
        ("bar", {}, 422, "as `file`"),
    ]:
        found, error = refusal(teach(client, label, files))
        assert found == status and words in error, error
    assert labels(client) == list(PARTS) and path.read_bytes() == before


def test_photos_are_taught_within_the_servers_roi(path):
    client = editor(path, roi=(256, 0, 512, 256))
    beside = {f"{a}.png": png(np.hstack([frame("plain", a), new_part(a)])) for a in (0, 120)}
    alone = [nextview.Photo(new_part(azimuth), "alone") for azimuth in (0, 120)]
    assert teach(client, "new", beside).json()["photos"] == 2
    (found,) = (face for face in nextview.load(path).faces if face.label == "new")
    assert np.array_equal(found.boxes, nextview.enroll(alone, progress=False).faces[0].boxes)


def removed_elsewhere(path, label):
    with nextview.editing(path) as other:
        other.remove(label)


def test_an_edit_builds_on_that_of_another_program(path):
    removed_elsewhere(path, "plain")
    client = editor(path)
    model().save(newer := path.with_name("newer"))
    newer.replace(path)
    assert client.delete("/api/parts?label=plain").status_code == 204
    assert labels(client) == nextview.load(path).labels == [HOSTILE, "marked"]
    removed_elsewhere(path, HOSTILE)
    assert teach(client, "new", {"a.png": png(new_part(0))}).status_code == 201
    assert labels(client) == nextview.load(path).labels == ["marked", "new"]


def test_an_edit_that_is_older_than_the_server_is_not_lost(path):
    stale = nextview.load(path)
    removed_elsewhere(path, "plain")
    client = TestClient(create_app(stale, edit=path), "http://localhost", client=("127.0.0.1", 1))
    assert client.delete("/api/parts?label=marked").json()["code"] == "unsaved"
    assert client.delete("/api/parts?label=marked").status_code == 204
    assert labels(client) == nextview.load(path).labels == [HOSTILE]


def test_a_served_file_is_followed_without_editing(path):
    client = TestClient(create_app(path), "http://localhost", client=("127.0.0.1", 1))
    begun, before = start(client), client.get("/api/model").json()
    removed_elsewhere(path, "marked")
    assert run(client, "marked", 177)[1][-1]["result"]["label"] != "marked"
    assert upload(client, begun, png(frame("marked", 177))).json()["result"]["label"] == "marked"
    after = client.get("/api/model").json()
    assert (after["edition"], after["editable"]) == (before["edition"] + 1, False)


def test_a_file_that_cannot_be_served_is_neither_taken_up_nor_written_over(path, caplog):
    client, whole = editor(path), path.read_bytes()
    path.unlink()
    assert labels(client) == list(PARTS)
    path.write_bytes(whole[:50_000])
    assert run(client, "marked", 3)[1][-1]["result"]["label"] == "marked"
    status, error = refusal(client.delete("/api/parts?label=plain"))
    assert status == 409 and "damaged" in error and path.read_bytes() == whole[:50_000]
    assert caplog.text.count("still served") == 1
    path.write_bytes(whole)
    assert client.delete("/api/parts?label=plain").status_code == 204


def test_an_empty_station_is_taught_by_camera_and_from_cad(browser, camera, tmp_path):
    path = tmp_path / "new.nextview"
    with opened(browser, served=lambda: None, edit=path) as page:
        press(page)
        for azimuth in (0, 60, 60, 120):
            show(page, camera, new_part(azimuth))
            press(page)
        drop(page, *(png(new_part(azimuth)) for azimuth in (180, 240, 300)), b"a wrong file")
        click(page, "#teach-it")
        says(page, kicker="7 pictures", notice="name first")
        page.keyboard.type(f"{HOSTILE} pun")
        click(page, "#teach-it")
        says(page, notice="not an image")
        press(page, "u")
        page.dblclick("#teach-it")
        settle(page)
        says(page, kicker="Taught from 6 pictures", headline=f"{HOSTILE} pun", about="1 part ")
        expect(page.locator("#photos img[src]")).to_have_count(6)

        drop(page, BAR, name="bar.stl")
        press(page)
        says(page, kicker="Taught from CAD", headline="bar", about="2 parts")
        assert nextview.load(path).labels == [f"{HOSTILE} pun", "bar"]

        page.click("nav >> text=Identify")
        for azimuth in (5, 125, 245):
            if "Next part" not in page.inner_text("#go"):
                drop(page, png(new_part(azimuth)))
        says(page, kicker="Identified", headline=f"{HOSTILE} pun")
        expect(page.locator("#figures img[src]")).to_have_count(2)


def test_a_part_is_removed_only_after_a_question_that_was_read(browser, path):
    with opened(browser, tab="#parts", served=lambda: nextview.load(path), edit=path) as page:
        remove = page.get_by_label("Remove marked")
        remove.focus()
        for _ in range(10):
            page.keyboard.down("Enter")
            page.wait_for_timeout(100)
        page.keyboard.up("Enter")
        says(page, question="Remove “marked”?")
        page.keyboard.press("Enter")
        expect(page.locator("dialog")).to_be_hidden()
        assert nextview.load(path).labels == list(PARTS)
        remove.click()
        page.click("#agree")
        says(page, about="2 parts", parts_notice="was removed")
        expect(page.locator("#part-list bdi")).to_have_text(["plain", HOSTILE])
