"""Multiple-shooting Gauss-Newton SQP as one CasADi function with a bounded amount of work.

Each iteration is a Riccati sweep backwards, a linear sweep forwards, and a line search over a few set
step lengths. The sweeps are written for one node and called along the horizon, so the generated C is small.
"""

import casadi as ca

from reco.mpc.costs import ToolProblem

ITERATIONS = 3
# An update has converged once a step's merit is within this share of what its quadratic model foretold.
TOLERANCE = 0.01
_STEP_LENGTHS = (1.0, 0.35, 0.08, 0.015)
_DEFECT_WEIGHT = 100.0
_OPTIONS = {"cse": True}


def _pack(hessian: ca.SX, gradient: ca.SX) -> ca.SX:
    """A quadratic value function as one vector."""
    return ca.vertcat(ca.project(hessian, ca.Sparsity.upper(hessian.size1())).nz[:], gradient)


def _eliminate(hessian: ca.SX, gradient: ca.SX, inputs: int) -> tuple[ca.SX, ca.SX, ca.SX, ca.SX]:
    """Minimise a quadratic in (input, state) over the input, by LDL elimination on the upper triangle.

    Returns the remaining Hessian and gradient, rows from which the input follows by back-substitution, and
    by how much the quadratic's constant falls.
    """
    size = gradient.numel()
    rows = [[*(hessian[i, j] for j in range(size)), gradient[i]] for i in range(size)]
    factors: list[ca.SX] = []
    saving = ca.SX(0.0)
    for pivot in range(inputs):
        inverse = 1 / rows[pivot][pivot]
        scaled = {j: rows[pivot][j] * inverse for j in range(pivot + 1, size + 1)}
        factors += scaled.values()
        saving += rows[pivot][size] * scaled[size]
        for i in range(pivot + 1, size):
            for j in range(i, size + 1):
                rows[i][j] = rows[i][j] - rows[pivot][i] * scaled[j]
    rest = ca.blockcat([row[inputs:] for row in rows[inputs:]])
    return rest[:, :-1], rest[:, -1], ca.densify(ca.vertcat(*factors)), saving / 2


def _back_substitute(factors: ca.SX, state_step: ca.SX, inputs: int) -> ca.SX:
    known, end = ca.vertcat(state_step, 1), factors.numel()
    for _ in range(inputs):
        start = end - known.numel()
        known, end = ca.vertcat(-ca.dot(factors[start:end], known), known), start
    return known[:inputs]


def _node_functions(problem: ToolProblem) -> dict[str, ca.Function]:
    x, u, target, parameters = given = problem.stage.sx_in()
    states, inputs, x_next = x.numel(), u.numel(), ca.SX.sym("x_next", x.numel())
    free = [index for index in range(states) if index not in problem.PRESCRIBED]
    node, size, triangle = [x, u, x_next, target, parameters], len(free), ca.Sparsity.upper(len(free))
    variables, order = ca.vertcat(u, x[free]), [*range(states, states + inputs), *free]

    defect = (problem.transition(*given) - x_next)[free]
    dynamics = ca.jacobian(defect, variables)
    cost, hessian = problem.stage(*given)
    merit = cost + _DEFECT_WEIGHT * ca.norm_1(defect)
    value = ca.SX.sym("value", triangle.nnz() + size)
    value_hessian = ca.triu2symm(ca.SX(triangle, value[:-size]))
    value_gradient = value[-size:] + value_hessian @ defect
    *new_value, factors, saving = _eliminate(
        hessian[order, order] + dynamics.T @ (value_hessian @ dynamics),
        ca.gradient(cost, variables) + dynamics.T @ value_gradient,
        inputs,
    )
    foretold = cost + ca.dot(defect, value[-size:] + value_gradient) / 2 - saving
    model = ca.vertcat(factors, dynamics.nz[:], defect)

    stored, state_step = ca.SX.sym("model", model.numel()), ca.SX.sym("state_step", states)
    input_step = _back_substitute(stored[: factors.numel()], state_step[free], inputs)
    next_step = ca.SX.zeros(states)
    stored_dynamics = ca.SX(dynamics.sparsity(), stored[factors.numel() : -size])
    next_step[free] = stored_dynamics @ ca.vertcat(input_step, state_step[free]) + stored[-size:]

    last_cost, last_hessian = problem.terminal(x, target, parameters)
    last_value = _pack(last_hessian[free, free], ca.gradient(last_cost, x[free]))
    signatures = {
        "backward": ([value, *node], [_pack(*new_value), model, merit, foretold]),
        "forward": ([state_step, stored], [next_step, input_step]),
        "merit": (node, [merit]),
        "last_value": ([x, target, parameters], [last_value, last_cost]),
        "last_cost": ([x, target, parameters], [last_cost]),
    }
    return {
        name: ca.Function(name, arguments, [ca.densify(output) for output in outputs], _OPTIONS)
        for name, (arguments, outputs) in signatures.items()
    }


def _line_search(
    node: dict[str, ca.Function], shapes: list[tuple[int, int]], lengths: tuple[float, ...]
) -> ca.Function:
    """The first of `lengths` that lowers the merit, and the merit there; or no step. The rest are not tried."""
    arguments, name = [ca.MX.sym("argument", *shape) for shape in shapes], f"search{len(lengths)}"
    x, u, x_step, u_step, targets, parameters, present = arguments
    if not lengths:
        return ca.Function(name, arguments, [ca.MX(0.0), present])
    x, u = x + lengths[0] * x_step, u + lengths[0] * u_step
    stages = node["merit"].map("merits", "serial", u.size2(), [4], [0])
    merit = stages(x[:, :-1], u, x[:, 1:], targets[:, :-1], parameters)
    merit += node["last_cost"](x[:, -1], targets[:, -1], parameters)
    accept = ca.Function(f"{name}_accept", arguments, [ca.MX(lengths[0]), present])
    branch = ca.Function.if_else(f"{name}_branch", accept, _line_search(node, shapes, lengths[1:]))
    return ca.Function(name, arguments, branch(merit < present, *arguments[:-1], ca.fmin(merit, present)))


def iteration(problem: ToolProblem) -> ca.Function:
    """(states, inputs, targets, parameters) -> better states and inputs, their merit, and its surprise.

    Arrays have a column for each node. The first and all prescribed states stay as given. The surprise is
    how far the merit is from the quadratic model's minimum, as a share of itself.
    """
    node, intervals = _node_functions(problem), problem.NODES - 1
    widths = problem.NODES, intervals, problem.NODES, 1
    x, u, targets, parameters = (
        ca.MX.sym("given", problem.stage.numel_in(at), width) for at, width in enumerate(widths)
    )
    # Calling node by node, and not through mapaccum, spares gathering and reversing their models.
    xs, us, ts = map(ca.horzsplit, (x, u, targets))
    value, last_cost = node["last_value"](xs[-1], ts[-1], parameters)
    sweep, x_steps, u_steps = [], [ca.MX.zeros(x.size1())], []
    for k in reversed(range(intervals)):
        value, *outputs = node["backward"](value, xs[k], us[k], xs[k + 1], ts[k], parameters)
        sweep.append(outputs)
    models, *costs = zip(*sweep, strict=True)
    for model in reversed(models):
        x_step, u_step = node["forward"](x_steps[-1], model)
        x_steps.append(x_step)
        u_steps.append(u_step)
    x_step, u_step, merits, foretold = map(ca.hcat, (x_steps, u_steps, *costs))

    arguments = x, u, x_step, u_step, targets, parameters, ca.sum2(merits) + last_cost
    length, merit = _line_search(node, [part.shape for part in arguments], _STEP_LENGTHS)(*arguments)
    surprise = ca.fabs(1 - (ca.sum2(foretold) + last_cost) / merit)
    better = [x + length * x_step, u + length * u_step, merit, surprise]
    return ca.Function("iteration", [x, u, targets, parameters], better)


def until_converged(improve: ca.Function, iterations: int, tolerance: float) -> ca.Function:
    """`improve`, repeated until its surprise is within `tolerance`, or `iterations` times."""
    x, u, *given = arguments = improve.mx_in()
    x, u, merit, surprise = improve(x, u, *given)
    result = [x, u, merit]
    if iterations > 1:
        state = [*arguments, ca.MX.sym("merit")]
        rest = until_converged(improve, iterations - 1, tolerance)
        stop = ca.Function(f"stop{iterations}", state, [*state[:2], state[-1]])
        go_on = ca.Function(f"go_on{iterations}", state, rest(*arguments))
        result = ca.Function.if_else(f"branch{iterations}", stop, go_on)(
            surprise < tolerance, x, u, *given, merit
        )
    return ca.Function(f"iterate{iterations}", arguments, result)
