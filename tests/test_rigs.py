import csv

import numpy as np
import pytest

import nextview
from nextview.errors import OptionError, RigError, SourceError
from nextview.geometry.view import View
from nextview.imaging.read import read_image
from nextview.render.parts import random_part
from nextview.rigs.capture import capture
from nextview.rigs.check import check_rig
from nextview.rigs.record import RecordingRig
from nextview.rigs.turntable import HandTurntable, TurntableRig
from nextview.sources.discover import find_subjects
from tests.turning import photograph

PART = random_part(1)  # unlike its mirror image


class Bench:
    """A table that turns `gain` times as far as asked, and a camera whose frames show how far."""

    def __init__(self, gain=1.0):
        self.gain, self.azimuth = gain, 0.0

    def turn(self, degrees):
        self.azimuth += self.gain * degrees

    def grab(self):
        return np.full((4, 4, 3), self.azimuth % 360 // 2, np.uint8)

    def rig(self):
        return TurntableRig(self, self)


class PartBench(Bench):
    def __init__(self, gain=1.0, mirrored=False):
        super().__init__(gain)
        self.mirrored = mirrored

    def grab(self):
        return photograph(PART, self.azimuth + 20)[:, :: -1 if self.mirrored else 1]


def listed(folder):
    return [photo for subject in find_subjects(folder) for photo in subject.photos()]


def test_a_person_is_told_the_shorter_way_in_whole_degrees():
    said = []
    rig = TurntableRig(None, HandTurntable(said.append))
    for azimuth in (0, 22.4, 44.8, 44.9, 350):
        rig.move(View(azimuth))
    assert [sentence.split(",")[0].removeprefix("Turn the table ") for sentence in said] == [
        "22° clockwise",
        "23° clockwise",
        "55° counter-clockwise",
    ]


def test_a_turntable_cannot_change_elevation():
    rig = Bench().rig()
    rig.move(View(10, 25))
    with pytest.raises(RigError, match="elevation"):
        rig.move(View(20, 45))


def test_captured_photos_read_back_at_their_angles(tmp_path):
    capture(Bench().rig(), "cup", tmp_path / "new", 100, elevation=25)
    photos = listed(tmp_path / "new")
    assert [photo.view for photo in photos] == [View(a, 25) for a in (0, 100, 200, 300)]
    assert [read_image(photo.image).rgb[0, 0, 0] for photo in photos] == [0, 50, 100, 150]


def test_labels_stay_text(tmp_path):
    labels = ["../../up", "/", "=1+1", "'=1", "'tis", "@x", "-5", 'a,"b";c', "NUL", "é/名", "# x"]
    labels += ["Cup", "cup", "名" * 300]
    folder = tmp_path / "a/b"
    for label in labels:
        table = capture(Bench().rig(), label, folder, 120, face=label)
    assert [(p.label, p.face) for p in listed(folder)[::3]] == [(x, x) for x in labels]
    assert {path.parent.parent for path in tmp_path.rglob("*.png")} == {folder}
    cells = [cell for row in csv.reader(table.read_text("utf-8").splitlines()) for cell in row]
    assert not [cell for cell in cells if cell.startswith(tuple("=+-@"))]
    for label in ("", " cup", "a\nb"):
        with pytest.raises(OptionError, match="label"):
            capture(Bench().rig(), label, folder)


def test_capture_keeps_the_user_s_table(tmp_path):
    (tmp_path / "a.jpg").touch()
    (tmp_path / "Views.CSV").write_text("May;;;\nObject;File;Azimuth;Notes\nlid;a.jpg;22,5;dent")
    table = capture(Bench().rig(), "cup", tmp_path, 120, elevation=7.5)
    assert table.read_text("utf-8-sig").splitlines()[:4] == [
        "May;;;",
        "Object;File;Azimuth;Notes;elevation",
        "lid;a.jpg;22,5;dent",
        "cup;cup-1/000_az000.0.png;0;;7.5",
    ]
    assert [photo.view for photo in listed(tmp_path)[:2]] == [View(22.5), View(0, 7.5)]
    with pytest.raises(OptionError, match="already lists 'cup'"):
        capture(Bench().rig(), "cup", tmp_path, 120, elevation=7.5)


def test_capture_does_not_hide_other_photos(tmp_path):
    (tmp_path / "lid").mkdir()
    (tmp_path / "lid/030.jpg").touch()
    with pytest.raises(SourceError, match="would hide"):
        capture(Bench().rig(), "cup", tmp_path)


def test_half_a_turn_is_never_enrolled(tmp_path):
    def interrupt(taken, total):
        if taken == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        capture(Bench().rig(), "cup", tmp_path, 90, on_photo=interrupt)
    with pytest.raises(SourceError, match="no rows"):
        find_subjects(tmp_path)
    capture(Bench().rig(), "cup", tmp_path, 90)
    assert len(listed(tmp_path)) == 4


def test_recorded_runs_read_back(tmp_path):
    views = [View(0), View(70.25, roll=-10)]
    for label in ("cup", None, "=lid", "cup"):
        rig = RecordingRig(Bench().rig(), tmp_path)
        for view in views:
            rig.move(view)
            rig.grab()
        rig.finish(label) if label else rig.discard()
    runs = [("cup", "run-1"), ("cup", "run-3"), ("=lid", "run-2")]
    found = [(photo.label, photo.run, photo.view) for photo in listed(tmp_path)]
    assert found == [(*run, view) for run in runs for view in views]
    assert len(list(tmp_path.rglob("*.png"))) == 6
    with pytest.raises(OptionError, match="recorded runs"):
        capture(Bench().rig(), "can", tmp_path)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("gain", [1, -1])
def test_a_witness_tells_a_mirror_from_a_reversal(gain, mirrored):
    check = check_rig(PartBench(gain, mirrored).rig(), saw_clockwise=lambda: gain > 0)
    assert (check.reversed, check.mirrored) == (gain < 0, mirrored)
    assert len(check.problems) == (gain < 0) + mirrored


@pytest.fixture(scope="module")
def recognizer(tmp_path_factory):
    return nextview.Recognizer(
        nextview.enroll(capture(PartBench().rig(), "part", tmp_path_factory.mktemp("photos"), 15))
    )


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("gain", [1, -1])
def test_a_model_tells_a_mirror_from_a_reversal(recognizer, gain, mirrored):
    check = check_rig(PartBench(gain, mirrored).rig(), recognizer=recognizer, label="part")
    assert (check.reversed, check.mirrored) == (gain < 0, mirrored)


def test_motion_alone_says_what_it_cannot_tell():
    (problem,) = check_rig(PartBench(-1).rig()).problems
    assert problem.startswith("Either")
    check = check_rig(PartBench(-1, mirrored=True).rig())
    assert check.mirrored is None
    assert "would look the same" in check.caveats[0]


@pytest.mark.parametrize("gain", [0.52, 0.97, 1.02, 2])
def test_a_wrong_step_size_is_measured(gain):
    check = check_rig(PartBench(gain).rig())
    assert check.step_ratio == pytest.approx(gain, rel=0.004)
    assert "units_per_degree" in check.problems[0]


def test_a_table_that_hardly_turns():
    assert "did not repeat" in check_rig(PartBench(0.3).rig(), step=15).problems[0]
    with pytest.raises(RigError, match="Nothing moved"):
        check_rig(Bench(0).rig())
