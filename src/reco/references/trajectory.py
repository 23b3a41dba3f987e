"""A time-indexed tool pose in the world frame."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from reco.arrays import Array

METRES_PER_RADIAN = 0.15  # of the pose metric: ds^2 = |dp|^2 + (0.15 dtheta)^2
GRIPPER_WIDTH = 0.088  # m, fully open
HIGHEST_REACH = 1.2  # m above the ground, of an upright tool, with the trunk at its usual height


def angle_between(quat_a: Array, quat_b: Array) -> Array:
    """Geodesic angle in rad between unit quaternions, whatever their signs."""
    chord = np.minimum(np.linalg.norm(quat_a - quat_b, axis=-1), np.linalg.norm(quat_a + quat_b, axis=-1))
    return 4 * np.arcsin(chord / 2)


def align_signs(quat: Array) -> None:
    """Flip quaternions in place so that each lies on its predecessor's side, and they can be interpolated."""
    quat[1:] *= np.cumprod(np.copysign(1.0, np.sum(quat[1:] * quat[:-1], axis=1)))[:, None]


def smoothstep(share: Array) -> Array:
    return share * share * (3 - 2 * share)


@dataclass(frozen=True)
class Trajectory:
    """Poses at strictly rising times: `time` (n,) in s, `pos` (n, 3) in m, unit `quat_xyzw` (n, 4).

    `gripper` (n,), if given, is the width between the fingers in m.
    """

    time: Array
    pos: Array
    quat_xyzw: Array
    name: str = ""
    gripper: Array | None = None

    @property
    def duration(self) -> float:
        return float(self.time[-1] - self.time[0])

    @cached_property
    def rotation(self) -> Rotation:
        return Rotation.from_quat(self.quat_xyzw)

    @cached_property
    def arc_length(self) -> Array:
        """Distance covered at each sample, in the pose metric."""
        moved = np.linalg.norm(np.diff(self.pos, axis=0), axis=1)
        turned = angle_between(self.quat_xyzw[1:], self.quat_xyzw[:-1])
        return np.r_[0.0, np.cumsum(np.hypot(moved, METRES_PER_RADIAN * turned))]

    def at(self, time: Array) -> "Trajectory":
        """Interpolate, linearly in position and spherically in orientation. The ends are held."""
        index = np.interp(time, self.time, np.arange(len(self.time)))
        before = np.minimum(index.astype(int), len(self.time) - 2)
        share = (index - before)[:, None]
        first, second = (Rotation.from_quat(self.quat_xyzw[row]) for row in (before, before + 1))
        rotation = first * Rotation.from_rotvec(share * (first.inv() * second).as_rotvec())
        pos = self.pos[before] + share * (self.pos[before + 1] - self.pos[before])
        gripper = None if self.gripper is None else np.interp(time, self.time, self.gripper)
        return Trajectory(time, pos, rotation.as_quat(), self.name, gripper)

    def without_jitter(self, tolerance: float) -> "Trajectory":
        """The poses that lie over `tolerance` (pose metric) from the last one kept, and the two ends."""
        kept = [0]
        for index in range(1, len(self.time) - 1):
            turned = METRES_PER_RADIAN * angle_between(self.quat_xyzw[index], self.quat_xyzw[kept[-1]])
            if np.hypot(np.linalg.norm(self.pos[index] - self.pos[kept[-1]]), turned) > tolerance:
                kept.append(index)
        kept.append(len(self.time) - 1)
        return Trajectory(self.time[kept], self.pos[kept], self.quat_xyzw[kept], self.name)

    def at_arc(self, arc: Array) -> "Trajectory":
        """The poses at distances `arc` along the path, stamped with those distances."""
        return replace(self.at(np.interp(arc, self.arc_length, self.time)), time=arc)

    def anchored(self, tool_pos: Array, tool_quat_xyzw: Array) -> "Trajectory":
        """Start at the tool's xy and orientation. Height stays absolute, and turns stay in the world frame."""
        shift = np.r_[tool_pos[:2] - self.pos[0, :2], 0.0]
        rotation = self.rotation * (self.rotation[0].inv() * Rotation.from_quat(tool_quat_xyzw))
        return replace(self, pos=self.pos + shift, quat_xyzw=rotation.as_quat())

    def with_lead_in(self, tool_pos: Array, tool_quat_xyzw: Array, duration: float) -> "Trajectory":
        """Prepend `duration` seconds that move smoothly from the tool's pose to the first one."""
        ends = Trajectory(
            np.array([0.0, 1.0]),
            np.array([tool_pos, self.pos[0]]),
            np.array([tool_quat_xyzw, self.quat_xyzw[0]]),
        )
        share = np.linspace(0.0, 1.0, 200, endpoint=False)
        lead_in = ends.at(smoothstep(share))
        return Trajectory(
            np.r_[self.time[0] + duration * (share - 1), self.time],
            np.r_[lead_in.pos, self.pos],
            np.r_[lead_in.quat_xyzw, self.quat_xyzw],
            self.name,
        )
