"""Measure nextview and its peers, and print each figure beside its target as Markdown."""

from __future__ import annotations

import argparse
import sys
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from benchmarks import (
    cameras,
    features,
    figures,
    photos,
    risk,
    robot,
    scene_section,
    scenes,
    segmentation,
    several,
)
from benchmarks.accuracy import NotRun
from benchmarks.speed import section as speed
from benchmarks.speed.timing import one_thread

PARTS: dict[str, Callable[[argparse.Namespace], Iterable[object]]] = {
    **{name: partial(scene_section.measure, name) for name in scenes.names()},
    **photos.PARTS,
    **several.PARTS,
    **robot.PARTS,
    **speed.PARTS,
    "risk": risk.measure,
    "features": features.measure,
    "segmentation": segmentation.measure,
    "cameras": cameras.measure,
}
SECTIONS = {
    "photos": [*photos.PARTS, *several.PARTS],
    "robot": list(robot.PARTS),
    "accuracy": scenes.names(),
    "uneven": ["uneven-lamp", "uneven-steps"],
    "speed": list(speed.PARTS),
}


def parse(argv: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add, known = parser.add_argument, [*SECTIONS, *PARTS]
    add("parts", nargs="*", metavar="part", help=f"default: all; any of {', '.join(known)}")
    add("--json", type=Path, metavar="FILE", help="also write the figures here, after each part")
    add("--show", type=Path, nargs="+", metavar="FILE", help="print saved figures; measure nothing")
    add("--plot", type=Path, metavar="PNG", help="draw the risk section's reliability here")
    add("--episodes", type=_positive, help="default: 1000, or 5000 for a wrong target up to 0.5%%")
    add("--seed", type=int, default=0, help="of the episodes")
    add("--objects", type=_positive, default=10_000, help="in the speed section's largest model")
    add = parser.add_argument_group("scenes").add_argument
    add("--split", choices=["tune", "held-out"], help="show only these objects; all stay enrolled")
    add("--peers", action=argparse.BooleanOptionalAction, default=True, help="Paper, DINO, LINE-2D")
    add("--dino-episodes", type=int, default=60, help="DINO is slow; 0 leaves it out")
    add("--planner", choices=["entropy", "random"])
    add("--fusion", choices=["grid", "particles"])
    add("--risk", type=float)
    add("--quick", action="store_true", help="stop at the verdict, unless a pose target is set")
    add("--failures", action="store_true", help="list the episodes that did not end well")
    args = parser.parse_args(argv)
    if unknown := set(args.parts) - set(known):
        parser.error(f"no part {', '.join(unknown)}. Choose from {', '.join(known)}.")
    if args.show and args.parts:
        parser.error("--show measures nothing. Leave out the parts.")
    if args.objects < 100:
        parser.error("give --objects 100 or more.")
    return args


def measure(args: argparse.Namespace) -> list[object]:
    found: list[object] = []
    for name in (part for each in args.parts or PARTS for part in SECTIONS.get(each, [each])):
        start = time.perf_counter()
        try:
            with one_thread():
                found.extend(PARTS[name](args))
        except scenes.MissingDataError as error:
            found.append(NotRun(name, str(error)))
        print(f"{name}: {time.perf_counter() - start:.0f} s", file=sys.stderr, flush=True)
        if args.json:
            figures.write(found, args.json)
    return found


def main(argv: list[str] | None = None) -> None:
    args = parse(argv)
    found = [f for path in args.show for f in figures.read(path)] if args.show else measure(args)
    print(figures.markdown(found), end="")
    if args.plot:
        bins = figures.of_kind(found, risk.Bin) or sys.exit("--plot needs the risk section.")
        risk.plot(bins, args.plot)


def _positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("give 1 or more")
    return int(text)


if __name__ == "__main__":
    main()
