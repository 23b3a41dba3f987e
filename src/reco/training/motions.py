"""Commands and arm motions as varied and abrupt as those that the MPC will ask for."""

import numpy as np

from reco.arrays import Array
from reco.policy import commands
from reco.policy.commands import POLICY_PERIOD
from reco.robot.x5 import ARM_LOWER, ARM_UPPER, X5

_STANDING_SHARE = 0.05
_ARM_ACCELERATION = np.array([12.0, 12.0, 15.0, 25.0, 25.0, 25.0])  # rad/s^2


class CommandSchedule:
    """Steps, ramps and sines of random length, one sequence for each group of simulations."""

    def __init__(self, groups: int, rng: np.random.Generator) -> None:
        self._rng = rng
        self.command, self.standing = np.zeros((groups, 5)), np.zeros(groups)
        self._start, self._goal, self._wave, self._wave_rate = np.zeros((4, groups, 5))
        self._age, self._length, self._ramp = np.zeros((3, groups, 1))

    def advance(self, reach: float) -> None:
        """Move on by one policy period; new commands span the share `reach` of their bounds."""
        self._age += POLICY_PERIOD
        if (due := np.flatnonzero(self._age >= self._length)).size:
            self._redraw(due, reach)
        share = np.minimum(self._age / self._ramp + 1e-9, 1.0)
        level = self._goal + (1 - share) * (self._start - self._goal)
        self.command = commands.feasible(level + self._wave * np.sin(self._wave_rate * self._age))
        self.command[self.standing > 0, :3] = 0.0

    def _redraw(self, due: Array, reach: float) -> None:
        rng, count = self._rng, len(due)
        # Drawing past the bounds, then clipping, visits them as often as a saturated planner does.
        goal = reach * rng.uniform(1.15 * commands.LOWER, 1.15 * commands.UPPER, (count, 5))
        goal[:, :3] *= rng.choice([0.1, 0.4, 0.7, 1.0], (count, 1), p=[0.15, 0.3, 0.25, 0.3])
        self._start[due] = self.command[due]
        self._goal[due] = np.where(rng.random((count, 5)) < 0.7, goal, self.command[due])
        self._age[due], self._length[due] = POLICY_PERIOD, np.exp(rng.uniform(-1.2, 1.2, (count, 1)))
        kind = rng.choice(3, (count, 1), p=[0.5, 0.3, 0.2])
        self._ramp[due] = np.where(
            kind == 0, POLICY_PERIOD, self._length[due] * rng.uniform(0.3, 1, (count, 1))
        )
        self._wave[due] = (kind == 2) * rng.uniform(-0.4, 0.4, (count, 5)) * commands.UPPER
        self._wave_rate[due] = 2 * np.pi * rng.uniform(0.2, 2.0, (count, 5))
        self.standing[due] = stands = rng.random(count) < _STANDING_SHARE
        self._length[due[stands]] += 1.0


class ArmMotion:
    """Servo targets that run between random poses, often trembling. The arms in `still` stay at home."""

    def __init__(self, still: Array, rng: np.random.Generator) -> None:
        self._rng, self._still = rng, still
        self.pos = np.tile(X5.home, (len(still), 1))
        self._goal, self.vel = self.pos.copy(), np.zeros_like(self.pos)
        self._speed, self._remaining = np.zeros((len(still), 1)), np.zeros(len(still))
        self._tremor, self._tremor_rate = np.zeros((2, *self.pos.shape))

    def advance(self, reach: float) -> None:
        self._remaining -= POLICY_PERIOD
        if (due := np.flatnonzero((self._remaining <= 0) & ~self._still)).size:
            rng, count = self._rng, len(due)
            goal = rng.uniform(ARM_LOWER, ARM_UPPER, (count, 6))
            goal[:, 0] *= rng.random(count) ** 0.5  # the tool is in front more often than behind
            self._goal[due] = X5.home + reach * (goal - X5.home)
            self._speed[due] = reach * np.exp(rng.uniform(np.log(0.3), np.log(3.5), (count, 1)))
            self._remaining[due] = rng.uniform(0.4, 3.0, count)
            self._tremor[due] = (
                reach * rng.uniform(-0.7, 0.7, (count, 1)).clip(min=0) * rng.uniform(-1, 1, (count, 6))
            )
            self._tremor_rate[due] = 2 * np.pi * rng.uniform(1.0, 3.5, (count, 1))
        wanted = np.clip(4.0 * (self._goal - self.pos), -self._speed, self._speed)
        wanted += self._tremor * np.sin(self._tremor_rate * self._remaining[:, None])
        change = _ARM_ACCELERATION * POLICY_PERIOD
        self.vel += np.clip(wanted - self.vel, -change, change)
        self.pos += self.vel * POLICY_PERIOD
