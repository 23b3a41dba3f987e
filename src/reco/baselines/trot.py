"""What the three baselines that trot to a velocity command have in common."""

import numpy as np

from reco.arrays import Array
from reco.policy.commands import POLICY_PERIOD
from reco.policy.observation import (
    BIAS_TIME,
    CHANNEL,
    CLOCK_TERMS,
    COMMAND_SCALE,
    LEG_TERMS,
    Layout,
    Stride,
    Term,
)
from reco.robot.interfaces import RobotState

WALKING = np.array(0.0)  # as `standing`


def trot_layout(*own: Term) -> Layout:
    scale, sign = COMMAND_SCALE[:3], CHANNEL[:3]
    tracking = Term("velocity", scale, sign), Term("error", 0.5 * scale, sign), Term("bias", 0.25 * scale, sign)
    return Layout(*LEG_TERMS, *CLOCK_TERMS, *tracking, *own)


def planar_twist(state: RobotState) -> Array:
    """What a velocity command asks for: forward and sideways speed, and yaw rate."""
    return np.concatenate([state.lin_vel_h[..., :2], state.ang_vel_b[..., 2:]], axis=-1)


class Trot(Stride):
    """As for ReCo's policy, the estimated velocity and its mean error stand in for a long history."""

    def __init__(self, layout: Layout, batch: tuple[int, ...], frequency: float) -> None:
        super().__init__(batch, frequency)
        self._layout, self._bias = layout, np.zeros((*batch, 3))

    def reset(self, which: Array) -> None:
        self._bias[which] = self.last_action[which] = 0.0

    def observe(self, state: RobotState, velocity: Array, standing: Array, **own: Array) -> Array:
        error = planar_twist(state) - velocity
        self._bias += POLICY_PERIOD / BIAS_TIME * (error - self._bias)
        return self.pack(self._layout, state, standing, velocity=velocity, error=error, bias=self._bias, **own)
