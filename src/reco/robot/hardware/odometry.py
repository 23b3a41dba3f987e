"""Where the trunk is and how it moves, from the IMU and the standing legs, and from motion capture if any."""

from collections import deque

import mujoco
import numpy as np

from reco.arrays import Array
from reco.robot import go2
from reco.robot.hardware.legs import LegReading

IMU_POS = np.array([-0.02557, 0.0, 0.04232])  # in the trunk frame
_GRAVITY = np.array([0.0, 0.0, -go2.GRAVITY])
_LEAST_LOAD = 25.0  # N, on a foot that stands
_LOAD_SHARES = (0.5, 0.9)  # of the heaviest: from not trusted, since a light foot slips, to trusted
_SETTLE_TIME = 0.08  # s for which a foot that has landed still slides and sinks
_SPEED_TIME, _FLOOR_TIME = 0.07, 0.12  # s over which the legs correct the velocity, and the height
_BIAS_TIME = 1.5  # s
_FIX_GAIN = 0.15
_NUDGES = np.vstack([np.zeros(12), 1e-6 * np.tile(np.eye(3), 4)])


def _cross_matrix(x: float, y: float, z: float) -> Array:
    return np.array([[0.0, -z, y], [z, 0.0, -x], [-y, x, 0.0]])


class Odometry:
    """A complementary filter. The world's origin is wherever `restart` says.

    Which feet stand is told from the joints' torques, since the foot sensors' units are not published.
    """

    def __init__(self, level_floor: bool) -> None:
        self._level_floor = level_floor
        self.pos_w, self.lin_vel_w, self.quat_wxyz = np.zeros(3), np.zeros(3), np.array([1.0, 0, 0, 0])
        self._imu_vel_w, self._standing_for, self._depths = np.zeros(3), np.zeros(4), np.zeros(4)
        self.rotation, self._bias_b, self._tick = np.eye(3), np.zeros(3), -1
        # What has been added to position and yaw from outside; and their past, without that.
        self._added = np.zeros(4)
        self._past: deque[tuple[float, Array]] = deque(maxlen=100)

    @property
    def yaw(self) -> float:
        return float(np.arctan2(self.rotation[1, 0], self.rotation[0, 0]))

    def restart(self, xy: tuple[float, ...]) -> None:
        """Take the robot, which must be standing, to be at `xy` on the floor, facing along x."""
        self._move(np.r_[xy, self._depths.mean(), 0.0] - np.r_[self.pos_w, self.yaw])

    def _move(self, change: Array) -> None:
        self.pos_w, self._added = self.pos_w + change[:3], self._added + change

    def update(self, legs: LegReading, now: float) -> None:
        dt, self._tick = (legs.tick - self._tick) % 2**32 / 1e3 * (self._tick >= 0), legs.tick
        dt = min(dt, 0.05)
        half, self.quat_wxyz = self._added[3] / 2, np.empty(4)
        mujoco.mju_mulQuat(self.quat_wxyz, np.array([np.cos(half), 0.0, 0.0, np.sin(half)]), legs.quat_wxyz)
        mujoco.mju_normalize4(self.quat_wxyz)
        mujoco.mju_quat2Mat(self.rotation.ravel(), self.quat_wxyz)
        rotation, spin = self.rotation, _cross_matrix(*legs.ang_vel_b)

        pos, vel, torque = legs.joints
        feet, *nudged = go2.feet_b(pos + _NUDGES)
        jacobians = (np.array(nudged) - feet).transpose(1, 0, 2) / 1e-6  # (leg, joint, axis)
        loads = -np.linalg.solve(jacobians + 1e-9 * np.eye(3), torque.reshape(4, 3, 1))[..., 0] @ rotation[2]
        self._standing_for = (self._standing_for + dt) * (loads > _LEAST_LOAD)
        trust = (
            np.interp(loads, np.multiply(_LOAD_SHARES, max(loads.max(), _LEAST_LOAD)), (0.0, 1.0))
            * np.minimum(self._standing_for / _SETTLE_TIME, 1.0) ** 2
        )

        # A round foot rolls, so the point that stands still is its sole. Taking its centre loses 7% of the way.
        hips, bends = pos[0::3], vel[1::3] + vel[2::3]
        calf_spins = np.array([vel[0::3], bends * np.cos(hips), bends * np.sin(hips)]).T + legs.ang_vel_b
        soles = np.einsum("lj,lja->la", vel.reshape(4, 3), jacobians) + (feet - IMU_POS) @ spin.T
        soles -= calf_spins @ _cross_matrix(*(go2.FOOT_RADIUS * rotation[2]))
        self._depths = go2.FOOT_RADIUS - feet @ rotation[2]

        self._imu_vel_w += dt * (rotation @ (legs.acceleration_b - self._bias_b) + _GRAVITY)
        shares = trust / max(trust.sum(), 1.0)
        correction = dt / (dt + _SPEED_TIME) * shares @ (-soles @ rotation.T - self._imu_vel_w)
        self._imu_vel_w += correction
        self._bias_b -= correction @ rotation / _BIAS_TIME  # left alone, it would creep by some mm a second
        self.lin_vel_w = self._imu_vel_w - rotation @ (spin @ IMU_POS)
        self.pos_w = self.pos_w + dt * self.lin_vel_w
        if self._level_floor:
            self.pos_w[2] += dt / _FLOOR_TIME * shares @ (self._depths - self.pos_w[2])
        self._past.append((now, np.concatenate([self.pos_w, [self.yaw]]) - self._added))

    def error(self, pose: Array, taken_at: float) -> Array:
        """From the estimate at the time `taken_at` to `pose`, which is position and yaw."""
        _, then = next((entry for entry in reversed(self._past) if entry[0] <= taken_at), self._past[0])
        error = pose - then - self._added
        error[3] = (error[3] + np.pi) % (2 * np.pi) - np.pi
        return error

    def correct(self, error: Array) -> None:
        self._move(_FIX_GAIN * error)
