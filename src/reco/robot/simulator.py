"""The benchmark's world, behind the Robot interface."""

import copy
from collections import deque
from dataclasses import dataclass

import mujoco
import numpy as np

from reco.robot import go2
from reco.robot.domain import Domain
from reco.robot.interfaces import ARM_JOINTS, HOME, TICK, JointCommand, Measurement, RobotState
from reco.robot.model import TIMESTEP, world_model
from reco.robot.terrain import Terrain
from reco.robot.x5 import X5

_MIN_TRUNK_HEIGHT = 0.12
_MIN_UPRIGHTNESS = np.cos(np.radians(60))
_SETTLE_TIME = 1.0


@dataclass(frozen=True)
class Push:
    """A force on the trunk's centre of mass. `start` counts from the first command."""

    start: float
    force_w: tuple[float, ...]
    duration: float = 0.1


class SimulatedRobot:
    """A Go2 + X5 that stands settled at the centre of `terrain`, stepped in lockstep with its controller."""

    def __init__(self, terrain: Terrain, domain: Domain | None = None, push: Push | None = None) -> None:
        self._terrain, self._domain, self._push = terrain, domain or Domain.nominal(), None
        self.model = world_model(X5, terrain)
        self.data = mujoco.MjData(self.model)
        self._domain.apply(copy.copy(self.model), lambda name: getattr(self.model, name))
        mujoco.mj_setConst(self.model, self.data)
        self._trunk, self._tool = self.model.body("trunk").id, self.model.site("tool").id
        self._feedback: deque[RobotState] = deque(maxlen=1 + round(float(self._domain.delay) / TICK))
        self._ticks, self._trunk_touched = 0, False
        self._settle()
        self._ticks, self._push = 0, push

    def _settle(self) -> None:
        feet = go2.feet_b(go2.STANCE)
        ground = self._terrain.surface(feet[:, 0], feet[:, 1])[0]
        self.data.qpos[2] = np.max(ground + go2.FOOT_RADIUS - feet[:, 2])
        self.data.qpos[7:] = HOME
        kp, kd = np.r_[np.full(12, 200.0), X5.kp], np.r_[np.full(12, 5.0), X5.kd]
        for _ in range(round(_SETTLE_TIME / TICK)):
            torque = np.zeros_like(HOME)
            torque[ARM_JOINTS] = self.data.qfrc_bias[6:][ARM_JOINTS]
            self.write(JointCommand(HOME, np.zeros_like(HOME), torque, kp, kd))

    @property
    def fell(self) -> bool:
        """The trunk has touched the ground, is within 0.12 m of it, or tilts over 60 degrees."""
        state = self._feedback[-1]
        x, y, z = state.pos_w
        upright = z - self._terrain.surface(x, y)[0] >= _MIN_TRUNK_HEIGHT and state.up_b[2] >= _MIN_UPRIGHTNESS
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
        for _ in range(round(TICK / TIMESTEP)):
            mujoco.mj_step(model, data)
            self._trunk_touched |= bool(data.sensordata[0])
        self._ticks += 1
        self._feedback.append(RobotState.from_mujoco(data.qpos, data.qvel, data.actuator_force))

    def measure(self) -> Measurement:
        model, data = self.model, self.data
        # After a step, derived quantities still describe the state before it.
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        jacobian, quat = np.empty((3, model.nv)), np.empty(4)
        mujoco.mj_jacSite(model, data, jacobian, None, self._tool)
        mujoco.mju_mat2Quat(quat, data.site_xmat[self._tool])
        pos = data.site_xpos[self._tool].copy()
        return Measurement(self._feedback[-1], pos, quat[[1, 2, 3, 0]], jacobian @ data.qvel)
