"""glTF with its side files, and the units of all formats."""

import base64
import json
import shutil

import numpy as np
import pytest
import trimesh

from nextview.errors import SourceError
from nextview.sources.discover import find_subjects
from nextview.sources.mesh_file import read_mesh, read_sized
from nextview.web.lessons import File, sources_of
from nextview.web.limits import Refusal
from tests.command_line import run
from tests.mesh_samples import FIXTURES, GREEN, QUARTERS, Glb, paint

CASES = FIXTURES / "cases"
FORK = 0.054, 0.032, 0.014


def sides(mesh):
    return np.ptp(mesh.vertices, axis=0)


def fork(folder, change=lambda tree: None):
    shutil.copytree(CASES / "gltf", folder)
    tree = json.loads((folder / "fork.gltf").read_text())
    change(tree)
    (folder / "fork.gltf").write_text(json.dumps(tree, indent="\t"), "utf-8-sig")
    return folder / "fork.gltf"


def test_a_gltf_is_enrolled_like_a_glb(tmp_path):
    trimesh.load(CASES / "gltf/fork.gltf").export(tmp_path / "twin.glb")
    text, binary = (each.mesh() for each in find_subjects([CASES / "gltf", tmp_path]))
    assert sides(text.mesh) == pytest.approx(FORK) and not text.notices
    assert np.allclose([f.rotation for f in text.faces], [f.rotation for f in binary.faces])


def test_a_gltf_with_its_data_within(tmp_path):
    def embed(tree):
        for buffer in tree["buffers"]:
            data = base64.b64encode((CASES / "gltf" / buffer["uri"]).read_bytes()).decode()
            buffer["uri"] = f"data:application/octet-stream;base64,{data}"

    assert sides(read_mesh(fork(tmp_path / "a", embed))) == pytest.approx(FORK)


def test_a_gltf_s_textures_are_no_photos(tmp_path):
    glb = Glb()
    glb.texture((0.75, 0.25))
    glb.tree |= {"images": [{"uri": "maps/Gehäuse%201.png"}], "buffers": [{"uri": "a.bin"}]}
    (tmp_path / "maps").mkdir()
    (tmp_path / "maps/Gehäuse 1.png").write_bytes(QUARTERS)
    (tmp_path / "a.bin").write_bytes(glb._data)
    (tmp_path / "a.gltf").write_text(json.dumps(glb.tree))
    assert [each.origin for each in find_subjects(tmp_path)] == [str(tmp_path / "a.gltf")]
    assert paint(read_mesh(tmp_path / "a.gltf")) == [GREEN]


@pytest.mark.parametrize("uri", ["../out.bin", "%2E%2E/out.bin", "{}/out.bin", "file://{}/out.bin"])
def test_a_side_file_outside_the_folder_is_not_read(tmp_path, uri):
    shutil.copy(CASES / "gltf/gltf_buffer_0.bin", tmp_path / "out.bin")
    path = fork(tmp_path / "a", lambda tree: tree["buffers"][0].update(uri=uri.format(tmp_path)))
    with pytest.raises(SourceError, match=r"out\.bin', which is missing"):
        read_mesh(path)
    uploads = [File(each.name, each.read_bytes()) for each in path.parent.iterdir()]
    with (
        pytest.raises(Refusal, match="is missing"),
        sources_of("a", uploads, 10**6, None, []) as sent,
    ):
        read_mesh(sent.path)


def test_an_uploaded_gltf_finds_its_side_files():
    uploads = [File(each.name, each.read_bytes()) for each in (CASES / "gltf").iterdir()]
    with sources_of("part", uploads, 10**6, None, []) as sent:
        assert sides(read_mesh(sent.path)) == pytest.approx(FORK)


def test_the_first_gltf_is_refused_by_name(tmp_path):
    with pytest.raises(SourceError, match=r"uses glTF 1\.0"):
        read_mesh(fork(tmp_path / "a", lambda tree: tree["asset"].update(version="1.0")))


def test_a_gltf_yields_to_another_export_of_its_part(tmp_path):
    stl = fork(tmp_path / "a").with_suffix(".stl")
    trimesh.creation.box().export(stl)
    assert [each.origin for each in find_subjects(stl.parent)] == [str(stl)]


def test_a_glb_in_millimeters():
    mesh, notices = read_sized(CASES / "clamp-in-mm.glb", "mm")
    assert sides(mesh).max() == pytest.approx(0.05, abs=0.005) and not notices


@pytest.mark.parametrize(
    ("suffix", "length", "units", "meters", "notice"),
    [
        ("stl", 1.5, None, 1.5, "1.5 m long"),
        ("stl", 1.5, "mm", 0.0015, None),
        ("obj", 50, None, 0.05, "50 mm long"),
        ("glb", 0.05, None, 0.05, None),
        ("glb", 50, None, 50, "50 m long"),
        ("glb", 50, "m", 50, None),
        ("glb", 2, "in", 0.0508, None),
        ("glb", 0.05, "mm", 0.05, "0.05 m long, not 0.05 mm"),
        ("glb", 1.5, "mm", 0.0015, "1.5 mm long, not 1.5 m"),
    ],
)
def test_a_guessed_unit_is_told(tmp_path, suffix, length, units, meters, notice):
    path = tmp_path / f"part.{suffix}"
    trimesh.creation.box((length, length / 2, length / 3)).export(path)
    mesh, notices = read_sized(path, units)
    assert sides(mesh).max() == pytest.approx(meters)
    assert [notice in each and str(path) in each for each in notices] == [True] * bool(notice)


def test_enroll_says_that_a_lone_mesh_takes_its_folder_s_name(tmp_path):
    outcome = run("enroll", fork(tmp_path / "cad").parent, "-o", tmp_path / "m.nv", "--faces", 1)
    assert "Labeled: cad\n" in outcome.stdout
    assert "labeled 'cad' after its folder" in outcome.stderr and "'fork'" in outcome.stderr
