"""Improves a chosen pose continuously, which the paper leaves as future work."""

import numpy as np

from reco.arrays import Array
from reco.ctcs.dynamics import realise_all
from reco.ctcs.library import CollisionTest, Library, coordinate_bounds
from reco.ctcs.selection import assess
from reco.ctcs.task import Task

_GENERATIONS, _POPULATION, _ELITE = 30, 80, 12
_FIRST_SPREAD = 0.12  # of each coordinate's range


def refine(library: Library, task: Task, candidate: int) -> tuple[Array, Array]:
    """A pose (an array of one) no worse than a feasible `candidate`, on the same surface, and its values.

    The objective has a kink wherever the binding limit changes, and the best poses sit on such kinks, so this
    is a cross-entropy search and not a gradient ascent. Every pose tried passes the candidates' own geometric
    and collision tests, within their sampling ranges, and is evaluated exactly.
    """
    best = library.realised([candidate])
    values, surface = assess(library, task, best)[0], library.surfaces[best["surface"][0]]
    lower, upper = coordinate_bounds(library.scene, surface)
    collisions, rng = CollisionTest(library.scene, surface, _POPULATION), np.random.default_rng(library.seed)
    centre, spread = best["coordinates"][0], _FIRST_SPREAD * (upper - lower)
    for _ in range(_GENERATIONS):
        trials = np.repeat(best, _POPULATION)
        trials["coordinates"] = np.clip(rng.normal(centre, spread, (_POPULATION, len(centre))), lower, upper)
        trials = trials[realise_all(library.robot, trials)]
        trials = trials[collisions.is_free(trials)]
        tried = assess(library, task, trials)
        ranked = np.argsort(-tried[:, 3])[:_ELITE]
        ranked = ranked[np.isfinite(tried[ranked, 3])]
        if ranked.size and tried[ranked[0], 3] > values[3]:
            best, values = trials[ranked[:1]], tried[ranked[0]]
        elite = np.r_[trials["coordinates"][ranked], best["coordinates"]]
        spread = 0.7 * spread + 0.3 * np.sqrt(np.mean((elite - centre) ** 2, axis=0))
        centre = elite.mean(axis=0)
    return best, values
