"""The twin's physics and sensors. Its masses and motors differ a little from the controllers' model."""

import copy
from dataclasses import replace
from typing import NamedTuple

import mujoco
import numpy as np

from reco.arrays import Array
from reco.references.trajectory import GRIPPER_WIDTH
from reco.robot import go2
from reco.robot.domain import Domain
from reco.robot.hardware.odometry import IMU_POS
from reco.robot.interfaces import JointCommand, Measurement, RobotState
from reco.robot.model import ARM_BIT, GROUND_BIT
from reco.robot.stage import Stage
from reco.robot.terrain import Terrain
from reco.robot.x5 import X5

STEP = 0.002  # s
_SPREAD = 0.3  # of training's randomisation
_FINGER_FORCE, _FINGER_STIFFNESS = 20.0, 2000.0  # N, at which the X5's SDK stops closing; N/m
# Standard deviations: of joint position, velocity and torque; of the IMU's attitude, gyro and accelerometer.
_JOINT_NOISE, _IMU_NOISE = np.array([[5e-4], [0.03], [0.1]]), np.array([[1e-3], [0.01], [0.1]])
_IMU_BIAS, _YAW_DRIFT = np.array([[3e-3], [2e-3], [0.05]]), np.radians(1.0) / 60


class Sensed(NamedTuple):
    joints: Array  # (3, joints)
    quat_wxyz: Array
    gyro: Array
    acceleration: Array
    gripper: float
    trunk: Array  # its true position and quaternion, for motion capture


def _add_fingers(spec: mujoco.MjSpec) -> None:
    hand = spec.body(X5.links[-1].name)
    closed = hand.geoms[-1]
    (length, _, height), along = closed.size.copy(), closed.pos[0]
    spec.delete(closed)
    for name, side in (("left", 1.0), ("right", -1.0)):
        finger = hand.add_body(name=name, pos=(along, 0.0, 0.0))
        finger.add_joint(
            name=name,
            type=mujoco.mjtJoint.mjJNT_SLIDE,
            axis=(0, side, 0),
            range=(0, GRIPPER_WIDTH / 2),
            armature=0.5,
            damping=60.0,
        )
        finger.add_geom(
            type=mujoco.mjtGeom.mjGEOM_BOX,
            size=(length, 0.005, height),
            pos=(0, 0.005 * side, 0),
            mass=0.01,
            contype=ARM_BIT,
            conaffinity=GROUND_BIT,
            condim=4,
        )
    spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, name1="left", name2="right")


class World:
    """The robot stands at the stage's start, with an X5 folded up as it is when switched on."""

    def __init__(self, stage: Stage, seed: int) -> None:
        self._stage, self._rng, self._has_fingers = stage, np.random.default_rng(seed), stage.arm is X5
        spec = stage.spec(Terrain.flat())
        spec.option.timestep = STEP
        spec.body("trunk").add_site(name="imu", pos=IMU_POS)
        spec.add_sensor(
            name="imu",
            type=mujoco.mjtSensor.mjSENS_ACCELEROMETER,
            objtype=mujoco.mjtObj.mjOBJ_SITE,
            objname="imu",
        )
        if self._has_fingers:
            _add_fingers(spec)
        self.model = model = spec.compile()
        self.data, self.joints = mujoco.MjData(model), model.nu
        drawn = Domain.sample(self._rng, _SPREAD, self.joints)
        self._domain = replace(drawn, payload=np.array(0.0), friction=np.array(0.8))
        self._domain.apply(copy.copy(model), lambda name: getattr(model, name))
        mujoco.mj_setConst(model, self.data)
        self.arm_start = np.zeros(6) if self._has_fingers else np.array(stage.arm.home)
        self.data.qpos[: 7 + self.joints] = (
            *stage.start_xy,
            go2.NOMINAL_HEIGHT,
            1,
            0,
            0,
            0,
            *go2.STANCE,
            *self.arm_start,
        )
        self._imu_bias = _IMU_BIAS * self._rng.standard_normal((3, 3))
        self._heading, self._drift = self._rng.uniform(-np.pi, np.pi), self._rng.choice((-1, 1)) * _YAW_DRIFT

    def step(self, servos: Array, gripper: float | None, time: float) -> None:
        """`servos` is (5, joints); `gripper` is None while it is limp; `time` is the reference's."""
        model, data = self.model, self.data
        data.ctrl = self._domain.servo(JointCommand(*servos), model.actuator_biasprm)
        if self._has_fingers:
            pull = 0.0 if gripper is None else _FINGER_STIFFNESS * (gripper - self._width) / 2
            data.qfrc_applied[6 + self.joints : 8 + self.joints] = min(max(pull, -_FINGER_FORCE), _FINGER_FORCE)
        self._stage.act(model, data, time)
        mujoco.mj_step(model, data)

    @property
    def _width(self) -> float:
        return float(self.data.qpos[7 + self.joints : 9 + self.joints].sum()) if self._has_fingers else 0.0

    def sense(self) -> Sensed:
        data, count = self.data, self.joints
        joints = np.array([data.qpos[7 : 7 + count], data.qvel[6 : 6 + count], data.actuator_force])
        tilt, gyro, acceleration = self._imu_bias + _IMU_NOISE * self._rng.standard_normal((3, 3))
        half, quat = (self._heading + self._drift * data.time) / 2, np.empty(4)
        mujoco.mju_mulQuat(quat, np.array([np.cos(half), 0.0, 0.0, np.sin(half)]), data.qpos[3:7])
        mujoco.mju_quatIntegrate(quat, tilt, 1.0)
        joints += _JOINT_NOISE * self._rng.standard_normal(joints.shape)
        return Sensed(
            joints,
            quat,
            gyro + data.qvel[3:6],
            acceleration + data.sensor("imu").data,
            self._width,
            data.qpos[:7].copy(),
        )

    def truth(self) -> Measurement:
        model, data, count = self.model, self.data, self.joints
        extras = self._stage.observe(model, data)
        state = RobotState.from_mujoco(data.qpos[: 7 + count], data.qvel[: 6 + count], data.actuator_force)
        return Measurement.of_model(model, data, state, **extras)
