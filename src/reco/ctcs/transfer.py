"""Carries the multipliers that ruled out one candidate over to another, for a cut without an LP.

A poor fit gives a weak cut, never a wrong one: any multipliers are valid.
"""

import numpy as np

from reco.arrays import Array
from reco.ctcs.cuts import remove_overlap
from reco.ctcs.jit import Record, jit
from reco.ctcs.polytope import OUTPUTS
from reco.ctcs.simplex import COLUMNS, ROWS

# The rows with a multiplier, and the columns that those cancelled.
PATTERN = np.dtype(
    [
        ("phase", "i8"),
        ("rows", "i8"),
        ("columns", "i8"),
        ("row", "i8", ROWS),
        ("multiplier", "f8", ROWS),
        ("column", "i8", COLUMNS),
    ]
)


@jit
def remember(pattern: Record, phase: int, lp: Record) -> None:
    """Take the pattern of the cut that `lp` has just given."""
    pattern.phase, pattern.rows, pattern.columns = phase, 0, 0
    for i in range(lp.rows):
        if abs(lp.multiplier[i]) > 1e-12:
            pattern.row[pattern.rows], pattern.multiplier[pattern.rows] = i, lp.multiplier[i]
            pattern.rows += 1
    for j in range(lp.columns - OUTPUTS):
        if abs(lp.combined[j]) < 1e-10:
            pattern.column[pattern.columns] = j
            pattern.columns += 1


@jit
def transfer(pattern: Record, lp: Record, scratch: Array) -> None:
    """Give `lp` the multipliers nearest the pattern's that cancel the same columns of its own matrix."""
    last = pattern.columns
    for i in range(pattern.rows):
        scratch[last, i] = pattern.multiplier[i]
        for k in range(last):
            scratch[k, i] = lp.matrix[pattern.column[k], pattern.row[i]]
    for k in range(last):
        remove_overlap(scratch, k, last + 1, pattern.rows)
    for i in range(ROWS):
        lp.multiplier[i] = 0.0
    for i in range(pattern.rows):
        lp.multiplier[pattern.row[i]] = scratch[last, i]
