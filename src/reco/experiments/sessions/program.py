"""What a session is to do."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from reco.errors import RecoError
from reco.references.trajectory import Trajectory
from reco.robot.domain import Domain
from reco.robot.interfaces import SessionController
from reco.robot.loop import LEAD_IN, LOG_PERIOD, columns, run
from reco.robot.simulator import SimulatedRobot
from reco.robot.stage import Stage
from reco.robot.terrain import Terrain

_BODY_RADIUS = 0.45  # m


@dataclass(frozen=True)
class Program:
    """`reference` is in the frame in which the robot stands at the stage's start, facing along x.

    `build` makes the controller, in another process. `facts` go into the log. `seed` draws the twin.
    """

    name: str
    build: Callable[[], SessionController]
    reference: Trajectory
    lead_in: float = LEAD_IN
    stage: Stage = field(default_factory=Stage)
    mocap: bool = False
    seed: int = 0
    facts: dict[str, Any] = field(default_factory=dict)

    def rehearse(self) -> str:
        """Simulate it, refuse it if the robot falls, and say how much floor it takes."""
        domain = Domain.sample(np.random.default_rng(0), 0.0, 12 + len(self.stage.arm.joints))
        robot = SimulatedRobot(Terrain.flat(), domain, stage=self.stage, lead_in=self.lead_in)
        log = run(robot, self.build(), self.reference, self.lead_in)
        if log.fell:
            raise RecoError(f"{self.name}: the robot falls in simulation, so it will not be tried on hardware.")
        base, tool = (
            log.samples[columns(part, "xy")].to_numpy() - self.stage.start_xy for part in ("base", "tool")
        )
        points = np.r_[base - _BODY_RADIUS, base + _BODY_RADIUS, tool]
        (behind, right), (ahead, left) = -points.min(axis=0), points.max(axis=0)
        return (
            f"For {len(log.samples) * LOG_PERIOD:.0f} s it will use the floor up to {ahead:.1f} m ahead, "
            f"{behind:.1f} m behind, {left:.1f} m to its left and {right:.1f} m to its right."
        )
