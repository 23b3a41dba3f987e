"""Why an answer is what it is: the limit that binds, and the most load that could be borne."""

import numpy as np

from reco.arrays import Array
from reco.ctcs.capability import fill_reserves, is_feasible, reserve
from reco.ctcs.jit import jit
from reco.ctcs.library import Library
from reco.ctcs.polytope import LABELS, OUTPUTS, assemble
from reco.ctcs.simplex import OPTIMAL, restart, solve, value_of
from reco.ctcs.task import AXES, Task

_INSIDE = 1 - 1e-6  # the largest load lies on the boundary; this share of it is safely feasible


def binding_limit(library: Library, pose: Array, task: Task) -> str:
    """For a feasible pose, given as an array of one: its smallest wrench reserve and what limits that."""
    lp, robot, reserves = library.lp[0], library.robot[0], np.full((len(task.phases), OUTPUTS, 2), np.inf)
    fill_reserves(lp, robot, pose[0], task.phases, task.outputs, reserves)
    phase, axis, side = map(int, np.unravel_index(reserves[:, :6].argmin(), reserves[:, :6].shape))
    assemble(lp, robot, pose[0], task.phases[phase], task.outputs)
    reserve(lp, axis, side, -np.inf)
    held = lp["nonbasic"][: lp["columns"]]
    # How much the reserve would gain if each limit gave way by its own typical size.
    gains = np.abs(lp["reduced_cost"][: len(held)]) * lp["unit"][held] * (lp["label"][held] > 0)
    limit = LABELS[lp["label"][held[gains.argmax()]]] if gains.max() > 1e-9 else "the cap on reserves"
    return f"{limit}, against more {AXES[axis].replace(' ', ' ' + '+-'[side])}"


@jit
def _largest_share(
    lps: Array, robots: Array, poses: Array, phases: Array, outputs: Array, best: float
) -> tuple[float, int]:
    lp, robot, winner = lps[0], robots[0], -1
    size = max(np.sqrt(np.sum(outputs**2)), 1e-12)
    for index in range(len(poses)):
        share = 1.0
        for phase in phases:
            if phase.first == 0 and share > best:
                # Turn the first output into the force along the load's direction.
                assemble(lp, robot, poses[index], phase, 0 * outputs)
                column = lp.columns - OUTPUTS
                for i in range(lp.rows):
                    along = 0.0
                    for k in range(3):
                        along += lp.matrix[column + k, i] * outputs[k] / size
                    lp.matrix[column, i] = along
                lp.upper[column] = share * size
                restart(lp)
                share = value_of(lp, column) / size if solve(lp, column, 1.0, best * size) == OPTIMAL else -1.0
        # Each phase's feasible loads form an interval, and the intervals need not meet.
        if share > best and is_feasible(lp, robot, poses[index], phases, _INSIDE * share * outputs):
            best, winner = share, index
    return best, winner


def largest_load(library: Library, task: Task, only: int | None = None) -> tuple[Task, int] | None:
    """The largest part of the task's force that a candidate bears, and which. None if none bears any.

    With `only`, no other candidate is tried.
    """
    share, winner, first = -1.0, -1, only or 0
    for poses in library.batches() if only is None else [library.realised([only])]:
        share, index = _largest_share(library.lp, library.robot, poses, task.phases, task.outputs, share)
        winner, first = first + index if index >= 0 else winner, first + len(poses)
    return (Task(tuple(_INSIDE * share * np.array(task.force)), task.mode), winner) if winner >= 0 else None
