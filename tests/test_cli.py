import os
import shutil
import subprocess
import sys
from dataclasses import fields

import pytest
from PIL import Image

import nextview
from nextview.cli import results, terminal
from tests.command_line import facts, photograph, run

LABELS = ["[bold]nut", "bolt", "cam"]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    for seed, label in enumerate(LABELS):
        photograph(folder / "photos" / label, seed)
        photograph(folder / "test" / label, seed, range(10, 360, 60))
    photograph(folder / "new" / "gear", 7)
    Image.new("RGB", (128, 128), (236, 236, 232)).save(folder / "empty.png")
    run("enroll", folder / "photos", "-o", folder / "parts.nextview")
    return folder


@pytest.fixture(autouse=True)
def in_shop(shop, monkeypatch):
    monkeypatch.chdir(shop)


@pytest.fixture
def copy(tmp_path):
    return shutil.copy("parts.nextview", tmp_path / "copy.nextview")


def test_help_does_not_import_numpy():
    command = [sys.executable, "-X", "importtime", "-m", "nextview", "run", "--help"]
    done = subprocess.run(command, capture_output=True, check=True)
    assert b"--max-views" in done.stdout and b"typer" in done.stderr
    assert b"numpy" not in done.stderr


def test_identify_imports_nothing_heavy_that_it_does_not_need():
    command = [sys.executable, "-X", "importtime", "-m", "nextview", *IDENTIFY.split()]
    done = subprocess.run(command, capture_output=True, check=False)
    assert done.returncode in (0, 3) and b"numba" in done.stderr
    for package in (b"matplotlib", b"trimesh", b"joblib", b"fastapi"):
        assert package not in done.stderr


def test_identify_ends_as_any_python_program_does():
    program = "import atexit, nextview.cli; atexit.register(print, 'end'); nextview.cli.main()"
    command = [sys.executable, "-c", program, *IDENTIFY.split()]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout == run(*IDENTIFY.split(), status=done.returncode).stdout + "end\n"


@pytest.mark.skipif(sys.platform == "win32", reason="It needs a POSIX shell.")
@pytest.mark.parametrize("closing", ["<&- >&- 2>&-", ""], ids=["closed", "unread"])
def test_identify_gives_its_status_with_no_one_listening(closing):
    arguments = ["identify", "parts.nextview", "empty.png"]  # It warns, too.
    command = ["sh", "-c", f'exec "$@" {closing}', "sh", sys.executable, "-m", "nextview"]
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*command, *arguments], stdout=writer, stderr=writer)
    os.close(writer)
    assert done.returncode == 3


def test_version():
    assert run("--version").stdout.startswith("nextview 0.")


def test_identify_gives_the_librarys_answer_under_its_field_names():
    photos = ["test/cam/010.png", "test/cam/070.png"]
    answer = facts("identify", "parts.nextview", *photos, "--at", "-30", "--at", "30")
    recognizer = nextview.Recognizer(nextview.load("parts.nextview"))
    recognizer.observe(photos[0], nextview.View(-30))
    result = recognizer.observe(photos[1], nextview.View(30))
    assert {each.name for each in fields(result)} <= set(answer)
    assert answer["label"] == "cam" and answer["next_view"] is None
    assert answer["azimuth"] == pytest.approx(result.azimuth) == pytest.approx(40, abs=6)
    unplaced = facts("identify", "parts.nextview", *photos)
    assert (unplaced["label"], unplaced["views"]) == (answer["label"], 2)


def test_each_status_has_its_exit_status():
    assert set(results.EXIT_STATUS) == set(nextview.Status)
    reachable = "--reachable", "0,25", "--reachable", "90,25"
    asked = run("identify", "parts.nextview", "empty.png", "--at", "0,25", *reachable, status=3)
    assert "next view: --at " in asked.stdout and "empty.png shows no object" in asked.stderr
    run("identify", "parts.nextview", "empty.png", "--max-views", 1, status=4)

    stranger = [f"new/gear/{azimuth:03}.png" for azimuth in range(0, 360, 60)]
    places = [f"--at={azimuth}" for azimuth in range(0, 360, 60)]
    assert facts("identify", "parts.nextview", *stranger, *places, status=5)["label"] is None


def test_recognizer_options_arrive():
    given = "--prior", "cam=3", "--prior", "bolt=1", "--move-cost", 0.1, "--motion-noise", "2,0"
    answer = facts("identify", "parts.nextview", "empty.png", *given, status=3)
    assert answer["best_guess"] == "cam"
    corner = facts("identify", "parts.nextview", "test/cam/010.png", "--roi", "0,0,24,24", status=3)
    assert corner["frame"] == "empty"


def test_labels_stay_text():
    assert (
        "identified [bold]nut" in run("identify", "parts.nextview", "test/[bold]nut/010.png").stdout
    )
    assert "[bold]nut" in run("info", "parts.nextview").stdout
    assert terminal.printable("a\x1b[2J\n\x9b\u202eé") == r"a\x1b[2J\n\x9b\u202eé"


def test_no_probability_is_shown_as_certain():
    assert [results.percent(p) for p in (1.0, 0.98999, 0.5)] == ["99.9%", "98.9%", "50.0%"]


IDENTIFY = "identify parts.nextview test/cam/010.png"


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (f"{IDENTIFY} --at north", "--at is 'north'"),
        (f"{IDENTIFY} --at nan", "--at is 'nan'"),
        (f"{IDENTIFY} --at 0,120", "elevation is 120"),
        (f"{IDENTIFY} empty.png --at 0", "one --at for each"),
        (f"{IDENTIFY} --mask a.png --mask b.png", "one --mask for each"),
        (f"{IDENTIFY} --roi 1,2,3", "left,top,right,bottom"),
        (f"{IDENTIFY} --risk 5", "between 0 and 1"),
        (f"{IDENTIFY} --prior cam", "bracket=3"),
        (f"{IDENTIFY} --prior wheel=1", "wheel"),
        (f"{IDENTIFY} --move-cost -1", "0 or more"),
        ("identify parts.nextview \x1b[2Jgone.png", r"\x1b[2Jgone.png"),
        ("identify empty.png parts.nextview", "not a nextview model"),
        ("enroll gone -o nowhere/a.nextview", "folder nowhere does not exist"),
        ("enroll gone -o empty.png", "not a model"),
        ("enroll gone -o a.nextview --sheet empty.png", "not a sheet that nextview drew"),
        ("enroll gone -o a.png --sheet a.png", "both the model and the sheet"),
        (f"enroll gone -o {'a' * 300}", "too long"),
        ("add parts.nextview photos/cam", "--replace"),
        ("add empty.png parts.nextview", "not a nextview model"),
        ("remove parts.nextview wheel", "not enrolled"),
        ("evaluate parts.nextview gone --plot a.doc", ".png, .svg or .pdf"),
        ("calibrate parts.nextview photos", "this photo is enrolled"),
        ("demo --part tap", "valve-pin"),
    ],
)
def test_bad_input_is_one_message(command, words):
    outcome = run(*command.split(), status=2)
    assert outcome.stdout == "" and outcome.stderr.count("\n") == 1 and words in outcome.stderr


def test_ctrl_c_is_quiet(monkeypatch):
    def interrupt(path):
        raise KeyboardInterrupt

    monkeypatch.setattr(nextview, "load", interrupt)
    assert run("info", "parts.nextview", status=130).output.strip() == ""


def test_add_remove_and_info(copy):
    assert facts("add", copy, "new")["enrolled"] == ["gear"]
    assert facts("remove", copy, "bolt")["removed"] == ["bolt"]
    described = facts("info", copy)
    assert described["labels"] == ["[bold]nut", "cam", "gear"] and described["views"] == 54


def test_a_sheet_replaces_only_a_sheet(copy, tmp_path):
    foreign = shutil.copy("empty.png", tmp_path / "copy.sheet.png")
    before = foreign.read_bytes()
    sheets = [facts("add", copy, "new", "--replace")["sheet"] for _ in range(2)]
    assert sheets == [str(tmp_path / "copy.sheet-2.png")] * 2
    assert foreign.read_bytes() == before


def test_enrolling_twice_into_the_folder_of_photos(tmp_path):
    folder = shutil.copytree("photos", tmp_path / "photos")
    for _ in range(2):
        assert facts("enroll", folder, "-o", folder / "parts.nextview")["labels"] == LABELS


def test_the_librarys_warnings_stay_text(tmp_path):
    photograph(tmp_path / "photos" / "nut", 0, range(0, 360, 90))
    (tmp_path / "photos" / "\u202enotes").mkdir()
    (tmp_path / "photos" / "\u202enotes" / "a.doc").touch()
    warned = run("enroll", tmp_path / "photos", "-o", tmp_path / "a.nextview").stderr
    assert warned.startswith("Warning: ") and r"\u202enotes: left out" in warned


def test_enroll_names_suspects(tmp_path):
    photograph(tmp_path / "half", 1, range(0, 200, 20))
    outcome = run("enroll", tmp_path / "half", "-o", tmp_path / "a.nextview")
    assert "half: no photo between 180° and 0°" in outcome.stderr


def test_evaluate_warns_and_plots(tmp_path):
    plot = tmp_path / "plot.svg"
    outcome = run("evaluate", "parts.nextview", "photos", "--episodes", 3, "--plot", plot)
    assert "planned" in outcome.stdout and "enrolled ones" in outcome.stderr
    assert "<svg" in plot.read_text(encoding="utf-8")


def test_calibrate_can_leave_the_model_alone(copy, tmp_path):
    before = copy.read_bytes()
    refit = facts("calibrate", copy, "test", "-o", tmp_path / "b.nextview")
    assert refit["frames"] == 18 and copy.read_bytes() == before
    saved = nextview.load(tmp_path / "b.nextview").gallery.calibration
    assert saved.temperature == refit["after"]["temperature"]
