"""One interface to every way of choosing a support."""

import time
from dataclasses import dataclass
from functools import cache

import numpy as np

from reco.arrays import Array
from reco.ctcs.capability import evaluate, screen
from reco.ctcs.certified import CertifiedSearch
from reco.ctcs.heuristic import Heuristic, Settings
from reco.ctcs.library import Library
from reco.ctcs.task import Task
from reco.errors import require_choice

METHODS = ("certified", "ctcs", "exhaustive", "ground", "fixed")


@dataclass(frozen=True)
class Selection:
    """`certified` says that the chosen candidate bears the load; if not, the figures about it are None.

    `wrench` (N), `reach` (m) and `mobility` (m/s) are its capabilities. `lp_count` and `select_s` cover
    everything but drawing the candidates.
    """

    certified: bool
    surface: str | None
    candidate: int | None
    objective: float | None
    wrench: float | None
    reach: float | None
    mobility: float | None
    lp_count: int
    select_s: float


def assess(library: Library, task: Task, poses: Array) -> Array:
    """(poses, 4): exact capabilities and objective, all minus infinity where the task is infeasible."""
    feasible = np.flatnonzero(screen(library.lp, library.robot, poses, task.phases, task.outputs))
    values = np.full((len(poses), 4), -np.inf)
    values[feasible] = evaluate(library.lp, library.robot, poses, feasible, task.phases, task.outputs)
    return values


def best_of(values: Array) -> int:
    """The lowest index with the highest objective, or -1 if none is feasible."""
    return int(values[:, 3].argmax()) if np.isfinite(values[:, 3]).any() else -1


def describe(library: Library, task: Task, winner: int, lp_count: int, seconds: float) -> Selection:
    """The selection of candidate `winner`, judged by the task's own phases whatever chose it."""
    values = assess(library, task, library.realised([winner])) if winner >= 0 else np.zeros((0, 4))
    if best_of(values) < 0:
        return Selection(False, None, None, None, None, None, None, lp_count, seconds)
    wrench, reach, mobility, objective = values[0].tolist()
    return Selection(
        True, library.surface_name(winner), winner, objective, wrench, reach, mobility, lp_count, seconds
    )


def _certified(library: Library, task: Task) -> int:
    if task.mode not in library.memory:
        library.memory[task.mode] = CertifiedSearch(library, task.phases)
    return library.memory[task.mode].select(task)


def fixed_candidate(library: Library, mode: str) -> int:
    """The one contact that the `fixed` method always takes: the best with no load."""
    if ("fixed", mode) not in library.memory:
        library.memory["fixed", mode] = _certified(library, Task((0.0, 0.0, 0.0), mode))
    return library.memory["fixed", mode]


def _winner(library: Library, task: Task, method: str) -> int:
    if method == "exhaustive":
        return best_of(np.concatenate([assess(library, task, poses) for poses in library.batches()]))
    if method == "ctcs":
        return Heuristic(library, task.phases, task.outputs, Settings()).select()
    return fixed_candidate(library, task.mode) if method == "fixed" else _certified(library, task)


@cache
def warm_up(method: str) -> None:
    """Compile or load a method's kernels, so that this is never timed as selection."""
    library, task = Library(count=40, support=False), Task((0.0, 0.0, -5.0), "sticking")
    describe(library, task, _winner(library, task, method), 0, 0.0)
    if method == "ctcs":
        Heuristic(library, task.phases, task.outputs, Settings(group=False)).select()


def select(library: Library, task: Task, method: str = "certified") -> Selection:
    """Choose from `library`, which for the method "ground" should be one without support.

    `certified` remembers its cuts in the library, so later tasks are faster; `library.memory.clear()` forgets.
    """
    require_choice("method", method, METHODS)
    warm_up(method)
    started, solved = time.perf_counter(), library.lp_count
    winner = _winner(library, task, method)
    return describe(library, task, winner, library.lp_count - solved, time.perf_counter() - started)
