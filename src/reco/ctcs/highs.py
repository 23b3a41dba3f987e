"""The kernel's programs in HiGHS: its oracle in tests, and a general solver to time against."""

import highspy
import numpy as np
from scipy.sparse import csc_array

from reco.ctcs.jit import Record
from reco.ctcs.polytope import OUTPUTS
from reco.ctcs.simplex import COLUMNS, SolverFailure
from reco.ctcs.task import CAPS


class HighsSolver:
    """One HiGHS instance, warm-started from each solve of a program to the next."""

    def __init__(self) -> None:
        self._highs = highspy.Highs()
        for option, value in (("output_flag", False), ("presolve", "off"), ("threads", 1)):
            self._highs.setOptionValue(option, value)

    def load(self, lp: Record) -> None:
        columns, rows = int(lp["columns"]), int(lp["rows"])
        matrix, program = csc_array(lp["matrix"][:columns, :rows].T), highspy.HighsLp()
        program.num_col_, program.num_row_, program.col_cost_ = columns, rows, np.zeros(columns)
        program.col_lower_, program.col_upper_ = lp["lower"][:columns], lp["upper"][:columns]
        program.row_lower_, program.row_upper_ = lp["lower"][COLUMNS:][:rows], lp["upper"][COLUMNS:][:rows]
        stored = program.a_matrix_
        stored.start_, stored.index_, stored.value_ = matrix.indptr, matrix.indices, matrix.data
        self._highs.passModel(program)
        self._columns, self._lower = columns, lp["lower"][:columns].copy()

    def is_feasible(self) -> bool:
        for retrying in (False, True):
            self._highs.run()
            status = self._highs.getModelStatus()
            if retrying:
                self._highs.setOptionValue("presolve", "off")
            if status in (highspy.HighsModelStatus.kOptimal, highspy.HighsModelStatus.kInfeasible):
                return status == highspy.HighsModelStatus.kOptimal
            # Rarely, a warm start ends undecided. Its default method, from scratch, is surer.
            self._highs.clearSolver()
            self._highs.setOptionValue("presolve", "on")
        raise SolverFailure(f"HiGHS ended with {status}.")

    def maximum(self, column: int, sign: float) -> float | None:
        """Of `sign * column`, or None if the program is infeasible."""
        self._highs.changeColCost(column, -sign)
        value = -self._highs.getObjectiveValue() if self.is_feasible() else None
        self._highs.changeColCost(column, 0.0)
        return value

    def reserve(self, axis: int, side: int) -> float:
        column, sign = self._columns - OUTPUTS + axis, 1.0 - 2 * side
        prescribed = self._lower[column]
        self._highs.changeColBounds(column, *sorted((prescribed, prescribed + sign * CAPS[axis])))
        most = self.maximum(column, sign)
        self._highs.changeColBounds(column, prescribed, prescribed)
        return 0.0 if most is None else most - sign * prescribed
