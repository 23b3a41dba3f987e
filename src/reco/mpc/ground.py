"""Estimates the ground from the robot's own feet."""

from math import cos, sin

import numpy as np

from reco.policy import gait
from reco.robot.go2 import DIAGONALS
from reco.robot.interfaces import RobotState

_HEIGHT_TIME, _SLOPE_TIME = 0.12, 0.3  # s; long enough to smooth over a step


class GroundEstimate:
    """A plane: its world `height` under the trunk, and its `slopes` along the world's x and y."""

    def __init__(self, state: RobotState) -> None:
        self.height = state.pos_w[2] - gait.height_above_feet(state.sole_depths)
        self.slopes = np.zeros(2)

    def update(self, state: RobotState, dt: float) -> None:
        depths, above = state.sole_depths.tolist(), gait.height_above_feet(state.sole_depths)
        self.height += dt / _HEIGHT_TIME * (state.pos_w[2] - above - self.height)
        # The standing diagonal tells the slope along itself; the two diagonals take turns.
        front, rear = DIAGONALS[0 if depths[0] + depths[3] > depths[1] + depths[2] else 1]
        yaw, pitch, _ = state.yaw_pitch_roll.tolist()
        x, y, z = (state.feet_b[front] - state.feet_b[rear]).tolist()
        x = x * cos(pitch) + z * sin(pitch)
        span = np.array([cos(yaw) * x - sin(yaw) * y, sin(yaw) * x + cos(yaw) * y])
        surprise = depths[rear] - depths[front] - self.slopes @ span
        self.slopes = self.slopes + 2 * dt / _SLOPE_TIME * surprise * span / max(span @ span, 0.05)
