"""The one LP kernel: a dense dual simplex with bound flipping, for small programs with every variable boxed.

A program has columns v and rows s = A v, both between bounds. Variables are numbered columns first, then
rows from `COLUMNS` on. Since all are boxed, any basis is dual feasible once each nonbasic variable is at the
right bound, so a solve can start from wherever the last one ended.
"""

import numpy as np

from reco.ctcs.jit import Record, jit

COLUMNS, ROWS = 40, 64
PROGRAM = np.dtype(
    [
        ("matrix", "f8", (COLUMNS, ROWS)),  # A, transposed
        ("table", "f8", (COLUMNS, ROWS)),  # each basic variable in terms of the nonbasic ones, transposed
        ("lower", "f8", COLUMNS + ROWS),
        ("upper", "f8", COLUMNS + ROWS),
        ("unit", "f8", COLUMNS + ROWS),  # a variable's typical size, which scales tolerances and choices
        ("label", "i8", COLUMNS + ROWS),
        ("basic", "i8", ROWS),
        ("basic_value", "f8", ROWS),
        ("nonbasic", "i8", COLUMNS),
        ("nonbasic_value", "f8", COLUMNS),
        ("reduced_cost", "f8", COLUMNS),
        ("multiplier", "f8", ROWS),  # of the last solve: its dual solution, or its proof of infeasibility
        ("combined", "f8", COLUMNS),  # the rows, added up with those multipliers
        ("pivot_column", "f8", ROWS),
        ("eligible", "i8", COLUMNS),
        ("columns", "i8"),
        ("rows", "i8"),
        ("solves", "i8"),
    ]
)
OPTIMAL, INFEASIBLE, STOPPED, _STALLED = range(4)
NO_OBJECTIVE = -1
_FEASIBILITY, _OPTIMALITY, _SMALLEST_PIVOT, _PERTURBATION = 1e-9, 1e-11, 1e-9, 1e-6
_PIVOTS_BEFORE_PERTURBING, _MAX_PIVOTS = 80, 600


class SolverFailure(ArithmeticError):
    """The kernel reached neither an optimum nor a proof of infeasibility."""


@jit
def _padded_rows(lp: Record) -> int:
    return (lp.rows + 15) & ~15  # whole vector loops; rows past the last are zero


@jit
def _move(lp: Record, j: int, value: float) -> None:
    change = value - lp.nonbasic_value[j]
    if change != 0.0:
        lp.nonbasic_value[j] = value
        for i in range(_padded_rows(lp)):
            lp.basic_value[i] += change * lp.table[j, i]


@jit
def restart(lp: Record) -> None:
    """Take the rows as the basis, with every column at zero."""
    for j in range(lp.columns):
        lp.nonbasic[j], lp.nonbasic_value[j] = j, 0.0
        for i in range(_padded_rows(lp)):
            lp.table[j, i] = lp.matrix[j, i]
    for i in range(ROWS):
        lp.basic[i], lp.basic_value[i] = COLUMNS + i, 0.0


@jit
def value_of(lp: Record, variable: int) -> float:
    for j in range(lp.columns):
        if lp.nonbasic[j] == variable:
            return lp.nonbasic_value[j]
    for i in range(lp.rows):
        if lp.basic[i] == variable:
            return lp.basic_value[i]
    return np.nan


@jit
def _set_objective(lp: Record, column: int, sign: float, perturbation: float) -> None:
    """Price the basis for `sign * column`, and move each nonbasic variable to the bound that it favours."""
    row = -1
    for i in range(lp.rows):
        if lp.basic[i] == column:
            row = i
    scale = sign / lp.unit[max(column, 0)]
    for j in range(lp.columns):
        variable, value = lp.nonbasic[j], lp.nonbasic_value[j]
        lower, upper, unit = lp.lower[variable], lp.upper[variable], lp.unit[variable]
        cost = scale * (lp.table[j, row] if row >= 0 else 1.0 if variable == column else 0.0)
        if abs(cost) * unit <= _OPTIMALITY:
            cost = perturbation * (1 + 0.618034 * (j + 1) % 1) / unit * (1 if 2 * value > lower + upper else -1)
        lp.reduced_cost[j] = cost
        _move(lp, j, upper if cost > 0 else lower if cost < 0 else min(max(value, lower), upper))


@jit
def _pivot(lp: Record, row: int, entering: int, bound: float) -> None:
    """Swap a basic variable, which goes to `bound`, with a nonbasic one."""
    rows, inverse = _padded_rows(lp), 1 / lp.table[entering, row]
    _move(lp, entering, lp.nonbasic_value[entering] + (bound - lp.basic_value[row]) * inverse)
    for i in range(rows):
        lp.pivot_column[i] = lp.table[entering, i] * inverse
    dual_step = lp.reduced_cost[entering] * inverse
    for j in range(lp.columns):
        factor = lp.table[j, row]
        if factor != 0.0 and j != entering:
            for i in range(rows):
                lp.table[j, i] -= factor * lp.pivot_column[i]
            lp.table[j, row] = -factor * inverse
            lp.reduced_cost[j] -= factor * dual_step
    for i in range(rows):
        lp.table[entering, i] = lp.pivot_column[i]
    lp.table[entering, row], lp.reduced_cost[entering] = inverse, dual_step
    lp.basic_value[row], lp.nonbasic_value[entering] = lp.nonbasic_value[entering], bound
    lp.basic[row], lp.nonbasic[entering] = lp.nonbasic[entering], lp.basic[row]


@jit
def _most_violated(lp: Record) -> int:
    row, worst = -1, _FEASIBILITY
    for i in range(lp.rows):
        variable, value = lp.basic[i], lp.basic_value[i]
        excess = max(lp.lower[variable] - value, value - lp.upper[variable])
        if not excess <= worst * lp.unit[variable]:  # true of NaN too, which must not pass for feasible
            row, worst = i, excess / lp.unit[variable]
    return row


@jit
def _entering(lp: Record, row: int, bound: float, way: float) -> int:
    """The long-step ratio test: flip the variables too short to bring `row` to `bound`. -1 if all are."""
    unit, count = lp.unit[lp.basic[row]], 0
    for j in range(lp.columns):
        variable, slope = lp.nonbasic[j], way * lp.table[j, row]
        room = (
            lp.upper[variable] - lp.nonbasic_value[j]
            if slope > 0
            else lp.nonbasic_value[j] - lp.lower[variable]
        )
        lp.eligible[count] = j
        count += (room > 0) & (abs(slope) * lp.unit[variable] > _SMALLEST_PIVOT * unit)
    while count:
        # Harris's two passes: the longest dual step within tolerance, then the strongest variable within it.
        longest = np.inf
        for k in range(count):
            j = lp.eligible[k]
            slack = abs(lp.reduced_cost[j]) + _OPTIMALITY / lp.unit[lp.nonbasic[j]]
            longest = min(longest, slack / abs(lp.table[j, row]))
        best, best_gain, best_end = -1, -1.0, 0.0
        for k in range(count):
            j = lp.eligible[k]
            slope = way * lp.table[j, row]
            if abs(lp.reduced_cost[j]) <= longest * abs(slope):
                end = lp.upper[lp.nonbasic[j]] if slope > 0 else lp.lower[lp.nonbasic[j]]
                gain = slope * (end - lp.nonbasic_value[j])
                if gain > best_gain:
                    best, best_gain, best_end = k, gain, end
        if best < 0:
            break
        j = lp.eligible[best]
        if best_gain >= way * (bound - lp.basic_value[row]) - _FEASIBILITY * unit:
            return j
        _move(lp, j, best_end)
        count -= 1
        lp.eligible[best] = lp.eligible[count]
    return -1


@jit
def _store_multipliers(lp: Record, row: int, way: float) -> None:
    """The dual solution; or, for a `row` that cannot be brought to its bound, the combination that shows it."""
    for i in range(ROWS):
        lp.multiplier[i] = 0.0
    for j in range(lp.columns):
        if lp.nonbasic[j] >= COLUMNS:
            lp.multiplier[lp.nonbasic[j] - COLUMNS] = lp.reduced_cost[j] if row < 0 else way * lp.table[j, row]
    if row >= 0 and lp.basic[row] >= COLUMNS:
        lp.multiplier[lp.basic[row] - COLUMNS] = -way


@jit
def combine(lp: Record, first_kept: int) -> float:
    """Add the rows up with `multiplier`, and bound every column before `first_kept` by its box.

    Returns sigma, such that `combined . v <= sigma` over the columns kept, for all feasible v. That holds for
    any multipliers at all, and is computed from the original matrix: no error in the table can falsify it.
    """
    for j in range(lp.columns):
        lp.combined[j] = 0.0
    sigma = 0.0
    for i in range(lp.rows):
        weight = lp.multiplier[i]
        if weight != 0.0:
            sigma += max(weight * lp.lower[COLUMNS + i], weight * lp.upper[COLUMNS + i])
            for j in range(lp.columns):
                lp.combined[j] += weight * lp.matrix[j, i]
    for j in range(first_kept):
        sigma -= min(lp.combined[j] * lp.lower[j], lp.combined[j] * lp.upper[j])
    return sigma


@jit
def _iterate(lp: Record, column: int, sign: float, stop_below: float, limit: int) -> int:
    for _ in range(limit):
        row = _most_violated(lp)
        if row < 0 or (stop_below > -np.inf and sign * value_of(lp, column) < stop_below):
            _store_multipliers(lp, -1, 0.0)
            return OPTIMAL if row < 0 else STOPPED
        variable = lp.basic[row]
        way, bound = (
            (1.0, lp.lower[variable])
            if lp.basic_value[row] < lp.lower[variable]
            else (-1.0, lp.upper[variable])
        )
        entering = _entering(lp, row, bound, way)
        if entering < 0:
            _store_multipliers(lp, row, way)
            return INFEASIBLE if combine(lp, lp.columns) < 0 else _STALLED
        _pivot(lp, row, entering, bound)
    return _STALLED


@jit
def solve(lp: Record, column: int, sign: float, stop_below: float) -> int:
    """Maximise `sign * column`, or with `NO_OBJECTIVE` find any feasible point, from the present basis.

    Returns OPTIMAL; INFEASIBLE, only with a checked proof; or STOPPED, once the optimum is seen to be
    under `stop_below`. Multipliers are for the objective divided by its unit.
    """
    lp.solves += 1
    _set_objective(lp, column, sign, 0.0)
    status = _iterate(lp, column, sign, stop_below, _PIVOTS_BEFORE_PERTURBING)
    if status == _STALLED:
        # Cycling, or rounding in the table: start afresh with ties broken, then finish on the true costs.
        restart(lp)
        _set_objective(lp, column, sign, _PERTURBATION)
        status = _iterate(lp, column, sign, -np.inf, _MAX_PIVOTS)
        if status == OPTIMAL:
            _set_objective(lp, column, sign, 0.0)
            status = _iterate(lp, column, sign, stop_below, _MAX_PIVOTS)
    if status == _STALLED:
        raise SolverFailure("The LP kernel neither solved a program nor proved it infeasible.")
    return status
