"""How the inner loops are compiled, for code that never meets an infinity or a NaN.

Loops run from 0 over slices, or over unsigned indices: Numba's check for negative ones would keep
them from being vectorized. Array expressions are avoided, as they are slow to compile.
"""

from typing import Any

from numba import njit
from numba.extending import register_jitable

_FAST: dict[str, Any] = {"fastmath": True, "error_model": "numpy", "no_cfunc_wrapper": True}

kernel = njit(cache=True, nogil=True, **_FAST)
"""For a function that Python calls."""
helper = register_jitable(**_FAST)
"""For one that only kernels call, and only in its own file: the cache sees no change in another."""
inlined = register_jitable(forceinline=True, **_FAST)
"""For a helper that is given arrays once for each pixel: a call would count their references."""
