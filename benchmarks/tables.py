"""The results as Markdown."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

from benchmarks.accuracy import Check, NotRun, Row
from nextview.evaluation.scores import Estimate, Outcome, PoseError

NOTHING = "–"


def table(title: str, header: Sequence[str], lines: Iterable[Sequence[object]]) -> str:
    """Empty if there are no lines."""
    body = ["|" + "|".join(map(str, line)) + "|" for line in lines]
    head = [f"### {title}", "", "|" + "|".join(header) + "|", "|" + "---|" * len(header)]
    return "\n".join([*head, *body, "", ""]) if body else ""


def verdicts(rows: Sequence[Row]) -> str:
    return table(
        "Verdicts on enrolled objects (%, with 95% intervals)",
        [*_WHO, "Episodes", "Right", "Wrong", "Unknown", "Ambiguous", "Views", "ms a view"],
        (
            [
                *_who(row),
                scores.episodes,
                *map(percent, (scores.right, scores.wrong, scores.unknown, scores.ambiguous)),
                estimate(scores.views, 1, 2),
                f"{row.ms_a_view:.2f}",
            ]
            for row in rows
            if (scores := row.known)
        ),
    )


def strangers(rows: Sequence[Row]) -> str:
    return table(
        "Verdicts on strangers (%)",
        [*_WHO, "Episodes", "Named", "Unknown", "Ambiguous", "Views"],
        (
            [
                *_who(row),
                scores.episodes,
                *map(percent, (scores.wrong, scores.unknown, scores.ambiguous)),
                estimate(scores.views, 1, 2),
            ]
            for row in rows
            if (scores := row.strangers)
        ),
    )


def after_three_views(rows: Sequence[Row]) -> str:
    header = ["Accuracy %", "Pose, median / P90", "Up to symmetry", "Interval covers %", "Face %"]
    return table(
        "After three views",
        [*_WHO, *header, "ms a view"],
        (
            [
                *_who(row),
                percent(row.accuracy),
                pose(row.pose),
                pose(row.pose_up_to_symmetry),
                percent(row.coverage),
                percent(row.face),
                f"{row.ms_a_view:.2f}",
            ]
            for row in rows
            if row.accuracy
        ),
    )


def targets(checks: Sequence[Check]) -> str:
    parts = list(dict.fromkeys(check.part for check in checks))
    cells: dict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
    for check in checks:
        cell = f"{check.value:.2f} {verdict(check.met)}"
        cells[check.scene, check.measure, check.target][check.part] = cell
    return table(
        "Targets",
        ["Scene", "Measure", "Target", *(part.capitalize() for part in parts)],
        ([*key, *(found.get(part, NOTHING) for part in parts)] for key, found in cells.items()),
    )


def failures(scene: str, failed: Sequence[tuple[int, Outcome]]) -> str:
    return table(
        f"Failed episodes of {scene}",
        ["Episode", "Shown", "Status", "Best guess", "P", "Pose error", "Frames", "Reason"],
        (
            [
                number,
                outcome.label + " (stranger)" * outcome.stranger,
                outcome.verdict.status,
                outcome.verdict.best_guess,
                f"{outcome.verdict.probability:.4f}",
                f"{outcome.pose_error(outcome.views):.0f}°",
                " ".join(result.frame for result in outcome.results[: outcome.views]),
                outcome.verdict.reason,
            ]
            for number, outcome in failed
        ),
    )


def not_run(parts: Sequence[NotRun]) -> str:
    return table("Not run", ["Part", "Why"], ([each.part, each.why] for each in parts))


_WHO = ("Scene", "System", "Objects")


def _who(row: Row) -> tuple[str, str, str]:
    return row.scene, row.system, row.part


def verdict(met: bool | None) -> str:
    return {True: "met", False: "**short**", None: NOTHING}[met]


def percent(rate: Estimate | None) -> str:
    if rate is None:
        return NOTHING
    return estimate(rate, 100, 2 if 0 < min(rate.value, 1 - rate.value) < 0.01 else 1)


def estimate(measured: Estimate, scale: float, digits: int) -> str:
    value, low, high = (f"{scale * x:.{digits}f}" for x in vars(measured).values())
    return f"{value} ({low}–{high})"


def pose(error: PoseError | None) -> str:
    return f"{error.median:.1f}° / {error.p90:.1f}°" if error else NOTHING
