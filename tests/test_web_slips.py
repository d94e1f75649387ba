"""The operator's page, when a person slips or the equipment fails."""

import cv2
import numpy as np
from playwright.sync_api import expect

import nextview
from nextview.render.parts import random_part
from nextview.rigs.virtual import VirtualRig, photographed
from tests import web_browser
from tests.web_browser import (
    EMPTY,
    asked_turn,
    click,
    drop,
    follow,
    opened,
    press,
    recognize,
    says,
    settle,
    show,
)
from tests.web_parts import FIELD, PARTS, frame, png

browser, camera = web_browser.browser, web_browser.camera  # fixtures


def uploads_of(page):
    sent = []
    page.on("request", lambda request: "/views?" in request.url and sent.append(request.url))
    return sent


def with_noise(picture):
    noise = np.random.default_rng(0).normal(0, 2, picture.shape)
    return np.clip(picture + noise, 0, 255).astype(np.uint8)


def ready(page):
    expect(page.locator("#go")).to_be_enabled()


def test_a_repeated_or_held_press_takes_one_step(browser, camera):
    def double_click():
        page.dblclick("#go", delay=60)

    def drum_on_space():
        for _ in range(14):
            page.keyboard.press("Space", delay=120)

    def hold(key):
        page.focus("#go")
        for _ in range(12):
            page.keyboard.down(key)
            page.wait_for_timeout(200)
        page.keyboard.up(key)

    def press_early_and_release_late():
        page.click("#go")
        page.mouse.down()
        settle(page)
        ready(page)
        page.mouse.up()

    with opened(browser, max_views=1) as page:
        sent = uploads_of(page)
        press(page)
        slips = double_click, drum_on_space, lambda: hold("Enter"), press_early_and_release_late
        for number, slip in enumerate((*slips, lambda: hold("Space")), 1):
            show(page, camera, frame("marked", 50 * number))
            for offer in ("Next part", "Take picture"):
                ready(page)
                slip()
                settle(page)
                ready(page)
                assert offer in page.inner_text("#go") and len(sent) == number
                expect(page.locator("#notice")).to_be_hidden()


def test_a_late_press_counts_neither_an_unturned_part_nor_the_old_one(browser, camera):
    with opened(browser, max_views=2) as page:
        sent = uploads_of(page)
        press(page)
        show(page, camera, frame("plain", 3))
        press(page)
        turn = asked_turn(page)
        show(page, camera, with_noise(frame("plain", 3)))
        press(page)
        says(page, notice="same picture", kicker="View 2")
        assert (asked_turn(page), len(sent)) == (turn, 1)

        show(page, camera, frame("plain", 3 - turn))
        press(page)
        page.wait_for_timeout(800)
        page.keyboard.press("Space")
        says(page, go="Next part")
        press(page)
        press(page)
        says(page, notice="the last part", kicker="Ready")
        assert len(sent) == 2

        # An equal part, put in the same place, is seen to arrive.
        for scene in (EMPTY, EMPTY, EMPTY, frame("plain", 3 - turn)):
            show(page, camera, scene)
        press(page)
        says(page, kicker="View 2")


def test_a_repeated_empty_or_blurred_photo_uses_up_no_view(browser):
    with opened(browser, max_views=3) as page:
        first = png(frame("plain", 3))
        drop(page, first)
        turn = asked_turn(page)
        for _ in range(2):
            drop(page, first)
            says(page, notice="same picture", kicker="View 2")
        click(page, "#anyway")
        says(page, notice="same picture as an earlier view", kicker="View 2")
        assert asked_turn(page) == turn

        for _ in range(3):
            drop(page, png(EMPTY))
            says(page, notice="No part", kicker="View 2", headline="Take the picture again")
        drop(page, png(cv2.GaussianBlur(frame("plain", 3 - turn), (0, 0), 7)))
        says(page, notice="blurred", kicker="View 2", detail="Do not turn the part")
        click(page, "#anyway")
        expect(page.locator("#views .flagged")).to_have_text(["2 · blurred"])


def test_a_wrong_photo_is_taken_back_once_even_after_the_verdict(browser):
    with opened(browser, max_views=2) as page:
        drop(page, png(frame("marked", 3)))
        turn = asked_turn(page)
        drop(page, png(VirtualRig(random_part(5)).grab()))
        says(page, go="Next part")
        page.dblclick("#undo", delay=100)
        says(page, notice="View 2 was taken back", headline="Take the picture again")
        expect(page.locator("#views li")).to_have_count(1)
        assert f"{abs(turn)}°" in page.inner_text("#detail")
        drop(page, png(frame("marked", 3 - turn)))
        expect(page.locator("#candidates .label").first).to_have_text("marked")


def test_bad_files_and_lost_answers_are_put_in_plain_words(browser):
    with opened(browser) as page:
        for bad in (b"not a picture", b""):
            drop(page, bad)
            says(page, notice="That file is not a picture")
        drop(page, b"one", b"two")
        says(page, notice="one photo at a time")
        page.route("**/views?*", lambda route: route.fetch() and route.abort(), times=1)
        drop(page, png(frame("marked", 3)))
        says(page, go="Send again", notice="does not answer")
        press(page)
        says(page, kicker="View 2")
        follow(page, "marked", 3)
        says(page, headline="marked")


def test_a_reload_resumes_and_a_restart_is_told(browser):
    with opened(browser) as page:
        drop(page, png(frame("marked", 3)))
        for finish in (lambda: None, lambda: follow(page, "marked", 3)):
            finish()
            before = page.inner_text("#headline"), page.locator("#views li").count()
            page.reload()
            says(page, notice="Resumed", headline=before[0])
            expect(page.locator("#views img[src]")).to_have_count(before[1])

        drop(page, png(frame("plain", 50)))
        page.server.stop()
        says(page, offline="does not answer")
        expect(page.locator("#about")).to_be_hidden()
        one = photographed(PARTS["plain"], "plain", 30, field=FIELD)
        page.server.start(nextview.enroll([one], progress=False))
        says(page, about="1 part enrolled", notice="the server restarted", kicker="Ready")
        expect(page.locator("#offline")).to_be_hidden()
        expect(page.locator("#views")).to_have_count(0)


def test_start_over_works_while_the_server_is_paused(browser):
    with opened(browser, (740, 340), max_views=2) as page:
        drop(page, png(frame("marked", 3)))
        held = []
        page.route("**/api/**", lambda route: held.append(route))
        drop(page, png(frame("marked", 183)), wait=False)
        says(page, headline="Looking", offline="does not answer")
        expect(page.locator("#restart")).to_be_in_viewport(ratio=1)
        page.keyboard.press("n")
        says(page, headline="Show the part")
        assert any("/views?" in route.request.url for route in held)
        page.unroute_all(behavior="ignoreErrors")  # Lets the held requests go on.
        expect(page.locator("#offline")).to_be_hidden()
        says(page, headline="Show the part")
        expect(page.locator("#cards > *")).to_have_count(0)
        drop(page, png(frame("plain", 90)))
        says(page, kicker="View 2")


def test_nothing_of_an_earlier_part_stands_beside_a_verdict(browser, camera):
    with opened(browser) as page:
        recognize(page, "plain")
        page.route("**/thumbnail?*", lambda route: route.abort())
        click(page, "#go")
        click(page, "#use-camera")
        says(page, badge="Live")
        recognize(page, "marked", 41)
        expect(page.locator("#candidates .label").first).to_have_text("marked")
        expect(page.locator("#candidates .missing").first).to_be_visible()
        expect(page.locator("video")).to_be_hidden()
        assert "Live" not in page.inner_text("main")

        azimuth, turn = 0, 0
        while turn is not None:
            azimuth -= turn
            drop(page, png(VirtualRig(random_part(5), azimuth=azimuth).grab()))
            turn = asked_turn(page)
        says(page, headline="Not an enrolled part", figures="Nearest, no match")
        expect(page.locator("#candidates")).to_have_count(0)


def test_a_camera_that_ends_or_freezes_is_not_called_live(browser):
    with opened(browser) as page:
        for failure in ("video.srcObject.getTracks()[0].stop()", "video.pause()"):
            press(page)
            says(page, badge="Live", go="Take picture")
            page.locator("video").evaluate(f"(video) => {failure}")
            says(page, badge="No picture from the camera", go="Restart camera")
            expect(page.locator("video")).to_be_hidden()


def test_photos_from_any_side_are_sent_without_a_turn(browser):
    with opened(browser) as page:
        sent = uploads_of(page)
        page.check("#any-side")
        drop(page, png(frame("marked", 3)))
        says(page, headline="Show another side")
        drop(page, png(frame("marked", 170)))
        assert ["azimuth" in url for url in sent] == [True, False]
        expect(page.locator("#views li")).to_have_text(["1 · 0°", "2"])


def test_a_second_window_cannot_follow_an_old_instruction(browser):
    with opened(browser) as page:
        drop(page, png(frame("plain", 3)))
        id = page.evaluate("JSON.parse(sessionStorage.identify).id")
        views = f"{page.server.address}api/recognitions/{id}/views?azimuth=40"
        assert not page.request.post(views, data=png(frame("plain", 43))).json()["done"]
        drop(page, png(frame("plain", 100)))
        says(page, notice="another window", kicker="View 3")
