"""One update of ReCo's MPC, as one CasADi function."""

import casadi as ca
import numpy as np

from reco.arrays import Array
from reco.identification.model import PHASE
from reco.mpc.problem import HORIZON, INPUTS, NODES, PARAMETERS, STATES, STEP, TARGETS, Problem
from reco.mpc.sqp import ITERATIONS, TOLERANCE, iteration, until_converged

UPDATE_PERIOD = 0.01
PREVIEW = round(HORIZON / UPDATE_PERIOD) + 1  # targets in the window that an update is given
SOURCES = ("mpc/problem.py", "mpc/update.py", "mpc/weights.py", "identification/model.py", "policy/commands.py")


def _resampler(times: Array, period: float, count: int) -> ca.DM:
    """The sparse matrix that interpolates `count` columns, `period` apart, at `times`. The last is held."""
    grid = period * np.arange(count)
    return ca.sparsify(ca.DM(np.array([np.interp(times, grid, column) for column in np.eye(count)])), 1e-12)


def warm_start(problem: Problem) -> ca.Function:
    """(measured state, last plan's states and inputs, targets, parameters) -> a solver's four arguments.

    The measurement is one update period old, and is first carried forward under the input applied since.
    `targets` has `PREVIEW` columns, one update period apart.
    """
    measured, parameters = ca.MX.sym("measured", STATES), ca.MX.sym("parameters", PARAMETERS)
    last_x, last_u = ca.MX.sym("x", STATES, NODES), ca.MX.sym("u", INPUTS, NODES - 1)
    window, times = ca.MX.sym("targets", TARGETS, PREVIEW), STEP * np.arange(NODES)

    x = last_x @ _resampler(times + UPDATE_PERIOD, STEP, NODES)
    u = last_u @ _resampler(times[:-1] + UPDATE_PERIOD, STEP, NODES - 1)
    now = problem.advance(UPDATE_PERIOD)(measured, last_u[:, 0], parameters)
    x[:, 0] = now
    x[:, -1] = problem.advance(UPDATE_PERIOD)(last_x[:, -1], last_u[:, -1], parameters)
    phase_rate = (now[PHASE] - measured[PHASE]) / UPDATE_PERIOD
    x[PHASE, :] = now[PHASE] + phase_rate * ca.DM(times).T
    targets = window @ _resampler(times, UPDATE_PERIOD, PREVIEW)
    return ca.Function(
        "warm_start", [measured, last_x, last_u, window, parameters], [x, u, targets, parameters]
    )


def update_function(iterations: int = ITERATIONS, tolerance: float = TOLERANCE) -> ca.Function:
    """One MPC update: the arguments of `warm_start` -> the new plan's states and inputs, and its merit."""
    start = warm_start(problem := Problem())
    solve, given = until_converged(iteration(problem), iterations, tolerance), start.mx_in()
    return ca.Function("update", given, solve(*start.call(given, True, False)))
