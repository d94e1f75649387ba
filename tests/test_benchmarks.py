import json
import sys
from dataclasses import replace

import numpy as np
import pytest

import nextview
from benchmarks import __main__ as command
from benchmarks import accuracy, figures, peers, risk, scenes
from benchmarks.peers.paper import PaperModel, PaperRecognizer
from benchmarks.scenes import coil, disturb, eth, procedural
from benchmarks.scenes import scene as storage
from benchmarks.scenes.photo_rig import PhotoRig
from benchmarks.speed import rows, scale
from nextview.geometry.angles import turn
from nextview.geometry.view import View


def first_frame(episode):
    rig = episode.rig()
    rig.move(episode.first_view)
    return rig.grab()


@pytest.fixture
def small_ring(data, monkeypatch, tmp_path):
    labels = ["obj1", "obj14", "obj16", "obj74"]
    ring = replace(scenes.get("ring-30").only(labels), held_out=frozenset(labels[:2]))
    monkeypatch.setattr(storage, "CACHE", tmp_path)
    return ring


def test_the_disturbance_has_the_stated_shift_gain_and_noise():
    photo = np.full((100, 100), 20, np.uint8)
    photo[30:70, 30:70] = 200
    rng = np.random.default_rng(0)
    frames = np.array([disturb.disturb(photo, rng) for _ in range(300)])
    middles = frames[:, 40:60, 40:60]
    gains = middles.mean(axis=(1, 2)) / 200
    shifts = [np.nonzero(frame > 100)[1].mean() - 49.5 for frame in frames]
    assert (gains.min(), gains.max()) == pytest.approx((0.85, 1.15), abs=0.01)
    assert (min(shifts), max(shifts)) == pytest.approx((-3, 3), abs=0.5)
    assert middles.std(axis=(1, 2)).mean() == pytest.approx(2, abs=0.05)


def test_half_the_spoiled_frames_have_a_square_and_a_tenth_are_blocked():
    photo = np.zeros((128, 128, 3), np.uint8)
    photo[30:100, 30:100] = 200
    rng = np.random.default_rng(0)
    changed = np.array(
        [(disturb.spoil(photo, rng) != photo).any(axis=2).sum() for _ in range(1000)]
    )
    assert np.mean(changed == 40 * 40) == pytest.approx(0.5, abs=0.04)
    assert np.mean(changed > 40 * 40) == pytest.approx(0.1, abs=0.03)


def test_errors_of_the_hand_add_up():
    drifts = []
    for seed in range(500):
        rig = PhotoRig(None, 0, [View(0)], seed, move_error=10)
        for _ in range(5):
            rig.move(View(0))
        drifts.append(rig.drift)
    assert np.std(drifts) == pytest.approx(20, rel=0.1)
    assert not np.any(np.array(drifts) % 10)


@pytest.mark.parametrize("name", [*coil.SCENES, *eth.SCENES])
def test_an_episode_is_the_same_whatever_the_count_or_split(data, name):
    scene = scenes.get(name)
    many = scene.episodes(len(scene.objects))
    assert sorted(episode.label for episode in many) == sorted(scene.objects)
    assert np.array_equal(first_frame(scene.episodes(3)[2]), first_frame(many[2]))
    held_out = [episode for episode in many if episode.label in scene.held_out]
    assert 0.45 < len(held_out) / len(many) < 0.55
    (first,) = scene.episodes(1, split="held-out")
    assert np.array_equal(first_frame(first), first_frame(held_out[0]))


@pytest.mark.parametrize("name", ["ring-30", "ring-90", "strangers", "hemisphere", "other-rig"])
def test_no_test_frame_is_an_enrolled_view(data, name):
    scene = scenes.get(name)
    enrolled = scene.sources()
    labels = {photo.label for photo in enrolled}
    for episode in scene.episodes(50):
        assert episode.stranger == (episode.label not in labels)
        for own in (photo.view for photo in enrolled if photo.label == episode.label):
            level = [view for view in episode.reachable if view.elevation == own.elevation]
            assert all(abs(turn(own.azimuth, episode.azimuth + v.azimuth)) > 4.99 for v in level)


def test_the_hemisphere_enrolls_21_views_and_tests_on_20(data):
    scene = scenes.get("hemisphere")
    assert (len(scene.sources()), len(scene.episodes(1)[0].reachable)) == (40 * 21, 20)


def test_twins_differ_by_small_dots_within_53_degrees_of_facing(data):
    for base in coil.most_asymmetric(coil.FAMILIES)[::3]:
        shows = {}
        for member in coil.MEMBERS:
            label = f"{base}-{member}"
            azimuths = np.arange(0, 360, 5)
            frames = [coil.twin_photo(label, a - coil._own_zero(label)) for a in azimuths]
            changed = (
                (frames != coil.photos()[coil.LABELS.index(base)]).any(axis=3).sum(axis=(1, 2))
            )
            assert changed.max() < 13 * 13
            shows[member] = changed > 0
        assert not shows["plain"].any()
        assert shows["front"].sum() in (21, 22)
        assert np.array_equal(np.roll(shows["front"], 36), shows["back"])
        assert np.array_equal(shows["front"] | shows["back"], shows["both"])


def test_the_paper_peer_finds_object_and_pose(small_ring):
    model = PaperModel(small_ring.sources(), framed=True)
    run = accuracy.run(lambda e, _: PaperRecognizer(model, e.reachable), small_ring.episodes(40))
    (row,) = accuracy.rows(small_ring, "Paper", run, ["all"])
    assert row.accuracy.value >= 0.95
    assert row.pose.median <= 15.001
    met = {check.measure: check.met for check in accuracy.checks(row, scenes.Targets(90, 5, 0.5))}
    assert met == {"right": True, "wrong": True, "views": False}


def test_the_command_prints_tables_and_shows_its_saved_figures_alike(
    small_ring, monkeypatch, tmp_path, capsys
):
    monkeypatch.setattr(scenes, "get", lambda _: small_ring)
    path = tmp_path / "figures.json"
    command.main(["ring-30", "--episodes=8", "--dino-episodes=0", f"--json={path}"])
    printed = capsys.readouterr().out
    assert "|ring-30|right|≥ 99.5|100.00 met|100.00 met|" in printed
    saved = json.loads(path.read_text())["Row"]
    assert [(row["system"], row["part"], row["known"]["episodes"]) for row in saved] == [
        ("nextview", "all", 8),
        ("nextview", "held-out", 4),
        ("Paper", "all", 8),
    ]
    command.main(["--show", str(path)])
    assert capsys.readouterr().out == printed


def test_a_peers_rows_are_kept_until_the_episodes_change(small_ring, monkeypatch):
    first = peers.paper_rows(small_ring, small_ring.episodes(6), "all")
    monkeypatch.setattr(peers, "PaperModel", None)
    assert peers.paper_rows(small_ring, small_ring.episodes(6), "all") == first
    with pytest.raises(TypeError):
        peers.paper_rows(small_ring, small_ring.episodes(6, seed=1), "all")


def test_figures_after_three_views_come_from_the_first_episodes_alone(small_ring, monkeypatch):
    monkeypatch.setattr(accuracy, "COMPARED_EPISODES", 5)
    model = PaperModel(small_ring.sources(), framed=True)
    run = accuracy.run(lambda e, _: PaperRecognizer(model, e.reachable), small_ring.episodes(12))
    assert run.compared == run.outcomes[:5]
    assert all(len(outcome.results) >= 3 for outcome in run.compared)
    assert all(len(outcome.results) == outcome.views for outcome in run.outcomes[5:])
    binned = list(risk.bins("Paper", run.outcomes))
    assert sum(each.results for each in binned) == sum(o.views for o in run.outcomes)


def test_objects_left_out_of_a_scene_are_strangers(small_ring):
    scene = small_ring.only(["obj1"], ["obj14"])
    assert {photo.label for photo in scene.sources()} == {"obj1"}
    assert {(e.label, e.stranger) for e in scene.episodes(4)} == {("obj1", False), ("obj14", True)}


def test_the_photos_of_twins_at_30_degrees_interleave(data):
    scene = scenes.get("twins-30")
    offsets = [
        {coil._own_zero(label) % 30 for label in scene.objects[n : n + 4]} for n in range(0, 100, 4)
    ]
    assert len(scene.sources()) == 100 * 12
    assert sum(len(family) > 1 for family in offsets) >= 20


def test_a_race_is_judged_by_the_ratio_of_the_times(tmp_path):
    races = [
        rows.Race("a", 0.002, "peer", 0.003, 2),
        rows.Race("b", 0.4, "peer", 0.1, 1 / 8),
        rows.Race("c", 0.4, "peer", None, 20),
    ]
    figures.write(races, tmp_path / "races.json")
    assert figures.markdown(figures.read(tmp_path / "races.json")).splitlines()[4:7] == [
        "|a|2 ms|peer|3 ms|1.5× faster|2× faster|**short**|",
        "|b|400 ms|peer|100 ms|4× slower|8× slower|met|",
        "|c|400 ms|peer|not installed|–|20× faster|–|",
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="peak memory is read from /proc")
def test_a_kept_model_is_enrolled_once_and_a_dropped_truth_is_counted(monkeypatch, tmp_path):
    monkeypatch.setattr(storage, "CACHE", tmp_path)
    path = scale.kept_model(3)
    monkeypatch.setattr(nextview, "enroll", None)
    monkeypatch.setattr(scale, "_features_version", lambda: "later")
    assert list(tmp_path.iterdir()) == [path]
    path = scale.kept_model(3)
    assert list(tmp_path.iterdir()) == [path]
    found = scale.recognition(path, 6, 0, tmp_path / "copy")
    assert (found.right.value, found.dropped_at_verdict.value) == (1, 0)

    absent = procedural.scene(4).showing(["solid-3"])
    monkeypatch.setattr(procedural, "scene", lambda _: absent)
    assert scale.recognition(path, 2, 0, tmp_path / "copy").dropped_at_verdict.value == 1
