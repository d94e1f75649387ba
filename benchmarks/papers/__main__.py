"""Reproduce both papers' experiments, and write the tables and plots into docs/papers.md."""

from __future__ import annotations

import argparse
import sys
import time
from pathlib import Path

from benchmarks.papers import borotschnig, deinzer, pose
from benchmarks.papers.page import Page
from benchmarks.scenes import MissingDataError
from benchmarks.speed.timing import one_thread

EXPERIMENTS = {**borotschnig.EXPERIMENTS, **deinzer.EXPERIMENTS, **pose.EXPERIMENTS}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.papers", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"default: all of {', '.join(EXPERIMENTS)}")
    parser.add_argument("--docs", type=Path, default=Path(__file__).resolve().parents[2] / "docs")
    args = parser.parse_args()
    if unknown := set(args.names) - set(EXPERIMENTS):
        parser.error(f"no experiment {', '.join(unknown)}. Choose from {', '.join(EXPERIMENTS)}.")
    (args.docs / "img").mkdir(parents=True, exist_ok=True)
    for name in args.names or EXPERIMENTS:
        start = time.process_time()
        try:
            with one_thread():
                EXPERIMENTS[name](Page(args.docs))
        except MissingDataError as error:
            print(f"{name}: not run. {error}", file=sys.stderr)
        else:
            print(f"{name}: {time.process_time() - start:.0f} s of processor time", file=sys.stderr)


if __name__ == "__main__":
    main()
