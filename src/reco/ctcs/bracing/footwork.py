"""Which feet are in the air: one at a time into the pose, then a trot."""

from typing import NamedTuple

from reco.ctcs.bracing.trial import APPROACH
from reco.robot.go2 import DIAGONALS

# The feet far from the surface go first, while the trunk still has room to lean towards it.
CRAWL_ORDER = (1, 3, 0, 2)
SHIFT_TIME, CRAWL_SWING = 0.8, 0.45  # s
CRAWL_END = -APPROACH + len(CRAWL_ORDER) * (SHIFT_TIME + CRAWL_SWING)
TROT_STEP, TROT_SWING, TROT_START = 0.2, 0.17, -1.0  # s
LIFT, PRESS = 0.035, 0.004  # m


class Swing(NamedTuple):
    legs: tuple[int, ...]
    share: float  # how far through it; negative before lift-off and over 1 after touch-down
    duration: float


def crawl(time: float) -> Swing:
    index, since = divmod(time + APPROACH, SHIFT_TIME + CRAWL_SWING)
    return Swing((CRAWL_ORDER[max(int(index), 0)],), (since - SHIFT_TIME) / CRAWL_SWING, CRAWL_SWING)


def trot(time: float) -> Swing:
    index, since = divmod(time - TROT_START, TROT_STEP)
    return Swing(DIAGONALS[int(index) % 2], since / TROT_SWING, TROT_SWING)
