"""Anomaly scores and their limit, heat maps, and measuring both on faulty parts."""

import numpy as np
import pytest
import trimesh
from PIL import Image

import nextview
from nextview import Recognizer
from nextview.evaluation.faults import Inspected, summed_up
from nextview.evidence.residual import CLEAR, Residual
from nextview.photos.findings import Look, PhotoFindings
from nextview.plots import draw_heat
from nextview.render.parts import random_part
from tests.bench import enrolled, frame, results, rig
from tests.command_line import facts, run
from tests.test_differences import housing, with_speck

SPECKED = with_speck(housing(), 180)


@pytest.fixture(scope="module")
def model():
    return enrolled({"housing": housing(), "other": random_part(0)})


def inspected(model, image, **options):
    recognizer = Recognizer(model, inspect=True, max_views=1, **options)
    return recognizer.observe(image), recognizer.heat_maps[0]


def test_the_limit_moves_the_verdict_but_not_the_score(model):
    good, faulty = (frame(mesh, 184.5) for mesh in (housing(), SPECKED))
    (passed, _), (failed, _) = inspected(model, good), inspected(model, faulty)
    assert passed.label and passed.anomaly_score < 1 < failed.anomaly_score and not failed.label
    lenient, _ = inspected(model, faulty, anomaly_limit=1.1 * failed.anomaly_score)
    assert lenient.label and lenient.anomaly_score == pytest.approx(failed.anomaly_score, rel=1e-3)
    assert not inspected(model, good, anomaly_limit=passed.anomaly_score / 2)[0].label


def test_the_limit_for_a_mesh(tmp_path):
    mesh = housing()
    trimesh.Trimesh(mesh.vertices, mesh.triangles).export(tmp_path / "housing.stl")
    model = nextview.enroll(tmp_path / "housing.stl", faces="modeled", progress=False)
    good, faulty = (frame(each, 13, size=320) for each in (mesh, housing(hole=False)))
    (passed, _), (doubted, _) = inspected(model, good), inspected(model, faulty)
    assert passed.label and passed.anomaly_score < min(doubted.anomaly_score / 1.5, 1)
    strict, heat_map = inspected(model, faulty, anomaly_limit=passed.anomaly_score)
    assert strict.anomaly_score == pytest.approx(doubted.anomaly_score, rel=1e-3)
    assert strict.differences and not strict.label and heat_map.scores.max() > 1.5


def test_the_heat_lies_on_the_fault_and_a_good_part_stays_cool(model):
    good, faulty = (frame(mesh, 184.5) for mesh in (housing(), SPECKED))
    cool, hot = (draw_heat(inspected(model, each)[1], (320, 320), 2) for each in (good, faulty))
    speck = np.argwhere(np.abs(faulty.astype(int) - good).max(axis=2) > 30).mean(axis=0)
    assert np.argwhere(hot[..., 3] > 120).mean(axis=0) / 2 == pytest.approx(speck, abs=2)
    assert cool[..., 3].max() < 120


def test_a_clear_fault_fails_at_once(model):
    (result,) = results(model, rig(SPECKED, 184.5), inspect=True)
    assert result.status == "unknown" and "differs from housing" in result.reason


def test_without_angles_only_a_retake_settles_a_doubt():
    def found(score, *gist):
        residual = Residual(np.full((2, 2), 4 * np.log(score), np.float32), 4, lambda cells: cells)
        return PhotoFindings(None, residual, Look(np.array(gist), nearest=0.9))

    (doubtful,), (clear,) = found(1.2, 1, 0).flaws, found(2, 1, 0).flaws
    assert doubtful.log_odds < 1 and clear.log_odds == CLEAR
    assert found(0.5, 1, 0).second_look(doubtful) < 0 < found(1.2, 1, 0).second_look(doubtful)
    assert found(0.5, 0.8, 0.6).second_look(doubtful) == 0


def test_a_stranger_is_not_said_to_differ(model):
    for seed in 1, 2, 3:
        result = results(model, rig(random_part(seed), 7), inspect=True)[-1]
        assert result.reason.startswith("The views fit no enrolled object")


def test_a_pass_says_how_much_was_checked(model):
    result, _ = inspected(model, frame(housing(), 7))
    assert f"the {int(100 * result.coverage)}% of its surface that was checked" in result.reason


def test_the_figures_by_hand():
    def parts(*scores):
        return [Inspected("", each, each is not None and each <= 1, False) for each in scores]

    found = summed_up(parts(0.5, 0.8, 1.2, 2), parts(0.8, 3, 8, None), 1)
    assert (found.passed.value, found.caught.value, found.auroc) == (0.5, 0.75, 13.5 / 16)
    assert (found.best.limit, found.best.passed.value, found.best.caught.value) == (2.45, 1, 0.75)
    assert found.warnings[0].startswith("1 of the 4 faulty parts failed for another cause")
    assert summed_up(parts(None), parts(None), 1).best is None


def test_the_command_finds_a_limit_that_holds(model, tmp_path):
    model.save(saved := tmp_path / "parts.nextview")
    for name, mesh in {"good": housing(), "bad": SPECKED}.items():
        (tmp_path / name).mkdir()
        for letter, azimuth in zip("abc", (165, 177, 194), strict=True):
            Image.fromarray(frame(mesh, azimuth)).save(tmp_path / name / f"{letter}.png")
    command = "evaluate", saved, tmp_path / "good", "--faulty", tmp_path / "bad"
    found = facts(*command, "--anomaly-limit", 50)
    assert (found["passed"]["value"], found["caught"]["value"], found["auroc"]) == (1, 0, 1)
    said = run(*command, "--anomaly-limit", found["best"]["limit"], "--plot", tmp_path / "p.png")
    assert said.stdout.count("100.0% (") == 4 and "Warning" not in said.output
    assert Image.open(tmp_path / "p.png").width > 1000
    assert "no such file" in run(*command[:-1], tmp_path / "gone", status=2).output
