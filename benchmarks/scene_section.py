"""One scene of the accuracy section: nextview, its targets and its peers."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator

from benchmarks import accuracy, peers, scenes, tables
from benchmarks.accuracy import COMPARED_EPISODES, COMPARED_VIEWS, Check, Row


def measure(name: str, args: Namespace) -> Iterator[Row | Check]:
    scene = scenes.get(name)
    count = args.episodes or scene.count or accuracy.default_count(scene.targets)
    episodes = scene.episodes(count, args.seed, args.split)
    parts = [args.split] if args.split else ["all", "held-out"]
    chosen = {"planner": args.planner, "fusion": args.fusion, "risk": args.risk}
    options = {option: value for option, value in chosen.items() if value is not None}

    model = accuracy.enroll(scene)
    compared = scene.targets.pose_p90 is not None or (name in peers.SCENES and not args.quick)
    at_least = COMPARED_VIEWS if compared else 1
    planned = accuracy.run(accuracy.product(model, scene, **options), episodes, at_least)
    random = None
    if scene.targets.planned_ratio is not None and args.planner != "random":
        system = accuracy.product(model, scene, **{**options, "planner": "random"})
        random = accuracy.run(system, episodes, at_least=1)
    for row in accuracy.rows(scene, "nextview", planned, parts, random):
        yield row
        yield from accuracy.checks(row, scene.targets)
    if random:
        yield from accuracy.rows(scene, "nextview, random", random, parts[:1])
    if args.peers and name in peers.SCENES:
        yield from peers.paper_rows(scene, episodes[:COMPARED_EPISODES], parts[0])
        known = [episode for episode in episodes if not episode.stranger][: args.dino_episodes]
        if known and name != "strangers":
            missing = accuracy.NotRun(f"{name}, DINO", "It needs torch and transformers.")
            yield from peers.dino_rows(scene, known, parts[0]) or [missing]
    if args.failures:
        print(tables.failures(name, accuracy.failures(planned.outcomes)), end="")
