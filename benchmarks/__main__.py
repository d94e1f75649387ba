"""Measure nextview and its peers, and print each figure beside its target as Markdown."""

from __future__ import annotations

import argparse
import json
import sys
import time
from dataclasses import asdict
from pathlib import Path

from threadpoolctl import threadpool_limits

import nextview
from benchmarks import accuracy, peers, scenes, tables
from benchmarks.accuracy import COMPARED_VIEWS, Check, Row


def parse(argv: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("scenes", nargs="*", metavar="scene", help=f"default: all of {', '.join(scenes.names())}")
    add("--episodes", type=_positive, help="default: 1000, or 5000 for a wrong target up to 0.5%%")
    add("--split", choices=["tune", "held-out"], help="show only these objects; all stay enrolled")
    add("--seed", type=int, default=0, help="of the episodes")
    add("--peers", action="store_true", help="also run Paper and DINO")
    add("--dino-episodes", type=int, default=200, help="DINO is slow; 0 leaves it out")
    add("--planner", choices=["entropy", "random"])
    add("--fusion", choices=["grid", "particles"])
    add("--risk", type=float)
    add("--quick", action="store_true", help="stop at the verdict; no figures after three views")
    add("--failures", action="store_true", help="list the episodes that did not end well")
    add("--json", type=Path, metavar="FILE", help="also write the figures here")
    args = parser.parse_args(argv)
    if unknown := set(args.scenes) - set(scenes.names()):
        parser.error(f"no scene {', '.join(unknown)}. Choose from {', '.join(scenes.names())}.")
    return args


def measure_scene(scene: scenes.Scene, args: argparse.Namespace) -> tuple[list[Row], str]:
    """The scene's rows, and its failures if they were asked for."""
    count = args.episodes or accuracy.default_count(scene.targets)
    episodes = scene.episodes(count, args.seed, args.split)
    parts = [args.split] if args.split else ["all", "held-out"]
    at_least = 1 if args.quick else COMPARED_VIEWS
    chosen = {"planner": args.planner, "fusion": args.fusion, "risk": args.risk}
    options = {name: value for name, value in chosen.items() if value is not None}

    sources, start = scene.sources(), time.perf_counter()
    model = nextview.enroll(sources, **scene.enroll_options)
    _say(f"{scene.name}: enrolled in {time.perf_counter() - start:.1f} s; {count} episodes")
    with threadpool_limits(1):
        planned = accuracy.run(accuracy.product(model, scene, **options), episodes, at_least)
        random = None
        if scene.targets.planned_ratio is not None and args.planner != "random":
            system = accuracy.product(model, scene, **{**options, "planner": "random"})
            random = accuracy.run(system, episodes, at_least=1)
        rows = accuracy.rows(scene, "nextview", planned, parts, random)
        if random:
            rows += accuracy.rows(scene, "nextview, random", random, parts[:1])
        if args.peers:
            rows += peers.measure(scene, episodes, parts[0], at_least, args.dino_episodes, _say)
    failed = accuracy.failures(planned.outcomes) if args.failures else []
    return rows, tables.failures(scene.name, failed)


def accuracy_section(args: argparse.Namespace) -> tuple[str, dict[str, object]]:
    rows: list[Row] = []
    checks: list[Check] = []
    failures, skipped = "", []
    for name in args.scenes or scenes.names():
        try:
            scene = scenes.get(name)
            found, failed = measure_scene(scene, args)
        except scenes.MissingDataError as error:
            skipped.append((name, str(error)))
            continue
        rows, failures = rows + found, failures + failed
        for row in found:
            checks += accuracy.checks(row, scene.targets) if row.system == "nextview" else []
    text = failures + tables.verdicts(rows) + tables.strangers(rows)
    text += tables.after_three_views(rows) + tables.targets(checks)
    text += tables.table("Not run", ["Scene", "Why"], skipped)
    figures = {"rows": [*map(asdict, rows)], "targets": [*map(asdict, checks)], "not_run": skipped}
    return text, figures


SECTIONS = {"accuracy": accuracy_section}
"""Each takes the arguments, and gives Markdown and the same figures for JSON."""


def main(argv: list[str] | None = None) -> None:
    args = parse(argv)
    figures = {}
    for name, section in SECTIONS.items():
        text, figures[name] = section(args)
        print(text, end="", flush=True)
    if args.json:
        args.json.write_text(json.dumps(figures, indent=1))


def _positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("give 1 or more")
    return int(text)


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


if __name__ == "__main__":
    main()
