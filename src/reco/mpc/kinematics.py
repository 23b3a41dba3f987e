"""The planner's forward kinematics, in CasADi, from the description that MuJoCo's model comes from."""

from dataclasses import dataclass

import casadi as ca
import numpy as np
from scipy.spatial.transform import Rotation

from reco.robot.description import X_AXIS, Y_AXIS, Z_AXIS, Arm, Vector


def _turn(axis: Vector, angle: ca.SX) -> ca.SX:
    """Rodrigues' formula, in a form whose zeros and ones CasADi folds away for a coordinate axis."""
    along = np.outer(axis, axis)
    return ca.DM(along) + ca.cos(angle) * ca.DM(np.eye(3) - along) + ca.sin(angle) * ca.skew(ca.DM(axis))


def rotation_from_quat(xyzw: ca.SX) -> ca.SX:
    """The rotation matrix of a quaternion of any length."""
    cross = ca.skew(xyzw[:3])
    return ca.SX.eye(3) + 2 / ca.sumsqr(xyzw) * (xyzw[3] * cross + cross @ cross)


@dataclass(frozen=True)
class Kinematics:
    """The robot at one pose. `_b` is in the trunk frame and `_w` in the world.

    `origins_b` maps each arm link, and "tool", to its origin. The Jacobians are in the trunk frame, where
    they are cheapest, and are taken over the pose: position, yaw, pitch, roll and arm joints.
    """

    trunk_rotation_w: ca.SX
    origins_b: dict[str, ca.SX]
    tool_pos_w: ca.SX
    tool_rotation_w: ca.SX
    linear_jacobian_b: ca.SX
    angular_jacobian_b: ca.SX

    @classmethod
    def at(cls, arm: Arm, pose: ca.SX) -> "Kinematics":
        yaw, pitch, roll, *angles = ca.vertsplit(pose[3:])
        rolled = _turn(X_AXIS, roll)
        trunk = _turn(Z_AXIS, yaw) @ (_turn(Y_AXIS, pitch) @ rolled)
        hinges = [(axis, ca.SX(3, 1)) for axis in (trunk[2, :].T, rolled[1, :].T, ca.DM(X_AXIS))]

        rotation, origin, origins = ca.SX.eye(3), ca.SX(3, 1), {}
        for link in arm.links:
            origins[link.name] = origin = origin + rotation @ ca.DM(link.pos)
            rotation = rotation @ ca.DM(Rotation.from_euler("xyz", link.rpy).as_matrix().round(12))
            if link.joint:
                hinges.append((rotation @ ca.DM(link.joint.axis), origin))
                rotation = rotation @ _turn(link.joint.axis, angles.pop(0))
        origins["tool"] = tool = origin + rotation @ ca.DM(arm.tool_pos)
        return cls(
            trunk,
            origins,
            pose[:3] + trunk @ tool,
            trunk @ rotation,
            ca.horzcat(trunk.T, *(ca.cross(axis, tool - pivot) for axis, pivot in hinges)),
            ca.horzcat(ca.SX(3, 3), *(axis for axis, _ in hinges)),
        )
