"""The MPC's cost weights. The paper publishes none; these were tuned on seeds other than the benchmark's."""

from dataclasses import dataclass

import numpy as np

from reco.arrays import Array


@dataclass(frozen=True)
class Weights:
    """Each weight w costs w e^2 / 2 per second, for an error e in SI units.

    Orientation's e is sin(angle / 2), so 1 cm of position costs as much as 3.2 degrees.
    """

    position: float = 2000.0
    orientation: float = 250.0
    velocity: float = 1.0
    terminal: float = 0.3  # s for which the last pose error counts
    command: tuple[float, ...] = (0.3, 0.4, 0.15, 60.0, 3.0)
    discrepancy: tuple[float, ...] = (6.0, 8.0, 2.0, 400.0, 20.0)  # between a command and its response
    attitude: tuple[float, ...] = (1.0, 1.0, 0.05)  # pitch, roll, yaw rate
    arm_speed: tuple[float, ...] = (1.0, 1.0, 1.0, 0.15, 0.15, 0.15)
    posture: tuple[float, ...] = (1.0, 1.0, 1.0, 0.5, 0.8, 0.3)
    limit: float = 4000.0  # per squared rad, or squared share of a command's range, past a bound
    collision: float = 20000.0
    route: float = 250.0  # the trunk's distance from the route, if one was planned
    corridor: float = 1200.0  # an arm joint's, beyond `corridor_width`
    corridor_width: tuple[float, ...] = (0.8, 0.6, 0.6, 0.5, 0.5, 0.5)  # rad
    joint_margin: float = 0.06  # rad
    min_elbow: float = -1.0  # rad; folded flat, the arm can hook its hand on the trunk
    max_arm_speed: tuple[float, ...] = (1.7, 1.7, 2.0, 3.0, 3.0, 3.0)  # rad/s; heavy joints can throw the robot

    def vector(self) -> Array:
        return np.hstack(list(vars(self).values()))


# Tuned anew for a planner that takes commands as met at once. Dearer commands keep it from leaving to the
# base, which in truth lags, what the arm can do now; its discrepancy is a command's change in one node,
# and with that cheap, it falls on long paths.
WITHOUT_IDENTIFICATION = Weights(command=(3.0, 4.0, 1.5, 600.0, 30.0), discrepancy=(18.0, 24.0, 6.0, 40.0, 2.0))

# The arm is quick and exact under the tool servo, so it is given more of the work and the base less.
PLUS_WEIGHTS = Weights(
    position=3000.0,
    orientation=750.0,
    command=(1.5, 2.0, 0.75, 300.0, 15.0),
    discrepancy=(12.0, 16.0, 4.0, 800.0, 40.0),
    limit=6000.0,
    collision=30000.0,
    joint_margin=0.03,
    min_elbow=0.3,
    max_arm_speed=(1.7, 1.7, 2.0, 4.5, 4.5, 4.5),
)
