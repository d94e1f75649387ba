from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
import trimesh

import nextview
from nextview.cli.cluster import working_on
from nextview.features.choice import features_for
from nextview.render.parts import random_part
from tests.command_line import facts, photograph, run

distributed = pytest.importorskip("distributed")


def tasks_done(cluster):
    return sum(
        sum(prefix.state_counts.values()) for prefix in cluster.scheduler.task_prefixes.values()
    )


def test_a_cluster_gives_the_same_results(tmp_path, monkeypatch):
    for seed in range(4):
        photograph(tmp_path / ("photos" if seed else "more") / f"part{seed}", seed)
        photograph(tmp_path / "test" / f"part{seed}", seed, range(10, 360, 60))
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        monkeypatch.chdir(tmp_path)  # After the workers have started somewhere else.
        there = "--scheduler", cluster.scheduler_address
        evaluations = []
        for model, where in (("here.nextview", ()), ("there.nextview", there)):
            for command in (
                ("enroll", "photos", "-o", model),
                ("add", model, "more"),
                ("evaluate", "here.nextview", "test", "--episodes", 4),
            ):
                before = tasks_done(cluster)
                answer = facts(*command, *where)
                assert (tasks_done(cluster) > before) == bool(where)
            evaluations.append(answer)
        refused = run(
            "enroll", "test/part0", "-o", "a.nextview", "--background", "gone", *there, status=2
        )
    assert "gone" in refused.stderr
    assert evaluations[0] == evaluations[1]
    local, remote = (
        nextview.load(f"{name}.nextview").objects.stored() for name in ("here", "there")
    )
    np.testing.assert_equal(remote, local)


def test_a_cluster_enrolls_meshes_and_runs_the_network(tmp_path):
    part = random_part(0)
    trimesh.Trimesh(part.vertices, part.triangles).export(stl := tmp_path / "part.stl")
    photos = photograph(tmp_path / "photos" / "other", 1, range(0, 360, 90)).parent
    few = replace(features_for("dinov2"), trials=4)

    def enrolled():
        with patch("nextview.model.model.features_for", return_value=few):
            model = nextview.enroll([stl, photos], features="dinov2", faces="modeled")
        mesh = next(face for face in model.faces if face.label == "part")
        return model.gallery.embeddings[0].points, mesh.solid.shape.vertices

    # With one thread in all, joblib would do the work here.
    with (
        distributed.LocalCluster(
            n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        working_on(cluster.scheduler_address),
    ):
        remote = enrolled()
        assert tasks_done(cluster)
    for there, here in zip(remote, enrolled(), strict=True):
        np.testing.assert_allclose(there, here, atol=1e-3)
