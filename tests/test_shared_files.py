"""Other programs write over a model, edit it or hold it, and nothing is lost or mixed up."""

import os
import shutil
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path, PureWindowsPath

import pytest

import nextview
from nextview import NextviewError
from nextview.geometry.view import View
from nextview.render.parts import random_part
from nextview.rigs.capture import capture
from nextview.rigs.record import RecordingRig
from tests.bench import enrolled
from tests.command_line import photograph, run
from tests.test_rigs import Bench, listed

PARTS = {label: random_part(seed) for seed, label in enumerate(["cam", "nut", "pin"])}
not_on_windows = pytest.mark.skipif(os.name == "nt", reason="open files keep their names there")


@pytest.fixture(scope="module")
def model():
    return enrolled(PARTS, 30)


@pytest.fixture(scope="module")
def reordered():
    return enrolled(dict(reversed(PARTS.items())), 30)


@pytest.fixture
def path(model, tmp_path):
    model.save(path := tmp_path / "parts.nextview")
    return path


@pytest.fixture(params=["current", "0.1.0"])
def any_path(request, path):
    if request.param == "0.1.0":
        execute(path, "DELETE FROM parts WHERE name = 'checksums'")
    return path


def execute(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


def crops(model):
    return [crop.tobytes() for face in model.faces for crop in face.crops]


def at_once(*jobs):
    with ThreadPoolExecutor(len(jobs)) as pool:
        return [each.exception() for each in [pool.submit(job) for job in jobs]]


@pytest.mark.parametrize("disguised", [False, True])
def test_a_file_copied_over_gives_no_foreign_cut_out(model, reordered, any_path, disguised):
    reordered.save(newer := any_path.with_name("newer.nextview"))
    if disguised:  # The same size and date, as files from one archive can have.
        size = max(each.stat().st_size for each in (newer, any_path))
        for each in (newer, any_path):
            os.truncate(each, size)
            os.utime(each, (0, 0))
    loaded = nextview.load(any_path)
    shutil.copy2(newer, any_path)
    refused = 0
    for face, own in zip(loaded.faces, model.faces, strict=True):
        for number, crop in enumerate(own.crops):
            try:
                assert face.crops[number].tobytes() == crop.tobytes()
            except NextviewError as error:
                assert "written over" in str(error) and "damaged" not in str(error)
                refused += 1
    assert refused
    for target in (any_path, any_path.with_name("other.nextview")):
        with pytest.raises(NextviewError, match="written over"):
            loaded.save(target)
    assert any_path.read_bytes() == newer.read_bytes()
    assert sorted(any_path.parent.iterdir()) == [newer, any_path]


@not_on_windows
def test_a_file_swapped_by_renaming_serves_on(model, reordered, any_path):
    loaded = nextview.load(any_path)
    any_path.rename(any_path.with_name("old.nextview")).chmod(0o400)
    reordered.save(any_path)
    assert crops(loaded) == crops(model)


def test_cut_outs_that_changed_places_are_damage(path):
    execute(path, "UPDATE blobs SET data = (SELECT data FROM blobs WHERE id = 30) WHERE id = 5")
    with pytest.raises(NextviewError, match="damaged"):
        crops(nextview.load(path))


@not_on_windows
def test_a_save_never_undoes_another_s_edit(path):
    first, second = nextview.load(path), nextview.load(path)
    first.remove("cam")
    first.save(path)
    second.remove("nut")
    with pytest.raises(NextviewError, match="has changed since"):
        second.save(path)
    assert nextview.load(path).labels == ["nut", "pin"]
    path.unlink()
    second.save(path)
    assert nextview.load(path).labels == ["cam", "pin"]


def test_commands_that_edit_at_once_take_turns(path, tmp_path, monkeypatch):
    from nextview.cli import edit

    together, load = threading.Barrier(3), nextview.load

    def load_together(path):
        loaded = load(path)
        with suppress(threading.BrokenBarrierError):
            together.wait(0.5)
        return loaded

    monkeypatch.setattr("nextview.model.model.load", load_together)
    gear, cog = (photograph(tmp_path / name, seed) for name, seed in [("gear", 7), ("cog", 8)])
    failures = at_once(
        lambda: edit.add(path, [str(gear)], edit.SourceOptions()),
        lambda: edit.add(path, [str(cog)], edit.SourceOptions()),
        lambda: edit.remove(path, ["nut"]),
    )
    assert failures == [None] * 3
    assert sorted(load(path).labels) == ["cam", "cog", "gear", "pin"]
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("command", [("add", "gear"), ("remove", "cam"), ("calibrate", "runs")])
def test_a_wait_for_another_editor_ends(path, monkeypatch, command):
    from nextview import outputs

    monkeypatch.setattr(outputs, "_QUIET_WAIT", 0)
    monkeypatch.setattr(outputs, "MOST_WAIT", 0)
    with outputs.locked(path, NextviewError), ThreadPoolExecutor() as pool:
        said = pool.submit(run, command[0], path, command[1], status=2).result().stderr
    assert "waiting for another" in said and ".parts.nextview.lock" in said.split("Error")[1]


def test_captures_at_once_are_all_listed(tmp_path):
    labels = [f"cup{'!' * count}" for count in range(8)]  # Their folders want the same name.
    jobs = [lambda each=each: capture(Bench().rig(), each, tmp_path, 120) for each in labels]
    assert at_once(*jobs) == [None] * 8
    photos = listed(tmp_path)
    assert sorted(photo.label for photo in photos) == sorted(3 * labels)
    assert len({photo.image for photo in photos}) == 24


def test_what_was_listed_meanwhile_is_not_contradicted(tmp_path):
    def overtake(taken, total):
        if taken == 1:
            capture(Bench().rig(), "cup", tmp_path, 120)

    recording = RecordingRig(Bench().rig(), tmp_path)
    recording.grab()
    with pytest.raises(NextviewError, match="already lists 'cup'"):
        capture(Bench().rig(), "cup", tmp_path, 90, on_photo=overtake)
    with pytest.raises(NextviewError, match="lists photos to enroll"):
        recording.finish("cup")
    assert [photo.view for photo in listed(tmp_path)] == [View(0), View(120), View(240)]


@pytest.mark.skipif(os.name == "nt", reason="the name would be a real share")
def test_the_name_of_a_windows_share_reaches_the_system_whole(path, monkeypatch):
    from nextview.model.opened import connect

    share = PureWindowsPath(r"\\server\share\100% é?.nextview")
    monkeypatch.chdir(path.parent)
    path.rename(str(share))
    with closing(connect(share)) as database:
        assert database.execute("SELECT count(*) FROM blobs").fetchone() == (36,)


def test_a_file_that_cannot_be_replaced_is_called_open(model, path, monkeypatch):
    def as_on_windows(*_):
        raise PermissionError(13, "Access is denied")

    before = path.read_bytes()
    monkeypatch.setattr(Path, "replace", as_on_windows)
    with pytest.raises(NextviewError, match=r"open in a program.*nextview serve.*Close"):
        model.save(path)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


def test_a_model_outlives_letting_go_of_its_file(model, any_path):
    loaded = nextview.load(any_path)
    loaded.faces[0].crops.table.let_go_of_file()
    any_path.write_bytes(b"")
    assert crops(loaded) == crops(model)


def test_a_locked_file_is_not_called_damaged(path, monkeypatch):
    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda *a, **k: connect(*a, **k, timeout=0))
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN EXCLUSIVE")
        with pytest.raises(NextviewError, match=r"cannot be read \(database is locked"):
            nextview.load(path)
