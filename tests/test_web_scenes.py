"""Metric poses and several objects, through the API and on the page."""

import csv
import json
from functools import cache

import numpy as np
import pytest
import trimesh
from PIL import Image
from playwright.sync_api import expect
from starlette.testclient import TestClient

import nextview
from nextview.render.parts import random_part
from nextview.render.raster import Camera, render
from nextview.rigs.virtual import BACKDROP, VirtualRig
from nextview.web import create_app
from tests import web_browser
from tests.web_browser import EMPTY, drop, opened, press, says, settle
from tests.web_parts import HOSTILE, png

browser, camera = web_browser.browser, web_browser.camera  # fixtures
SEEDS = {HOSTILE: 3, "=clamp": 8}
LAID_OUT = [HOSTILE, "=clamp", HOSTILE]
IN_METERS = random_part(3).transformed(np.eye(3) / 1000)
PLACE = 0.01, -0.02, 0.0
LENS = {"fx": 600, "fy": 600, "cx": 159.5, "cy": 159.5}
POSES = [
    nextview.View(a, 35).to_camera_pose((0, 0, 0.02), 0.4).tolist() for a in (20, 110, 200, 290)
]


def photo(label, azimuth):
    return VirtualRig(random_part(SEEDS[label]), azimuth=azimuth).grab()


@cache
def taught():
    photos = [nextview.Photo(photo(name, a), name) for name in SEEDS for a in range(0, 360, 45)]
    return nextview.enroll(photos, progress=False)


@cache
def tray():
    row = np.hstack([photo(label, 2 + 90 * index) for index, label in enumerate(LAID_OUT)])
    return png(
        np.vstack([np.full_like(row[:128], BACKDROP), row, np.full_like(row[:128], BACKDROP)])
    )


def test_a_tray_has_a_box_and_a_name_on_each_part_and_is_counted(browser):
    with opened(browser, (844, 390), "#tray", served=taught) as page:
        drop(page, png(EMPTY))
        says(page, headline="No part was found")
        drop(page, tray())
        page.reload()
        says(page, notice="Resumed", kicker="3 parts found", headline="All named")
        expect(page.locator("#counts li")).to_have_text([f"{HOSTILE}2", "=clamp1"])
        whole, found = page.locator("#figures .cut").bounding_box(), {}
        for mark in page.locator("#figures .mark").all():
            box = mark.bounding_box()
            found[int(3 * (box["x"] + box["width"] / 2 - whole["x"]) / whole["width"])] = (
                mark.inner_text()
            )
        assert found == dict(enumerate(LAID_OUT))
        expect(page.locator("#step")).to_be_in_viewport(ratio=1)
        drop(page, tray())
        says(page, notice="same picture as the last tray")
        press(page)
        says(page, headline="Show the tray")

        page.click("nav >> text=Log")
        settle(page)
        expect(page.locator("#entries h3")).to_have_text([f"2 × {HOSTILE}", "1 × =clamp"])
        table = page.request.get(f"{page.server.address}api/log.csv").text().splitlines()
        assert sorted(row["label"] for row in csv.DictReader(table)) == ["'=clamp", *[HOSTILE] * 2]


def test_a_tray_shown_as_one_part_gets_no_name(browser):
    with opened(browser, served=taught) as page:
        drop(page, png(np.hstack([photo(label, 40)[:, 24:-24] for label in SEEDS])))
        says(page, headline="Cannot tell", detail="Show one alone, or use Tray.")


def plain(result):
    fields = json.loads(json.dumps(result.to_dict()))
    return {name: value for name, value in fields.items() if name != "done"}


@pytest.fixture(scope="module")
def cad(tmp_path_factory):
    part, path = IN_METERS, tmp_path_factory.mktemp("cad") / "part.stl"
    trimesh.Trimesh(part.vertices, part.triangles).export(path)
    return nextview.enroll(path, progress=False)


@pytest.fixture(scope="module")
def client(cad):
    return TestClient(create_app(cad), "http://localhost", client=("127.0.0.1", 1))


def frame_from(pose):
    part = Image.fromarray(render(IN_METERS.shifted(*PLACE), Camera(np.array(pose), 600, 320)))
    picture = Image.new("RGB", part.size, BACKDROP)
    picture.paste(part, mask=part)
    return png(np.asarray(picture))


def started(client, kind, **options):
    answer = client.post(f"/api/{kind}", json={"intrinsics": LENS, **options}).json()
    return f"/api/{kind}/{answer['id']}", answer


def send(client, path, pose, **query):
    query["world_from_camera"] = ",".join(map(str, np.ravel(pose).tolist()))
    return client.post(f"{path}/views", params=query, content=frame_from(pose))


def test_camera_poses_give_the_metric_pose_that_python_gives(client, cad):
    path, answer = started(client, "recognitions", reachable=POSES)
    lens = nextview.Intrinsics(**LENS)
    recognizer = nextview.Recognizer(cad, intrinsics=lens, reachable=np.array(POSES))
    while pose := answer["next_pose"]:
        assert any(np.allclose(pose, each) for each in POSES) and answer["next_view"] is None
        answer = send(client, path, pose).json()
        assert answer["result"] == plain(recognizer.observe(frame_from(pose), np.array(pose)))
        assert send(client, path, pose).json() == answer
    result = answer["result"]
    assert (result["label"], result["size_checked"]) == ("part", True)
    assert np.array(result["world_from_object"])[:3, 3] == pytest.approx(PLACE, abs=0.005)
    assert np.shape(result["pose_covariance"]) == (6, 6)


def test_a_scene_follows_its_objects_from_pose_to_pose(client):
    path, answer = started(client, "scenes", reachable=POSES[:2])
    taken = []
    while pose := answer["next_pose"]:
        taken.append(pose)
        answer = send(client, path, pose).json()
        assert send(client, path, pose).json() == client.get(path).json() == answer
    assert np.allclose(taken, POSES[:2])
    assert (answer["done"], answer["counts"]) == (True, {"part": 1})
    (result,) = answer["results"]
    assert np.array(result["world_from_object"])[:3, 3] == pytest.approx(PLACE, abs=0.005)
    assert send(client, path, POSES[2]).status_code == 409
    client.delete(path)
    assert "no such scene" in client.get(path).json()["error"]


def test_bad_cameras_are_refused(client):
    path, _ = started(client, "recognitions")
    without = f"/api/scenes/{client.post('/api/scenes').json()['id']}"
    skewed = ",".join(["1"] * 16)
    for response, words in [
        (client.post(f"{path}/views?world_from_camera=1,2", content=tray()), "16 numbers"),
        (client.post(f"{path}/views?world_from_camera={skewed}", content=tray()), "rigid"),
        (send(client, path, POSES[0], azimuth=0), "one of them"),
        (send(client, without, POSES[0]), "intrinsics"),
        (client.post("/api/scenes", json={"reachable": POSES}), "intrinsics"),
        (client.post("/api/scenes", json={"intrinsics": LENS | {"fx": 4}}), "in pixels"),
        (client.post("/api/recognitions", json={"reachable": [[[1, 2]]]}), "reachable"),
    ]:
        assert response.status_code == 422 and words in response.json()["error"], response.text
    assert client.get(path).json()["result"] is None
