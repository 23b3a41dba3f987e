"""A pose's rigid-body dynamics at rest: mass matrix, gravity and Jacobians.

MuJoCo would serve, but sensitivities need 32 poses for every anchor, from inside the kernels.
"""

import numpy as np

from reco.arrays import Array
from reco.ctcs.jit import Record, jit
from reco.ctcs.pose import ARM_BASE, axes, place_links, point, row, solve_joints, swept
from reco.ctcs.records import COORDINATES, FREE, JOINTS, LEGS, LINKS
from reco.ctcs.task import MOMENT_ARM
from reco.ctcs.vectors import Vector, add, cross, dot, solve_3x3, times, vector
from reco.robot.go2 import FOOT_CENTRE, FOOT_RADIUS, GRAVITY

_ZERO = (0.0, 0.0, 0.0)
_UNIT = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)
_TRAVEL_SCALE = 0.3  # m of trunk travel that cost as much as a radian of trunk rotation


@jit
def workspace() -> Array:
    """Scratch space for `realise`: each link's frame, and the inertia of all that it carries."""
    return np.zeros((2, LINKS, 5, 3))


@jit
def _gather_inertia(robot: Record, frames: Array, carried: Array) -> None:
    """Per link and its descendants, about the trunk's origin: inertia (3 rows), first moment, mass."""
    carried[:] = 0.0
    for link in range(LINKS - 1, -1, -1):
        mass, com, rotation = robot.mass[link], point(frames, link, vector(robot.com[link])), axes(frames, link)
        own = row(robot.inertia, link, 0), row(robot.inertia, link, 1), row(robot.inertia, link, 2)
        for i in range(3):
            turned = times(rotation, times(own, (rotation[0][i], rotation[1][i], rotation[2][i])))
            for k in range(3):
                carried[link, i, k] += turned[k] + mass * (dot(com, com) * (i == k) - com[i] * com[k])
            carried[link, 3, i] += mass * com[i]
        carried[link, 4, 0] += mass
        if link:
            for i in range(5):
                for k in range(3):
                    carried[robot.parent[link], i, k] += carried[link, i, k]


@jit
def _motion(robot: Record, frames: Array, link: int, dof: int) -> tuple[Vector, Vector]:
    """Linear velocity at the trunk's origin, and angular velocity, of a link's joint or of a trunk's `dof`."""
    if link == 0:
        return (_UNIT[dof], _ZERO) if dof < 3 else (_ZERO, _UNIT[dof - 3])
    return swept(frames, link, robot.axis[link], _ZERO), row(frames, link, robot.axis[link])


@jit
def _set_inertia(pose: Record, dof: int, other: int, value: float) -> None:
    """Store a symmetric pair of mass matrix entries; `other` is `dof` or comes before it in the tree."""
    if 6 <= dof < 6 + LEGS:
        leg, k = divmod(dof - 6, 3)
        pose.leg_inertia[leg, k, other if other < 6 else other - 3 * leg] = value
        if other >= 6:
            pose.leg_inertia[leg, other - 6 - 3 * leg, 6 + k] = value
    else:
        i, j = dof - LEGS * (dof >= 6), other - LEGS * (other >= 6)
        pose.free_inertia[i, j] = pose.free_inertia[j, i] = value


@jit
def _mass_matrix_row(robot: Record, pose: Record, frames: Array, carried: Array, link: int, dof: int) -> None:
    linear, angular = _motion(robot, frames, link, dof)
    mass, moment = carried[link, 4, 0], row(carried, link, 3)
    force = add(cross(angular, moment), linear, mass)
    torque = add(times(axes(carried, link), angular), cross(moment, linear), 1.0)
    pose.gravity[dof] = GRAVITY * force[2]
    for k in range(3):
        _set_inertia(pose, dof, k, force[k])
        _set_inertia(pose, dof, 3 + k, torque[k])
    # A limb's links are consecutive, so its ancestors run from the limb's first link.
    for ancestor in range(ARM_BASE if link >= ARM_BASE else link - (link - 1) % 3, link + 1 if link else 0):
        joint = robot.joint[ancestor]
        if joint >= 0:
            linear, angular = _motion(robot, frames, ancestor, 0)
            rotor = robot.armature[joint] if ancestor == link else 0.0
            _set_inertia(pose, dof, 6 + joint, dot(linear, force) + dot(angular, torque) + rotor)


@jit
def _jacobians(robot: Record, pose: Record, frames: Array) -> None:
    tool = point(frames, LINKS - 1, vector(robot.tool))
    for dof in range(FREE):
        linear, angular = _motion(robot, frames, 0 if dof < 6 else ARM_BASE + dof - 5, dof)
        velocity = add(linear, cross(angular, tool), 1.0)
        for k in range(3):
            pose.tool_jacobian[k, dof], pose.tool_jacobian[3 + k, dof] = velocity[k], MOMENT_ARM * angular[k]

    lever, normal = (
        add(vector(pose.contact_pos), vector(pose.base_pos), -1.0),
        add(_ZERO, row(frames, 0, 1), -1.0),
    )
    for i, direction in enumerate((normal, _UNIT[0], cross(normal, _UNIT[0]))):
        for k in range(3):
            pose.contact_jacobian[i, k], pose.contact_jacobian[i, 3 + k] = (
                direction[k],
                cross(lever, direction)[k],
            )

    for leg in range(4):
        hip = 1 + 3 * leg
        sole = add(point(frames, hip + 2, FOOT_CENTRE), _UNIT[2], -FOOT_RADIUS)
        own = swept(frames, hip, 0, sole), swept(frames, hip + 1, 1, sole), swept(frames, hip + 2, 1, sole)
        for dof in range(9):
            velocity = _UNIT[dof] if dof < 3 else cross(_UNIT[dof - 3], sole) if dof < 6 else own[dof - 6]
            undo = solve_3x3(own, velocity)
            for k in range(3):
                pose.foot_jacobian[leg, k, dof] = velocity[k]
                if dof < 6:
                    pose.following[leg, k, dof] = -undo[k]


@jit
def _acquisition_cost(robot: Record, pose: Record) -> float:
    travel, trace, joints = add(vector(pose.base_pos), vector(robot.current_pos), -1.0), 0.0, 0.0
    for k in range(3):
        trace += dot(vector(pose.base_rotation[k]), vector(robot.current_rotation[k]))
    for joint in range(JOINTS):
        joints += (pose.joints[joint] - robot.current_joints[joint]) ** 2 / JOINTS
    return np.sqrt(dot(travel, travel) / _TRAVEL_SCALE**2 + np.arccos(min(1.0, (trace - 1) / 2)) ** 2 + joints)


@jit
def realise(robot: Record, pose: Record, scratch: Array) -> bool:
    """Fill in all that follows from a pose's coordinates. False if they break a geometric condition."""
    frames, carried = scratch[0], scratch[1]
    valid = solve_joints(robot, pose, frames)
    place_links(robot, pose, frames, 1)
    _gather_inertia(robot, frames, carried)
    for dof in range(6):
        _mass_matrix_row(robot, pose, frames, carried, 0, dof)
    for link in range(1, LINKS):
        if robot.joint[link] >= 0:
            _mass_matrix_row(robot, pose, frames, carried, link, 6 + robot.joint[link])
    _jacobians(robot, pose, frames)
    pose.cost = _acquisition_cost(robot, pose)
    return valid


@jit
def realise_draft(robot: Record, draft: Record, pose: Record, scratch: Array) -> None:
    """A draft's joints are already solved, so it gives the very pose that it was taken from."""
    pose.surface, pose.support, pose.edge_height = draft.surface, draft.support, draft.edge_height
    for k in range(2):
        pose.friction[k] = draft.friction[k]
    for k in range(COORDINATES):
        pose.coordinates[k] = draft.coordinates[k]
    for k in range(JOINTS):
        pose.joints[k] = draft.joints[k]
    realise(robot, pose, scratch)


@jit
def realise_all(robots: Array, poses: Array) -> Array:
    valid, scratch = np.zeros(len(poses), np.bool_), workspace()
    for index in range(len(poses)):
        valid[index] = realise(robots[0], poses[index], scratch)
    return valid
