"""How a pose's reserves change with its coordinates, from the LPs' multipliers and no further LP."""

import numpy as np

from reco.arrays import Array
from reco.ctcs.capability import fill_reserves, reserve
from reco.ctcs.dynamics import realise, workspace
from reco.ctcs.jit import Record, jit
from reco.ctcs.polytope import OUTPUTS, assemble
from reco.ctcs.records import COORDINATES
from reco.ctcs.simplex import COLUMNS, ROWS
from reco.ctcs.task import MEASURE_OF_AXIS, NORMALISERS

_STEP, _CHECK_STEP, _CHECK_TOLERANCE = 1e-5, 1e-4, 0.01
_SMALLEST_RESERVE, _WORST_CONDITION = 0.01, 1e8
_SOLUTION = np.dtype([("primal", "f8", COLUMNS), ("dual", "f8", COLUMNS + ROWS)])


@jit
def _store_solution(lp: Record, solution: Record, output_unit: float) -> float:
    """Keep the optimum and its multipliers. Returns the table's largest active entry, as a condition number."""
    largest = 0.0
    for j in range(lp.columns):
        variable = lp.nonbasic[j]
        if variable < COLUMNS:
            solution.primal[variable] = lp.nonbasic_value[j]
        solution.dual[variable] = lp.reduced_cost[j] * output_unit
        if lp.reduced_cost[j]:
            for i in range(lp.rows):
                largest = max(largest, abs(lp.table[j, i]))
    for i in range(lp.rows):
        if lp.basic[i] < COLUMNS:
            solution.primal[lp.basic[i]] = lp.basic_value[i]
    return largest


@jit
def _lagrangian(lp: Record, solution: Record) -> float:
    """Up to a constant, the optimum that `solution` predicts for the nearby program `lp`."""
    value = 0.0
    for variable in range(COLUMNS + lp.rows):
        weight = solution.dual[variable]
        if weight != 0.0:
            value += weight * (lp.upper[variable] if weight > 0 else lp.lower[variable])
            if variable >= COLUMNS:
                for j in range(lp.columns):
                    value -= weight * lp.matrix[j, variable - COLUMNS] * solution.primal[j]
    return value


@jit
def _shift(robot: Record, poses: Array, index: int, step: Array, moved: Array, scratch: Array) -> Record:
    moved[0] = poses[index]
    moved[0].coordinates[:] += step
    realise(robot, moved[0], scratch)
    return moved[0]


@jit
def linearise(
    lps: Array,
    robots: Array,
    poses: Array,
    index: int,
    phases: Array,
    outputs: Array,
    direction: Array,
    reserves: Array,
    gradient: Array,
) -> bool:
    """Fill a feasible pose's `reserves` and, if it is regular enough for an anchor, their `gradient`.

    Regular: no reserve is near zero, the active rows are independent, and solving again a small step either way
    along `direction` confirms the gradient. Coordinates in which `direction` is zero are held fixed.
    """
    lp, robot, regular = lps[0], robots[0], True
    solutions = np.zeros((len(phases), OUTPUTS, 2), _SOLUTION)
    for p, phase in enumerate(phases):
        assemble(lp, robot, poses[index], phase, outputs)
        for side in range(2):
            for axis in range(phase.first, phase.last):
                reserves[p, axis, side] = found = reserve(lp, axis, side, -np.inf)[1]
                condition = _store_solution(lp, solutions[p, axis, side], lp.unit[lp.columns - OUTPUTS + axis])
                regular &= (
                    found > _SMALLEST_RESERVE * NORMALISERS[MEASURE_OF_AXIS[axis]]
                    and condition < _WORST_CONDITION
                )
    if not regular:
        return False

    moved, scratch, step = poses[:1].copy(), workspace(), np.zeros(COORDINATES)
    gradient[:] = 0.0
    for coordinate in np.flatnonzero(direction):
        for sign in (1.0, -1.0):
            step[coordinate] = sign * _STEP
            pose = _shift(robot, poses, index, step, moved, scratch)
            for p, phase in enumerate(phases):
                assemble(lp, robot, pose, phase, outputs)
                for axis in range(phase.first, phase.last):
                    for side in range(2):
                        gradient[p, axis, side, coordinate] += (
                            sign * _lagrangian(lp, solutions[p, axis, side]) / (2 * _STEP)
                        )
        step[coordinate] = 0.0

    nearby = np.zeros((2, len(phases), OUTPUTS, 2))
    for way, sign in enumerate((1.0, -1.0)):
        pose = _shift(robot, poses, index, sign * _CHECK_STEP * direction, moved, scratch)
        fill_reserves(lp, robot, pose, phases, outputs, nearby[way])
    for p, axis, side in np.ndindex(len(phases), OUTPUTS, 2):
        slope, predicted, size = (
            (nearby[0, p, axis, side] - nearby[1, p, axis, side]) / (2 * _CHECK_STEP),
            0.0,
            0.0,
        )
        for k in range(COORDINATES):
            predicted += gradient[p, axis, side, k] * direction[k]
            size += (gradient[p, axis, side, k] * direction[k]) ** 2
        regular &= abs(slope - predicted) <= _CHECK_TOLERANCE * np.sqrt(size) + 1e-5
    return regular
