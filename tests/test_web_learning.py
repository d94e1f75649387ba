"""The station learns on the job: more photos, fewer, another name, and a word on a verdict."""

import csv
import io
import threading

from playwright.sync_api import expect

import nextview
from nextview.web import Limits
from nextview.web.catalog import Catalog
from tests import test_web_editing, web_browser
from tests.test_web_api import client_of, start, upload
from tests.test_web_editing import BAR, editor, labels, new_part, teach
from tests.web_browser import click, drop, opened, recognize, says, settle
from tests.web_parts import HOSTILE, frame, png

browser, camera, path = web_browser.browser, web_browser.camera, test_web_editing.path  # fixtures


def photos(client, label):
    return client.get("/api/parts", params={"label": label}).json()["photos"]


def logged(client):
    recognition = start(client, log=True, explain=True, max_views=1)
    return recognition, upload(client, recognition, png(frame("marked", 177))).json()["log_entry"]


def test_a_word_on_a_verdict_teaches_and_is_taken_back(path):
    client = editor(path)
    before, (recognition, number) = photos(client, "plain"), logged(client)
    review = f"/api/log/{number}/review"
    assert client.put(f"{review}?label=nothing").status_code == 404
    assert client.put("/api/log/99/review").status_code == 404
    (name,) = client.put(f"{review}?label=plain").json()["taught"]
    assert client.put(f"{review}?label=plain").json()["taught"] == [name]
    assert nextview.load(path).photo_names("plain") == [*before, name]
    client.delete(f"{recognition}/views/1")
    (row,) = csv.DictReader(io.StringIO(client.get("/api/log.csv").content.decode("utf-8-sig")))
    assert (row["reviewed"], row["really"], row["taken_back"]) == ("yes", "plain", "yes")
    assert client.patch("/api/parts?label=plain&to=marked").json()["code"] == "taken"
    assert client.patch("/api/parts?label=plain&to=bare").status_code == 204
    assert client.put(review).json() == {"label": None, "taught": [], "notices": []}
    assert nextview.load(path).photo_names("bare") == before
    assert client.delete(review).status_code == 204
    assert client.get("/api/log").json()[0]["review"] is None


def test_without_editing_a_word_is_only_noted():
    client = client_of()
    _, number = logged(client)
    assert client.put(f"/api/log/{number}/review?label=plain").json()["taught"] == []
    assert client.get("/api/log").json()[0]["review"]["label"] == "plain"
    assert client.patch("/api/parts?label=plain&to=bare").status_code == 403


def test_cad_takes_any_name_and_tells_of_a_guessed_unit(path):
    client = editor(path)
    (notice,) = teach(client, 'Bracket 1/2"', {"mine.stl": BAR}).json()["notices"]
    assert notice.startswith("mine.stl: it states no unit") and 'Bracket 1/2"' in labels(client)


def test_a_part_is_taught_edited_and_removed_on_the_page(browser, tmp_path):
    path, limits = tmp_path / "new.nextview", Limits(lesson_bytes=2**20)
    with opened(browser, served=lambda: None, edit=path, limits=limits) as page:
        drop(page, b"%PDF", name="drawing.pdf")
        says(page, notice="drawing.pdf is no picture", kicker="Teach")
        drop(page, bytes(2**21), name="huge.stl")
        click(page, "#go")
        says(page, notice="2 MiB together, and the limit is 1 MiB")
        click(page, "#undo")
        expect(page.locator("#label")).to_have_value("")
        page.fill("#label", "cam")
        drop(page, png(new_part(0)), name="a.png")
        click(page, "#teach-it")
        says(page, kicker="Taught from 1 picture", detail="too few")
        expect(page.locator("#step")).to_have_attribute("data-status", "ambiguous")

        drop(page, png(new_part(120)), name=f"{HOSTILE[:9]}.png")
        page.fill("#label", "cam")
        page.click("#teach-it")
        says(page, question="Replacing it loses 1 picture")
        page.click("#instead")
        says(page, kicker="Added 1 picture", detail="It now has 2 pictures")

        page.click("nav >> text=Parts")
        page.get_by_label("Open cam").click()
        expect(page.locator("#cut-outs bdi")).to_have_text(["a.png", f"{HOSTILE[:9]}.png"])
        page.get_by_label("Drop a.png").click()
        page.click("#agree")
        says(page, parts_notice="was dropped")
        page.fill("#new-label", HOSTILE)
        page.keyboard.press("Enter")
        says(page, parts_notice="Renamed")
        assert nextview.load(path).photo_names(HOSTILE) == [f"{HOSTILE[:9]}.png"]
        click(page, "#all-parts")
        page.click("#part-list .danger")
        page.click("#agree")
        says(page, about="0 parts")
        assert not path.exists()


def test_stopping_a_replacement_keeps_the_part(browser, path, monkeypatch):
    before, teaching, ended, taught = (
        path.read_bytes(),
        threading.Event(),
        threading.Event(),
        Catalog.teach,
    )

    def held_up(catalog, lesson, files, is_given_up):
        teaching.set()
        try:
            for _ in range(600):
                if is_given_up() or ended.wait(0.05):
                    break
            return taught(catalog, lesson, files, is_given_up)
        finally:
            ended.set()

    monkeypatch.setattr(Catalog, "teach", held_up)
    with opened(browser, tab="#teach", served=lambda: path, edit=path) as page:
        drop(page, png(new_part(0)))
        page.fill("#label", "plain")
        page.click("#teach-it")
        page.click("#agree")
        assert teaching.wait(30)
        click(page, "#restart")
        says(page, notice="Stopped", kicker="1 picture")
        assert ended.wait(60) and path.read_bytes() == before


def test_the_operator_corrects_a_verdict_and_takes_that_back_in_the_log(browser, path):
    with opened(browser, served=lambda: path, edit=path) as page:
        recognize(page, "marked", 177)
        page.select_option(".review select", "plain")
        page.click("#agree")
        says(page, cards="It was plain. Learned from 1 picture.")
        assert len(nextview.load(path).photo_names("plain")) == 37
        page.click("nav >> text=Log")
        page.click("#entries >> text=Take that back")
        says(page, entries="Was that right?")
        settle(page)
        assert len(nextview.load(path).photo_names("plain")) == 36
