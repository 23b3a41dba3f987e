"""The array type of every signature."""

from typing import Any

import numpy.typing as npt

Array = npt.NDArray[Any]

# For a child process's environment: with arrays this small, more threads only compete for the cores.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
