"""A candidate's whole-body constraints in one phase, as a program for the simplex (docs/ctcs.md).

Columns: the free accelerations (none at rest), the standing feet's forces, the support's force, and last the
ten outputs. Rows: the 25 generalised forces, then friction, contact, joint range and the outputs' definitions.
"""

import numpy as np

from reco.arrays import Array
from reco.ctcs.jit import Record, jit
from reco.ctcs.records import FREE, JOINTS, LEGS, NO_SUPPORT
from reco.ctcs.simplex import COLUMNS, ROWS, restart
from reco.ctcs.task import AXES
from reco.robot import go2

OUTPUTS = len(AXES)
TRAVEL_PER_ACCELERATION = 0.2**2 / 2  # over the reach horizon of 0.2 s
SPEED_PER_ACCELERATION = 0.05  # the mobility horizon, short enough that the slip never reverses
_FORCE_UNIT, _TORQUE_UNIT, _OUTPUT_UNIT = 100.0, 20.0, 0.1

_JOINT_NAMES = [joint.name.removesuffix("_joint").replace("_", " ") for joint in go2.JOINTS]
_JOINT_NAMES += [f"arm joint {number}" for number in range(1, 8)]
# What each variable's bounds stand for; the first is for equations and outputs, which limit nothing.
LABELS = (
    "",
    "the trunk's acceleration limit",
    "the support's normal force",
    "friction at the support",
    *(f"the {leg} foot's normal force" for leg in go2.LEGS),
    *(f"friction at the {leg} foot" for leg in go2.LEGS),
    *(f"the torque of {name}" for name in _JOINT_NAMES),
    *(f"the range or acceleration of {name}" for name in _JOINT_NAMES),
)
_TRUNK, _SUPPORT, _SUPPORT_FRICTION, _FOOT, _FOOT_FRICTION, _TORQUE, _RANGE = 1, 2, 3, 4, 8, 12, 12 + JOINTS


@jit
def _bound(lp: Record, variable: int, lower: float, upper: float, unit: float, label: int) -> None:
    lp.lower[variable], lp.upper[variable], lp.unit[variable], lp.label[variable] = lower, upper, unit, label


@jit
def _add_column(lp: Record, lower: float, upper: float, unit: float, label: int) -> int:
    for i in range(ROWS):
        lp.matrix[lp.columns, i] = 0.0
    _bound(lp, lp.columns, lower, upper, unit, label)
    lp.columns += 1
    return lp.columns - 1


@jit
def _add_row(lp: Record, lower: float, upper: float, unit: float, label: int) -> int:
    _bound(lp, COLUMNS + lp.rows, lower, upper, unit, label)
    lp.rows += 1
    return lp.rows - 1


@jit
def _add_contact(lp: Record, friction: float, most: float, label: int, friction_label: int) -> int:
    """Three columns, the normal force first, inside the pyramid that fits in the friction cone."""
    slope = friction / np.sqrt(2)
    normal = _add_column(lp, 0.0, most, _FORCE_UNIT, label)
    for _ in range(2):
        tangent = _add_column(lp, -slope * most, slope * most, _FORCE_UNIT, friction_label)
        for sign in (1.0, -1.0):
            row = _add_row(lp, 0.0, 2 * slope * most, _FORCE_UNIT, friction_label)
            lp.matrix[normal, row], lp.matrix[tangent, row] = slope, sign
    return normal


@jit
def acceleration_range(robot: Record, pose: Record, joint: int) -> tuple[float, float]:
    """The accelerations that keep a joint within its limits over the reach horizon."""
    angle = pose.joints[joint]
    return (
        (robot.joint_lower[joint] - angle) / TRAVEL_PER_ACCELERATION,
        (robot.joint_upper[joint] - angle) / TRAVEL_PER_ACCELERATION,
    )


@jit
def acceleration_box(robot: Record, pose: Record, free: int) -> tuple[float, float]:
    most = robot.max_acceleration[free]
    if free < 6:
        return -most, most
    lower, upper = acceleration_range(robot, pose, LEGS + free - 6)
    return max(lower, -most), min(upper, most)


@jit
def _add_accelerations(lp: Record, robot: Record, pose: Record, phase: Record) -> None:
    for j in range(FREE):
        lower, upper = acceleration_box(robot, pose, j)
        _add_column(lp, lower, upper, robot.max_acceleration[j], _TRUNK if j < 6 else _RANGE + LEGS + j - 6)
        for i in range(FREE):
            lp.matrix[j, i + LEGS * (i >= 6)] = pose.free_inertia[j, i]
    for joint in range(LEGS):
        leg, k = divmod(joint, 3)
        for j in range(6):
            lp.matrix[j, 6 + joint] += pose.leg_inertia[leg, k, j]
        if phase.stance[leg]:
            lower, upper = acceleration_range(robot, pose, joint)
            row = _add_row(lp, lower, upper, 30.0, _RANGE + joint)
            for j in range(6):
                lp.matrix[j, row] = rate = pose.following[leg, k, j]
                for i in range(6):
                    lp.matrix[j, i] += pose.leg_inertia[leg, k, i] * rate
                for i in range(3):
                    lp.matrix[j, 6 + 3 * leg + i] += pose.leg_inertia[leg, k, 6 + i] * rate


@jit
def _add_feet(lp: Record, robot: Record, pose: Record, phase: Record) -> None:
    for leg in range(4):
        if phase.stance[leg]:
            first = _add_contact(lp, robot.ground_friction, robot.foot_force, _FOOT + leg, _FOOT_FRICTION + leg)
            for k in range(3):
                for dof in range(9):
                    lp.matrix[first + k, dof + 3 * leg * (dof >= 6)] = -pose.foot_jacobian[
                        leg, (k + 2) % 3, dof
                    ]


@jit
def _add_support(lp: Record, robot: Record, pose: Record, phase: Record) -> None:
    jacobian = pose.contact_jacobian
    if phase.sliding:
        column = _add_column(lp, 0.0, robot.support_force, _FORCE_UNIT, _SUPPORT)
        for dof in range(6):
            lp.matrix[column, dof] = pose.friction[1] * jacobian[1, dof] - jacobian[0, dof]
    else:
        first = _add_contact(lp, pose.friction[0], robot.support_force, _SUPPORT, _SUPPORT_FRICTION)
        for k in range(3):
            for dof in range(6):
                lp.matrix[first + k, dof] = -jacobian[k, dof]
    if not phase.at_rest:
        for k in range(1 if phase.sliding else 3):
            row = _add_row(lp, 0.0, 0.0, 2.0, 0)
            for dof in range(6):
                lp.matrix[dof, row] = jacobian[k, dof]


@jit
def _add_outputs(lp: Record, pose: Record, phase: Record, outputs: Array) -> None:
    for axis in range(OUTPUTS):
        column = _add_column(lp, outputs[axis], outputs[axis], _FORCE_UNIT if axis < 6 else _OUTPUT_UNIT, 0)
        if axis < 6:
            for i in range(FREE):
                lp.matrix[column, i + LEGS * (i >= 6)] = -pose.tool_jacobian[axis, i]
        elif not phase.at_rest and (axis < 9 or phase.sliding):
            row = _add_row(lp, 0.0, 0.0, _OUTPUT_UNIT, 0)
            lp.matrix[column, row] = -1.0
            if axis == 9:
                lp.matrix[0, row] = SPEED_PER_ACCELERATION
            else:
                # While walking, the target travels along with the trunk.
                for j in range(1 if phase.sliding else 0, FREE):
                    lp.matrix[j, row] = TRAVEL_PER_ACCELERATION * pose.tool_jacobian[axis - 6, j]


@jit
def assemble(lp: Record, robot: Record, pose: Record, phase: Record, outputs: Array) -> None:
    """Make `lp` the polytope of `pose` in `phase`, with its outputs fixed at `outputs`, ready to solve."""
    lp.columns = lp.rows = 0
    for dof in range(6):
        _add_row(lp, -pose.gravity[dof], -pose.gravity[dof], _FORCE_UNIT if dof < 3 else _TORQUE_UNIT, 0)
    for joint in range(JOINTS):
        most, held = robot.max_torque[joint], pose.gravity[6 + joint]
        _add_row(lp, -most - held, most - held, most, _TORQUE + joint)
    if not phase.at_rest:
        _add_accelerations(lp, robot, pose, phase)
    _add_feet(lp, robot, pose, phase)
    if pose.support != NO_SUPPORT:
        _add_support(lp, robot, pose, phase)
    _add_outputs(lp, pose, phase, outputs)
    restart(lp)
