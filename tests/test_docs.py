"""The manual's examples run as written, on stand-ins for the files that they name."""

import re
import shlex
import shutil
from pathlib import Path

import cv2
import pytest
import trimesh
from PIL import Image
from typer.testing import CliRunner

import nextview
from benchmarks.segmentation import found_mask
from nextview import demo_scene
from nextview.cli import app
from nextview.render.parts import random_part
from nextview.rigs.virtual import BACKDROP
from tests.bench import frame, rig

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These wait for hardware, a person or a client. test_cli_rig.py and test_web_*.py drive the same.
NOT_ALONE = ("GrblTurntable(", "input(", "arm.camera_pose()", "serve(")
NEEDS_MORE = re.compile(r"--camera|--grbl|--scheduler|serve|demo|captured|calibrate")


def commands(page):
    blocks = "".join(re.findall(r"^```sh\n(.*?)^```", page.read_text("utf-8"), re.M | re.S))
    lines = re.findall(r"^nextview (.*)", blocks, re.M)
    return [shlex.split(line, comments=True) for line in lines if not NEEDS_MORE.search(line)]


def examples(page):
    blocks = re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
    return [block for block in blocks if not any(call in block for call in NOT_ALONE)]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    sets = {"photos/bracket": (1, 0), "photos/hinge": (2, 0), "new-part": (3, 0)}
    sets |= {"test-photos/bracket": (1, 15), "test-photos/hinge": (2, 15)}
    for name, (seed, start) in sets.items():
        (folder / name).mkdir(parents=True)
        for azimuth in range(start, 360, 30):
            Image.fromarray(frame(random_part(seed), azimuth)).save(
                folder / name / f"{azimuth}.png"
            )
    nextview.enroll(folder / "photos").save(folder / "parts.nextview")
    empty = Image.new("RGB", (4000, 3000), BACKDROP)
    empty.save(folder / "empty-rig.jpg")
    empty.paste(Image.fromarray(frame(random_part(1), size=800)), (1500, 1000))
    empty.save(folder / "frame.jpg")
    shutil.copytree(folder / "test-photos", folder / "test")
    for name, azimuth in {"first": 40, "second": 160, "a": 40, "b": 10}.items():
        Image.fromarray(frame(random_part(2), azimuth)).save(folder / f"{name}.jpg", quality=95)
    Image.fromarray(found_mask(frame(random_part(2), 40))).save(folder / "a-mask.png")
    video = cv2.VideoWriter(
        str(folder / "clamp.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 30, (160, 160)
    )
    for azimuth in range(0, 420, 4):
        video.write(frame(random_part(4), azimuth))
    video.release()
    (folder / "cad").mkdir()
    for label in "bracket", "bushing":
        mesh = demo_scene.part(label)
        trimesh.Trimesh(mesh.vertices, mesh.triangles).export(folder / f"cad/{label}.stl")
    for name, pose in zip(("one", "two", "three"), demo_scene.POSES[::5], strict=False):
        photo = demo_scene.photograph(demo_scene.part("bushing", (200, 70, 60)), pose)
        Image.fromarray(photo).save(folder / f"{name}.jpg")
    (folder / "scans").mkdir()
    for size, name in enumerate(
        ("bracket.stl", "housing.obj", "scans/block.ply", "spacer.stl"), start=2
    ):
        trimesh.creation.box((10, 10, 10 * size)).export(folder / name)
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda p: p.name)
def test_examples_run(page, files, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work"))
    model = nextview.load("parts.nextview")
    names = {"nextview": nextview, "model": model, "rig": rig(random_part(2), 40)}
    exec("from nextview.rigs.loop import steps\nrecognizer = nextview.Recognizer(model)", names)
    for block in examples(page):
        if "report" in names:
            views = names["report"].cameras.cameras
            names["frames"] = [frame(random_part(2), 40 + view.azimuth) for view in views]
        exec(compile(block, page.name, "exec"), names)
        printed = capsys.readouterr().out.splitlines()
        if promised := re.search(r"^print\(.*\)\n# (.*)", block, re.M):
            assert printed[-1] == promised[1]


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda p: p.name)
def test_commands_run(page, files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work"))
    for arguments in commands(page):
        outcome = CliRunner().invoke(app, arguments, catch_exceptions=False)
        # One photo may leave it undecided.
        assert outcome.exit_code in ((0, 3) if "identify" in arguments else (0,)), outcome.output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
    ):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
