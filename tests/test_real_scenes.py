"""The benchmarks' real scenes: their sets, their scoring and their records."""

import json
from dataclasses import replace

import pytest

from benchmarks import __main__ as command
from benchmarks import clutter, photos, records, sets, showing
from benchmarks.marking import FALSE_NAMES, marks_of
from benchmarks.peers.common import answer
from benchmarks.rates import rates
from benchmarks.scenes.scene import DATA
from benchmarks.sets import Part, Setup, Trial
from benchmarks.sets.clutter import data_set
from benchmarks.sets.form import evenly

LEFT, RIGHT, ELSEWHERE = (0, 0, 40, 40), (100, 0, 140, 40), (300, 300, 340, 340)
PAIR = [Part("nut", LEFT), Part("bolt", RIGHT)]
MEASURES = "guess", "right", "wrong", "named", "miscounted", "unscored names", FALSE_NAMES

needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="needs the public data sets")


def said(label, box=None, *, is_named=True):
    return replace(answer(label, 1.0, 0, 1, is_named), box=box)


def percents(parts, results, **fields):
    marks = marks_of(Setup("", [], [], finds=True), Trial([], parts, **fields), results)
    found = rates("", [(None, each) for each in marks], dict.fromkeys(MEASURES))
    return {rate.measure: 100 * rate.percent.value for rate in found if rate.percent.value}


def test_names_on_their_parts_are_right():
    results = [said("bolt", (105, 5, 150, 45)), said("nut", LEFT)]
    assert percents(PAIR, results) == {"guess": 100, "right": 100}


def test_swapped_names_are_wrong_though_the_count_holds():
    assert percents(PAIR, [said("bolt", LEFT), said("nut", RIGHT)]) == {"wrong": 100}


@pytest.mark.parametrize(
    "box", [ELSEWHERE, None, (25, 0, 65, 40), (-200, -200, 240, 240), (18, 18, 22, 22)]
)
def test_a_name_beside_around_or_on_a_speck_of_its_part_is_wrong(box):
    assert percents(PAIR[:1], [said("nut", box)]) == {"wrong": 100}


def test_a_part_takes_one_name_and_wrong_ones_can_outnumber_the_parts():
    results = [said("nut", LEFT), said("nut", (2, 2, 42, 42)), said("nut", ELSEWHERE)]
    expected = {"guess": 100, "right": 100, "wrong": 200, "miscounted": 200}
    assert percents(PAIR[:1], results) == expected


def test_a_guess_is_no_name():
    results = [said("nut", LEFT, is_named=False), said("bolt", ELSEWHERE, is_named=False)]
    assert percents(PAIR, results) == {"guess": 50, "miscounted": 100}


def test_where_parts_lack_boxes_only_names_off_every_box_go_unscored():
    results = [said("nut", LEFT), said("nut", LEFT), said("nut", RIGHT), said("nut", ELSEWHERE)]
    found = percents(PAIR, results, has_unboxed=True)
    assert (found["right"], found["wrong"], found["unscored names"]) == (50, 100, 50)


def test_a_named_stranger_is_counted_apart_and_a_taught_part_not_at_all():
    parts = [PAIR[0], Part("bolt", RIGHT, is_stranger=True), Part("nut", ELSEWHERE, is_taught=True)]
    found = percents(parts, [said("nut", RIGHT), said("nut", ELSEWHERE)])
    assert found == {"named": 100, "miscounted": 100}


def test_names_in_a_frame_that_lacks_the_object_have_a_poisson_interval():
    setup, empty = Setup("", [], [], finds=True), Trial([], [])
    frames = [[said("nut", LEFT)] * 3, *[[said("nut", LEFT, is_named=False)]] * 99]
    marks = [(None, each) for results in frames for each in marks_of(setup, empty, results)]
    (rate,) = rates("absent", marks, {FALSE_NAMES: 1})
    assert list(vars(rate.percent).values()) == pytest.approx([0.03, 0.00619, 0.0877], rel=0.001)
    assert rate.met is False


@pytest.mark.parametrize(
    ("part", "inspect", "expected"),
    [
        (Part("nut"), False, {"guess": True, "right": True, "wrong": False}),
        (Part("bolt"), False, {"guess": False, "right": False, "wrong": True}),
        (Part("bolt", is_stranger=True), False, {"named": True}),
        (Part("nut"), True, {"pass": True}),
        (Part("nut", is_faulty=True), True, {"caught": False}),
    ],
)
def test_the_marks_of_a_part_shown_alone(part, inspect, expected):
    setup = Setup("", [], [], options={"inspect": inspect})
    assert marks_of(setup, Trial([], [part]), [said("nut")]) == [expected]


def test_an_even_sample_spans_the_list_and_never_repeats():
    assert evenly(range(12), 3) == [2, 6, 10]
    assert evenly(range(3), 5) == [0, 1, 2]


def test_every_set_has_a_benchmark():
    assert set(showing.QUICK) < set(sets.NAMES) <= {*photos.PARTS, *clutter.PARTS}


@needs_data
@pytest.mark.parametrize("name", sets.NAMES)
def test_no_trial_is_an_enrolled_photo_and_strangers_are_those_not_enrolled(name):
    for setup in sets.load(name):
        labels = {getattr(source, "label", None) or source.stem for source in setup.sources}
        images = (getattr(source, "image", None) for source in setup.sources)
        taught = {image.read_bytes() for image in images if hasattr(image, "read_bytes")}
        assert labels
        assert setup.trials
        for trial in setup.trials:
            assert not taught & {file.read_bytes() for file in trial.files}
            assert all(part.is_stranger == (part.label not in labels) for part in trial.parts)


@needs_data
def test_true_poses_score_in_full_in_clutter_and_a_bricks_name_is_wrong(monkeypatch):
    def truthful(setup, model, trial, **options):
        (shot,) = (shot for shot in data_set().shots if shot.path == trial.files[0])
        results = [
            replace(said(f"obj_{number:06}"), world_from_object=shot.truths[number][0])
            for number in shot.targets
        ]
        # This label ends as that of LM-O's object 6 does.
        brick = replace(said("30136"), world_from_object=shot.truths[6][0])
        return [brick, *results[1:]] if setup.name == "mixed" else results

    monkeypatch.setattr(Setup, "enroll", lambda _: None)
    monkeypatch.setattr(Setup, "show", truthful)
    args = command.parse(["--episodes=1"])
    found = {rate.measure: rate for rate in clutter.mixed(args)}
    missed = 1 / found["right"].count
    assert [found[each].target for each in ("MSSD", "MSPD", "right", "wrong")] == [97, 97, 97, 1]
    assert found["MSSD"].percent.value == pytest.approx(1 - missed)
    assert found["wrong"].percent.value == pytest.approx(missed)
    assert not any(rate.met for rate in found.values())


@needs_data
def test_recorded_runs_are_compared_trial_by_trial(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(Setup, "enroll", lambda _: None)
    for run, label, count in ("a", "Arduino_Nano", 4), ("b", "Raspberry_Pi_3", 12):
        monkeypatch.setattr(Setup, "show", lambda *_, label=label, **__: [said(label)])
        options = ["--quick", f"--episodes={count}", f"--record={tmp_path / run}"]
        command.main(["sorting/circuit-boards", *options])
    assert "|right|≥ 80|33.3 (6.1–79.2) of 3, **short**|" in capsys.readouterr().out
    first = json.loads((tmp_path / "a/sorting-circuit-boards.jsonl").read_text().splitlines()[0])
    assert first["files"][0].startswith("sets/sorting/circuit-boards/test/Arduino_Nano/")
    assert first["truth"][0]["label"] == first["results"][0]["label"] == "Arduino_Nano"

    records.main([str(tmp_path / "a"), str(tmp_path / "b")])
    printed = capsys.readouterr().out
    assert "|sorting/circuit-boards|4|8|4|4|" in printed
    assert "right 1 → 1 (+1 −1)" in printed
    assert "Other verdicts" not in records.compared(tmp_path / "a", tmp_path / "a")
