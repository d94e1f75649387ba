import csv
import io
import sqlite3
import subprocess
import sys
from contextlib import contextmanager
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


READER = """
import sqlite3, sys
database = sqlite3.connect(sys.argv[1])
database.execute("BEGIN")
print(database.execute("SELECT count(*) FROM entries").fetchone(), flush=True)
sys.stdin.read()
"""


@contextmanager
def being_read(path):
    command, pipe = [sys.executable, "-c", READER, path], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe) as reader:
        assert reader.stdout.readline()
        yield


def verdict(client):
    """Its number in the log, and where to take it back."""
    path, answers = run(client, "marked", 3, log=True, explain=True)
    return answers[-1]["log_entry"], f"{path}/views/{len(answers)}"


def marks_in(path):
    return {entry.number: entry.taken_back for entry in Log(path, 10**9).entries()}


def test_a_reader_of_the_log_holds_up_no_verdict(tmp_path):
    client = client_of(log=tmp_path / "log")
    with being_read(tmp_path / "log"):
        number, last_view = verdict(client)
        assert (number, client.delete(last_view).status_code) == (1, 200)
    assert marks_in(tmp_path / "log") == {1: True}
    assert [each.name for each in tmp_path.iterdir()] == ["log"]


def test_a_log_that_is_moved_away_goes_on_in_a_new_file(tmp_path):
    client = client_of(log=(log := tmp_path / "log"))
    (_, first), _ = verdict(client), verdict(client)
    log.rename(tmp_path / "old")
    assert verdict(client)[0] == 3 and client.delete(first).status_code == 200
    assert client.get("/api/log/1/views/1").status_code == 200
    assert (marks_in(tmp_path / "old"), marks_in(log)) == (
        {1: False, 2: False},
        {1: True, 3: False},
    )
    log.write_bytes(b"")
    assert verdict(client)[0] == 4


@pytest.mark.skipif(sys.platform == "win32", reason="An open file cannot be moved.")
def test_a_log_may_be_moved_while_it_is_read(tmp_path):
    client = client_of(log=(log := tmp_path / "log"))
    verdict(client)
    with being_read(log):
        log.rename(tmp_path / "old")
        assert verdict(client)[0] == 2
    assert (marks_in(tmp_path / "old"), marks_in(log)) == ({1: False}, {2: False})


def test_taking_back_marks_no_other_verdict_of_the_same_number(tmp_path):
    client = client_of(log=(log := tmp_path / "log"))
    _, last_view = verdict(client)
    Log(tmp_path / "other", 10**9).add("tray", [result()], [])
    (tmp_path / "other").replace(log)
    assert client.delete(last_view).status_code == 200
    assert marks_in(log) == {1: False, 2: True}


def test_a_verdict_stands_until_the_log_can_be_told(tmp_path):
    client = client_of(log=(log := tmp_path / "log"))
    _, last_view = verdict(client)
    log.rename(tmp_path / "old")
    model().save(log)
    before = log.read_bytes()
    for response in client.delete(last_view), client.get("/api/log"):
        assert response.status_code == 503 and "not a nextview log" in response.json()["error"]
    assert client.get(last_view.partition("/views")[0]).json()["done"]
    assert log.read_bytes() == before
    (tmp_path / "old").replace(log)
    assert not client.delete(last_view).json()["done"] and marks_in(log) == {1: True}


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
