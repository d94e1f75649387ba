"""Chromium drives the operator's page, against a server on loopback."""

import os
import re
import shutil
import socket
import threading
from contextlib import contextmanager

import cv2
import numpy as np
import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from nextview import View
from nextview.render.primitives import turned
from nextview.rigs.virtual import BACKDROP, VirtualRig
from nextview.web import create_app
from tests.web_parts import FIELD, HOSTILE, PARTS, frame, model, png

OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
NEXT_FRAMES = """async (video) => {
  for (let i = 0; i < 8; i++) await new Promise((done) => video.requestVideoFrameCallback(done));
}"""
DROP = """async (files) => {
  const dataTransfer = new DataTransfer();
  for (const bytes of files) dataTransfer.items.add(new File([new Uint8Array(bytes)], "photo"));
  dispatchEvent(new DragEvent("drop", { dataTransfer, cancelable: true }));
}"""
EMPTY = np.full((256, 256, 3), BACKDROP, np.uint8)


class FakeCamera:
    """Chromium rereads this one-frame video for every frame, so writing it changes the scene."""

    def __init__(self, path):
        self.path = path
        path.touch()
        self.show(EMPTY)

    def show(self, rgb):
        header = b"YUV4MPEG2 W256 H256 F30:1 Ip A1:1 C420jpeg\nFRAME\n"
        with self.path.open("r+b") as file:
            file.write(header + cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420).tobytes())


@pytest.fixture(scope="module")
def camera(tmp_path_factory):
    return FakeCamera(tmp_path_factory.mktemp("camera") / "scene.y4m")


@pytest.fixture(scope="module")
def browser(camera):
    chromium = shutil.which("chromium")
    if chromium is None:
        (pytest.fail if "CI" in os.environ else pytest.skip)("Chromium is not on PATH.")
    fake = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    flags = [*OFFLINE, *fake, f"--use-file-for-fake-video-capture={camera.path}"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@contextmanager
def opened(browser, width=1200, **options):
    """The page. It may not throw, break its policy or ask anything of another server."""
    server = uvicorn.Server(uvicorn.Config(create_app(model(), **options), log_level="warning"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address, faults = f"http://127.0.0.1:{listener.getsockname()[1]}/", []
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        page = browser.new_page(viewport={"width": width, "height": 800}, reduced_motion="reduce")
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: address in sent.url or faults.append(sent.url))
        try:
            page.goto(address)
            settle(page)
            yield page
        finally:
            page.close()
            server.should_exit = True
            thread.join()
    assert faults == []


def settle(page):
    page.locator("body:not(.busy)").wait_for()


def press(page, key):
    page.keyboard.press(key)
    settle(page)


def drop(page, *files):
    page.evaluate(DROP, [list(file) for file in files])
    settle(page)


def asked_turn(page):
    """Degrees counter-clockwise, as a person would read them off the page; None at a verdict."""
    asked = re.fullmatch(r"Turn (\d+)° (counter-)?clockwise", page.inner_text("#headline"))
    return asked and int(asked[1]) * (1 if asked[2] else -1)


def test_an_operator_with_a_camera_and_a_keyboard_reaches_the_verdict(browser, camera):
    def take_picture(scene):
        camera.show(scene)
        page.locator("video").evaluate(NEXT_FRAMES)
        press(page, "Space")

    with opened(browser) as page:
        press(page, "Space")
        take_picture(EMPTY)
        expect(page.locator("#flag")).to_contain_text("No part")
        yaw, slip = -93, 8
        while True:
            take_picture(VirtualRig(turned(PARTS[HOSTILE], yaw), field=FIELD).grab())
            if (turn := asked_turn(page)) is None:
                break
            yaw, slip = yaw + turn + slip, -slip

        expect(page.locator("#kicker")).to_contain_text("Identified")
        expect(page.locator("#headline")).to_have_text(HOSTILE)
        degrees, counter = re.search(r"(\d+)° (counter)?", page.inner_text("#detail")).groups()
        assert View(int(degrees) * (1 if counter else -1)).degrees_to(View(yaw)) < 8
        assert page.locator("#views li").count() > 2
        expect(page.locator("#views .flagged")).to_have_text(["1 · empty"])
        expect(page.locator("#candidates .label").first).to_have_text(HOSTILE)
        expect(page.locator("#evidence h3").first).to_contain_text("Why not")
        pictures = page.locator("#candidates img, #evidence img")
        widths = pictures.evaluate_all("all => all.map((each) => each.naturalWidth)")
        assert len(widths) == 7 and all(widths)
        assert page.title() == "nextview"
        press(page, "n")
        expect(page.locator("#headline")).to_have_text("Show the part")


def test_dropped_photos_survive_a_bad_file_and_a_lost_answer(browser):
    with opened(browser) as page:
        drop(page, b"not a picture")
        expect(page.locator("#error")).to_contain_text("not an image")
        expect(page.locator("#still")).to_be_hidden()
        drop(page, b"one", b"two")
        expect(page.locator("#error")).to_contain_text("one photo at a time")

        page.route("**/views?*", lambda route: route.fetch() and route.abort(), times=1)
        drop(page, png(frame("marked", 3)))
        expect(page.locator("#go")).to_contain_text("Send again")
        press(page, "Space")
        expect(page.locator("#kicker")).to_have_text("View 2")

        azimuth = 3
        while turn := asked_turn(page):
            azimuth -= turn
            photo = {"name": "a.png", "mimeType": "image/png"}
            page.set_input_files("#file", photo | {"buffer": png(frame("marked", azimuth))})
            settle(page)
        expect(page.locator("#headline")).to_have_text("marked")


def test_a_phone_signs_in_and_plays_the_virtual_turntable(browser):
    def rig():
        return VirtualRig(PARTS[HOSTILE], azimuth=274, field=FIELD)

    token = "0123456789abcdef"
    with opened(browser, width=320, rig=rig, token=token) as page:
        for typed, error in (("wrong", "That is not the token."), (token, "")):
            page.keyboard.type(typed)
            press(page, "Enter")
            expect(page.locator("#error")).to_have_text(error)
        for _ in range(8):
            page.click("#go")
            settle(page)
            assert page.evaluate("document.documentElement.scrollWidth") == 320
            if not asked_turn(page):
                break
        expect(page.locator("#headline")).to_have_text(HOSTILE)
