"""Chromium on the operator's page, against a server on loopback."""

import base64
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

from nextview.rigs.virtual import BACKDROP
from nextview.web import create_app
from tests.web_parts import frame, model, png

expect.set_options(timeout=30_000)

OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
NEXT_FRAMES = """async (video) => {
  for (let i = 0; i < 5; i++) await new Promise((done) => video.requestVideoFrameCallback(done));
}"""
DROP = """async (files) => {
  const dataTransfer = new DataTransfer();
  for (const [name, text] of files) {
    dataTransfer.items.add(new File([Uint8Array.from(atob(text), (c) => c.charCodeAt())], name));
  }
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
        header = b"YUV4MPEG2 W256 H256 F10:1 Ip A1:1 C420jpeg\nFRAME\n"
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


class Server:
    """Each `start` serves a new app at the same address."""

    def __init__(self):
        self._port, self._running = 0, None

    @property
    def address(self):
        return f"http://127.0.0.1:{self._port}/"

    def start(self, served, **options):
        self.stop()
        config = uvicorn.Config(create_app(served, **options), log_level="warning")
        server, listener = uvicorn.Server(config), socket.create_server(("127.0.0.1", self._port))
        self._port = listener.getsockname()[1]
        self._running = server, threading.Thread(target=server.run, args=([listener],))
        self._running[1].start()

    def stop(self):
        if self._running:
            (server, thread), self._running = self._running, None
            server.should_exit = True
            thread.join()


@contextmanager
def opened(browser, size=(1200, 800), tab="", served=model, **options):
    """The page. It may not throw, break its policy or ask anything of another server."""
    server, faults = Server(), []
    server.start(served(), **options)
    viewport = dict(zip(("width", "height"), size, strict=True))
    page = browser.new_page(viewport=viewport, reduced_motion="reduce")
    page.server = server
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
    page.on("request", lambda sent: server.address in sent.url or faults.append(sent.url))
    try:
        page.goto(server.address + tab)
        settle(page)
        yield page
    finally:
        page.close()
        server.stop()
        assert faults == []


def settle(page):
    page.locator("body:not(.busy) > :is(main, #sign-in):visible").wait_for(timeout=120_000)


def press(page, key="Space"):
    """As someone who reads the screen first."""
    if button := {"Space": "#go", "u": "#undo"}.get(key):
        expect(page.locator(button)).to_be_enabled()
    page.keyboard.press(key)
    settle(page)


def click(page, selector):
    page.click(selector)
    settle(page)


def drop(page, *files, name="photo.png", wait=True):
    page.evaluate(DROP, [(name, base64.b64encode(file).decode()) for file in files])
    if wait:
        settle(page)


def show(page, camera, scene):
    camera.show(scene)
    page.locator("video").evaluate(NEXT_FRAMES)


def asked_turn(page):
    """Degrees counter-clockwise, as a person would read them off the page; None at a verdict."""
    asked = re.fullmatch(r"Turn (\d+)° (counter-)?clockwise", page.inner_text("#headline"))
    return asked and int(asked[1]) * (1 if asked[2] else -1)


def follow(page, label, azimuth):
    """Drop photos, turned as the page asks, until the verdict."""
    while turn := asked_turn(page):
        azimuth -= turn
        drop(page, png(frame(label, azimuth)))


def recognize(page, label, azimuth=3):
    drop(page, png(frame(label, azimuth)))
    follow(page, label, azimuth)


def says(page, **texts):
    for id, words in texts.items():
        expect(page.locator(f"#{id.replace('_', '-')}")).to_contain_text(words)
