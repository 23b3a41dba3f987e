"""Numba, set up once for this subpackage.

Kernels pass NumPy records around: unlike arrays, these cost no reference counting and have their sizes
fixed at compile time, which matters when a whole LP takes microseconds.
"""

import sys
from collections.abc import Callable
from typing import Any

import numba

from reco.storage import cache_dir, source_digest

Record = Any  # one element of a structured array
_SOURCES = ("robot/go2.py", "robot/nero.py", "ctcs")


def jit(function: Callable[..., Any]) -> Any:
    """Compile on first use, and cache under a hash of all the sources.

    Numba's own check misses a change to a function in another file.
    """
    users_folder = numba.config.CACHE_DIR  # type: ignore[attr-defined]
    numba.config.CACHE_DIR = str(cache_dir("numba") / source_digest(*_SOURCES))  # type: ignore[attr-defined]
    try:
        kernel: Any = numba.njit(function, cache=True, error_model="numpy", fastmath={"contract"})
    finally:
        numba.config.CACHE_DIR = users_folder  # type: ignore[attr-defined]
    # Otherwise Numba compiles a callee again for every constant that it is called with.
    template = kernel.get_call_template
    kernel.get_call_template = lambda types, keywords: template([*map(numba.types.unliteral, types)], keywords)
    cache, load = kernel._cache, kernel._cache.load_overload

    def load_or_forget(*arguments: Any) -> Any:
        try:
            return load(*arguments)
        except Exception:  # a file that was cut short can fail in any way
            print(f"{cache.cache_path}: damaged, so {function.__name__} is compiled again.", file=sys.stderr)
            return cache.flush()

    cache.load_overload = load_or_forget
    return kernel
