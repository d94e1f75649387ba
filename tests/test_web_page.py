"""The operator's page, used as it is meant to be."""

import csv
import re

import pytest
from playwright.sync_api import expect

from nextview import View
from nextview.render.primitives import turned
from nextview.rigs.virtual import VirtualRig
from tests import web_browser
from tests.web_browser import (
    EMPTY,
    asked_turn,
    click,
    drop,
    opened,
    press,
    recognize,
    says,
    settle,
    show,
)
from tests.web_parts import FIELD, HOSTILE, PARTS, frame, model, png

browser, camera = web_browser.browser, web_browser.camera  # fixtures


def test_an_operator_with_a_camera_and_a_keyboard_reaches_the_verdict(browser, camera):
    with opened(browser) as page:
        press(page)
        show(page, camera, EMPTY)
        press(page)
        says(page, notice="No part was found", kicker="Ready")
        yaw, slip = -93, 8
        while True:
            show(page, camera, VirtualRig(turned(PARTS[HOSTILE], yaw), field=FIELD).grab())
            press(page)
            if (turn := asked_turn(page)) is None:
                break
            yaw, slip = yaw + turn + slip, -slip

        says(page, kicker="Identified", figures=HOSTILE)
        expect(page.locator("#headline")).to_have_text(HOSTILE)
        degrees, counter = re.search(r"(\d+)° (counter)?", page.inner_text("#detail")).groups()
        assert View(int(degrees) * (1 if counter else -1)).degrees_to(View(yaw)) < 8
        expect(page.locator("#candidates .named .label")).to_have_text(HOSTILE)
        expect(page.locator("#evidence h3").first).to_contain_text("Why not")
        expect(page.locator("#candidates img[src], #figures img[src]")).to_have_count(5)
        expect(page.locator("video")).to_be_hidden()
        assert page.title() == "nextview"
        press(page)
        says(page, headline="Show the part", badge="Live")


@pytest.mark.parametrize("size", [(320, 640), (667, 320), (844, 390)], ids=str)
def test_a_phone_signs_in_and_plays_the_virtual_turntable(browser, size):
    def rig():
        return VirtualRig(PARTS["marked"], azimuth=274, field=FIELD), "marked"

    token = "0123456789abcdef"
    with opened(browser, size, rig=rig, token=token) as page:
        page.keyboard.type("wrong\n")
        says(page, wrong_token="That is not the token.")
        page.keyboard.type(f"{token}\n")
        says(page, headline="Which part is this?")
        while "Next part" not in page.inner_text("#go"):
            assert "table was" not in page.inner_text("main")
            click(page, "#go")
            assert page.evaluate("[document.documentElement.scrollWidth, scrollY]") == [size[0], 0]
            for each in ("#step", "#stage", "#go", "#restart"):
                expect(page.locator(each)).to_be_in_viewport(ratio=1)
        says(page, headline="marked", detail="Right: on the table was marked.")
        for picture in page.locator("#figures figure > :first-child").all():
            assert min(picture.bounding_box()[side] for side in ("width", "height")) > 140


def test_an_inspection_passes_a_good_part_and_marks_a_difference(browser):
    def scratched(azimuth):
        picture = frame("plain", azimuth).copy()
        picture[150:162, 120:132] = 250, 220, 30
        return picture

    with opened(browser, tab="#inspect") as page:
        recognize(page, "plain")
        says(page, kicker="Passed", headline="plain", detail="was checked")
        assert page.locator("#views li").count() > 2 and not page.locator(".difference").count()

        azimuth, turn = 23, 0
        while turn is not None:
            azimuth -= turn
            drop(page, png(scratched(azimuth)))
            turn = asked_turn(page)
        says(page, kicker="Failed", headline="Differs from")
        expect(page.locator("#figures .heat img[src]")).to_be_visible()
        mark, whole = (
            page.locator(f"#figures {each}").first.bounding_box() for each in (".difference", "img")
        )
        for start, length, place in (("x", "width", 126), ("y", "height", 156)):
            middle = (mark[start] + mark[length] / 2 - whole[start]) / whole[length]
            assert 256 * middle == pytest.approx(place, abs=6)


def test_the_log_outlasts_the_server_and_downloads(browser, tmp_path):
    with opened(browser, log=tmp_path / "log") as page:
        recognize(page, HOSTILE)
        recognize(page, "marked", 40)
        press(page, "u")
        page.server.start(model(), log=tmp_path / "log")
        page.goto(f"{page.server.address}#log")
        page.reload()
        settle(page)
        expect(page.locator("#entries h3")).to_have_text(["marked Taken back", HOSTILE])
        expect(page.locator("#entries li").last.locator("img[src]").first).to_be_visible()
        with page.expect_download() as download:
            page.click("#download")
        rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
        found = [(row["label"], row["taken_back"]) for row in rows]
        assert found == [(HOSTILE, "no"), ("marked", "yes")]
