"""Long work, spread over cores by joblib and shown as a progress bar."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Work:
    progress: bool = False
    """Whether a terminal on standard error shows a bar."""

    def __call__(
        self, function: Callable[..., Answer], jobs: Sequence[tuple[Any, ...]], title: str
    ) -> Iterator[Answer]:
        """`function(*job)` for each job, in order. `joblib.parallel_config` picks the backend."""
        if not jobs:
            return
        from joblib import Parallel, delayed
        from rich.console import Console
        from rich.progress import track

        # Threads start at once, and OpenCV and our kernels release the interpreter's lock.
        parallel = Parallel(n_jobs=-1, prefer="threads", return_as="generator")
        answers = parallel(delayed(function)(*job) for job in jobs)
        console = Console(stderr=True)
        shown = self.progress and console.is_terminal
        yield from track(
            answers, title, len(jobs), console=console, transient=True, disable=not shown
        )
