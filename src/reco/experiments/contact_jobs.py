"""The jobs of the support-selection studies. Each returns rows, and times itself on one thread."""

import copy
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import psutil

from reco.ctcs.capability import evaluate, screen
from reco.ctcs.grouping import Grouping
from reco.ctcs.heuristic import Heuristic, Settings
from reco.ctcs.highs import HighsSolver
from reco.ctcs.library import Library, library_for
from reco.ctcs.polytope import assemble
from reco.ctcs.refinement import refine
from reco.ctcs.scene import Scene
from reco.ctcs.selection import describe, fixed_candidate, select, warm_up
from reco.ctcs.task import FOUR_FOOT_WALKING, Task


def _facts(task: Task) -> dict[str, Any]:
    return {"mode": task.mode, **dict(zip(("fx", "fy", "fz"), task.force, strict=True))}


def _metered(library: Library, work: Callable[..., Any], *arguments: Any) -> tuple[Any, np.ndarray]:
    """What `work` returns, and what it cost: LPs and seconds."""
    solved, started = library.lp_count, time.perf_counter()
    result = work(*arguments)
    return result, np.array([library.lp_count - solved, time.perf_counter() - started])


def compare_methods(scene: Scene, count: int, seed: int, task: Task, heuristics: bool) -> list[dict[str, Any]]:
    """One task by every method. A stage that several share is run once, and charged to each."""
    library, rows = library_for(scene, count, seed), []
    program = library.lp, library.robot, library.poses
    warm_up("ctcs" if heuristics else "exhaustive")

    def record(method: str, winner: int, cost: np.ndarray, **more: Any) -> None:
        rows.append(
            {"method": method, **asdict(describe(library, task, winner, int(cost[0]), cost[1])), **more}
        )

    feasible, screening = _metered(library, screen, *program, task.phases, task.outputs)
    survivors = np.flatnonzero(feasible)
    values, evaluating = _metered(library, evaluate, *program, survivors, task.phases, task.outputs)
    shares = {
        f"feasible: {at.name}": int(part.sum())
        for at, part in zip(scene.surfaces, feasible.reshape(-1, count), strict=True)
    }
    record(
        "exhaustive",
        int(survivors[values[:, 3].argmax()]) if survivors.size else -1,
        screening + evaluating,
        **shares,
    )
    library.memory.pop(task.mode, None)
    rows.append({"method": "certified-cold", **asdict(select(library, task))})
    if heuristics:
        Grouping.of(library)  # linked once for all tasks, and charged to none
        full, setting_up = _metered(library, Heuristic, library, task.phases, task.outputs, Settings())
        preparing = screening + setting_up + _metered(library, full.prepare, feasible)[1]
        unchecked = copy.copy(full)
        unchecked.values, unchecked.exact = full.values.copy(), full.exact.copy()
        validating = _metered(library, full.validate)[1]
        single = Heuristic(library, task.phases, task.outputs, Settings(group=False))
        anchoring = screening + setting_up + _metered(library, single.prepare, feasible)[1]
        for method, heuristic, spent in (
            ("ctcs", full, preparing + validating),
            ("ctcs-nv", unchecked, preparing),
            ("ctcs-sa", single, anchoring),
        ):
            winner, finishing = _metered(library, heuristic.finish)
            record(method, winner, spent + finishing)
        if task.mode == "walking":
            record(
                "ctcs-ffs",
                *_metered(library, Heuristic(library, FOUR_FOOT_WALKING, task.outputs, Settings()).select),
            )
    return [_facts(task) | row for row in rows]


def certified_series(
    scene: Scene, count: int, seed: int, tasks: Sequence[Task], extras: bool
) -> list[dict[str, Any]]:
    """Tasks in turn on one new library, keeping the cuts. `extras` adds ground only and fixed contact."""
    warm_up("certified")
    started = time.perf_counter()
    library = Library(scene, count, seed)
    build_s = time.perf_counter() - started
    picks = [select(library, task) for task in tasks]
    totals = {
        "build_s": build_s,
        "total_s": time.perf_counter() - started,
        "memory_mb": psutil.Process().memory_info().rss / 1e6,
    }
    rows = [
        {"method": "certified", **_facts(task), **asdict(pick), **totals}
        for task, pick in zip(tasks, picks, strict=True)
    ]
    if extras:
        ground = Library(scene, count, seed, support=False)
        for task in tasks:
            fixed_candidate(library, task.mode)  # chosen once, and not charged to any task
            others = {"ground": select(ground, task, "ground"), "fixed": select(library, task, "fixed")}
            rows += [{"method": method, **_facts(task), **asdict(other)} for method, other in others.items()]
    return rows


def refined_series(scene: Scene, count: int, seed: int, tasks: Sequence[Task]) -> list[dict[str, Any]]:
    library, rows = library_for(scene, count, seed), []
    for task in tasks:
        pick = select(library, task)
        if pick.candidate is not None:
            values = refine(library, task, pick.candidate)[1]
            rows.append({**_facts(task), "sampled": pick.objective, "refined": values[3]})
    return rows


def time_with_highs(scene: Scene, count: int, seed: int, task: Task) -> list[dict[str, Any]]:
    """Solve every LP of exhaustive evaluation in HiGHS, and charge the heuristic for those that it solves.

    The heuristic also keeps its whole time with our kernel, and pays the mean for its anchors' checks.
    """
    library, highs = library_for(scene, count, seed), HighsSolver()
    lp, robot = library.lp[0], library.robot[0]
    screening, evaluating, screened = 0.0, np.zeros(len(library.poses)), 0
    for index, pose in enumerate(library.poses):
        started, feasible = time.perf_counter(), True
        for phase in task.phases[task.phases["first"] == 0]:
            if feasible:
                assemble(lp, robot, pose, phase, task.outputs)
                highs.load(lp)
                feasible, screened = highs.is_feasible(), screened + 1
        screening += time.perf_counter() - started
        started = time.perf_counter()
        for phase in task.phases if feasible else ():
            assemble(lp, robot, pose, phase, task.outputs)
            highs.load(lp)
            for side, axis in np.ndindex(2, phase["last"] - phase["first"]):
                highs.reserve(int(phase["first"] + axis), side)
            evaluating[index] = time.perf_counter() - started
    warm_up("ctcs")
    heuristic, per_pose = (
        Heuristic(library, task.phases, task.outputs, Settings()),
        2 * np.sum(task.phases["last"] - task.phases["first"]),
    )
    lps, seconds = _metered(library, heuristic.select)[1]
    repeats = (lps - screened) / per_pose - heuristic.exact.sum()
    mean = evaluating.sum() / max(np.count_nonzero(evaluating), 1)
    return [
        {
            **_facts(task),
            "exhaustive_s": screening + evaluating.sum(),
            "ctcs_s": seconds + screening + evaluating[heuristic.exact].sum() + repeats * mean,
            "exhaustive_lps": int(screened + per_pose * np.count_nonzero(evaluating)),
            "ctcs_lps": int(lps),
        }
    ]
