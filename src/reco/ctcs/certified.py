"""Selection that always agrees with exhaustive evaluation, and solves few of its LPs.

Every candidate gets a rigorous upper bound on its objective. They are visited from the highest bound down,
and each is dropped as soon as the cuts from its LPs bring its bound under the best exact objective so far.
"""

import numpy as np

from reco.arrays import Array
from reco.ctcs import cuts
from reco.ctcs.capability import capabilities, fill_reserves, is_feasible, objective, radii, reserve
from reco.ctcs.dynamics import realise_draft, workspace
from reco.ctcs.jit import Record, jit
from reco.ctcs.library import Library
from reco.ctcs.polytope import OUTPUTS, assemble
from reco.ctcs.records import POSE
from reco.ctcs.simplex import COLUMNS, ROWS
from reco.ctcs.task import CAPS, MEASURE_OF_AXIS, NORMALISERS, Task
from reco.ctcs.transfer import PATTERN, remember, transfer

_NEAR_TIE = 1e-6  # a bound this close to the best is settled exactly
_DEEPER = 0.9  # going a little further than needed gives cuts that serve later tasks too
_SMALL = 0.03  # of its cap: the reserve that an LP is expected to find before any has been solved
_PATTERNS = 3
_WORK = np.dtype(
    [
        ("best", "f8"),  # the highest exact objective so far
        ("patterns", "i8"),  # how many have been remembered
        ("typical", "f8", (2, OUTPUTS, 2)),  # each LP's running mean tightness
        ("solved", "i8", (2, OUTPUTS, 2)),  # this and the rest are for the candidate in hand
        ("tightness", "f8", (2, OUTPUTS)),
        ("cut", "f8", OUTPUTS + 1),
        ("scratch", "f8", (COLUMNS, ROWS)),
    ]
)


@jit
def _bound(robot: Record, seed: Record, tightness: Array, phases: Array) -> float:
    return objective(robot, radii(tightness, phases), seed.cost) + _NEAR_TIE


@jit
def upper_bound(
    robot: Record, seed: Record, learned: Record, phases: Array, outputs: Array, tightness: Array
) -> float:
    """No less than the candidate's objective, or minus infinity if it is proved infeasible."""
    if cuts.apply_seed(seed, outputs, tightness) and cuts.apply_learned(learned, outputs, tightness):
        return _bound(robot, seed, tightness, phases)
    return -np.inf


@jit
def _most_promising(work: Record, robot: Record, phases: Array) -> tuple[int, int, int]:
    """The unsolved LP that would lower the bound most, were its reserve like those seen before."""
    radius, best, choice = radii(work.tightness, phases), -np.inf, (-1, 0, 0)
    for phase in range(len(phases)):
        for axis in range(phases[phase].first, phases[phase].last):
            measure = MEASURE_OF_AXIS[axis]
            worth = robot.weights[measure] * radius[measure] ** 3 / NORMALISERS[measure]
            worth *= 3.0 if phases[phase].at_rest else 1.0  # its LPs take a third of the time
            for side in range(2):
                expected = work.typical[phase, axis, side] ** 2
                gain = worth * (expected - 0.7 * min(expected, work.tightness[phase, axis] ** 2))
                if gain > best and not work.solved[phase, axis, side]:
                    best, choice = gain, (phase, axis, side)
    return choice


@jit
def _decisive_reserve(
    robot: Record, tightness: Array, phases: Array, phase: int, axis: int, gap: float
) -> float:
    """A reserve of `axis` so small that it alone lowers the bound by `gap`: its LP may stop there."""
    measure = MEASURE_OF_AXIS[axis]
    radius = radii(tightness, phases)[measure] - gap * NORMALISERS[measure] / robot.weights[measure]
    needed = 1 / radius**2
    for other in range(OUTPUTS):
        needed -= tightness[phase, other] ** 2 * (other != axis and MEASURE_OF_AXIS[other] == measure)
    return _DEEPER / np.sqrt(needed) if radius > 0 and needed > 0 else -np.inf


@jit
def _tighten(
    work: Record, robot: Record, seed: Record, phases: Array, phase: int, outputs: Array, lp: Record
) -> float:
    """The bound after the cut from `lp`'s multipliers."""
    cuts.make_cut(lp, work.cut)
    if cuts.apply_cut(work.cut, phase, outputs, work.tightness):
        return _bound(robot, seed, work.tightness, phases)
    return -np.inf


@jit
def _survives(
    work: Record,
    lps: Array,
    patterns: Array,
    robot: Record,
    pose: Record,
    seed: Record,
    learned: Record,
    phases: Array,
    outputs: Array,
) -> bool:
    """Cut a candidate's bound until it falls under the best objective, or all its LPs are solved.

    One that has no cuts yet first tries the patterns that ruled out the candidates before it.
    """
    bound, assembled = upper_bound(robot, seed, learned, phases, outputs, work.tightness), 0
    untried = 0 if learned.count[0] + learned.count[1] else min(work.patterns, len(patterns))
    work.solved[:] = 0
    while bound > work.best:
        pattern = patterns[(work.patterns + untried - 1 - min(work.patterns, len(patterns))) % len(patterns)]
        phase, axis, side = (pattern.phase, 0, 0) if untried else _most_promising(work, robot, phases)
        if phase < 0:
            return True
        lp, before = lps[phase], bound
        if not assembled & (1 << phase):
            assemble(lp, robot, pose, phases[phase], outputs)
            assembled |= 1 << phase
        if untried:
            transfer(pattern, lp, work.scratch)
            bound, untried = _tighten(work, robot, seed, phases, phase, outputs, lp), untried - 1
        else:
            enough = _decisive_reserve(robot, work.tightness, phases, phase, axis, bound - work.best)
            found = max(reserve(lp, axis, side, enough)[1], _SMALL * CAPS[axis])
            work.solved[phase, axis, side] = 1
            work.typical[phase, axis, side] += 0.1 * (1 / found - work.typical[phase, axis, side])
            bound = _tighten(work, robot, seed, phases, phase, outputs, lp)
            if bound <= work.best:
                remember(patterns[work.patterns % len(patterns)], phase, lp)
                work.patterns += 1
        if bound < before:
            cuts.keep(learned, phase, work.cut)
    return False


@jit
def _search(
    works: Array,
    patterns: Array,
    lps: Array,
    robots: Array,
    drafts: Array,
    held: Array,
    phases: Array,
    outputs: Array,
    seeds: Array,
    learned: Array,
    slots: Array,
    first: int,
) -> int:
    reserves, spare, frames = np.zeros((2, OUTPUTS, 2)), np.zeros(1, POSE), workspace()
    robot, work, used, winner = robots[0], works[0], slots.max(), -1
    work.best = -np.inf
    for axis in range(OUTPUTS):
        work.typical[:, axis] = 1 / (_SMALL * CAPS[axis])
    # The last task's winner goes first, alone: its objective spares most others a second look.
    bounds, queue = np.full(len(drafts), np.inf), np.full(1, first)
    for lap in range(2):
        for index in queue:
            if bounds[index] <= work.best:
                break
            if slots[index] == 0:
                slots[index] = used = used + 1
            pose = held[index] if len(held) else spare[0]
            if not len(held):
                realise_draft(robot, drafts[index], pose, frames)
            alive = _survives(
                work, lps, patterns, robot, pose, seeds[index], learned[slots[index]], phases, outputs
            )
            # The exact value comes from the same calls as exhaustive evaluation's, so it is the same number.
            if alive and is_feasible(lps[0], robot, pose, phases, outputs):
                fill_reserves(lps[0], robot, pose, phases, outputs, reserves)
                value = objective(robot, capabilities(reserves, phases), pose.cost)
                if value > work.best or (value == work.best and index < winner):
                    winner, work.best = index, value
        if lap == 0:
            for index in range(len(drafts)):
                for slot in (0, slots[index]):  # the seed's cuts alone are far quicker to read
                    bounds[index] = upper_bound(
                        robot, seeds[index], learned[slot], phases, outputs, work.tightness
                    )
                    if bounds[index] <= work.best or slots[index] == 0:
                        break
            bounds[first] = -np.inf
            queue = np.flatnonzero(bounds > work.best)
            queue = queue[np.argsort(-bounds[queue])]
    return winner


class CertifiedSearch:
    """Selects for one mode on one library, and keeps every cut that it learns for the tasks to come."""

    def __init__(self, library: Library, phases: Array) -> None:
        count, self._library, self._last_winner = len(library.drafts), library, 0
        self.seeds, first = np.empty(count, cuts.SEED), 0
        for poses in library.batches():
            cuts.fill_seeds(library.robot, poses, phases, self.seeds[first:])
            first += len(poses)
        # Slots are handed out in order, so only visited candidates touch memory. Slot 0 stays empty.
        self.learned, self.slots = np.zeros(count + 1, cuts.LEARNED), np.zeros(count, int)

    def select(self, task: Task) -> int:
        """The winner's index, or -1 if no candidate is feasible."""
        library, known = self._library, (self.seeds, self.learned, self.slots, self._last_winner)
        scratch = np.zeros(1, _WORK), np.zeros(_PATTERNS, PATTERN)
        winner = _search(
            *scratch, library.lp, library.robot, library.drafts, library.held, task.phases, task.outputs, *known
        )
        self._last_winner = winner if winner >= 0 else self._last_winner
        return winner
