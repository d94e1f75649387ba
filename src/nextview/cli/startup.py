"""A short command spends most of its time importing, which makes many objects and no garbage."""

import atexit
import gc


def collect_garbage_seldom() -> None:
    """At exit, the system frees all."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def collect_no_garbage() -> None:
    """For a command that ends before garbage can pile up."""
    gc.set_threshold(10_000_000)
