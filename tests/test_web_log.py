import csv
import io
import sqlite3
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from PIL import Image

import nextview
from nextview.errors import OptionError
from nextview.web import Limits
from nextview.web.frames import checked, kept
from nextview.web.log import Log
from nextview.web.spreadsheet import as_csv
from tests.test_web_api import client_of, run, start, upload
from tests.web_parts import frame, model, png


@cache
def result():
    return nextview.Recognizer(model(), max_views=1).observe(frame("marked", 177))


def noisy_frame():
    pixels = np.random.default_rng(0).integers(0, 256, (200, 200, 3), np.uint8)
    return kept(checked(png(pixels), None, 10**6))


def test_only_verdicts_that_ask_for_it_are_logged_with_their_pictures(tmp_path):
    client = client_of(log=tmp_path / "log")
    assert run(client, "plain", 3)[1][-1]["log_entry"] is None
    answers = run(client, "marked", 3, log=True)[1]
    assert [each["log_entry"] for each in answers] == [None] * (len(answers) - 1) + [1]

    restarted = client_of(log=tmp_path / "log")
    (entry,) = restarted.get("/api/log").json()
    assert (entry["results"][0]["label"], entry["frames"]) == ("marked", answers[-1]["frames"])
    picture = Image.open(io.BytesIO(restarted.get("/api/log/1/views/1").content))
    assert np.abs(np.asarray(picture, int) - frame("marked", 3)).mean() < 3
    assert restarted.get("/api/log?before=1").json() == []
    assert restarted.get("/api/log/2/views/1").status_code == 404


def test_a_verdict_that_was_given_up_on_is_not_logged(monkeypatch):
    client, observe = client_of(), nextview.Recognizer.observe
    path = start(client, log=True, max_views=1)

    def given_up_meanwhile(*arguments, **keywords):
        client.delete(path)
        return observe(*arguments, **keywords)

    monkeypatch.setattr(nextview.Recognizer, "observe", given_up_meanwhile)
    assert upload(client, path, png(frame("marked", 3))).json()["done"]
    assert client.get("/api/log").json() == []


def test_the_oldest_entries_make_room(tmp_path):
    log, picture, most = Log(tmp_path / "log", 300_000), noisy_frame(), 300_000
    for _ in range(30):
        log.add("identify", [result()], [picture])
        assert (tmp_path / "log").stat().st_size <= most
    numbers = [entry.number for entry in log.entries()]
    assert len(numbers) > 4 and numbers == list(range(30, 30 - len(numbers), -1))
    assert log.picture(numbers[-1], 1) == picture.jpeg


def test_a_log_that_fails_costs_no_verdict(tmp_path, caplog):
    client = client_of(log=tmp_path / "log", limits=Limits(log_bytes=1))
    assert run(client, "marked", 3, log=True)[1][-1]["log_entry"] == 1
    other = sqlite3.connect(tmp_path / "log")
    other.execute("DROP TABLE pictures")
    other.close()
    answer = run(client, "marked", 3, log=True)[1][-1]
    assert (answer["result"]["label"], answer["log_entry"]) == ("marked", None)
    assert "could not be logged" in caplog.text


def test_another_file_is_not_taken_for_the_log(tmp_path):
    model().save(path := tmp_path / "parts.nextview")
    before = path.read_bytes()
    with pytest.raises(OptionError, match="not a nextview log"):
        client_of(log=path)
    assert path.read_bytes() == before


@pytest.mark.parametrize("label", ["=1+1", "+1", "-1", "@A1", " =1", "a;=1", 'a;"=1', "＝1"])
@pytest.mark.parametrize("delimiter", ",;")
def test_no_cell_is_a_formula(label, delimiter):
    log = Log(None, 10**6)
    log.add("identify", [replace(result(), label=label, best_guess=label, reason=label)], [])
    text = as_csv(log.entries()).decode("utf-8-sig")
    rows = list(csv.reader(io.StringIO(text), delimiter=delimiter))
    assert not [cell for cell in rows[1] if cell.lstrip(' "').startswith(tuple("=+-@＝"))]
    assert next(csv.DictReader(io.StringIO(text)))["label"].replace("'", "") == label
