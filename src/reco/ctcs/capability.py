"""Exact evaluation of a candidate: task feasibility, its reserves, its capabilities and the objective.

Reserves are held in arrays (phase, axis, side), with side 0 for plus and 1 for minus.
"""

import numpy as np

from reco.arrays import Array
from reco.ctcs.jit import Record, jit
from reco.ctcs.polytope import OUTPUTS, assemble
from reco.ctcs.simplex import INFEASIBLE, NO_OBJECTIVE, OPTIMAL, solve, value_of
from reco.ctcs.task import CAPS, MEASURE_OF_AXIS, NORMALISERS

HUGE = 1e30  # stands for the inverse of a zero reserve


@jit
def reserve(lp: Record, axis: int, side: int, stop_below: float) -> tuple[int, float]:
    """The solver's status, and how far an output can move one way while the others stay as prescribed."""
    column, sign = lp.columns - OUTPUTS + axis, 1.0 - 2 * side
    prescribed = lp.lower[column]
    lp.lower[column], lp.upper[column] = prescribed - side * CAPS[axis], prescribed + (1 - side) * CAPS[axis]
    status = solve(lp, column, sign, sign * prescribed + stop_below)
    lp.lower[column] = lp.upper[column] = prescribed
    return status, 0.0 if status == INFEASIBLE else max(0.0, sign * (value_of(lp, column) - prescribed))


@jit
def is_feasible(lp: Record, robot: Record, pose: Record, phases: Array, outputs: Array) -> bool:
    """The paper's T1: whether the load can be borne in every phase."""
    for phase in phases:
        # A phase that only measures reach contains the one at rest, so it needs no test of its own.
        if phase.first == 0:
            assemble(lp, robot, pose, phase, outputs)
            if solve(lp, NO_OBJECTIVE, 1.0, -np.inf) != OPTIMAL:
                return False
    return True


@jit
def fill_reserves(
    lp: Record, robot: Record, pose: Record, phases: Array, outputs: Array, reserves: Array
) -> None:
    """Every reserve of a feasible pose."""
    for index, phase in enumerate(phases):
        assemble(lp, robot, pose, phase, outputs)
        for side in range(2):
            for axis in range(phase.first, phase.last):
                reserves[index, axis, side] = reserve(lp, axis, side, -np.inf)[1]


@jit
def radii(tightness: Array, phases: Array) -> tuple[float, float, float]:
    """Wrench, reach and mobility, from the inverse of the smaller reserve of each (phase, axis).

    Each is the radius of the largest ball inside the hull of its axes' reserves, in the worst phase.
    """
    wrench = reach = mobility = 0.0
    for index in range(len(phases)):
        wrench_sum = reach_sum = 0.0
        for axis in range(phases[index].first, phases[index].last):
            squared = tightness[index, axis] ** 2
            wrench_sum += squared * (MEASURE_OF_AXIS[axis] == 0)
            reach_sum += squared * (MEASURE_OF_AXIS[axis] == 1)
            mobility = max(mobility, squared * (MEASURE_OF_AXIS[axis] == 2))
        wrench, reach = max(wrench, wrench_sum), max(reach, reach_sum)
    return 1 / np.sqrt(wrench), 1 / np.sqrt(reach), 1 / np.sqrt(mobility) if mobility else 0.0


@jit
def capabilities(reserves: Array, phases: Array) -> tuple[float, float, float]:
    tightness = np.empty((len(phases), OUTPUTS))
    for index in range(len(phases)):
        for axis in range(OUTPUTS):
            tightness[index, axis] = 1 / max(min(reserves[index, axis, 0], reserves[index, axis, 1]), 1 / HUGE)
    return radii(tightness, phases)


@jit
def objective(robot: Record, measured: tuple[float, float, float], cost: float) -> float:
    value = -robot.weights[3] * cost
    for k in range(3):
        value += robot.weights[k] * measured[k] / NORMALISERS[k]
    return value


@jit
def screen(lps: Array, robots: Array, poses: Array, phases: Array, outputs: Array) -> Array:
    """Which poses are feasible."""
    feasible = np.zeros(len(poses), np.bool_)
    for index in range(len(poses)):
        feasible[index] = is_feasible(lps[0], robots[0], poses[index], phases, outputs)
    return feasible


@jit
def evaluate(lps: Array, robots: Array, poses: Array, which: Array, phases: Array, outputs: Array) -> Array:
    """(len(which), 4): the three capabilities and the objective of some feasible poses."""
    results, reserves = np.zeros((len(which), 4)), np.zeros((len(phases), OUTPUTS, 2))
    for k, index in enumerate(which):
        fill_reserves(lps[0], robots[0], poses[index], phases, outputs, reserves)
        results[k, 0], results[k, 1], results[k, 2] = measured = capabilities(reserves, phases)
        results[k, 3] = objective(robots[0], measured, poses[index].cost)
    return results
