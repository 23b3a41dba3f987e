"""Small things about arrays."""

from typing import Any

import numpy.typing as npt

Array = npt.NDArray[Any]

# For a child process's environment: with arrays this small, more threads only compete for the cores.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def components(vectors: Array) -> Any:
    """To unpack along the last axis. One vector gives Python floats, which are far quicker than NumPy's."""
    return vectors.tolist() if vectors.ndim == 1 else vectors.T
