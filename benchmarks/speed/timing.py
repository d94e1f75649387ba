"""Processor time on one thread, and peak memory in a process of its own."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.accuracy import System
from benchmarks.peers import dino
from benchmarks.peers.common import square
from benchmarks.scenes import Episode
from nextview.rigs.loop import Observer

EPISODES = 1000
PASS = "One pass of DINO"
_LIMITS = ("LOKY_MAX_CPU_COUNT", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS")


class ViewTimes(NamedTuple):
    """Mean seconds a view."""

    observe: float
    plan: float

    @property
    def total(self) -> float:
        return self.observe + self.plan


@contextmanager
def one_thread() -> Iterator[None]:
    """For BLAS, OpenCV and joblib, here and in any process started from here."""
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with patch.dict(os.environ, dict.fromkeys(_LIMITS, "1")), threadpool_limits(1):
            yield
    finally:
        cv2.setNumThreads(threads)


def timed(work: Callable[..., Any], *args: Any, **options: Any) -> tuple[Any, float]:
    start = time.process_time()
    answer = work(*args, **options)
    return answer, time.process_time() - start


def best_of(rounds: int, work: Callable[..., Any], *args: Any) -> float:
    return min(timed(work, *args)[1] for _ in range(rounds))


def view_times(
    system: System,
    episodes: Sequence[Episode],
    after_view: Callable[[Episode, Observer, Any], None] = lambda *_: None,
) -> ViewTimes:
    """Each view up to the verdict is observed and planned from, even the last.

    The first episode only loads compiled code. What the others add to any cache is paid for.
    """
    observing, planning, views = 0.0, 0.0, 0
    for number, episode in enumerate(episodes):
        rig, recognizer, view = episode.rig(), system(episode, number), episode.first_view
        done = False
        while not done:
            rig.move(view)
            result, observed = timed(recognizer.observe, rig.grab(), at=view)
            view, planned = timed(recognizer.next_view)
            after_view(episode, recognizer, result)
            done = result.done
            if number:
                observing, planning, views = observing + observed, planning + planned, views + 1
    return ViewTimes(observing / views, planning / views)


def in_fresh_process(work: Callable[..., Any], *args: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_on_one_thread, work, *args).result()


def peak_megabytes() -> float:
    """Of this process, on Linux. `getrusage` would count its parent's peak too."""
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) * 1024 / 1e6


def _on_one_thread(work: Callable[..., Any], *args: Any) -> Any:
    with one_thread():
        return work(*args)


def one_pass() -> float | None:
    """Seconds, if torch is installed. Its search would come on top, and grow with the model."""
    frame = np.random.default_rng(0).integers(256, size=(128, 128, 3), dtype=np.uint8)
    if not dino.is_installed():
        return None
    return best_of(12, lambda: dino.embed(square(frame, dino.SIDE, framed=True)[None]))
