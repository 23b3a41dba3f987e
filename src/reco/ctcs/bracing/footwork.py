"""Which feet are in the air and where they go: one at a time into the pose, then a trot."""

from typing import NamedTuple

import numpy as np

from reco.arrays import Array
from reco.ctcs.bracing.trial import APPROACH
from reco.references.trajectory import smoothstep

# The feet far from the surface go first, while the trunk still has room to lean towards it.
CRAWL_ORDER = (1, 3, 0, 2)
SHIFT_TIME, CRAWL_SWING = 0.8, 0.45  # s
CRAWL_END = -APPROACH + len(CRAWL_ORDER) * (SHIFT_TIME + CRAWL_SWING)
TROT_STEP, TROT_SWING, TROT_START = 0.2, 0.17, -1.0  # s
_DIAGONALS = (0, 3), (1, 2)
_LIFT, _PRESS = 0.035, 0.004  # m


class Swing(NamedTuple):
    legs: tuple[int, ...]
    share: float  # how far through it; negative before lift-off and over 1 after touch-down
    duration: float


def crawl(time: float) -> Swing:
    index, since = divmod(time + APPROACH, SHIFT_TIME + CRAWL_SWING)
    return Swing((CRAWL_ORDER[max(int(index), 0)],), (since - SHIFT_TIME) / CRAWL_SWING, CRAWL_SWING)


def trot(time: float) -> Swing:
    index, since = divmod(time - TROT_START, TROT_STEP)
    return Swing(_DIAGONALS[int(index) % 2], since / TROT_SWING, TROT_SWING)


def blend(start: Array, end: Array, share: float, duration: float) -> tuple[Array, Array, Array]:
    """Position, velocity and acceleration, `share` of the way through a smooth move."""
    s, change = min(max(share, 0.0), 1.0), end - start
    moving = (0 < share < 1) * change / duration
    return start + smoothstep(np.array(s)) * change, 6 * s * (1 - s) * moving, (6 - 12 * s) / duration * moving


def swing_path(start: Array, end: Array, swing: Swing) -> tuple[Array, Array, Array]:
    """As `blend`, over an arch. It ends a little below `end`, so that the foot does land."""
    pos, vel, acceleration = blend(start, end - (0, 0, _PRESS), swing.share, swing.duration)
    rate = 2 * np.pi / swing.duration
    angle = 2 * np.pi * swing.share
    pos[2] += _LIFT / 2 * (1 - np.cos(angle))
    vel[2] += _LIFT / 2 * rate * np.sin(angle)
    acceleration[2] += _LIFT / 2 * rate**2 * np.cos(angle)
    return pos, vel, acceleration
