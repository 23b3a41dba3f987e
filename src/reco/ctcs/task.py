"""A load to bear, the stances in which it must be borne, and the paper's 392 conditions."""

from dataclasses import dataclass
from itertools import product
from numbers import Real

import numpy as np

from reco.arrays import Array
from reco.errors import RecoError, require_choice

MODES = ("sticking", "walking")
MAX_FORCE = 10_000.0
# Outputs: force, moment divided by MOMENT_ARM, tool displacement, change of base speed along x.
AXES = (
    "force x",
    "force y",
    "force z",
    "moment x",
    "moment y",
    "moment z",
    "reach x",
    "reach y",
    "reach z",
    "speed",
)
MOMENT_ARM = 0.25  # m
MEASURES = ("wrench", "reach", "mobility")
MEASURE_OF_AXIS = np.array([0] * 6 + [1] * 3 + [2])
NORMALISERS = np.array([10.0, 0.05, 0.05])  # N, m, m/s
CAPS = np.array([200.0, 0.3, 0.1])[MEASURE_OF_AXIS]

# One polytope of a candidate: which feet stand, whether the support slides, whether all is at rest, and the
# output axes [first, last) whose reserves are taken in it.
PHASE = np.dtype(
    [("stance", "i8", 4), ("sliding", "?"), ("at_rest", "?"), ("first", "i8"), ("last", "i8")], align=True
)
_ALL_FEET = (1, 1, 1, 1)
PHASES = {
    # A sustained load must balance statically, while reaching takes acceleration.
    "sticking": np.array([(_ALL_FEET, False, True, 0, 6), (_ALL_FEET, False, False, 6, 9)], PHASE),
    "walking": np.array([((1, 0, 0, 1), True, False, 0, 10), ((0, 1, 1, 0), True, False, 0, 10)], PHASE),
}
FOUR_FOOT_WALKING = np.array([(_ALL_FEET, True, False, 0, 10)], PHASE)


@dataclass(frozen=True)
class Task:
    """Bear `force` (N, world axes, acting on the tool), standing still or walking along +x."""

    force: tuple[float, ...]
    mode: str

    def __post_init__(self) -> None:
        require_choice("mode", self.mode, MODES)
        force = np.array(self.force, dtype=object)
        if force.shape != (3,) or not all(
            isinstance(part, Real) and abs(float(part)) <= MAX_FORCE for part in force
        ):
            raise RecoError(f"force is {self.force!r}, but must be three numbers within ±{MAX_FORCE:g} N.")
        object.__setattr__(self, "force", tuple(map(float, force)))

    @property
    def phases(self) -> Array:
        return PHASES[self.mode]

    @property
    def outputs(self) -> Array:
        """The outputs that the task prescribes."""
        return np.r_[self.force, np.zeros(len(AXES) - 3)]


def paper_tasks() -> list[Task]:
    """2 modes, 14 directions (the axes and the cube's corners) and 14 magnitudes from 5 to 70 N."""
    directions = [*np.eye(3), *(0.0 - np.eye(3)), *(np.array(list(product((1, -1), repeat=3))) / np.sqrt(3))]
    return [Task(tuple(size * way), mode) for mode in MODES for way in directions for size in range(5, 75, 5)]
