"""What the baselines that have no ReCo planner share: the reference, the ground estimate and their records."""

from abc import ABC, abstractmethod
from time import perf_counter
from typing import ClassVar

import numpy as np

from reco.arrays import Array
from reco.mpc.ground import GroundEstimate
from reco.mpc.planner import solve_times
from reco.mpc.targets import Targets
from reco.policy.commands import CHANNELS, POLICY_PERIOD
from reco.policy.observation import servo_gains
from reco.references.trajectory import Trajectory
from reco.robot.interfaces import TICK, JointCommand, RobotState
from reco.robot.x5 import X5

_GAINS, _ZEROS = servo_gains(X5), np.zeros(18)


class Follower(ABC):
    """Calls `_update` once a `PERIOD`. Its duration is what is reported as the solve time."""

    PERIOD: ClassVar[float] = POLICY_PERIOD

    def reset(self, state: RobotState, reference: Trajectory) -> None:
        self._targets, self._ground = Targets(reference), GroundEstimate(state)
        self._ticks, self._failures, self._joint_pos = 0, 0, state.joint_pos
        self._seconds: list[float] = []
        self._command: Array = np.full(len(CHANNELS), np.nan)  # NaN where the method has no such command

    def extend(self, poses: Trajectory) -> None:
        self._targets.extend(poses)

    @abstractmethod
    def _update(self, time: float, state: RobotState) -> None:
        """Decide what to do until the next update."""

    def _joint_command(self, state: RobotState) -> JointCommand:
        return JointCommand(self._joint_pos, _ZEROS, _ZEROS, *_GAINS)

    def step(self, time: float, state: RobotState) -> JointCommand:
        if self._ticks % round(self.PERIOD / TICK) == 0:
            started = perf_counter()
            self._ground.update(state, self.PERIOD)
            self._update(time, state)
            self._seconds.append(perf_counter() - started)
        command = self._joint_command(state)
        self._ticks += 1
        return command

    def telemetry(self) -> dict[str, float]:
        commands = {
            f"command_{name}": float(value) for name, value in zip(CHANNELS, self._command, strict=True)
        }
        return commands | {"ground_height": float(self._ground.height)}

    def summary(self) -> dict[str, float]:
        return solve_times(self._seconds) | {"failed_solves": self._failures, "route_s": 0.0}
