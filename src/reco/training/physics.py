"""Many randomised robots on rolling ground, stepped together.

Only the feet collide, each with its own plane that is kept tangent to the terrain beneath it. With
joint friction left out too, that is about twice as fast as the benchmark's model.
"""

import mujoco
import numpy as np
from mujoco.batch import Batch
from scipy.spatial.transform import Rotation

from reco.arrays import Array
from reco.policy.commands import POLICY_PERIOD
from reco.policy.observation import servo_gains
from reco.robot import go2
from reco.robot.description import Arm
from reco.robot.domain import Domain
from reco.robot.interfaces import JointCommand, RobotState
from reco.robot.model import robot_spec
from reco.robot.terrain import Terrain
from reco.robot.x5 import X5

SUBSTEPS = 4
_FIRST_TERRAIN_SEED = 1_000_000  # far from the benchmark's


def training_model(arm: Arm = X5) -> mujoco.MjModel:
    spec = robot_spec(arm)
    spec.option.timestep = POLICY_PERIOD / SUBSTEPS
    spec.option.solver, spec.option.iterations = mujoco.mjtSolver.mjSOL_PGS, 10
    spec.option.cone, spec.option.tolerance = mujoco.mjtCone.mjCONE_ELLIPTIC, 1e-4
    spec.option.impratio = 10
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_ISLAND  # one robot is always one island
    for joint in spec.joints:
        joint.frictionloss = 0.0
    for geom in list(spec.geoms):
        if not geom.name:
            spec.delete(geom)
    for index, leg in enumerate(go2.LEGS):
        foot = spec.geom(f"{leg}_foot")
        foot.contype, foot.conaffinity = 0, 1 << index
        spec.worldbody.add_body(mocap=True).add_geom(
            type=mujoco.mjtGeom.mjGEOM_PLANE, size=(1, 1, 1), contype=1 << index, conaffinity=0
        )
    return spec.compile()


class Physics:
    """After every change, `state`, `feet_w`, `ground` and `clearance` describe the present."""

    def __init__(self, count: int, threads: int, rng: np.random.Generator, arm: Arm = X5) -> None:
        self._rng, self._model = rng, training_model(arm)
        self._kp, self._kd = servo_gains(arm)
        self._batch = Batch(self._model, count, threads)
        self._terrain = Terrain.rolling(_FIRST_TERRAIN_SEED + int(rng.integers(1_000_000)))
        self._relief = np.zeros((count, 1))
        self._control, self._torque = np.zeros((2, count, self._model.nu))
        self.randomise(np.zeros(count))

    def randomise(self, spread: Array) -> None:
        self.domain = Domain.sample(self._rng, spread, self._model.nu)
        self.domain.apply(self._model, self._batch.expand)
        self._batch.set_const()
        delay = np.minimum(np.round(self.domain.delay / self._model.opt.timestep), SUBSTEPS - 1)
        self._is_late = (np.arange(SUBSTEPS) < delay[:, None])[..., None]

    def reset(self, which: Array, arm_pos: Array, relief: Array) -> None:
        """Stand the simulations `which` (indices) somewhere on the terrain, scaled by `relief`."""
        count, rng, batch = len(which), self._rng, self._batch
        batch.reset(which, stage=mujoco.mjtStage.mjSTAGE_NONE)
        self._relief[which, 0] = relief
        batch.qpos[which, :2] = rng.uniform(-5.0, 5.0, (count, 2))
        attitude = Rotation.from_euler("ZYX", rng.uniform(-1, 1, (count, 3)) * (np.pi, 0.1, 0.1))
        batch.qpos[which, 3:7] = attitude.as_quat(scalar_first=True)
        joint_pos = np.c_[go2.STANCE + rng.uniform(-0.1, 0.1, (count, 12)), arm_pos]
        batch.qpos[which, 7:] = joint_pos
        self._control[which], self._torque[which] = self._kp * joint_pos, 0.0
        self._sense()
        drop = self.clearance[which].min(axis=1)
        batch.qpos[which, 2] -= drop
        self._sense()

    def push(self, which: Array, twist: Array) -> None:
        self._batch.qvel[which, :6] += twist

    def load(self, first_link: str, forces_w: Array) -> None:
        """Apply forces and torques (count, links, 6) to consecutive links, until further notice."""
        first = self._model.body(first_link).id
        self._batch.xfrc_applied[:, first : first + forces_w.shape[1]] = forces_w

    def step(self, joint_pos: Array, joint_vel: Array) -> None:
        """Advance by one policy period. Each simulation takes up the targets after its own delay."""
        command = JointCommand(joint_pos, joint_vel, np.zeros(1), self._kp, self._kd)
        control = self.domain.servo(command, self._batch.expand("actuator_biasprm"))
        schedule = np.where(self._is_late, self._control[:, None], control[:, None])
        torques = self._batch.rollout(SUBSTEPS, schedule, record=("actuator_force",))["actuator_force"]
        self._control, self._torque = control, torques[:, -1]
        self._sense()

    def height_over_ground(self, points_b: Array) -> Array:
        """(count, n) heights of points (count, n, 3) that are given in the trunk frame."""
        x, y, z = np.moveaxis(self._to_world(points_b), -1, 0)
        return z - self._relief * self._terrain.surface(x, y)[0]

    def _to_world(self, points_b: Array) -> Array:
        return points_b @ self.world_from_trunk.transpose(0, 2, 1) + self.state.pos_w[:, None]

    def _sense(self) -> None:
        batch = self._batch
        self.state = RobotState.from_mujoco(batch.qpos, batch.qvel, self._torque)
        self.world_from_trunk = Rotation.from_quat(self.state.quat_wxyz, scalar_first=True).as_matrix()
        self.feet_w = self._to_world(self.state.feet_b)
        surface = self._terrain.surface(self.feet_w[..., 0], self.feet_w[..., 1])
        self.ground, slope_x, slope_y = (self._relief * part for part in surface)
        self.clearance = self.feet_w[..., 2] - go2.FOOT_RADIUS - self.ground
        batch.mocap_pos[..., :2], batch.mocap_pos[..., 2] = self.feet_w[..., :2], self.ground
        # The half-way rotation from z to the normal; MuJoCo normalises it.
        batch.mocap_quat[..., 0] = 1 + np.sqrt(1 + slope_x**2 + slope_y**2)
        batch.mocap_quat[..., 1], batch.mocap_quat[..., 2] = slope_y, -slope_x
