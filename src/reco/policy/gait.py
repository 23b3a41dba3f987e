"""The trot's clock. Phase is in rad; the front left and rear right feet stand during [0, pi)."""

import numpy as np

from reco.arrays import Array, components
from reco.robot import go2

FREQUENCY = 2.75  # Hz
_FOOT_SIDE = np.array([1.0, -1.0, -1.0, 1.0])
_LIFT = np.tile([0.0, 0.2, -0.4], 4)  # rad, for about 6 cm
# N m at each joint of a leg that carries a quarter of the robot's weight.
_SUPPORT = np.column_stack([-2.0 * go2.LEFT, np.zeros(4), np.full(4, 7.0)]).ravel()
_LEAD = 0.6  # rad of phase by which the servos lag their targets


def swing(phase: Array, standing: Array) -> Array:
    """(..., 4): 0 for a foot in stance, rising as a sine to 1 in mid-swing."""
    return np.maximum(-(np.sin(phase) * (1 - standing))[..., None] * _FOOT_SIDE, 0.0)


def marching_targets(phase: Array, standing: Array, kp: float) -> Array:
    """(..., 12) servo targets that march on the spot. The policy adds to these, which speeds up learning.

    They ignore the command, so the response to it is all learned.
    """
    lifted = swing(phase + _LEAD, standing)
    load = 1 + np.minimum(3 * lifted[..., [1, 0, 3, 2]], 1.0) - np.minimum(3 * lifted, 1.0)
    return go2.STANCE + _LIFT * np.repeat(lifted, 3, axis=-1) + _SUPPORT / kp * np.repeat(load, 3, axis=-1)


def height_above_feet(sole_depths: Array) -> Array:
    """The trunk's height over the ground, from the lower of the two diagonal pairs of feet."""
    front_left, front_right, rear_left, rear_right = components(sole_depths)
    return np.maximum(front_left + rear_right, front_right + rear_left) / 2
