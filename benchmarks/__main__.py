"""Measure nextview and its peers, and print each figure beside its target as Markdown."""

from __future__ import annotations

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from benchmarks import figures, parts, risk
from benchmarks.parts import PARTS, SECTIONS
from benchmarks.showing import QUICK


def parse(argv: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add, known = parser.add_argument, [*SECTIONS, *PARTS]
    add("parts", nargs="*", metavar="part", help=f"default: all; any of {', '.join(known)}")
    add("--json", type=Path, metavar="FILE", help="also write the figures here, after each part")
    add("--show", type=Path, nargs="+", metavar="FILE", help="print saved figures; measure nothing")
    add("--plot", type=Path, metavar="PNG", help="draw the risk section's reliability here")
    add("--jobs", type=_positive, default=1, help="parts at once; more make timings noisier")
    add("--episodes", type=_positive, help="default: each scene's own, from 6 to 5000")
    add(
        "--quick",
        action="store_true",
        help="a few trials of each real scene, and by default only those that fit in ten minutes; "
        "on a turntable, stop at the verdict unless a pose target is set",
    )
    add("--seed", type=int, default=0, help="of the episodes")
    add("--objects", type=_positive, default=10_000, help="in the speed section's largest model")
    add = parser.add_argument_group("scenes").add_argument
    add("--split", choices=["tune", "held-out"], help="show only these objects; all stay enrolled")
    add("--peers", action=argparse.BooleanOptionalAction, help="on, except with --quick")
    add("--dino-episodes", type=int, default=60, help="DINO is slow; 0 leaves it out")
    add("--planner", choices=["entropy", "random"])
    add("--fusion", choices=["grid", "particles"])
    add("--risk", type=float)
    add("--record", type=Path, metavar="FOLDER", help="write each real trial here, as JSON lines")
    add("--failures", action="store_true", help="list the episodes that did not end well")
    args = parser.parse_args(argv)
    if unknown := set(args.parts) - set(known):
        parser.error(f"no part {', '.join(unknown)}. Choose from {', '.join(known)}.")
    if args.show and args.parts:
        parser.error("--show measures nothing. Leave out the parts.")
    if args.objects < 100:
        parser.error("give --objects 100 or more.")
    args.peers = not args.quick if args.peers is None else args.peers
    return args


def measure(args: argparse.Namespace) -> list[object]:
    asked = args.parts or (QUICK if args.quick else PARTS)
    names = [part for each in asked for part in SECTIONS.get(each, [each])]
    found: list[object] = []
    with ProcessPoolExecutor(args.jobs, get_context("spawn")) as pool:
        for own in (pool.map if args.jobs > 1 else map)(partial(parts.measure, args=args), names):
            found += own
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
