"""The LP kernel against HiGHS."""

import numpy as np
import pytest
from scipy.optimize import linprog

from reco.ctcs import simplex
from reco.ctcs.simplex import COLUMNS, INFEASIBLE, NO_OBJECTIVE, OPTIMAL, STOPPED


def program(matrix, column_bounds, row_bounds):
    lp, (rows, columns) = np.zeros(1, simplex.PROGRAM)[0], np.shape(matrix)
    lp["rows"], lp["columns"], lp["unit"] = rows, columns, 1.0
    lp["matrix"][:columns, :rows] = np.transpose(matrix)
    for name, of_columns, of_rows in zip(("lower", "upper"), column_bounds, row_bounds, strict=True):
        lp[name][:columns], lp[name][COLUMNS:][:rows] = of_columns, of_rows
    simplex.restart(lp)
    return lp


@pytest.mark.parametrize("degenerate", [False, True])
def test_random_programs(rng, degenerate):
    """Small whole numbers and repeated rows give ties, redundant equations and vertices with too many faces."""
    outcomes = []
    for _ in range(250):
        rows, columns = rng.integers(2, 64), rng.integers(2, 40)
        matrix = rng.standard_normal((rows, columns)) * (rng.random((rows, columns)) < rng.uniform(0.2, 1))
        inside, room = rng.uniform(-2, 2, columns), 2 * rng.random((2, rows)) * (rng.random(rows) < 0.85)
        if degenerate:
            matrix, inside, room = matrix.round()[rng.integers(rows, size=rows)], inside.round(), room.round()
        centre = matrix @ inside + rng.choice([0, 2]) * rng.integers(-1, 2, rows)
        lower, upper = centre - room[0], centre + room[1]
        lp = program(matrix, (-2, 2), (lower, upper))
        for column, sign in ((NO_OBJECTIVE, 1.0), (rng.integers(columns), 1.0), (rng.integers(columns), -1.0)):
            cost = -sign * (np.arange(columns) == column)
            expected = linprog(cost, np.r_[matrix, -matrix], np.r_[upper, -lower], bounds=(-2, 2))
            outcomes.append(simplex.solve(lp, column, sign, -np.inf))
            assert outcomes[-1] == {0: OPTIMAL, 2: INFEASIBLE}[expected.status]
            if expected.status == 0:
                point = np.array([simplex.value_of(lp, j) for j in range(columns)])
                assert cost @ point == pytest.approx(expected.fun, abs=1e-6)
                assert np.all((matrix @ point >= lower - 1e-7) & (matrix @ point <= upper + 1e-7))
    assert min(outcomes.count(OPTIMAL), outcomes.count(INFEASIBLE)) > 150


def test_beales_cycling_example():
    rows = [[0.25, -60, -0.04, 9, 0], [0.5, -90, -0.02, 3, 0], [0.75, -150, 0.02, -6, -1]]
    lp = program(rows, ([0, 0, 0, 0, -100], [100, 100, 1, 100, 100]), ([-1e4, -1e4, 0], 0))
    assert simplex.solve(lp, 4, 1.0, -np.inf) == OPTIMAL
    assert simplex.value_of(lp, 4) == pytest.approx(0.05)


def test_a_solve_stops_once_the_optimum_is_seen_to_be_too_low():
    lp = program([[1, 1, 0], [1, 0, 2]], ([0, 1, 1], [10, 2, 2]), (0, [6, 3]))
    assert simplex.solve(lp, 0, 1.0, 11.0) == STOPPED
    assert simplex.solve(lp, 0, 1.0, 0.5) == OPTIMAL and simplex.value_of(lp, 0) == pytest.approx(1)


def test_a_failure_is_never_read_as_infeasible():
    with pytest.raises(simplex.SolverFailure):
        simplex.solve(program([[1.0, np.nan]], (1, 2), (5, 6)), 0, 1.0, -np.inf)


def test_a_corrupted_table_cannot_fake_infeasibility():
    lp = program([[1.0, 1.0]], (0, 2), (3, 3.5))
    lp["table"] *= 0.1
    assert simplex.solve(lp, NO_OBJECTIVE, 1.0, -np.inf) == OPTIMAL
    assert 3 <= simplex.value_of(lp, 0) + simplex.value_of(lp, 1) <= 3.5
