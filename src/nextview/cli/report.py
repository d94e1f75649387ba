"""The command that predicts what a model will confuse."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import nextview
from nextview.cli import terminal
from nextview.cli.options import AsJson, ModelPath, given, numbers, option
from nextview.cli.terminal import counted

if TYPE_CHECKING:
    from nextview import Report


def report(
    model: ModelPath,
    output: Annotated[
        Path | None,
        option("Default: MODEL's name with -report.html.", "--output", "-o", metavar="FILE"),
    ] = None,
    risk: Annotated[
        float | None,
        option("The share of answers that may be wrong. Default: 0.01.", metavar="SHARE"),
    ] = None,
    elevations: Annotated[
        str | None,
        option("Those that the rig can reach. Default: the enrolled ones.", metavar="DEG[,DEG…]"),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Predict which objects can be confused, from where, and where to put cameras."""
    from nextview.report import check_target

    if output is None and not as_json:
        output = Path(f"{model.stem}-report.html")
    if output is not None:
        check_target(output)
    heights = None
    if elevations is not None:
        heights = numbers("--elevations", elevations, range(1, 11), "up to ten angles: 20,45")
    findings = nextview.analyze(nextview.load(model), **given(risk=risk, elevations=heights))
    if output is not None:
        findings.save(output, title=model.name)
    if as_json:
        terminal.say_json(findings.to_dict())
    else:
        _summarize(findings)
    if findings.unexamined_pairs:
        terminal.warn(
            f"At least {counted(findings.unexamined_pairs, 'more pair')} may look alike, but went "
            "unexamined. Report on smaller models to be sure."
        )
    if output is not None:
        terminal.note(f"Saved the report as {output}.")


def _summarize(findings: "Report") -> None:
    kinds, plan = Counter(pair.difference for pair in findings.pairs), findings.cameras
    cameras = "  ".join(map(str, plan.cameras)) if plan.identified_share else "none would do"
    if plan.unresolved:
        cameras += f"  (leave {counted(len(plan.unresolved), 'pair')} in doubt)"
    rows = [
        ("confusable pairs", len(findings.pairs)),
        ("  that no view tells apart", kinds["none"]),
        ("  that differ only in size", kinds["size"]),
        ("  that differ only faintly", kinds["faint"]),
        ("families of look-alikes", len(findings.families)),
        ("symmetric", len({each.side.label for each in findings.objects if each.symmetry != 1})),
        ("helped by more photos", len({gap.side.label for gap in findings.gaps})),
        ("views an object", f"{findings.expected_views:.1f}"),
        ("fixed cameras at", cameras),
    ]
    terminal.say_table(("Predicted from the model", ""), rows)
