"""The five commands, and the response that shaping asks for (Eq. 3)."""

import numpy as np

from reco.arrays import Array, components
from reco.robot.interfaces import RobotState

# m/s in the heading frame, rad/s about the trunk's z, m above the nominal height, rad (nose down).
CHANNELS = ("vx", "vy", "yaw_rate", "height", "pitch")
HEIGHT, PITCH = 3, 4
LOWER = np.array([-0.9, -0.55, -1.4, -0.10, -0.42])
UPPER = np.array([0.9, 0.55, 1.4, 0.07, 0.36])
BANDWIDTH = np.array([9.0, 8.0, 10.0, 9.0, 8.0])  # rad/s
RATE_LIMIT = np.array([2.2, 1.6, 4.5, 0.3, 1.3])  # per second
POLICY_PERIOD = 0.02


def posture_excess(height: Array, pitch: Array) -> list[Array]:
    """By how many metres a posture breaks each limit that couples height and pitch (none if negative).

    Pitching stretches one pair of legs, folds the other and, nose down, brings the chin to the ground.
    """
    return [
        height + 0.12 * pitch - 0.07,
        height - 0.12 * pitch - 0.07,
        -height + 0.29 * pitch - 0.105,
        -height - 0.15 * pitch - 0.105,
    ]


def feasible(command: Array) -> Array:
    """`command` within its bounds, with the height moved as far as the pitch requires."""
    command = np.minimum(np.maximum(command, LOWER), UPPER)
    excess = np.maximum(posture_excess(*components(command)[HEIGHT:]), 0.0)
    command[..., HEIGHT] += excess[2:].max(axis=0) - excess[:2].max(axis=0)
    return command


def response(state: RobotState, height: Array) -> Array:
    """The paper's y: what the robot does in each of the five channels."""
    vx, vy, _ = components(state.lin_vel_h)
    return np.array([vx, vy, state.ang_vel_b.T[2], height, state.yaw_pitch_roll.T[1]]).T


def advance_reference(
    value: Array,
    rate: Array,
    command: Array,
    dt: float = POLICY_PERIOD,
    bandwidth: Array = BANDWIDTH,
    rate_limit: Array = RATE_LIMIT,
) -> tuple[Array, Array]:
    """One exact step of the critically damped generator, or of a ramp where that would be too fast."""
    s, error = bandwidth * dt, value - command
    decay = np.exp(-s)
    step = decay * ((1 + s) * error + dt * rate) - error
    free_rate = decay * ((1 - s) * rate - bandwidth * s * error)
    # The step is limited as well as the rate: the rate can peak inside the interval.
    new_rate = np.minimum(np.maximum(free_rate, -rate_limit), rate_limit)
    return value + np.minimum(np.maximum(step, -rate_limit * dt), rate_limit * dt), new_rate
