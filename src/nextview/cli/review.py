"""How `enroll` and `add` end: a contact sheet, and the names of suspect photos."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from nextview.cli import terminal
from nextview.cli.options import option
from nextview.cli.pictures import SHEET
from nextview.cli.terminal import counted

if TYPE_CHECKING:
    from nextview import Model

Sheet = Annotated[
    Path | None, option("The contact sheet. Default: beside the model.", metavar="PNG")
]

_MOST_NAMED = 30
_MOST_LABELS = 10


def sheet_target(named: Path | None, model: Path) -> Path:
    return SHEET.target(named, model.expanduser().parent / f"{model.stem}.sheet.png", model)


def say_enrolled(model: "Model", labels: list[str], path: Path, sheet: Path, as_json: bool) -> None:
    from nextview.plots import draw_contact_sheet
    from nextview.review import review

    suspects, objects = review(model, labels, progress=True), model.info()
    views = sum(face["views"] for label in labels for face in objects[label])
    if not as_json:
        everything = f", which now has {len(objects):,}" * (len(labels) < len(objects))
        enrolled = f"{counted(len(labels), 'object')} ({counted(views, 'view')})"
        terminal.say(f"Enrolled {enrolled} in {path}{everything}.")
        more = f", and {len(labels) - _MOST_LABELS:,} more" * (len(labels) > _MOST_LABELS)
        terminal.say(f"Labeled: {', '.join(labels[:_MOST_LABELS])}{more}")
    SHEET.save(draw_contact_sheet(model, suspects, labels), sheet)
    if as_json:
        facts = {"model": str(path), "enrolled": labels, "views": views, "labels": model.labels}
        terminal.say_json({**facts, "sheet": str(sheet), "suspects": list(map(asdict, suspects))})
        return
    terminal.say(f"Check the cut-outs in {sheet}.")
    for suspect in suspects[:_MOST_NAMED]:
        terminal.warn(suspect.message)
    if len(suspects) > _MOST_NAMED:
        terminal.warn(f"{len(suspects) - _MOST_NAMED:,} more suspects, which --json lists.")
