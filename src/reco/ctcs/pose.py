"""From a pose's coordinates to its joint angles: touch the surface, plant the feet, reach the target."""

import numpy as np

from reco.arrays import Array
from reco.ctcs import records
from reco.ctcs.jit import Record, jit
from reco.ctcs.records import BASE_X, BASE_Y, BASE_Z, DRAWN_ARM, DRAWN_JOINTS, FEET, LEGS, LINKS, SOLVED_JOINTS
from reco.ctcs.vectors import Vector, add, cross, dot, solve_3x3, times, vector
from reco.robot.go2 import FOOT_CENTRE, FOOT_RADIUS, FRONT, HIP_X, HIP_Y, LEFT, SEGMENT, THIGH_Y
from reco.robot.nero import FRAME_BOTTOM, FRAME_OFFSET, FRAME_TOP

ARM_BASE = 14  # the link's index: after the trunk, the legs and the support frame
_JOINT_MARGIN = 0.05
_SHORTEST_LEG, _LONGEST_LEG = 0.16, 0.385
_SHIN, _SHIN_ANGLE = float(np.hypot(FOOT_CENTRE[0], SEGMENT)), float(np.arctan2(-FOOT_CENTRE[0], SEGMENT))
_SINGULAR = 0.005  # m^3; the determinant of the solved joints' Jacobian, a tenth or so of its usual size
_NEWTON_STEPS, _LONGEST_STEP = 25, 0.6


@jit
def axes(frames: Array, link: int) -> tuple[Vector, Vector, Vector]:
    return row(frames, link, 0), row(frames, link, 1), row(frames, link, 2)


@jit
def row(table: Array, link: int, index: int) -> Vector:
    return table[link, index, 0], table[link, index, 1], table[link, index, 2]


@jit
def point(frames: Array, link: int, local: Vector) -> Vector:
    return add(row(frames, link, 3), times(axes(frames, link), local), 1.0)


@jit
def swept(frames: Array, link: int, axis: int, at: Vector) -> Vector:
    """The velocity of the point `at` when `link` turns about one of its axes at unit rate."""
    return cross(row(frames, link, axis), add(at, row(frames, link, 3), -1.0))


@jit
def place_links(robot: Record, pose: Record, frames: Array, first: int) -> None:
    """Fill `frames` (links, 4, 3), from `first` on, with each link's three axes and its origin.

    They are in world axes, about the trunk's origin.
    """
    for k in range(3):
        frames[0, 3, k] = 0.0
        for axis in range(3):
            frames[0, axis, k] = pose.base_rotation[k, axis]
    for link in range(first, LINKS):
        parent, turn = robot.parent[link], robot.turn
        origin, outer = point(frames, parent, vector(robot.offset[link])), axes(frames, parent)
        for axis in range(3):
            turned = times(outer, (turn[link, 0, axis], turn[link, 1, axis], turn[link, 2, axis]))
            for k in range(3):
                frames[link, axis, k] = turned[k]
            frames[link, 3, axis] = origin[axis]
        if robot.joint[link] >= 0:
            angle, a, b = pose.joints[robot.joint[link]], (robot.axis[link] + 1) % 3, (robot.axis[link] + 2) % 3
            cos, sin = np.cos(angle), np.sin(angle)
            for k in range(3):
                u, v = frames[link, a, k], frames[link, b, k]
                frames[link, a, k], frames[link, b, k] = cos * u + sin * v, cos * v - sin * u


@jit
def _place_trunk(pose: Record) -> bool:
    roll, pitch, z = pose.coordinates[records.ROLL], pose.coordinates[records.PITCH], pose.coordinates[BASE_Z]
    cr, sr, cp, sp = np.cos(roll), np.sin(roll), np.cos(pitch), np.sin(pitch)
    # Rx(roll) Ry(pitch): in this order the frame's normal stays square to x, so an edge lies flush on it.
    rotation = (cp, sr * sp, -cr * sp), (0.0, cr, sr), (sp, -sr * cp, cr * cp)
    up_frame = (FRAME_BOTTOM + FRAME_TOP) / 2
    if pose.support == records.EDGE:
        up_frame = (pose.edge_height - z - FRAME_OFFSET * sr) / (cr * cp)
    lever = times(rotation, (0.0, FRAME_OFFSET, up_frame))
    y = pose.coordinates[BASE_Y] if pose.support == records.NO_SUPPORT else -lever[1]
    for k, value in enumerate((pose.coordinates[BASE_X], y, z)):
        pose.base_pos[k], pose.contact_pos[k] = value, value + lever[k]
        for axis in range(3):
            pose.base_rotation[k, axis] = rotation[axis][k]
    return FRAME_BOTTOM <= up_frame <= FRAME_TOP


@jit
def _plant_feet(pose: Record) -> bool:
    rotation, in_range = pose.base_rotation, True
    for leg in range(4):
        dx = HIP_X * FRONT[leg] + pose.coordinates[FEET + 2 * leg]
        dy = (HIP_Y + THIGH_Y) * LEFT[leg] + pose.coordinates[FEET + 2 * leg + 1]
        transposed = vector(rotation[0]), vector(rotation[1]), vector(rotation[2])
        foot_b = times(transposed, (dx, dy, FOOT_RADIUS - pose.base_pos[2]))
        x, y, z = add(foot_b, (HIP_X * FRONT[leg], HIP_Y * LEFT[leg], 0.0), -1.0)
        down = np.sqrt(y * y + z * z - THIGH_Y**2)
        length = np.hypot(x, down)
        knee = -np.arccos((length**2 - SEGMENT**2 - _SHIN**2) / (2 * SEGMENT * _SHIN))
        lean = np.arctan2(_SHIN * np.sin(knee), SEGMENT + _SHIN * np.cos(knee))
        pose.joints[3 * leg] = np.arctan2(y, -z) - np.arctan2(THIGH_Y * LEFT[leg], down)
        pose.joints[3 * leg + 1], pose.joints[3 * leg + 2] = np.arctan2(-x, down) - lean, knee - _SHIN_ANGLE
        in_range &= _SHORTEST_LEG <= length <= _LONGEST_LEG
    return in_range


@jit
def _reach_target(robot: Record, pose: Record, frames: Array) -> bool:
    """Newton's method on three arm joints, from their present angles."""
    for k, joint in enumerate(DRAWN_JOINTS):
        pose.joints[LEGS + joint] = pose.coordinates[DRAWN_ARM + k]
    target = add(vector(robot.target), vector(pose.base_pos), -1.0)
    for _ in range(_NEWTON_STEPS):
        place_links(robot, pose, frames, ARM_BASE)
        tool = point(frames, LINKS - 1, vector(robot.tool))
        a = swept(frames, ARM_BASE + 1 + SOLVED_JOINTS[0], 2, tool)
        b = swept(frames, ARM_BASE + 1 + SOLVED_JOINTS[1], 2, tool)
        c = swept(frames, ARM_BASE + 1 + SOLVED_JOINTS[2], 2, tool)
        error = add(target, tool, -1.0)
        if dot(error, error) < 1e-26:
            return abs(dot(a, cross(b, c))) > _SINGULAR
        step = solve_3x3((a, b, c), error)
        scale = min(1.0, _LONGEST_STEP / np.sqrt(dot(step, step)))
        for k, joint in enumerate(SOLVED_JOINTS):
            pose.joints[LEGS + joint] = (pose.joints[LEGS + joint] + scale * step[k] + np.pi) % (
                2 * np.pi
            ) - np.pi
    return False


@jit
def solve_joints(robot: Record, pose: Record, frames: Array) -> bool:
    """Set the trunk's pose and all joints from the coordinates. False if they break a geometric condition."""
    touches, planted = _place_trunk(pose), _plant_feet(pose)
    valid = _reach_target(robot, pose, frames) and touches and planted
    for joint in range(records.JOINTS):
        valid &= (
            robot.joint_lower[joint] + _JOINT_MARGIN
            <= pose.joints[joint]
            <= robot.joint_upper[joint] - _JOINT_MARGIN
        )
    return valid
