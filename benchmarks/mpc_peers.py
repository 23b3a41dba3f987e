"""Our MPC update against the same problem in CasADi's Fatrop, and in its SQP with HPIPM.

The peers get all that ours has: compiled node functions, the shifted plan as a start, our damped Gauss-Newton
Hessian, and the first state and the phases left out of the unknowns. Each closes the loop on the same paths.
"""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import casadi as ca
import numpy as np
import pandas as pd

from reco.experiments import benchmark
from reco.experiments.tracking import ControllerSpec
from reco.identification.model import PHASE
from reco.mpc.compiled import compile_library
from reco.mpc.controller import RecoController
from reco.mpc.planner import Planner
from reco.mpc.problem import INPUTS, NODES, PARAMETERS, STATES, TARGETS, Problem, parameters
from reco.mpc.update import warm_start

CASES = (("sketch_g2_t5", 7), ("sketch_g3_t5", 7))
_FREE = [index for index in range(STATES) if index != PHASE]
_N, _STAGES = len(_FREE), NODES - 1
_STRUCTURE = {"N": _STAGES, "nx": [0] + [_N] * _STAGES, "nu": [INPUTS] * _STAGES + [0], "ng": [0] * NODES}
_HPIPM = {"mode": "speed", "iter_max": 1}  # with no inequalities, its first iteration solves the QP
_UNNEEDED = dict.fromkeys(("calc_lam_p", "calc_lam_x", "calc_multipliers", "calc_f", "calc_g"), False)
_QUIET = {"print_time": False, "error_on_fail": False}


def _node_functions(problem: Problem) -> dict[str, list[ca.Function]]:
    """For each quantity, its function for a stage and for the last node. A node's data ends with its phase."""
    free, u = ca.SX.sym("x", _N), ca.SX.sym("u", INPUTS)
    data, given = ca.SX.sym("data", TARGETS + 1), ca.SX.sym("parameters", PARAMETERS)
    x, both = ca.vertcat(free[:PHASE], data[-1], free[PHASE:]), ca.vertcat(free, u)
    cost, hessian = problem.stage(x, u, data[:-1], given)
    last_cost, last_hessian = problem.terminal(x, data[:-1], given)
    following, kept = (
        problem.transition(x, u, data[:-1], given)[_FREE],
        [*_FREE, *range(STATES, STATES + INPUTS)],
    )
    pairs = {
        "cost": (cost, last_cost),
        "gradient": (ca.densify(ca.gradient(cost, both)), ca.densify(ca.gradient(last_cost, free))),
        "hessian": (hessian[kept, kept], last_hessian[_FREE, _FREE]),
        "next": (following, free),
        "jacobian": (ca.vertcat(ca.jacobian(free, both), -ca.jacobian(following, both)), ca.SX.eye(_N)),
    }
    return {
        name: [
            ca.Function(f"{name}_stage", [both, data, given], [stage], {"cse": True}),
            ca.Function(f"{name}_last", [free, data, given], [last], {"cse": True}),
        ]
        for name, (stage, last) in pairs.items()
    }


def _functions() -> list[ca.Function]:
    """All that the peers call, under the names that CasADi looks for."""
    problem = Problem()
    node, width = _node_functions(problem), _N + INPUTS
    w, p = ca.MX.sym("x", _STAGES * width), ca.MX.sym("p", _N + NODES * (TARGETS + 1) + PARAMETERS)
    plan, data = ca.vertcat(p[:_N], w), ca.reshape(p[_N:-PARAMETERS], TARGETS + 1, NODES)
    stages = ca.reshape(plan[:-_N], width, _STAGES)
    values = {
        name: (
            stage.map(f"{name}_all", "serial", _STAGES, [2], [])(stages, data[:, :-1], p[-PARAMETERS:]),
            last(plan[-_N:], data[:, -1], p[-PARAMETERS:]),
        )
        for name, (stage, last) in node.items()
    }

    def assembled(name: str, row_step: int) -> ca.MX:
        """The nodes' blocks down the diagonal. They already lie in memory as the whole does."""
        blocks = [function.sparsity_out(0).get_triplet() for function in node[name]]
        rows, columns = np.hstack(
            [np.add(blocks[k == _STAGES], [[k * row_step], [k * width]]) for k in range(NODES)]
        )
        whole = ca.Sparsity.triplet(int(rows.max()) + 1, plan.numel(), rows.tolist(), columns.tolist())
        return ca.sparsity_cast(
            ca.horzcat(*(ca.sparsity_cast(part, ca.Sparsity.dense(1, part.nnz())) for part in values[name])),
            whole,
        )[_N:, _N:]

    f, gradient = (
        ca.sum2(values["cost"][0]) + values["cost"][1],
        ca.vertcat(*map(ca.vec, values["gradient"]))[_N:],
    )
    g, jacobian = ca.vec(ca.horzcat(stages[:_N, 1:], plan[-_N:]) - values["next"][0]), assembled("jacobian", _N)
    scale, multipliers = ca.MX.sym("lam_f"), ca.MX.sym("lam_g", g.numel())
    hessian, lagrangian = scale * assembled("hessian", width), scale * gradient + jacobian.T @ multipliers
    oracles = {
        "nlp_f": {"f": f},
        "nlp_g": {"g": g},
        "nlp_fg": {"f": f, "g": g},
        "nlp_grad_f": {"grad_f_x": gradient},
        "nlp_jac_g": {"g": g, "jac_g_x": jacobian},
        "nlp_jac_fg": {"f": f, "grad_f_x": gradient, "g": g, "jac_g_x": jacobian},
        "nlp_hess_l": {"grad_gamma_x": lagrangian, "hess_gamma_x_x": hessian},
        # Fatrop's interface insists on this one, for multipliers that are not needed. Zeros cost it no time.
        "nlp_grad": {
            name: ca.MX.zeros(like.shape)
            for name, like in (("f", f), ("g", g), ("grad_gamma_x", w), ("grad_gamma_p", p))
        },
        "hess_lag": {"hess_gamma_x_x": hessian},
    }
    functions = []
    for name, outputs in oracles.items():
        inputs = {"x": w, "p": p} | (
            {"lam_f": scale, "lam_g": multipliers} if "hess" in name or name == "nlp_grad" else {}
        )
        functions.append(ca.Function(name, [*inputs.values()], [*outputs.values()], [*inputs], [*outputs]))

    start = warm_start(problem)
    x, u, targets, given = start(*(arguments := start.mx_in()))
    guess = ca.vec(ca.vertcat(u, x[_FREE, 1:]))
    known = ca.vertcat(x[_FREE, 0], ca.vec(ca.vertcat(targets, x[PHASE, :])), given)
    solved = ca.reshape(w, width, _STAGES)
    states = ca.horzcat(p[:_N], solved[INPUTS:, :])
    unpacked = [ca.vertcat(states[:PHASE, :], data[-1, :], states[PHASE:, :]), solved[:INPUTS, :]]
    return [*functions, ca.Function("pack", arguments, [guess, known]), ca.Function("unpack", [w, p], unpacked)]


def _update(compiled: dict[str, ca.Function], peer: str, iterations: int) -> ca.Function:
    w, p = compiled["nlp_fg"].mx_in()
    f, g = compiled["nlp_fg"](w, p)
    if peer == "Fatrop":
        plugin, names = "fatrop", ("nlp_f", "nlp_g", "nlp_grad_f", "nlp_jac_g", "nlp_hess_l", "nlp_grad")
        tuning = {"print_level": 0, "max_iter": iterations, "mu_init": 1e-4, "tolerance": 1e-3}
        options = {
            "structure_detection": "manual",
            **_STRUCTURE,
            "fatrop": tuning,
            "equality": [True] * g.numel(),
        }
    else:
        plugin, names = "sqpmethod", ("nlp_fg",)
        options = {
            "no_nlp_grad": True,
            "qpsol": "hpipm",
            "qpsol_options": {**_STRUCTURE, "error_on_fail": False, "hpipm": _HPIPM},
            "jac_fg": compiled["nlp_jac_fg"],
            "hess_lag": compiled["hess_lag"],
            "max_iter": iterations,
            "max_iter_ls": 4,
            "beta": 0.3,
            "merit_memory": 1,
            **dict.fromkeys(("print_header", "print_iteration", "print_status"), False),
        }
    options |= _QUIET | _UNNEEDED | {"cache": {name: compiled[name] for name in names}}
    solver = ca.nlpsol("peer", plugin, {"x": w, "p": p, "f": f, "g": g}, options)
    guess, known = compiled["pack"](*(arguments := compiled["pack"].mx_in()))
    solution = solver(x0=guess, p=known, lbg=0, ubg=0)
    return ca.Function("update", arguments, [*compiled["unpack"](solution["x"], known), solution["f"]])


@dataclass(frozen=True)
class _WithSolver(ControllerSpec):
    function: ca.Function | None = None

    def build(self) -> RecoController:
        controller, weights = super().build(), replace(self.weights, route=0.0, corridor=0.0)
        controller.planner = Planner(
            parameters(self.model, self.policy.interface, weights), function=self.function
        )
        return controller


def measure() -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        compile_library(library := Path(folder) / "peers.so", *(functions := _functions()))
        compiled = {function.name(): ca.external(function.name(), str(library)) for function in functions}
    solvers: dict[str, ca.Function | None] = {"ours, up to 3 iterations": None}
    for peer in ("Fatrop", "SQP with HPIPM"):
        solvers |= {f"{peer}, at most {count}": _update(compiled, peer, count) for count in (1, 2)}
    rows, spec = [], ControllerSpec.load("reco")
    for label, function in solvers.items():
        solving = _WithSolver(**vars(spec), function=function)
        runs = pd.DataFrame([benchmark.run_reference(solving, *case).scores for case in CASES])
        means = runs[["position_rmse_m", "orientation_rmse_deg", "solve_ms_median", "solve_ms_p99"]].mean()
        rows.append({"Solver": label, **means, "falls": runs["fell"].sum()})
    table = pd.DataFrame(rows)
    table["times ours"] = table["solve_ms_median"] / table["solve_ms_median"][0]
    names = ["Position RMSE (m)", "Orientation RMSE (deg)", "Median (ms)", "p99 (ms)", "Falls", "Times ours"]
    return table.set_axis(["Solver", *names], axis=1)
