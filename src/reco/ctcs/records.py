"""The robot, a surface and a candidate pose, as the NumPy records that the kernels read.

Accelerations are the trunk's (linear, then angular, in world axes), the 12 leg joints' and the 7 arm joints'.
The trunk's and the arm's are the 13 free ones: a standing leg's follow from the trunk's.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from reco.arrays import Array
from reco.ctcs.scene import Scene, Surface
from reco.robot import go2, nero

LEGS, ARM, FREE, JOINTS, LINKS = 12, 7, 13, 19, 24
# A pose's coordinates (the paper's theta): trunk x, z, roll and pitch; each foot's shift along x and y; the
# arm joints that are drawn and not solved for; and the trunk's y, which is free only without a support.
BASE_X, BASE_Z, ROLL, PITCH, FEET, DRAWN_ARM, BASE_Y, COORDINATES = 0, 1, 2, 3, 4, 12, 16, 17
DRAWN_JOINTS, SOLVED_JOINTS = (2, 4, 5, 6), (0, 1, 3)
NO_SUPPORT, FACE, EDGE = range(3)

ROBOT = np.dtype(
    [
        ("parent", "i8", LINKS),
        ("joint", "i8", LINKS),  # or -1 for a fixed link
        ("offset", "f8", (LINKS, 3)),
        ("turn", "f8", (LINKS, 3, 3)),
        ("axis", "i8", LINKS),
        ("mass", "f8", LINKS),
        ("com", "f8", (LINKS, 3)),
        ("inertia", "f8", (LINKS, 3, 3)),
        ("tool", "f8", 3),
        ("joint_lower", "f8", JOINTS),
        ("joint_upper", "f8", JOINTS),
        ("max_torque", "f8", JOINTS),
        ("armature", "f8", JOINTS),
        ("max_acceleration", "f8", FREE),
        ("ground_friction", "f8"),
        ("foot_force", "f8"),
        ("support_force", "f8"),
        ("target", "f8", 3),
        ("weights", "f8", 4),
        ("current_pos", "f8", 3),
        ("current_rotation", "f8", (3, 3)),
        ("current_joints", "f8", JOINTS),
    ]
)
# What defines a pose. `joints` must start at a guess for the solved arm joints.
DRAFT = np.dtype(
    [
        ("surface", "i8"),
        ("support", "i8"),
        ("edge_height", "f8"),
        ("friction", "f8", 2),
        ("coordinates", "f8", COORDINATES),
        ("joints", "f8", JOINTS),
    ]
)
# A draft and all that follows from it, which is fifteen times as much.
POSE = np.dtype(
    [
        *DRAFT.descr,
        ("base_pos", "f8", 3),
        ("base_rotation", "f8", (3, 3)),
        ("contact_pos", "f8", 3),
        ("cost", "f8"),
        ("gravity", "f8", 6 + JOINTS),
        ("contact_jacobian", "f8", (3, 6)),  # along the normal, along x, and up the frame
        ("tool_jacobian", "f8", (6, FREE)),
        ("free_inertia", "f8", (FREE, FREE)),
        ("leg_inertia", "f8", (4, 3, 9)),  # a leg's rows of the mass matrix: the trunk's columns, then its own
        ("foot_jacobian", "f8", (4, 3, 9)),
        ("following", "f8", (4, 3, 6)),  # the leg accelerations that keep a foot still
    ]
)


def robot_record(scene: Scene) -> Array:
    arm = nero.nero(scene.arm_mount)
    links, joints = (*go2.LINKS, nero.SUPPORT_FRAME, *arm.links), (*go2.JOINTS, *arm.joints)
    names, limits, current = [link.name for link in links], scene.limits, scene.current
    fields = {
        "parent": [-1, *(names.index(link.parent) for link in links[1:])],
        "joint": [joints.index(link.joint) if link.joint else -1 for link in links],
        "offset": [link.pos for link in links],
        "turn": Rotation.from_euler("xyz", [link.rpy for link in links]).as_matrix(),
        "axis": [link.joint.axis.index(1.0) if link.joint else 0 for link in links],
        "mass": [link.mass for link in links],
        "com": [link.com for link in links],
        "inertia": 1e-6 * np.array([link.inertia for link in links])[:, [[0, 3, 4], [3, 1, 5], [4, 5, 2]]],
        "tool": arm.tool_pos,
        "joint_lower": [joint.limits[0] for joint in joints],
        "joint_upper": [joint.limits[1] for joint in joints],
        "max_torque": [joint.max_torque for joint in joints],
        "armature": [joint.armature for joint in joints],
        "max_acceleration": np.repeat(
            [limits.base_acceleration, limits.base_angular_acceleration, limits.arm_acceleration], (3, 3, ARM)
        ),
        "ground_friction": limits.ground_friction,
        "foot_force": limits.foot_force,
        "support_force": limits.support_force,
        "target": scene.target,
        "weights": list(vars(scene.weights).values()),
        "current_pos": current.base_position,
        "current_rotation": Rotation.from_euler("XY", current.base_roll_pitch).as_matrix(),
        "current_joints": (*current.leg_joints, *current.arm_joints),
    }
    return np.array([tuple(fields[name] for name in ROBOT.names or ())], ROBOT)


def blank_poses(count: int, surface: Surface | None, index: int) -> Array:
    """Poses at `surface`, the scene's `index`th, or with no support. Their coordinates are yet to be set."""
    poses = np.zeros(count, POSE)
    poses["surface"] = index
    if surface:
        poses["support"] = FACE if surface.height is None else EDGE
        poses["edge_height"], poses["friction"] = surface.height or 0.0, surface.friction
    return poses
