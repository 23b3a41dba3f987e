"""Rigorous upper bounds on a candidate's reserves, from cuts (docs/ctcs.md).

A cut is (eta, sigma) with eta . y <= sigma for every output y that the candidate can produce in one phase. It
says nothing of the task, so it serves every load. Bounds are kept as tightness: one over a reserve.
"""

import numpy as np

from reco.arrays import Array
from reco.ctcs.capability import HUGE
from reco.ctcs.jit import Record, jit
from reco.ctcs.polytope import OUTPUTS, TRAVEL_PER_ACCELERATION
from reco.ctcs.records import ARM, FREE, LEGS, NO_SUPPORT
from reco.ctcs.simplex import COLUMNS, combine
from reco.ctcs.task import CAPS

_MARGIN = 1e-7  # in units of the rows: a hundred times the simplex's feasibility tolerance
_ROUNDING = 2e-7  # thrice the relative error of single precision, in which cuts are stored
_KEPT = 14  # learned cuts for each candidate and phase; the oldest makes way

# The cuts that need no LP: the arm's torque rows, and how far the tool can move at all.
SEED = np.dtype(
    [
        ("cost", "f8"),
        ("arm_jacobian", "f4", (ARM, 6)),
        ("arm_held", "f8", ARM),
        ("arm_limit", "f8", ARM),
        ("reach_tightness", "f8", 3),
    ]
)
LEARNED = np.dtype([("count", "i8", 2), ("cuts", "f4", (2, _KEPT, OUTPUTS + 1))])


@jit
def _reach_tightness(robot: Record, pose: Record, sliding: bool, seed: Record, rows: Array) -> None:
    """Bound the reach along each axis, given that the other two and the contact must not move.

    Any combination of those constraints may be added to the axis's own row before it is maximised over the
    acceleration box. Gram-Schmidt picks the combination that leaves the row shortest.
    """
    held = 0 if pose.support == NO_SUPPORT else 1 if sliding else 3
    for j in range(FREE):
        # While walking, reach is measured at an unchanged speed.
        most = 0.0 if sliding and j == 0 else robot.max_acceleration[j]
        for k in range(held):
            rows[k, j] = pose.contact_jacobian[k, j] * most if j < 6 else 0.0
        for k in range(3):
            rows[held + k, j] = TRAVEL_PER_ACCELERATION * pose.tool_jacobian[k, j] * most
    for k in range(held):
        remove_overlap(rows, k, held + 3, FREE)
    for axis in range(3):
        for k in range(3):
            for j in range(FREE):
                rows[6 + k, j] = rows[held + (axis + 1 + k) % 3, j]
        remove_overlap(rows, 6, 9, FREE)
        remove_overlap(rows, 7, 9, FREE)
        reach = _MARGIN
        for j in range(FREE):
            reach += abs(rows[8, j])
        seed.reach_tightness[axis] = 1 / min(reach, CAPS[6 + axis])


@jit
def remove_overlap(rows: Array, direction: int, end: int, width: int) -> None:
    """One Gram-Schmidt step: make the rows after `direction`, up to `end`, square to it."""
    length = 1e-18
    for j in range(width):
        length += rows[direction, j] ** 2
    for row in range(direction + 1, end):
        overlap = 0.0
        for j in range(width):
            overlap += rows[row, j] * rows[direction, j]
        if overlap != 0.0:
            for j in range(width):
                rows[row, j] -= overlap / length * rows[direction, j]


@jit
def fill_seeds(robots: Array, poses: Array, phases: Array, seeds: Array) -> None:
    robot, rows = robots[0], np.zeros((9, FREE))
    for index in range(len(poses)):
        pose, seed = poses[index], seeds[index]
        seed.cost = pose.cost
        for joint in range(ARM):
            limit = robot.max_torque[LEGS + joint] * (1 + _MARGIN)
            if not phases[0].at_rest:  # inertia can take up some of the load
                for j in range(FREE):
                    limit += abs(pose.free_inertia[6 + joint, j]) * robot.max_acceleration[j]
            seed.arm_limit[joint], seed.arm_held[joint] = limit, pose.gravity[6 + LEGS + joint]
            for axis in range(6):
                seed.arm_jacobian[joint, axis] = pose.tool_jacobian[axis, 6 + joint]
        _reach_tightness(robot, pose, phases[0].sliding, seed, rows)


@jit
def apply_seed(seed: Record, outputs: Array, tightness: Array) -> bool:
    """Set `tightness` (phase, axis) from the seed cuts. False if they prove the task infeasible."""
    for axis in range(OUTPUTS):
        tightness[0, axis] = seed.reach_tightness[axis - 6] if 6 <= axis < 9 else 1 / CAPS[axis]
    for joint in range(ARM):
        torque, size = seed.arm_held[joint], 0.0
        for axis in range(3):
            term = seed.arm_jacobian[joint, axis] * outputs[axis]
            torque, size = torque - term, size + abs(term)
        slack = seed.arm_limit[joint] - abs(torque) + _ROUNDING * size
        if slack < 0:
            return False
        inverse = min((1 - _ROUNDING) / slack, HUGE)
        for axis in range(6):
            tightness[0, axis] = max(tightness[0, axis], abs(seed.arm_jacobian[joint, axis]) * inverse)
    for axis in range(OUTPUTS):
        tightness[1, axis] = tightness[0, axis]
    return True


@jit
def apply_cut(cut: Array, phase: int, outputs: Array, tightness: Array) -> bool:
    """Tighten one phase's bounds by a cut. False if it proves the task infeasible."""
    slack = cut[OUTPUTS] + _ROUNDING * abs(cut[OUTPUTS])
    for axis in range(3):
        term = cut[axis] * outputs[axis]
        slack += _ROUNDING * abs(term) - term
    inverse = min((1 - _ROUNDING) / slack, HUGE)
    for axis in range(OUTPUTS):
        tightness[phase, axis] = max(tightness[phase, axis], abs(cut[axis]) * inverse)
    return slack >= 0


@jit
def apply_learned(learned: Record, outputs: Array, tightness: Array) -> bool:
    for phase in range(2):
        for cut in range(min(learned.count[phase], _KEPT)):
            if not apply_cut(learned.cuts[phase, cut], phase, outputs, tightness):
                return False
    return True


@jit
def make_cut(lp: Record, cut: Array) -> None:
    """Write the cut that `lp`'s multipliers give, however good they are: eta, then sigma."""
    first_output = lp.columns - OUTPUTS
    cut[OUTPUTS] = combine(lp, first_output) + _MARGIN
    for i in range(lp.rows):
        cut[OUTPUTS] += _MARGIN * abs(lp.multiplier[i]) * lp.unit[COLUMNS + i]
    for axis in range(OUTPUTS):
        cut[axis] = lp.combined[first_output + axis]


@jit
def keep(learned: Record, phase: int, cut: Array) -> None:
    for k in range(OUTPUTS + 1):
        learned.cuts[phase, learned.count[phase] % _KEPT, k] = cut[k]
    learned.count[phase] += 1
