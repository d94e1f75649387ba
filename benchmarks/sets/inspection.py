"""One kind of part, taught from good examples. Each photo of a good or faulty one is inspected."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import nextview
from benchmarks.scenes.scene import data_folder
from benchmarks.sets.form import Part, Setup, evenly, one_by_one

_TAUGHT = 16


def load(name: str, kinds: Sequence[str] = ("good", "defective")) -> list[Setup]:
    return _inspected(data_folder(f"sets/inspection/{name}"), name, _TAUGHT, kinds, is_split=False)


def hex_nut() -> list[Setup]:
    """Its faulty nuts were photographed darker, which would give them away."""
    return load("hex-nut", ["good"])


def screws(taught: int) -> list[Setup]:
    return _inspected(data_folder("screws"), "screw", taught, ("good", "defective"), is_split=True)


def _inspected(
    folder: Path, label: str, taught: int, kinds: Sequence[str], *, is_split: bool
) -> list[Setup]:
    good = evenly(sorted((folder / "enroll").rglob("*.jpg")), taught)
    trials = [
        trial
        for kind in kinds
        for trial in one_by_one(
            folder / kind, Part(label, is_faulty=kind == "defective"), is_split=is_split
        )
    ]
    photos = [nextview.Photo(file, label) for file in good]
    return [Setup("photos", photos, trials, options={"inspect": True})]
