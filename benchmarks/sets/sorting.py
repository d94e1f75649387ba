"""Objects that are taught from a few photos without angles, and named from one."""

from __future__ import annotations

from collections.abc import Iterable

from benchmarks.scenes.scene import data_folder
from benchmarks.sets.form import Part, Setup, labeled, one_by_one


def strangers_among(labels: Iterable[str]) -> list[str]:
    return sorted(labels)[1::4]


def load(name: str) -> list[Setup]:
    folder = data_folder(f"sets/sorting/{name}")
    labels = sorted(path.name for path in (folder / "enroll").iterdir())
    strangers = strangers_among(labels)
    taught = [p for p in labeled(folder.glob("enroll/*/*.jpg")) if p.label not in strangers]
    parts = [Part(label, is_stranger=label in strangers) for label in labels]
    trials = [each for part in parts for each in one_by_one(folder / "test" / part.label, part)]
    return [Setup("photos", taught, trials)]
