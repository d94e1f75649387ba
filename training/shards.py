"""A run's folder: renders kept a shard to a file, some set aside, and what is fitted to them."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from multiprocessing import Process
from pathlib import Path

import numpy as np

Arrays = dict[str, np.ndarray]
_VALIDATION_EVERY = 10


def output(folder: Path, name: str) -> Path:
    """Never the shipped file: that is replaced by hand, once the new one measures better."""
    (folder / "output").mkdir(parents=True, exist_ok=True)
    return folder / "output" / name


def write_missing(folder: Path, indices: Iterable[int], make: Callable[[int], Arrays]) -> None:
    """Each in its own process, since manifold3d crashes on a rare recipe.

    A crash costs only its shard, but the run ends with an error that names it.
    """
    folder.mkdir(parents=True, exist_ok=True)
    crashed = []
    for index in sorted(set(indices) - set(finished(folder))):
        (worker := Process(target=_write, args=(folder, index, make))).start()
        worker.join()
        if worker.exitcode:
            crashed.append(index)
            print(f"Shard {index} crashed with status {worker.exitcode}.", file=sys.stderr)
    if crashed:
        raise SystemExit(f"{folder}: shards {crashed} crashed. The others are complete and usable.")


def _write(folder: Path, index: int, make: Callable[[int], Arrays]) -> None:
    arrays = make(index)
    for name, array in arrays.items():
        np.save(folder / f"{index:04}-{name}.npy", array)
    (draft := folder / f"{index:04}.draft").write_text(" ".join(arrays))
    draft.replace(draft.with_suffix(".done"))


def finished(folder: Path) -> list[int]:
    return sorted(int(path.stem) for path in folder.glob("*.done"))


def read(folder: Path, index: int) -> Arrays:
    """Mapped, as a run is far larger than the memory."""
    names = (folder / f"{index:04}.done").read_text().split()
    return {name: np.load(folder / f"{index:04}-{name}.npy", mmap_mode="r") for name in names}


def split(folder: Path) -> tuple[list[int], list[int]]:
    """The shards to learn from, and those to validate on. A part is in one shard only."""
    shards = finished(folder)
    validation = [index for index in shards if index % _VALIDATION_EVERY == 0]
    if not 0 < len(validation) < len(shards):
        raise SystemExit(
            f"{folder}: has shards {shards}, but one in {_VALIDATION_EVERY} is kept for "
            "validation, and both kinds are needed. Render more."
        )
    return [index for index in shards if index not in validation], validation
