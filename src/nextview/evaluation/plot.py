"""One picture of an evaluation."""

from __future__ import annotations

import os
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator

from nextview.errors import OptionError
from nextview.outputs import PLOT, PLOT_MARK

if TYPE_CHECKING:
    from nextview.evaluation.fault_findings import FaultFindings
    from nextview.evaluation.findings import Findings
    from nextview.evaluation.scores import Estimate

_BLUE, _GRAY, _RED, _AMBER = "#0072b2", "#7f7f7f", "#d55e00", "#e69f00"
_VERDICTS = {
    "right": "#009e73",
    "wrong": _RED,
    "ambiguous": _AMBER,
    "unknown": _BLUE,
    "undecided": "#cccccc",
}
_STYLE = {
    "text.parse_math": False,  # Labels are text, dollar signs and all.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "legend.frameon": False,
}
_PAIRS = 8
_METADATA = {
    "png": {"Software": PLOT_MARK},
    "svg": {"Creator": PLOT_MARK},
    "pdf": {"Creator": PLOT_MARK},
}


def plot_evaluation(evaluation: Findings, path: str | os.PathLike[str]) -> None:
    with _saved(path, 8, evaluation.warnings) as figure:
        panels = (_accuracy, _verdicts, _confusions, _reliability)
        for draw, axes in zip(panels, figure.subplots(2, 2).flat, strict=True):
            draw(axes, evaluation)


def plot_faults(found: FaultFindings, path: str | os.PathLike[str]) -> None:
    """A dot for each part, at its score."""
    with _saved(path, 4.5, found.warnings) as figure:
        axes, rng, ticks = figure.subplots(), np.random.default_rng(0), []
        kinds = ("good", found.good, _BLUE), ("faulty", found.faulty, _RED)
        for row, (name, parts, color) in enumerate(kinds):
            for passed, marker in (True, "o"), (False, "x"):
                scores = [p.score for p in parts if p.passed == passed and p.score is not None]
                heights = row + rng.uniform(-0.3, 0.3, len(scores))
                axes.plot(scores, heights, marker, color=color, alpha=0.7)
            ticks.append(f"{name}\n{sum(p.passed for p in parts)} of {len(parts)} passed")
        axes.axvline(found.limit, color="black", label=f"the limit, {found.limit:g}")
        if best := found.best:
            axes.axvline(best.limit, color=_GRAY, ls="--", label=f"the best limit, {best.limit:g}")
        axes.set(xscale="log", xlabel="anomaly score (● passed, × did not)", ylim=(1.5, -0.7))
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 1.2, 1.5, 2, 3, 4, 5, 6, 8)))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
        axes.set_yticks([0, 1], ticks)
        axes.set_title(f"Good and faulty parts: AUROC {found.auroc:.3f}")
        axes.legend(loc="upper right")


@contextmanager
def _saved(
    path: str | os.PathLike[str], height: float, warnings: Sequence[str]
) -> Iterator[Figure]:
    """A figure that is then saved in the format that the file's suffix names."""
    with mpl.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(11, height), layout="constrained")
        yield figure
        if warnings:
            lines = (textwrap.fill(warning, 150) for warning in warnings)
            figure.suptitle("\n".join(lines), x=0.01, ha="left", size=9, color=_RED)
        form = Path(path).suffix.lower()[1:]
        if form not in figure.canvas.get_supported_filetypes():
            raise OptionError(f"{path}: this is no format to draw in. Name a .png, .svg or .pdf.")
        with PLOT.writing(Path(path)) as draft:
            figure.savefig(draft, format=form, dpi=120, metadata=_METADATA.get(form))


def _accuracy(axes: Axes, evaluation: Findings) -> None:
    axes.set_title("Best guess right, by views taken")
    if not evaluation.planned_accuracy:
        return _say(axes, "Needs photos of enrolled objects at known angles")
    for name, curve, color in (
        ("random", evaluation.random_accuracy, _GRAY),
        ("planned", evaluation.planned_accuracy, _BLUE),
    ):
        views, (value, low, high) = np.arange(1, len(curve) + 1), _percentages(curve)
        axes.plot(views, value, "o-", color=color, label=name)
        axes.fill_between(views, low, high, color=color, alpha=0.15, linewidth=0)
    axes.set(xlabel="views", ylabel="% of episodes, with 95% interval", xticks=views)
    axes.legend(loc="lower right", reverse=True)


def _verdicts(axes: Axes, evaluation: Findings) -> None:
    axes.set_title("How episodes ended")
    names = ("planned", "random", "recorded", "strangers")
    parts = {name: scores for name in names if (scores := getattr(evaluation, name))}
    ticks = [f"{name}\n{scores.views.value:.2f} views" for name, scores in parts.items()]
    left = np.zeros(len(parts))
    for verdict, color in _VERDICTS.items():
        widths = _percentages([getattr(scores, verdict) for scores in parts.values()])[0]
        if widths.any():
            bars = axes.barh(ticks, widths, 0.6, left, color=color, label=verdict)
            labels = [f"{width:.1f}" if width >= 8 else "" for width in widths]
            axes.bar_label(bars, labels, label_type="center", color="white")
        left += widths
    axes.set(xlim=(0, 100), ylim=(len(parts) - 0.5, -1), xlabel="% of episodes")
    axes.legend(ncols=5, loc="upper left", columnspacing=0.8, handlelength=1, borderaxespad=0.2)


def _confusions(axes: Axes, evaluation: Findings) -> None:
    pairs, total = evaluation.confusions[:_PAIRS], len(evaluation.confusions)
    axes.set_title("Confused pairs" + (f": {_PAIRS} of {total}" if total > _PAIRS else ""))
    if not pairs:
        return _say(axes, "None")
    rows, wrong = np.arange(len(pairs)), [pair.wrong for pair in pairs]
    axes.barh(rows, wrong, 0.6, color=_RED, label="wrong")
    axes.barh(rows, [pair.ambiguous for pair in pairs], 0.6, wrong, color=_AMBER, label="ambiguous")
    axes.set_yticks(rows, [f"{_short(pair.shown)} → {_short(pair.taken_for)}" for pair in pairs])
    longest = max(pair.wrong + pair.ambiguous for pair in pairs)
    axes.set(xlabel="episodes", xlim=(0, 1.4 * longest), ylim=(max(len(pairs), 4) - 0.5, -0.5))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(loc="lower right")


def _reliability(axes: Axes, evaluation: Findings) -> None:
    axes.set_title("Reliability: below the line is too sure")
    if not evaluation.reliability:
        return _say(axes, "Needs photos of enrolled objects")
    claimed = [100 * each.claimed for each in evaluation.reliability]
    value, low, high = _percentages([each.right for each in evaluation.reliability])
    axes.plot([0, 100], [0, 100], "--", color=_GRAY, linewidth=1)
    axes.errorbar(claimed, value, [value - low, high - value], fmt="o", color=_BLUE, capsize=3)
    axes.set(xlabel="claimed probability, %", ylabel="best guess right, %")


def _percentages(estimates: Sequence[Estimate]) -> np.ndarray:
    return 100 * np.array([(each.value, each.low, each.high) for each in estimates]).T


def _say(axes: Axes, text: str) -> None:
    axes.text(0.5, 0.5, text, ha="center", color=_GRAY, transform=axes.transAxes)
    axes.set_axis_off()


def _short(label: str, most: int = 20) -> str:
    """Look-alikes often differ at the end of their labels, so the middle goes."""
    return label if len(label) <= most else f"{label[: most // 2 - 1]}…{label[-most // 2 :]}"
