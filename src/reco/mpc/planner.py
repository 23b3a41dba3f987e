"""Holds the plan between updates, and decides what to do when an update fails."""

import time

import casadi as ca
import numpy as np

from reco.arrays import Array
from reco.identification.model import YAW
from reco.mpc.compiled import load_update
from reco.mpc.problem import INPUTS, NODES, STATES, STEP, TARGETS
from reco.mpc.sqp import ITERATIONS
from reco.mpc.update import PREVIEW, SOURCES, UPDATE_PERIOD, update_function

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
        self.states, self.inputs = np.zeros((NODES, STATES)), np.zeros((NODES - 1, INPUTS))
        self._measured, self._targets = np.zeros(STATES), np.zeros((PREVIEW, TARGETS))
        self._parameters = parameters.copy()
        self._results = np.zeros_like(self.states), np.zeros_like(self.inputs), np.zeros(1)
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
        self._measured[YAW] += 2 * np.pi * np.rint((self.states[0, YAW] - measured[YAW]) / (2 * np.pi))
        self._solve()
        states, inputs, merit = self._results
        if (
            self._buffer.ret() == 0
            and np.isfinite(merit[0] + states.sum())
            and np.abs(inputs).max() < _MAX_INPUT
        ):
            self.states[:], self.inputs[:], self._failures_in_a_row = states, inputs, 0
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
