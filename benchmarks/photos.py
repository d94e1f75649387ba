"""Real photos from unknown places: bricks from their CAD files, and parts from unordered photos."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import nextview
from benchmarks.rates import Marks, Rate, rates
from benchmarks.scenes.scene import data_folder, pick

_CAMERAS = ("front", "back", "bottom")
_BELT_RIVALS = ("3004", "3022", "3070a", "4070", "6541")


class Showing(NamedTuple):
    label: str
    photos: Sequence[Path]
    held_out: bool


def set_aside(names: Sequence[str]) -> frozenset[str]:
    return pick(names, len(names) // 3, "set-aside")


def drops() -> list[Showing]:
    """A third of the parts are held out."""
    folder = data_folder("bricks/three-cameras")
    parts = sorted(path.name for path in folder.iterdir())
    return [
        Showing(
            part, [folder / part / f"{drop}_{c}.jpg" for c in _CAMERAS], part in set_aside(parts)
        )
        for part in parts
        for drop in sorted({path.name.split("_")[0] for path in (folder / part).iterdir()})
    ]


def singles(folders: Iterable[Path]) -> list[Showing]:
    """A third of each folder's photos are held out."""
    found = []
    for folder in sorted(folders):
        names = sorted(path.name for path in folder.iterdir())
        aside = set_aside(names)
        found += [Showing(folder.name, [folder / name], name in aside) for name in names]
    return found


def from_cad(labels: Iterable[str]) -> nextview.Model:
    files = [data_folder("bricks/cad") / f"{label}.stl" for label in sorted(set(labels))]
    return nextview.enroll(files, progress=False)


def verdicts(
    model: nextview.Model, showings: Iterable[Showing], args: Namespace, **options: Any
) -> Iterator[tuple[Showing, nextview.Result]]:
    """After all of each one's photos, as with fixed cameras."""
    for showing in showings:
        if args.split in (None, "held-out" if showing.held_out else "tune"):
            recognizer = nextview.Recognizer(
                model, max_views=len(showing.photos), risk=args.risk, **options
            )
            *_, result = [recognizer.observe(photo) for photo in showing.photos]
            if args.failures and result.label != showing.label:
                print(showing.photos[0], result.best_guess, result.probability, result.reason)
            yield showing, result


def naming(
    model: nextview.Model, showings: Iterable[Showing], args: Namespace
) -> Iterator[tuple[bool, Marks]]:
    for (label, _, held_out), result in verdicts(model, showings, args):
        if label in model.labels:
            right, wrong = result.label == label, result.label not in (None, label)
            yield held_out, {"guess": result.best_guess == label, "right": right, "wrong": wrong}
        else:
            yield held_out, {"named": result.label is not None}


def three_cameras(args: Namespace) -> Iterator[Rate]:
    showings = drops()
    parts = {showing.label for showing in showings}
    others = {path.stem for path in data_folder("bricks/cad").glob("*.stl")} - parts
    trials = [
        each for labels in (parts, others) for each in naming(from_cad(labels), showings, args)
    ]
    return rates("three-cameras", trials, {"guess": 97, "right": 85, "wrong": 1, "named": 5})


def _one_photo(name: str, rivals: Sequence[str], args: Namespace) -> Iterator[Rate]:
    showings = singles(data_folder(f"bricks/{name}").iterdir())
    model = from_cad([*rivals, *(showing.label for showing in showings)])
    return rates(name, naming(model, showings, args), {"guess": 95, "right": 75, "wrong": 1})


def belt(args: Namespace) -> Iterator[Rate]:
    return _one_photo("belt", _BELT_RIVALS, args)


def overhead(args: Namespace) -> Iterator[Rate]:
    return _one_photo("overhead", ["41770"], args)


def unordered(args: Namespace) -> Iterator[Rate]:
    showings = singles(data_folder("bricks/belt").iterdir())
    taught = [nextview.Photo(each.photos[0], each.label) for each in showings[::2]]
    trials = naming(nextview.enroll(taught, progress=False), showings[1::2], args)
    return rates("unordered", trials, {"guess": None, "right": 90, "wrong": 1})


def screws(args: Namespace) -> Iterator[Rate]:
    folder = data_folder("screws")
    model = nextview.enroll(folder / "enroll", progress=False)
    showings = singles([folder / "good", folder / "defective"])
    trials = (
        (held_out, {"pass": bool(result.label)} if kind == "good" else {"caught": not result.label})
        for (kind, _, held_out), result in verdicts(model, showings, args, inspect=True)
    )
    return rates("screws", trials, {"pass": 95, "caught": 90})


PARTS = {
    "three-cameras": three_cameras,
    "belt": belt,
    "overhead": overhead,
    "unordered": unordered,
    "screws": screws,
}
