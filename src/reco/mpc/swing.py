"""Smooth moves, and a foot's arch from lift-off to landing."""

import numpy as np

from reco.arrays import Array
from reco.references.trajectory import smoothstep


def blend(start: Array, end: Array, share: float, duration: float) -> tuple[Array, Array, Array]:
    """Position, velocity and acceleration, `share` of the way through a smooth move."""
    s, change = min(max(share, 0.0), 1.0), end - start
    moving = (0 < share < 1) * change / duration
    return start + smoothstep(np.array(s)) * change, 6 * s * (1 - s) * moving, (6 - 12 * s) / duration * moving


def swing_path(
    start: Array, end: Array, share: float, duration: float, lift: float, press: float
) -> tuple[Array, Array, Array]:
    """As `blend`, over an arch `lift` high. It ends `press` below `end`, so that the foot does land."""
    pos, vel, acceleration = blend(start, end - (0, 0, press), share, duration)
    rate = 2 * np.pi / duration
    angle = 2 * np.pi * share
    pos[2] += lift / 2 * (1 - np.cos(angle))
    vel[2] += lift / 2 * rate * np.sin(angle)
    acceleration[2] += lift / 2 * rate**2 * np.cos(angle)
    return pos, vel, acceleration
