"""The commands that try a model on labeled test photos."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import nextview
from nextview.cli import terminal
from nextview.cli.cluster import Scheduler, working_on
from nextview.cli.edit import anchored
from nextview.cli.options import (
    AsJson,
    Background,
    FullTurn,
    ModelPath,
    RecognizerOptions,
    SourcePaths,
    given,
    option,
)
from nextview.cli.terminal import counted
from nextview.errors import OptionError
from nextview.outputs import BOP_RESULTS, PLOT

if TYPE_CHECKING:
    from nextview.evaluation import Estimate, Evaluation, FaultEvaluation, PoseEvaluation, Scores

_MOST_PAIRS, _MOST_PHOTOS = 10, 5


def evaluate(
    model: ModelPath,
    sources: SourcePaths,
    tuning: RecognizerOptions,
    faulty: Annotated[
        list[str] | None,
        option("Photos of faulty parts, to inspect beside SOURCE's good ones.", metavar="SOURCE"),
    ] = None,
    episodes: Annotated[
        int | None, option("Shared among the objects. Default: 500.", metavar="N")
    ] = None,
    full_turn: FullTurn = False,
    plot: Annotated[Path | None, option("Save a .png, .svg or .pdf.", metavar="FILE")] = None,
    results: Annotated[
        Path | None, option("For a BOP data set: save its results file.", metavar="CSV")
    ] = None,
    jobs: Annotated[int | None, option("Workers. Default: all cores.", metavar="N")] = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Measure a model on test photos, recorded runs or a BOP data set."""
    from nextview.evaluation import FaultEvaluation, PoseEvaluation, is_bop

    of_poses = not faulty and len(sources) == 1 and is_bop(sources[0])
    if plot if of_poses else results:
        raise OptionError(
            "--results is for a BOP data set, and --plot for all others. Leave it out."
        )
    if results is not None:
        BOP_RESULTS.check_target(results)
    if plot is not None:
        if plot.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise OptionError(f"{plot}: this is no format to draw in. Name a .png, .svg or .pdf.")
        PLOT.check_target(plot)
    loaded = nextview.load(model)
    with working_on(scheduler) as threads, terminal.progress_bar("Replaying") as progress:
        if jobs is None and threads:
            jobs = max(threads, 2)  # One job would mean this process.
        options = tuning.keywords() | given(episodes=episodes, jobs=jobs)
        evaluation = nextview.evaluate(
            loaded,
            sources[0] if of_poses else anchored(sources, scheduler),
            faulty=anchored(faulty, scheduler) if faulty else None,
            full_turn=full_turn,
            progress=progress,
            **options,
        )
    if as_json:
        terminal.say_json(evaluation.to_dict())
    if isinstance(evaluation, PoseEvaluation):
        if not as_json:
            _say_recalls(evaluation)
        if results is not None:
            evaluation.save(results)
        return
    if not as_json:
        if isinstance(evaluation, FaultEvaluation):
            _say_faults(evaluation)
        else:
            _say_evaluation(evaluation)
    for warning in evaluation.warnings:
        terminal.warn(warning)
    if plot is not None:
        evaluation.plot(plot)
        terminal.note(f"Saved the plot as {plot}.")


def calibrate(
    model: ModelPath,
    sources: SourcePaths,
    output: Annotated[
        Path | None,
        option("Write here, and leave MODEL as it is.", "--output", "-o", metavar="FILE"),
    ] = None,
    background: Background = None,
    as_json: AsJson = False,
) -> None:
    """Refit a model's confidence and motion noise to labeled runs on your rig."""
    target = output or model
    with nextview.editing(model, target) as edited:
        refit = edited.calibrate(sources, background=background)
    if as_json:
        terminal.say_json({"model": str(target), **asdict(refit)})
        return
    seen = f"{counted(refit.frames, 'frame')} in {counted(refit.runs, 'run')}"
    terminal.say(f"Calibrated {target} on {seen}.")
    weight = refit.before.temperature / refit.after.temperature
    terminal.say(f"  weight of a frame: {weight:.2f} times what it was")
    if noise := refit.after.motion_noise:
        terminal.say(f"  motion noise: {noise[0]:.1f}° in azimuth, {noise[1]:.1f}° in elevation")
    else:
        terminal.say("  motion noise: too few moves to tell")
    if getattr(refit.after, "ruler", None):
        terminal.say("  size: the camera is fixed, so size now counts on this rig")


def _say_recalls(found: "PoseEvaluation") -> None:
    rates = {"MSSD": found.mssd, "MSPD": found.mspd, "right": found.right, "wrong": found.wrong}
    rows = [(name, _share(rate)) for name, rate in rates.items() if rate]
    terminal.say_table(("", "with 95% interval"), rows)


def _say_faults(found: "FaultEvaluation") -> None:
    header = (
        "--anomaly-limit",
        f"passed, of {len(found.good)} good",
        f"caught, of {len(found.faulty)} faulty",
    )
    rows = [(f"{found.limit:g}", _share(found.passed), _share(found.caught))]
    if best := found.best:
        rows.append((f"{best.limit:g} (best here)", _share(best.passed), _share(best.caught)))
    terminal.say_table(header, rows)
    terminal.say(f"In parentheses: 95% intervals. AUROC: {found.auroc:.3f}.")
    missed = [part.name for part in found.faulty if part.passed]
    refused = [part.name for part in found.good if not part.passed]
    for words, names in ("Faulty, but passed", missed), ("Good, but not passed", refused):
        if names:
            more = ", and more that --json lists" * (len(names) > _MOST_PHOTOS)
            terminal.say(f"{words}: {', '.join(names[:_MOST_PHOTOS])}{more}")


def _say_evaluation(evaluation: "Evaluation") -> None:
    names = ("planned", "random", "recorded", "strangers")
    parts = {name: scores for name in names if (scores := getattr(evaluation, name))}
    columns = [_column(scores) for scores in parts.values()]
    rows = [(name, *(column[name] for column in columns)) for name in next(iter(columns), ())]
    terminal.say_table(("", *parts), rows)
    terminal.say("In parentheses: 95% intervals.")
    if pose := evaluation.pose:
        terminal.say(f"Pose error: median {pose.median:.1f}°, 90th percentile {pose.p90:.1f}°.")
    if pairs := evaluation.confusions:
        terminal.say()
        confused = [(p.shown, p.taken_for, p.wrong, p.ambiguous) for p in pairs[:_MOST_PAIRS]]
        terminal.say_table(("shown", "taken for", "wrong", "ambiguous"), confused)
        if len(pairs) > _MOST_PAIRS:
            terminal.say(f"… and {len(pairs) - _MOST_PAIRS} more, which --json lists.")


def _column(scores: "Scores") -> dict[str, str]:
    verdicts = ("right", "wrong", "ambiguous", "unknown", "undecided")
    return {
        "episodes": f"{scores.episodes:6}",
        **{verdict: _share(getattr(scores, verdict)) for verdict in verdicts},
        "views": f"{scores.views.value:6.2f}",
    }


def _share(share: "Estimate") -> str:
    return f"{share.value:6.1%} ({100 * share.low:.1f} to {100 * share.high:.1f})"
