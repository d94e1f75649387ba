"""Saving and loading: nothing is lost, and a bad file says what it is."""

import pickle
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

import nextview
from nextview import NextviewError, Recognizer
from nextview.cli import app
from nextview.features.choice import features_for
from nextview.model import store
from nextview.model.objects import Objects
from nextview.render.mesh import Mesh
from nextview.render.parts import demo_parts, random_part
from nextview.sources.resting import laid_on
from nextview.workers import Work
from tests import format_fixture
from tests.bench import FIRST, enrolled, frame, missed, pose_error, results, rig, shot, verdicts

PARTS = {"cam": random_part(0), 'é/"nut"; --': random_part(1)}
PARTS |= {label: demo_parts()[label] for label in ("valve", "valve-mark")}
KILLED_SAVE = """
import os, signal, sys, nextview
from nextview.cli import app
from nextview.render.mesh import Mesh
from nextview.sources.resting import laid_on
from nextview.model.objects import Objects
from nextview.model import store

def killed(*_):
    os.kill(os.getpid(), signal.SIGKILL)

model = nextview.load(sys.argv[1])
store._described = killed  # by then the crops are written
model.save(sys.argv[1])
"""


@pytest.fixture(scope="module")
def model():
    return enrolled(PARTS, 30)


@pytest.fixture
def path(model, tmp_path):
    model.save(path := tmp_path / "my #1 parts%3F.nextview")
    return path


def answers(model):
    return [results(model, rig(mesh, 63.5)) for mesh in PARTS.values()]


def crops(model):
    return [crop.tobytes() for face in model.faces for crop in face.crops]


def thumbnail(image):
    return cv2.resize(image, (12, 12), interpolation=cv2.INTER_AREA) / 255


def test_a_loaded_model_gives_identical_results(model, path):
    loaded = nextview.load(str(path))
    assert loaded.labels == list(PARTS)
    assert answers(loaded) == answers(model)
    assert crops(loaded) == crops(model)
    assert list(path.parent.iterdir()) == [path]


def test_a_pickle_needs_no_file(model, path):
    pickled = pickle.dumps(nextview.load(path))
    path.unlink()
    assert answers(pickle.loads(pickled)) == answers(model)


@pytest.mark.skipif(sys.platform == "win32", reason="a reader keeps its file from being replaced")
def test_saving_over_the_file_it_came_from(model, path):
    path.chmod(0o640)
    editor, reader = nextview.load(path), nextview.load(path)
    editor.remove("cam")
    for _ in range(2):
        editor.save(path)
    assert crops(nextview.load(path)) == crops(editor) == crops(model)[12:]
    assert answers(reader) == answers(model)
    assert path.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_old_file_whole(model, path, monkeypatch, failure):
    def fail(*_):
        raise failure

    before = path.read_bytes()
    monkeypatch.setattr(store, "_described", fail)
    with pytest.raises((NextviewError, KeyboardInterrupt)):
        model.save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_killed_write_leaves_the_old_file_whole(path):
    before = path.read_bytes()
    killed = subprocess.run([sys.executable, "-c", KILLED_SAVE, path], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert path.read_bytes() == before
    edited = nextview.load(path)
    edited.remove("cam")
    edited.save(path)  # The dead program's lock is in nobody's way.
    assert "cam" not in nextview.load(path).labels


def test_saving_destroys_no_other_file(model, tmp_path):
    (photo := tmp_path / "photo.jpg").write_bytes(b"precious")
    for target, cause in [(photo, "not a model"), (tmp_path, "folder"), (photo / "a", "not exist")]:
        with pytest.raises(NextviewError, match=cause):
            model.save(target)
    assert photo.read_bytes() == b"precious"


@pytest.mark.parametrize("share", [0.0001, 0.01, 0.5, 0.999])
def test_a_truncated_file_is_called_damaged(path, share):
    whole = path.read_bytes()
    path.write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(NextviewError, match=r"parts.*damaged"):
        nextview.load(path)


def test_a_flipped_bit_is_reported_or_changes_nothing(model, path):
    def contents(model):
        values, arrays = model.objects.stored()
        views = [face.views.tobytes() for face in model.faces]
        return model.labels, views, crops(model), values, [a.tobytes() for a in arrays.values()]

    whole, rng, reported = path.read_bytes(), np.random.default_rng(0), 0
    expected = contents(nextview.load(path))
    used = np.flatnonzero(np.frombuffer(whole, np.uint8))
    # The first two pages hold SQLite's header and schema, and the list of the crops.
    for place in [*rng.choice(used, 30), *rng.choice(used[used < 2 << 14], 60)]:
        flipped = bytearray(whole)
        flipped[place] ^= 1 << int(rng.integers(8))
        path.write_bytes(flipped)
        try:
            assert contents(nextview.load(path)) == expected, place
        except NextviewError as error:
            assert "damaged" in str(error) or "newer" in str(error)
            reported += 1
    assert reported > 45


def test_a_foreign_file_is_named_and_never_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "sprung").mkdir, ()

    (tmp_path / "pickle").write_bytes(pickle.dumps(Trap()))
    (tmp_path / "empty").touch()
    with closing(sqlite3.connect(tmp_path / "database")) as database:
        database.execute("CREATE TABLE parts (name)")
    for name in ("pickle", "empty", "database"):
        with pytest.raises(NextviewError, match=f"{name}: this is not a nextview model"):
            nextview.load(tmp_path / name)
    with pytest.raises(NextviewError, match="absent: No such file"):
        nextview.load(tmp_path / "absent")
    assert len(list(tmp_path.iterdir())) == 3


def test_a_newer_file_asks_for_an_upgrade(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute(f"PRAGMA user_version = {store.FORMAT + 1}")
    with pytest.raises(NextviewError, match=r"newer.*Upgrade"):
        nextview.load(path)


def test_custom_features_come_back_only_from_their_owner(tmp_path):
    distinct = dict(list(PARTS.items())[:3])
    model = enrolled(distinct, 15, features=thumbnail)
    assert not missed(verdicts(model, distinct, [63.5, 251]))
    model.save(path := tmp_path / "own.nextview")
    assert answers(nextview.load(path, features=thumbnail)) == answers(model)
    with pytest.raises(NextviewError, match="features=that_function"):
        nextview.load(path)
    for other in (lambda image: thumbnail(image[::-1]), lambda image: thumbnail(image)[1:]):
        with pytest.raises(NextviewError, match="other numbers"):
            nextview.load(path, features=other)


def test_default_features_are_not_swapped_at_loading(path):
    with pytest.raises(NextviewError, match="Leave features= out"):
        nextview.load(path, features=thumbnail)


@pytest.mark.parametrize("answer", [None, "text", [], [np.nan, 1], np.ones(5000)])
def test_a_features_function_that_gives_no_vector(answer):
    with pytest.raises(NextviewError, match="features function gave"):
        enrolled({"cam": PARTS["cam"]}, 90, features=lambda _: answer)


def test_a_file_from_a_release_with_other_features_is_refitted(model, tmp_path):
    earlier = replace(features_for(thumbnail), name="default")
    old = nextview.Model(Objects(earlier).edited(model.faces, Work()))
    old.save(path := tmp_path / "old.nextview")
    assert answers(nextview.load(path)) == answers(model)


@pytest.mark.parametrize("number", range(1, store.FORMAT + 1))
def test_every_released_format_opens_and_can_be_edited(number, tmp_path):
    path = format_fixture.FOLDER / f"format-{number}.nextview"
    before, model = path.read_bytes(), nextview.load(path)
    assert model.labels == list(format_fixture.PARTS)
    for label, mesh in format_fixture.PARTS.items():
        result = results(model, rig(mesh, 100, **format_fixture.CAMERA))[-1]
        assert result.label == label and pose_error(result, 100) < 6
    model.add(shot({"new": random_part(2)}, 30))
    model.save(tmp_path / "copy.nextview")
    recognizer = Recognizer(nextview.load(tmp_path / "copy.nextview"))
    assert recognizer.observe(frame(random_part(2), 40), at=FIRST).best_guess == "new"
    assert path.read_bytes() == before


@pytest.mark.parametrize("number", range(1, store.FORMAT + 1))
def test_a_stored_mesh_keeps_its_faces_and_says_which_axes_it_has(number, tmp_path):
    path = format_fixture.FOLDER / f"format-{number}-mesh.nextview"
    nextview.load(path).save(tmp_path / "copy.nextview")
    model = nextview.load(tmp_path / "copy.nextview")
    assert model.labels == ["cam", "ell"]
    faces = [face for face in model.faces if face.label == "ell"]
    assert len(faces) == 2 and sum(face.prior for face in faces) == pytest.approx(1)
    info = CliRunner().invoke(app, ["info", str(tmp_path / "copy.nextview")]).output
    assert ("stored with Z up" in info) == (number == 1)

    painted = Mesh.build(format_fixture.ELL.vertices, format_fixture.ELL.triangles, (200, 60, 50))
    standing = painted.transformed(laid_on(np.array([0.0, -1, 0])))
    result = results(model, rig(standing, 100, size=256))[-1]
    assert (result.label, result.face) == ("ell", "-Y down") and pose_error(result, 100) < 6
    cam = rig(format_fixture.PARTS["cam"], 100, **format_fixture.CAMERA)
    assert results(model, cam)[-1].label == "cam"


def test_a_format_1_model_with_the_earlier_network_is_refitted():
    model = nextview.load(format_fixture.FOLDER / "format-1-dinov2.nextview")
    for label, mesh in format_fixture.PARTS.items():
        result = results(model, rig(mesh, 100, **format_fixture.CAMERA))[-1]
        assert result.label == label and pose_error(result, 100) < 10
