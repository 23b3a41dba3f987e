"""Multiple-shooting Gauss-Newton SQP as one CasADi function with a bounded amount of work.

Each iteration is a Riccati sweep backwards, a linear sweep forwards, and a line search over a few set
step lengths. The sweeps are written for one node and mapped over the horizon, so the generated C is small.
"""

import casadi as ca
import numpy as np

from reco.arrays import Array
from reco.identification.model import PHASE
from reco.mpc.problem import HORIZON, INPUTS, NODES, PARAMETERS, STATES, STEP, TARGETS, Problem

UPDATE_PERIOD = 0.01
PREVIEW = round(HORIZON / UPDATE_PERIOD) + 1  # targets in the window that an update is given
ITERATIONS = 3
# An update has converged once a step's merit is within this share of what its quadratic model foretold.
TOLERANCE = 0.01
_STEP_LENGTHS = (1.0, 0.35, 0.08, 0.015)
_DEFECT_WEIGHT = 100.0
# No input moves the phase, so it is set exactly beforehand and left out of the linear algebra.
_FREE = [index for index in range(STATES) if index != PHASE]
_N, _INTERVALS = len(_FREE), NODES - 1
_TRIANGLE = ca.Sparsity.upper(_N)
_OPTIONS = {"cse": True}


def _pack(hessian: ca.SX, gradient: ca.SX) -> ca.SX:
    """A quadratic value function as one vector."""
    return ca.vertcat(ca.project(hessian, _TRIANGLE).nz[:], gradient)


def _merit(cost: ca.SX, defect: ca.SX) -> ca.SX:
    return cost + _DEFECT_WEIGHT * ca.norm_1(defect[_FREE])


def _eliminate(hessian: ca.SX, gradient: ca.SX) -> tuple[ca.SX, ca.SX, ca.SX, ca.SX]:
    """Minimise a quadratic in (input, state) over the input, by LDL elimination on the upper triangle.

    Returns the remaining Hessian and gradient, rows from which the input follows by back-substitution, and
    by how much the quadratic's constant falls.
    """
    size = INPUTS + _N
    rows = [[*(hessian[i, j] for j in range(size)), gradient[i]] for i in range(size)]
    factors: list[ca.SX] = []
    saving = ca.SX(0.0)
    for pivot in range(INPUTS):
        inverse = 1 / rows[pivot][pivot]
        scaled = {j: rows[pivot][j] * inverse for j in range(pivot + 1, size + 1)}
        factors += scaled.values()
        saving += rows[pivot][size] * scaled[size]
        for i in range(pivot + 1, size):
            for j in range(i, size + 1):
                rows[i][j] = rows[i][j] - rows[pivot][i] * scaled[j]
    rest = ca.blockcat([row[INPUTS:] for row in rows[INPUTS:]])
    return rest[:, :-1], rest[:, -1], ca.densify(ca.vertcat(*factors)), saving / 2


def _back_substitute(factors: ca.SX, state_step: ca.SX) -> ca.SX:
    known, end = ca.vertcat(state_step, 1), factors.numel()
    for _ in range(INPUTS):
        start = end - known.numel()
        known, end = ca.vertcat(-ca.dot(factors[start:end], known), known), start
    return known[:INPUTS]


def _node_functions(problem: Problem) -> dict[str, ca.Function]:
    x, u, x_next = ca.SX.sym("x", STATES), ca.SX.sym("u", INPUTS), ca.SX.sym("x_next", STATES)
    target, parameters = ca.SX.sym("target", TARGETS), ca.SX.sym("parameters", PARAMETERS)
    node = [x, u, x_next, target, parameters]
    variables, order = ca.vertcat(u, x[_FREE]), [*range(STATES, STATES + INPUTS), *_FREE]

    defect = problem.advance(STEP)(x, u, parameters) - x_next
    dynamics = ca.jacobian(defect[_FREE], variables)
    cost, hessian = problem.stage(x, u, target, parameters)
    value = ca.SX.sym("value", _TRIANGLE.nnz() + _N)
    value_hessian = ca.triu2symm(ca.SX(_TRIANGLE, value[:-_N]))
    value_gradient = value[-_N:] + value_hessian @ defect[_FREE]
    *new_value, factors, saving = _eliminate(
        hessian[order, order] + dynamics.T @ (value_hessian @ dynamics),
        ca.gradient(cost, variables) + dynamics.T @ value_gradient,
    )
    foretold = cost + ca.dot(defect[_FREE], value[-_N:] + value_gradient) / 2 - saving
    model = ca.vertcat(factors, dynamics.nz[:], defect[_FREE])

    stored, state_step = ca.SX.sym("model", model.numel()), ca.SX.sym("state_step", STATES)
    input_step = _back_substitute(stored[: factors.numel()], state_step[_FREE])
    next_step = ca.SX.zeros(STATES)
    stored_dynamics = ca.SX(dynamics.sparsity(), stored[factors.numel() : -_N])
    next_step[_FREE] = stored_dynamics @ ca.vertcat(input_step, state_step[_FREE]) + stored[-_N:]

    last_cost, last_hessian = problem.terminal(x, target, parameters)
    last_value = _pack(last_hessian[_FREE, _FREE], ca.gradient(last_cost, x[_FREE]))
    signatures = {
        "backward": ([value, *node], [_pack(*new_value), model, _merit(cost, defect), foretold]),
        "forward": ([state_step, stored], [next_step, input_step]),
        "merit": (node, [_merit(cost, defect)]),
        "last_value": ([x, target, parameters], [last_value, last_cost]),
        "last_cost": ([x, target, parameters], [last_cost]),
    }
    return {
        name: ca.Function(name, inputs, [ca.densify(output) for output in outputs], _OPTIONS)
        for name, (inputs, outputs) in signatures.items()
    }


def _line_search(node: dict[str, ca.Function], lengths: tuple[float, ...]) -> ca.Function:
    """The first of `lengths` that lowers the merit, and the merit there; or no step. The rest are not tried."""
    shapes = [(STATES, NODES), (INPUTS, _INTERVALS)] * 2 + [(TARGETS, NODES), (PARAMETERS, 1), (1, 1)]
    arguments, name = [ca.MX.sym("argument", *shape) for shape in shapes], f"search{len(lengths)}"
    x, u, x_step, u_step, targets, parameters, present = arguments
    if not lengths:
        return ca.Function(name, arguments, [ca.MX(0.0), present])
    x, u = x + lengths[0] * x_step, u + lengths[0] * u_step
    stages = node["merit"].map("merits", "serial", _INTERVALS, [4], [0])
    merit = stages(x[:, :-1], u, x[:, 1:], targets[:, :-1], parameters)
    merit += node["last_cost"](x[:, -1], targets[:, -1], parameters)
    accept = ca.Function(f"{name}_accept", arguments, [ca.MX(lengths[0]), present])
    branch = ca.Function.if_else(f"{name}_branch", accept, _line_search(node, lengths[1:]))
    return ca.Function(name, arguments, branch(merit < present, *arguments[:-1], ca.fmin(merit, present)))


def iteration(problem: Problem) -> ca.Function:
    """(states, inputs, targets, parameters) -> better states and inputs, their merit, and its surprise.

    Arrays have a column for each node. The first state and all phases stay as given. The surprise is how far
    the merit is from the quadratic model's minimum, as a share of itself.
    """
    node = _node_functions(problem)
    x, u = ca.MX.sym("x", STATES, NODES), ca.MX.sym("u", INPUTS, _INTERVALS)
    targets, parameters = ca.MX.sym("targets", TARGETS, NODES), ca.MX.sym("parameters", PARAMETERS)
    backwards = list(reversed(range(_INTERVALS)))
    last_value, last_cost = node["last_value"](x[:, -1], targets[:, -1], parameters)
    _, models, merits, foretold = node["backward"].mapaccum(_INTERVALS, {"base": -1})(
        last_value, x[:, backwards], u[:, backwards], x[:, 1:][:, backwards], targets[:, backwards], parameters
    )
    x_step, u_step = node["forward"].mapaccum(_INTERVALS, {"base": -1})(
        ca.DM.zeros(STATES), models[:, backwards]
    )
    x_step = ca.horzcat(ca.DM.zeros(STATES), x_step)

    arguments = x, u, x_step, u_step, targets, parameters, ca.sum2(merits) + last_cost
    length, merit = _line_search(node, _STEP_LENGTHS)(*arguments)
    surprise = ca.fabs(1 - (ca.sum2(foretold) + last_cost) / merit)
    better = [x + length * x_step, u + length * u_step, merit, surprise]
    return ca.Function("iteration", [x, u, targets, parameters], better)


def _until_converged(improve: ca.Function, iterations: int, tolerance: float) -> ca.Function:
    """`improve`, repeated until its surprise is within `tolerance`, or `iterations` times."""
    x, u, *given = arguments = improve.mx_in()
    x, u, merit, surprise = improve(x, u, *given)
    result = [x, u, merit]
    if iterations > 1:
        state = [*arguments, ca.MX.sym("merit")]
        rest = _until_converged(improve, iterations - 1, tolerance)
        stop = ca.Function(f"stop{iterations}", state, [*state[:2], state[-1]])
        go_on = ca.Function(f"go_on{iterations}", state, rest(*arguments))
        result = ca.Function.if_else(f"branch{iterations}", stop, go_on)(
            surprise < tolerance, x, u, *given, merit
        )
    return ca.Function(f"iterate{iterations}", arguments, result)


def _resampler(times: Array, period: float, count: int) -> ca.DM:
    """The sparse matrix that interpolates `count` columns, `period` apart, at `times`. The last is held."""
    grid = period * np.arange(count)
    return ca.sparsify(ca.DM(np.array([np.interp(times, grid, column) for column in np.eye(count)])), 1e-12)


def update_function(iterations: int = ITERATIONS, tolerance: float = TOLERANCE) -> ca.Function:
    """One MPC update: (measured state, last plan's states and inputs, targets, parameters) -> plan, merit.

    The measurement is one update period old, and is first carried forward under the input applied since.
    `targets` has `PREVIEW` columns, one update period apart.
    """
    problem = Problem()
    measured, parameters = ca.MX.sym("measured", STATES), ca.MX.sym("parameters", PARAMETERS)
    last_x, last_u = ca.MX.sym("x", STATES, NODES), ca.MX.sym("u", INPUTS, _INTERVALS)
    window, times = ca.MX.sym("targets", TARGETS, PREVIEW), STEP * np.arange(NODES)

    x = last_x @ _resampler(times + UPDATE_PERIOD, STEP, NODES)
    u = last_u @ _resampler(times[:-1] + UPDATE_PERIOD, STEP, _INTERVALS)
    now = problem.advance(UPDATE_PERIOD)(measured, last_u[:, 0], parameters)
    x[:, 0] = now
    x[:, -1] = problem.advance(UPDATE_PERIOD)(last_x[:, -1], last_u[:, -1], parameters)
    phase_rate = (now[PHASE] - measured[PHASE]) / UPDATE_PERIOD
    x[PHASE, :] = now[PHASE] + phase_rate * ca.DM(times).T
    targets = window @ _resampler(times, UPDATE_PERIOD, PREVIEW)
    x, u, merit = _until_converged(iteration(problem), iterations, tolerance)(x, u, targets, parameters)
    return ca.Function("update", [measured, last_x, last_u, window, parameters], [x, u, merit])
