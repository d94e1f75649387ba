"""Each real trial as a line of JSON, and how two recorded runs differ.

python -m benchmarks.records BEFORE AFTER
"""

from __future__ import annotations

import argparse
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import tables
from benchmarks.marking import marks_of
from benchmarks.rates import Marks, Tally
from benchmarks.sets import Setup, Trial
from nextview import Result

Line = dict[str, Any]


class Shown(NamedTuple):
    setup: Setup
    trial: Trial
    results: Sequence[Result]
    seconds: float
    """Of the processor."""

    @property
    def marks(self) -> list[Marks]:
        return marks_of(self.setup, self.trial, self.results)


def recorded(scene: str, shown: Iterable[Shown], folder: Path) -> Iterator[Shown]:
    """Passes the trials on. Each is written at once, so a run that is stopped keeps them."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / f"{scene.replace('/', '-')}.jsonl").open("w", encoding="utf-8") as file:
        for each in shown:
            print(json.dumps(_line(scene, each)), file=file, flush=True)
            yield each


def _line(scene: str, shown: Shown) -> Line:
    counts = Counter[str]()
    for marks in shown.marks:
        counts.update({k: v.count if isinstance(v, Tally) else int(v) for k, v in marks.items()})
    return {
        "scene": scene,
        "model": shown.setup.name,
        "files": shown.trial.names,
        "truth": [asdict(part) for part in shown.trial.parts],
        "marks": counts,
        "seconds": round(shown.seconds, 3),
        "results": [result.to_dict() for result in shown.results],
    }


def read(folder: Path) -> dict[tuple[str, ...], Line]:
    """By scene, model and files."""
    texts = (path.read_text("utf-8") for path in sorted(folder.glob("*.jsonl")))
    lines = (json.loads(line) for text in texts for line in text.splitlines())
    return {(line["scene"], line["model"], *line["files"]): line for line in lines}


def compared(before: Path, after: Path) -> str:
    """As Markdown. Only trials that both runs had are compared."""
    old, new = read(before), read(after)
    summary, changes = [], []
    for scene in dict.fromkeys(key[0] for key in old | new):
        keys = [key for key in old | new if key[0] == scene]
        pairs = [(old[key], new[key]) for key in keys if key in old and key in new]
        changed = [(a, b) for a, b in pairs if (_said(a), a["marks"]) != (_said(b), b["marks"])]
        unequal = sum(a["results"] != b["results"] for a, b in pairs)
        counts = len(pairs), len(keys) - len(pairs), len(changed), unequal
        seconds = (f"{sum(pair[side]['seconds'] for pair in pairs):.0f}" for side in (0, 1))
        summary.append([scene, *counts, _moves(pairs), " → ".join(seconds)])
        changes += [
            [scene, a["model"], a["files"][0], _said(a), _said(b), _moves([(a, b)])]
            for a, b in changed
        ]
    header = ["Scene", "In both", "In one", "Other verdict", "Other numbers", "Marks", "Seconds"]
    return tables.table("Trials", header, summary) + tables.table(
        "Other verdicts", ["Scene", "Model", "Photo", "Before", "After", "Marks"], changes
    )


def _said(line: Line) -> str:
    said = Counter(f"{result['status']} {result['best_guess']}" for result in line["results"])
    counted = (words if n == 1 else f"{n} × {words}" for words, n in sorted(said.items()))
    return ", ".join(counted) or tables.NOTHING


def _moves(pairs: Sequence[tuple[Line, Line]]) -> str:
    """Each measure that moved, with its gains and losses apart, since they may cancel."""
    moves = []
    for measure in dict.fromkeys(key for pair in pairs for line in pair for key in line["marks"]):
        old, new = ([pair[side]["marks"].get(measure, 0) for pair in pairs] for side in (0, 1))
        up = sum(max(b - a, 0) for a, b in zip(old, new, strict=True))
        if old != new:
            moves.append(f"{measure} {sum(old)} → {sum(new)} (+{up} −{up + sum(old) - sum(new)})")
    return "; ".join(moves) or tables.NOTHING


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.records", description="Compare two runs, trial by trial."
    )
    for name in "before", "after":
        parser.add_argument(name, type=Path, help="a folder that --record wrote")
    args = parser.parse_args(argv)
    for folder in args.before, args.after:
        if not any(folder.glob("*.jsonl")):
            parser.error(f"{folder} has no records. Write some with --record.")
    print(compared(args.before, args.after), end="")


if __name__ == "__main__":
    main()
