"""What a robot and a controller say to each other. Simulator and hardware differ in nothing else."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import mujoco
import numpy as np

from reco.arrays import Array, components
from reco.references.trajectory import Trajectory
from reco.robot import go2
from reco.robot.x5 import X5

TICK = 0.005  # s between two joint commands
FEEDBACK_DELAY = 0.010  # s by which a state is old when it is read
JOINTS = (*go2.JOINTS, *X5.joints)
JOINT_NAMES = tuple(joint.name for joint in JOINTS)
LEG_JOINTS, ARM_JOINTS = slice(0, 12), slice(12, None)
HOME = np.r_[go2.STANCE, X5.home]


@dataclass(frozen=True)
class RobotState:
    """What the robot can measure or estimate. Every array may have a leading batch axis.

    Suffixes name the frame: `_w` world, `_b` trunk, `_h` heading (the world turned by the trunk's yaw).
    Joints are in the order of `JOINT_NAMES`.
    """

    pos_w: Array
    quat_wxyz: Array
    lin_vel_w: Array
    ang_vel_b: Array
    joint_pos: Array
    joint_vel: Array
    joint_torque: Array

    @classmethod
    def from_mujoco(cls, qpos: Array, qvel: Array, torque: Array) -> "RobotState":
        """A snapshot of MuJoCo's live arrays."""
        q, v = qpos.copy(), qvel.copy()
        return cls(q[..., :3], q[..., 3:7], v[..., :3], v[..., 3:6], q[..., 7:], v[..., 6:], torque.copy())

    def to_mujoco(self, data: mujoco.MjData) -> None:
        data.qpos = np.concatenate([self.pos_w, self.quat_wxyz, self.joint_pos])
        data.qvel = np.concatenate([self.lin_vel_w, self.ang_vel_b, self.joint_vel])

    @cached_property
    def up_b(self) -> Array:
        w, x, y, z = components(self.quat_wxyz)
        return np.array([2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)]).T

    @cached_property
    def yaw_pitch_roll(self) -> Array:
        """ZYX angles: positive pitch lowers the nose."""
        w, x, y, z = components(self.quat_wxyz)
        up_x, up_y, up_z = components(self.up_b)
        yaw = np.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
        return np.array([yaw, np.arctan2(-up_x, np.hypot(up_y, up_z)), np.arctan2(up_y, up_z)]).T

    @cached_property
    def lin_vel_h(self) -> Array:
        yaw = self.yaw_pitch_roll.T[0]
        cos, sin = np.cos(yaw), np.sin(yaw)
        x, y, z = components(self.lin_vel_w)
        return np.array([cos * x + sin * y, cos * y - sin * x, z]).T

    @cached_property
    def feet_b(self) -> Array:
        return go2.feet_b(self.joint_pos[..., LEG_JOINTS])

    @cached_property
    def sole_depths(self) -> Array:
        """How far each of the four soles is below the trunk's origin, along gravity."""
        return go2.FOOT_RADIUS - np.einsum("...ij,...j->...i", self.feet_b, self.up_b)


@dataclass(frozen=True)
class JointCommand:
    """Each joint applies torque + kp (pos - q) + kd (vel - dq), within its torque limit."""

    pos: Array
    vel: Array
    torque: Array
    kp: Array
    kd: Array
    gripper: float | None = None  # m between the fingers; None leaves them as they are


@dataclass(frozen=True)
class Measurement:
    """What a run is scored by: a simulator's undelayed truth, or a robot's best estimate."""

    state: RobotState
    tool_pos_w: Array
    tool_quat_xyzw: Array
    tool_vel_w: Array
    extras: dict[str, float] = field(default_factory=dict)

    @classmethod
    def of_model(
        cls, model: mujoco.MjModel, data: mujoco.MjData, state: RobotState, **extras: float
    ) -> "Measurement":
        """The tool's motion at `data`'s qpos and qvel."""
        # After a step, derived quantities still describe the state before it.
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        tool, jacobian, quat = model.site("tool").id, np.empty((3, model.nv)), np.empty(4)
        mujoco.mj_jacSite(model, data, jacobian, None, tool)
        mujoco.mju_mat2Quat(quat, data.site_xmat[tool])
        return cls(state, data.site_xpos[tool].copy(), quat[[1, 2, 3, 0]], jacobian @ data.qvel, extras)


class Robot(Protocol):
    @property
    def fell(self) -> bool: ...

    def read(self) -> RobotState:
        """The newest feedback."""

    def write(self, command: JointCommand) -> None:
        """Apply `command` and return one tick later."""

    def measure(self) -> Measurement: ...


class Controller(Protocol):
    def reset(self, state: RobotState, reference: Trajectory) -> None: ...

    def step(self, time: float, state: RobotState) -> JointCommand:
        """Called once a tick, with `time` on the reference's clock."""

    def telemetry(self) -> dict[str, float]:
        """Values to log beside the newest step."""

    def summary(self) -> dict[str, float]:
        """Figures about the whole run so far, such as solve times."""


class StreamController(Controller, Protocol):
    def extend(self, poses: Trajectory) -> None:
        """Append to the reference while it is being followed. Keep a second ahead of the robot."""


class SessionController(Controller, Protocol):
    def rest(self, state: RobotState) -> JointCommand:
        """Called in place of `step` once the run is over, to bring the robot to a standstill."""
