"""Holds the plan between updates, and decides what to do when an update fails."""

import math
import time

import casadi as ca
import numpy as np
from scipy.linalg.blas import dasum, idamax

from reco.arrays import Array
from reco.identification.model import YAW
from reco.mpc.compiled import load_update
from reco.mpc.problem import INPUTS, NODES, STATES, STEP, TARGETS
from reco.mpc.sqp import ITERATIONS
from reco.mpc.update import PREVIEW, SOURCES, UPDATE_PERIOD, update_function

_SPLITS = NODES * STATES, NODES * STATES + (NODES - 1) * INPUTS
_PATIENCE = 25  # failed updates in a row for which the last good plan is followed
_MAX_INPUT = 50.0  # ten times any bound: a plan beyond it has diverged


def solve_times(seconds: list[float]) -> dict[str, float]:
    names = "solve_ms_median", "solve_ms_p99", "solve_ms_worst"
    return dict(zip(names, (1e3 * np.percentile(seconds, (50, 99, 100))).tolist(), strict=True))


class Planner:
    """`states` (67, 16) and `inputs` (66, 11) are the newest good plan. Call `update` every 10 ms."""

    def __init__(
        self, parameters: Array, iterations: int = ITERATIONS, function: ca.Function | None = None
    ) -> None:
        """Another solver may be given as a `function` with the signature of `update_function`."""
        function = load_update(update_function, iterations, SOURCES) if function is None else function
        self.compiled = function.class_name() == "External"
        # Each is states, inputs and merit in one array, so that one call checks or copies all three.
        self._plan, self._result = np.zeros((2, _SPLITS[1] + 1))
        states, inputs, _ = np.split(self._plan, _SPLITS)
        self.states, self.inputs = states.reshape(NODES, STATES), inputs.reshape(NODES - 1, INPUTS)
        self._measured, self._targets = np.zeros(STATES), np.zeros((PREVIEW, TARGETS))
        self._parameters = parameters.copy()
        self._results = np.split(self._result, _SPLITS)
        # CasADi reads and writes these arrays in place; its column-major matrices are their transposes.
        self._buffer, self._solve = function.buffer()
        for index, array in enumerate(
            (self._measured, self.states, self.inputs, self._targets, self._parameters)
        ):
            self._buffer.set_arg(index, array.data)
        for index, array in enumerate(self._results):
            self._buffer.set_res(index, array.data)
        self.reset()

    def reset(self) -> None:
        self.solve_seconds: list[float] = []
        self.failures, self._failures_in_a_row = 0, _PATIENCE + 1

    @property
    def has_plan(self) -> bool:
        """False once updates have failed for a quarter of a second. The robot should then stand."""
        return self._failures_in_a_row <= _PATIENCE

    def update(self, measured: Array, targets: Array, slopes: Array) -> None:
        """Replan from `measured`, for `targets` (101, 10) over the next second and the ground's `slopes`."""
        started = time.perf_counter()
        self._measured[:], self._targets[:], self._parameters[:2] = measured, targets, slopes
        if not self.has_plan:
            self.states[:], self.inputs[:] = measured, 0.0
        if abs(turns := (self.states.item(YAW) - measured.item(YAW)) / math.tau) > 0.5:
            self._measured[YAW] += math.tau * np.rint(turns)
        self._solve()
        inputs = self._results[1]
        if (
            self._buffer.ret() == 0
            and math.isfinite(dasum(self._result))
            and abs(inputs.item(idamax(inputs))) < _MAX_INPUT
        ):
            self._plan[:], self._failures_in_a_row = self._result, 0
        else:
            self.failures += 1
            self._failures_in_a_row += 1
            self._age_plan()
        self.solve_seconds.append(time.perf_counter() - started)

    def _age_plan(self) -> None:
        for plan in (self.states, self.inputs):
            plan[:-1] += UPDATE_PERIOD / STEP * (plan[1:] - plan[:-1])

    def input_at(self, elapsed: float) -> Array:
        """The planned input `elapsed` seconds, less than a node, after the last update."""
        if not self.has_plan:
            return np.zeros(INPUTS)
        if not elapsed:
            return self.inputs[0].copy()
        return self.inputs[0] + elapsed / STEP * (self.inputs[1] - self.inputs[0])
