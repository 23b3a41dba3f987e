"""The arm's kinematics for one robot or many, from the planner's own."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import casadi as ca
import numpy as np

from reco.arrays import Array
from reco.mpc.costs import BODY_RADII, body_distance
from reco.mpc.kinematics import Kinematics
from reco.robot.interfaces import ARM_JOINTS, RobotState
from reco.robot.x5 import X5


class Pose(NamedTuple):
    pos: Array  # (..., 3)
    rotation: Array  # (..., 3, 3)

    def error_to(self, other: "Pose") -> tuple[Array, Array]:
        """Distance in m and angle in rad."""
        cosine = (np.einsum("...ij,...ij->...", self.rotation, other.rotation) - 1) / 2
        return np.linalg.norm(self.pos - other.pos, axis=-1), np.arccos(cosine.clip(-1, 1))


def batched(function: ca.Function, batch: tuple[int, ...]) -> Callable[..., list[Array]]:
    """`function` of dense vectors, on arrays that have the shape `batch` in front."""
    buffer, evaluate = (function.map(int(np.prod(batch))) if batch else function).buffer()
    inputs = [np.zeros((*batch, function.numel_in(index))) for index in range(function.n_in())]
    outputs = [np.zeros((*batch, function.numel_out(index))) for index in range(function.n_out())]

    def call(*arguments: Array) -> list[Array]:
        for index, (array, argument) in enumerate(zip(inputs, arguments, strict=True)):
            array[:] = argument.reshape(array.shape)
            buffer.set_arg(index, array.data)
        for index, array in enumerate(outputs):
            buffer.set_res(index, array.data)
        evaluate()
        return [array.copy() for array in outputs]

    return call


def heading_pose(state: RobotState, height: Array) -> Array:
    """The planner's pose in the heading frame, whose origin is on the ground `height` below the trunk."""
    pose = np.zeros((*np.shape(height), 12))
    pose[..., 2], pose[..., 4:6], pose[..., 6:] = (
        height,
        state.yaw_pitch_roll[..., 1:],
        state.joint_pos[..., ARM_JOINTS],
    )
    return pose


def world_pose(state: RobotState) -> Array:
    return np.concatenate([state.pos_w, state.yaw_pitch_roll, state.joint_pos[..., ARM_JOINTS]], axis=-1)


@cache
def _forward() -> ca.Function:
    robot = Kinematics.at(X5, pose := ca.SX.sym("pose", 12))
    depths = [
        radius - body_distance(*ca.vertsplit(robot.origins_b[name])) for name, radius in BODY_RADII.items()
    ]
    outputs = robot.tool_pos_w, ca.vec(robot.tool_rotation_w.T), ca.fmax(ca.mmax(ca.vertcat(*depths)), 0)
    return ca.Function("forward", [pose], [ca.densify(output) for output in outputs], {"cse": True})


class Tool:
    """Maps the robot's pose to the tool's. `intrusion` is then how deep the arm is in the body."""

    def __init__(self, batch: tuple[int, ...]) -> None:
        self._forward = batched(_forward(), batch)

    def __call__(self, pose: Array) -> Pose:
        pos, rotation, intrusion = self._forward(pose)
        self.intrusion = intrusion[..., 0]
        return Pose(pos, rotation.reshape(*pos.shape, 3))
