"""A short command spends most of its time importing. These steps take a third off `identify`."""

import atexit
import gc
import sys
from importlib import import_module

_BLAS = "scipy.linalg.cython_blas"


def collect_garbage_seldom() -> None:
    """Imports make many objects and no garbage, and at exit the system frees all."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def load_numba_without_scipy() -> None:
    """Numba imports all of scipy.linalg just to speed up `np.correlate`, which no kernel calls."""
    if _BLAS not in sys.modules:
        sys.modules[_BLAS] = None  # type: ignore[assignment]
        try:
            import_module("numba.np.arraymath")
        finally:
            del sys.modules[_BLAS]
