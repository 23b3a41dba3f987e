"""Our LP kernel against warm-started HiGHS, on every reserve of the same feasible candidates.

HiGHS is charged only for its solves. Ours is also charged for assembling each program.
"""

import time

import numpy as np
import pandas as pd

from reco.ctcs.capability import fill_reserves, screen
from reco.ctcs.highs import HighsSolver
from reco.ctcs.library import Library
from reco.ctcs.polytope import OUTPUTS, assemble
from reco.ctcs.scene import Scene
from reco.ctcs.task import MODES, Task


class _TimedHighs(HighsSolver):
    seconds = 0.0

    def is_feasible(self) -> bool:
        started = time.perf_counter()
        feasible = super().is_feasible()
        self.seconds += time.perf_counter() - started
        return feasible


def measure() -> pd.DataFrame:
    library, rows = Library(Scene(), 150, seed=7), []
    lp, robot = library.lp[0], library.robot[0]
    for mode in MODES:
        task, highs, ours, count, gap = Task((7.0, 16.0, -9.0), mode), _TimedHighs(), 0.0, 0, 0.0
        poses = library.poses[screen(library.lp, library.robot, library.poses, task.phases, task.outputs)][:150]
        reserves = np.zeros((len(task.phases), OUTPUTS, 2))
        fill_reserves(lp, robot, poses[0], task.phases, task.outputs, reserves)  # compiles
        for pose in poses:
            started = time.perf_counter()
            fill_reserves(lp, robot, pose, task.phases, task.outputs, reserves)
            ours += time.perf_counter() - started
            for index, phase in enumerate(task.phases):
                assemble(lp, robot, pose, phase, task.outputs)
                highs.load(lp)
                for side in range(2):
                    for axis in range(phase["first"], phase["last"]):
                        gap, count = (
                            max(gap, abs(highs.reserve(axis, side) - reserves[index, axis, side])),
                            count + 1,
                        )
        rows.append((mode, count, 1e6 * ours / count, 1e6 * highs.seconds / count, highs.seconds / ours, gap))
    return pd.DataFrame(
        rows, columns=["Mode", "LPs", "Ours (microseconds each)", "HiGHS", "Times ours", "Largest difference"]
    )
