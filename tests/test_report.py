import json
import re
from dataclasses import replace
from html import unescape
from html.parser import HTMLParser

import numpy as np
import pytest
import trimesh
from typer.testing import CliRunner

import nextview
from nextview import NextviewError
from nextview.ambiguity import confusions
from nextview.ambiguity.cameras import place_cameras
from nextview.ambiguity.confusions import Rivals
from nextview.ambiguity.views import play
from nextview.cli import app
from nextview.geometry.angles import turn
from nextview.render.mesh import Mesh
from nextview.render.parts import random_part
from nextview.render.primitives import box, cylinder, facing, turned
from nextview.report.page import telling_arcs
from nextview.rigs.virtual import photographed
from nextview.turntable.size import FEWEST_VIEWS

NEEDED = np.log(99)
PLACES = np.arange(3 * 36).reshape(3, 36)
RIG = {"size": 160, "field": 130, "backdrop": (10, 10, 10)}
HOSTILE = '<script>alert("x")</script>{{7*7}}&\''
BLUE, YELLOW = (70, 146, 226), (240, 200, 60)
BODY = Mesh.join([box(44, 60, 40, BLUE), cylinder(9, 22, YELLOW).shifted(8, 18, 40)])
MARKED = Mesh.join([BODY, facing(box(7, 7, 0.3, (240, 40, 40)), 180, 22, 20)])
MESHES = {
    "plain": BODY,
    HOSTILE: turned(MARKED, -60),
    "original": random_part(1),
    "copy": random_part(1),
    "small": random_part(2),
    "large": random_part(2).transformed(np.eye(3) * 1.12),
    "round": cylinder(20, 50, (60, 200, 120), 96),
    "square": box(40, 40, 20, (220, 110, 40)),
}


def enrolled(meshes, step=10, **options):
    subjects = [
        photographed(mesh, label, step, seed=seed, **RIG, **options)
        for seed, (label, mesh) in enumerate(meshes.items())
    ]
    return nextview.enroll(subjects)


@pytest.fixture(scope="module")
def model():
    return enrolled(MESHES)


@pytest.fixture(scope="module")
def report(model):
    return nextview.analyze(model)


@pytest.fixture(scope="module")
def sparse():
    return enrolled({"only": random_part(3)}, step=90, elevations=(20, 50))


def pair_of(report, label):
    (pair,) = (pair for pair in report.pairs if pair.first.label == label)
    return pair


def test_families_duplicates_and_sizes(report):
    assert [family.labels for family in report.families] == [
        ("original", "copy"),
        ("small", "large"),
        ("plain", HOSTILE),
    ]
    assert [pair.difference for pair in report.pairs] == ["none", "size", "visible"]
    assert pair_of(report, "small").size_ratio == pytest.approx(1.12, abs=0.03)
    named = {each.side.label: each.identified_share for each in report.objects}
    assert named == {label: float(label not in ("original", "copy")) for label in MESHES}


def test_a_mark_tells_only_from_its_side_whatever_the_zero(report):
    pair = pair_of(report, "plain")
    assert abs(turn(pair.turn, -60)) <= 3
    ((first, last),) = telling_arcs(report, pair)
    assert 90 <= first <= 150 and 210 <= last <= 270
    assert first < pair.best_view.azimuth < last


def test_symmetry(report):
    found = {each.side.label: each.symmetry for each in report.objects if each.symmetry != 1}
    assert found == {"round": 0, "square": 4}


def test_the_cameras_list_the_pairs_that_they_leave(report):
    plan = report.cameras
    left = [(a.label, b.label) for a, b in plan.unresolved]
    assert left == [("original", "copy"), ("small", "large")] and plan.identified_share == 0.5


def arcs(*spans, rows=1):
    """One rival for each (row, first column, columns) that rules it out."""
    evidence = np.zeros((len(spans), rows, 36))
    for rival, (row, first, count) in enumerate(spans):
        evidence[rival, row, np.arange(first, first + count) % 36] = 9
    return Rivals(np.arange(1, len(spans) + 1), np.ones(len(spans)), evidence)


@pytest.mark.parametrize(("columns", "cameras"), [(36, 1), (19, 2), (13, 3), (10, 4), (7, 6)])
def test_enough_cameras_for_one_to_see_a_mark_and_a_spare(columns, cameras):
    *fewer, enough, spared = place_cameras([arcs((0, 5, columns))], NEEDED, PLACES[:1])
    assert (len(enough.cameras), len(spared.cameras)) == (cameras, cameras + 1)
    assert enough.identified == spared.identified == 1 and all(x.identified < 1 for x in fewer)


def test_cameras_go_to_the_elevations_that_show_the_difference():
    best = place_cameras([arcs((0, 5, 19), (2, 0, 36), rows=3)], NEEDED, PLACES)[-2]
    assert [camera // 36 for camera in best.cameras] == [0, 0, 2]


def test_a_mark_too_narrow_for_the_cameras_is_listed():
    best = place_cameras([arcs((0, 0, 2), (0, 0, 18))], NEEDED, PLACES[:1])[-1]
    assert best.unresolved == {(0, 1)} and 0 < best.identified < 1 and len(best.cameras) == 12


def test_views_by_hand():
    def played(*spans, by_size=False):
        return play(arcs(*spans), NEEDED, PLACES[:1], np.array([False, by_size]))

    # Two first views in three show one of the marks; the third shows neither.
    assert played((0, 0, 12), (0, 18, 12)) == (pytest.approx(7 / 3), 1)
    assert played((0, 0, 18), (0, 0, 0)) == (1.5, 0)
    assert played((0, 0, 18), (0, 0, 0), by_size=True) == (FEWEST_VIEWS, 1)


def test_weak_views_add_up_only_from_different_places():
    weak, overhead = Rivals(np.ones(1, int), np.ones(1), np.full((1, 1, 36), 2.0)), 0 * PLACES[:1]
    assert play(weak, NEEDED, PLACES[:1], np.zeros(1, bool)) == (3, 1)
    assert play(weak, NEEDED, overhead, np.zeros(1, bool)) == (1, 0)
    (only,) = place_cameras([weak], NEEDED, overhead)
    assert only.identified == 0


def test_it_speaks_of_objects_and_not_of_their_resting_faces():
    other, photos = random_part(2), []
    faces = {"plain": (BODY, other, random_part(3)), "dot": (MARKED, other, random_part(3))}
    faces["unlike"] = random_part(5), random_part(6), BODY
    for seed, (label, meshes) in enumerate(faces.items()):
        for face, mesh in zip("abc", meshes, strict=True):
            subject = photographed(mesh, label, 20, seed=seed, **RIG)
            photos += [replace(photo, face=face) for photo in subject.photos()]
    report = nextview.analyze(nextview.enroll(photos))
    assert [pair.labels for pair in report.pairs] == [
        ("plain", "dot"),
        ("plain", "unlike"),
        ("dot", "unlike"),
    ]
    assert [pair.hidden_share for pair in report.pairs] == [0.667, 0.333, 0]
    assert [part.identified_share for part in report.parts] == [0, 0.333, 0.667]
    assert "must be turned over" in report.html()


def test_more_photos_are_wanted_between_sparse_ones(report, sparse):
    assert not report.gaps
    (gap,) = nextview.analyze(sparse).gaps
    assert len(gap.views) >= 4 and all(20 <= view.azimuth % 90 <= 70 for view in gap.views)


def test_one_object_at_a_chosen_elevation(sparse):
    report = nextview.analyze(sparse, elevations=[35])
    assert {camera.elevation for camera in report.cameras.cameras} == {35}
    assert "it has no rival" in report.html()


def test_every_pair_of_a_family_larger_than_a_shortlist_is_found():
    copies = enrolled({str(number): random_part(4) for number in range(14)}, step=120)
    assert len(nextview.analyze(copies).pairs) == 14 * 13 // 2


def test_pairs_past_the_limit_on_work_are_counted(model, monkeypatch):
    monkeypatch.setattr(confusions, "MOST_CLOSER_LOOKS", 40)
    report = nextview.analyze(model)
    assert (len(report.pairs), report.unexamined_pairs) == (1, 2)
    assert "2 more pairs may look alike" in report.html()


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text.append(data)


def test_the_page_stands_alone_and_keeps_labels_as_text(report):
    html = report.html(title=HOSTILE)
    page = Page(html)
    assert HOSTILE in page.text and "script" not in page.tags and "svg" in page.tags
    assert all(link.startswith(("#", "data:image/")) for link in page.links)
    assert "differences ringed" in html and "No enrolled view tells them apart" in html
    assert not re.search(r"\b(nan|inf|None)\b", re.sub(r'"data:[^"]*"', "", html))


def test_every_object_has_a_row_and_nothing_is_folded(report):
    html = report.html()
    page, rows = Page(html), re.findall(r'<tr id="(.*?)".*?<bdi>(.*?)</bdi>', html, re.S)
    assert sorted(unescape(label) for _, label in rows) == sorted(MESHES)
    targets = {f"#{name}" for name in re.findall(r' id="(.*?)"', html)}
    assert {link for link in page.links if link.startswith("#")} <= targets
    assert "details" not in page.tags


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"risk": 0}, "risk is 0"),
        ({"elevations": []}, "1 to 10 angles"),
        ({"elevations": [float("nan")]}, "number of degrees"),
        ({"elevations": [70]}, "Give 20° to 50°"),
    ],
)
def test_bad_options(sparse, options, message):
    with pytest.raises(NextviewError, match=message):
        nextview.analyze(sparse, **options)


def test_meshes_are_qualified_and_objects_without_angles_get_a_row(tmp_path):
    trimesh.creation.box((10, 20, 40)).export(tmp_path / "block.stl")
    loose = [replace(p, view=None) for p in photographed(BODY, "loose", 120, **RIG).photos()]
    sources = [*loose, tmp_path / "block.stl", photographed(random_part(1), "turned", 30, **RIG)]
    report = nextview.analyze(nextview.enroll(sources, elevations=[25]))
    named = {part.label: part.identified_share for part in report.parts}
    assert named == {"loose": None, "block": 1, "turned": 1}
    html = report.html()
    assert html.count("<tr id=") == 3 and "Taught without angles" in html
    assert "the best that their shapes allow" in html and "None" not in Page(html).text


def test_a_preset_is_refused():
    subjects = [photographed(random_part(n), str(n), 90, **RIG) for n in range(2)]
    with pytest.raises(NextviewError, match="without the preset"):
        nextview.analyze(nextview.enroll(subjects, preset="borotschnig2000"))


def test_the_command_gives_the_same_facts_and_spares_the_model(sparse, tmp_path):
    path, page = tmp_path / "model.html", tmp_path / "report.html"
    sparse.save(path)
    before = path.read_bytes()
    done = CliRunner().invoke(app, ["report", str(path), "-o", str(page), "--json"])
    assert json.loads(done.stdout) == nextview.analyze(nextview.load(path)).to_dict()
    assert page.read_text("utf-8").lstrip().startswith("<!doctype html>")
    for target in (path, tmp_path, tmp_path / "report.txt", tmp_path / "missing/report.html"):
        assert CliRunner().invoke(app, ["report", str(path), "-o", str(target)]).exit_code == 2
    assert path.read_bytes() == before and sorted(tmp_path.iterdir()) == [path, page]


def test_a_failed_write_leaves_the_old_page(sparse, tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    page, report = tmp_path / "report.html", nextview.analyze(sparse)
    report.save(page, "Old")
    old = page.read_bytes()
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(NextviewError, match="No space left"):
        report.save(page)
    assert page.read_bytes() == old and list(tmp_path.iterdir()) == [page]
