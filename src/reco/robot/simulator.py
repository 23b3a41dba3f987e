"""The benchmark's world, behind the Robot interface."""

import copy
from collections import deque
from dataclasses import dataclass

import mujoco
import numpy as np

from reco.robot import go2
from reco.robot.domain import Domain
from reco.robot.interfaces import ARM_JOINTS, TICK, JointCommand, Measurement, RobotState
from reco.robot.model import TIMESTEP, world_model
from reco.robot.stage import Stage
from reco.robot.terrain import Terrain
from reco.robot.x5 import X5

_MIN_TRUNK_HEIGHT = 0.12
_MIN_UPRIGHTNESS = np.cos(np.radians(60))
_SETTLE_TIME = 1.0
_STEPS_PER_TICK = round(TICK / TIMESTEP)


@dataclass(frozen=True)
class Push:
    """A force on the trunk's centre of mass. `start` counts from the first command."""

    start: float
    force_w: tuple[float, ...]
    duration: float = 0.1


class SimulatedRobot:
    """A robot that stands settled on `terrain`, stepped in lockstep with its controller.

    It is a Go2 + X5 at the centre, unless a `stage` says otherwise. The stage's clock starts at `-lead_in`.
    """

    def __init__(
        self,
        terrain: Terrain,
        domain: Domain | None = None,
        push: Push | None = None,
        stage: Stage | None = None,
        lead_in: float = 0.0,
    ) -> None:
        self._terrain, self._domain, self._push = terrain, domain or Domain.nominal(), None
        self._stage, self._start_time = stage, -np.inf
        self.model = stage.spec(terrain).compile() if stage else world_model(X5, terrain)
        self.data = mujoco.MjData(self.model)
        self._domain.apply(copy.copy(self.model), lambda name: getattr(self.model, name))
        mujoco.mj_setConst(self.model, self.data)
        self._trunk, self._highest = self.model.body("trunk").id, terrain.heights.max()
        self._feedback: deque[RobotState] = deque(maxlen=1 + round(float(self._domain.delay) / TICK))
        self._ticks, self._trunk_touched = 0, False
        self._settle(stage or Stage())
        self._ticks, self._push, self._start_time = 0, push, -lead_in

    def _settle(self, stage: Stage) -> None:
        feet, home = go2.feet_b(go2.STANCE), np.r_[go2.STANCE, stage.arm.home]
        self.data.qpos[:2] = stage.start_xy
        ground = self._terrain.surface(feet[:, 0], feet[:, 1])[0]
        self.data.qpos[2] = np.max(ground + go2.FOOT_RADIUS - feet[:, 2])
        self.data.qpos[7:] = home
        kp, kd = np.r_[np.full(12, 200.0), stage.arm.kp], np.r_[np.full(12, 5.0), stage.arm.kd]
        for _ in range(round(_SETTLE_TIME / TICK)):
            torque = np.zeros_like(home)
            torque[ARM_JOINTS] = self.data.qfrc_bias[6:][ARM_JOINTS]
            self.write(JointCommand(home, np.zeros_like(home), torque, kp, kd))

    @property
    def fell(self) -> bool:
        """The trunk has touched the ground, is within 0.12 m of it, or tilts over 60 degrees."""
        state = self._feedback[-1]
        x, y, z = state.pos_w
        high = z - self._highest >= _MIN_TRUNK_HEIGHT or z - self._terrain.surface(x, y)[0] >= _MIN_TRUNK_HEIGHT
        upright = high and state.up_b[2] >= _MIN_UPRIGHTNESS
        # MuJoCo answers a numerical blow-up by resetting the state, which must not pass for standing.
        blew_up = self.data.warning[mujoco.mjtWarning.mjWARN_BADQACC].number > 0
        return self._trunk_touched or blew_up or not upright

    def read(self) -> RobotState:
        return self._feedback[0]

    def write(self, command: JointCommand) -> None:
        model, data = self.model, self.data
        data.ctrl = self._domain.servo(command, model.actuator_biasprm)
        if push := self._push:
            pushing = 0 <= self._ticks - round(push.start / TICK) < round(push.duration / TICK)
            data.xfrc_applied[self._trunk, :3] = push.force_w if pushing else 0.0
        if self._stage:
            self._stage.act(model, data, self._start_time + TICK * self._ticks)
        for _ in range(_STEPS_PER_TICK):
            mujoco.mj_step(model, data)
            self._trunk_touched |= bool(data.sensordata[0])
        self._ticks += 1
        self._feedback.append(RobotState.from_mujoco(data.qpos, data.qvel, data.actuator_force))

    def measure(self) -> Measurement:
        extras = self._stage.observe(self.model, self.data) if self._stage else {}
        return Measurement.of_model(self.model, self.data, self._feedback[-1], **extras)
