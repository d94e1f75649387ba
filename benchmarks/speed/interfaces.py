"""What the command line and HTTP add to a view, and what the first call costs."""

from __future__ import annotations

import os
import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import accuracy, scenes
from benchmarks.scenes.scene import data_folder
from benchmarks.speed.rows import Race, Timing


def command_line(_: Namespace) -> Iterator[Race | Timing]:
    model, photo = accuracy.enroll(scenes.get("ring-30")), data_folder("coil-100") / "obj14__45.png"
    with TemporaryDirectory() as folder:
        model.save(path := Path(folder, "ring.nextview"))
        identify = "-m", "nextview", "identify", path, photo
        # The first run writes the bytecode, as an installer would.
        env = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder}
        rounds = [
            [_spent(job, env) for job in (identify, ("-c", "import numpy, cv2"))] for _ in range(6)
        ]
        ours, theirs = np.min(rounds, axis=0).tolist()
        yield Race("`nextview identify`, whole process", ours, "`import numpy, cv2`", theirs, 1 / 8)
        first = _spent(identify, env | {"NUMBA_CACHE_DIR": str(Path(folder, "empty"))})
        yield Timing("The first `nextview identify` after an install, which compiles", first)


def http(_: Namespace) -> Iterator[Race]:
    from benchmarks import load  # It needs psutil, which the other parts do not.

    with TemporaryDirectory() as folder:
        (model := load.enrolled()).save(path := Path(folder, "parts.nextview"))
        with load.served(path) as (server, port), closing(load.Client(port)) as client:
            python, by_server = load.view_seconds(model, server, client)
    yield Race("One view from a JPEG, through HTTP", by_server, "The same in Python", python, None)


def _spent(arguments: tuple[object, ...], env: dict[str, str]) -> float:
    """The processor time of a new interpreter."""
    import resource  # Windows lacks it, and runs the other parts.

    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run([sys.executable, *arguments], env=os.environ | env, capture_output=True)
    if done.returncode not in (0, 3):  # 3 asks for another view.
        raise RuntimeError(done.stderr.decode() or done.stdout.decode())
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
