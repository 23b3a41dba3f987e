"""What the tasks of the three baselines that trot to a velocity command share."""

from typing import ClassVar

import numpy as np

from reco.arrays import Array
from reco.baselines.trot import Trot, planar_twist
from reco.policy import commands, gait
from reco.robot import go2
from reco.training import rewards
from reco.training.environment import Environment
from reco.training.motions import CommandSchedule
from reco.training.tasks.locomotion import PRIVILEGED


def closeness(error: Array, wide: float, narrow: float) -> Array:
    """A reward in (0, 1] that finds the target from afar, and still pays for precision near it."""
    return (np.exp(-((error / wide) ** 2)) + np.exp(-((error / narrow) ** 2))) / 2


class TrottingEnvironment(Environment):
    """Velocity commands are as wide and as abrupt as those that ReCo's policy is trained on."""

    OBEYS: ClassVar[tuple[int, ...]] = (1, 1, 1)
    _observer: Trot

    def _prepare(self) -> None:
        self._schedule = CommandSchedule(self._count, self._rng)
        self._observer.phase = self._rng.uniform(0, 2 * np.pi, self._count)

    def _restart(self, which: Array) -> None:
        self._observer.reset(which)

    def _next_command(self) -> None:
        self._schedule.advance(0.4 + 0.6 * self.stage.randomisation)
        self._velocity, self._standing = self._schedule.command[:, :3] * self.OBEYS, self._schedule.standing

    def _privileged(self, scalar: Array) -> Array:
        error = commands.response(self.physics.state, self._height - go2.NOMINAL_HEIGHT)
        error[:, :3] -= self._velocity
        error[:, 3:] /= 2
        return PRIVILEGED.pack(self._observer.mirrored, error=error, **self._hidden(scalar))

    def _trot(self, output: Array, arm_pos: Array) -> tuple[Array, Array, dict[str, Array]]:
        """Take a step. Returns the errors of the planar speed and the yaw rate, and the gait's penalties."""
        observer, physics = self._observer, self.physics
        self._move(np.c_[observer.leg_targets(output, self._standing), arm_pos], observer.last_action)
        swing = gait.swing(observer.phase, self._standing)
        effort = rewards.effort_penalties(physics, self._actions, np.zeros((self._count, 5)))
        penalties = rewards.gait_penalties(physics, swing, self._foot_vel_w, self._clearance)
        penalties |= {name: self.stage.smoothness * value for name, value in effort.items()}
        penalties["height"] = 60.0 * (self._height - go2.NOMINAL_HEIGHT) ** 2
        error = planar_twist(physics.state) - self._velocity
        return np.hypot(error[:, 0], error[:, 1]), np.abs(error[:, 2]), penalties
