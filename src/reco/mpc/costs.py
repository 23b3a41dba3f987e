"""What every whole-robot planner here charges for: the tool's pose, the arm's limits and collisions."""

from types import SimpleNamespace
from typing import Any, ClassVar

import casadi as ca
import numpy as np

from reco.arrays import Array
from reco.mpc.kinematics import Kinematics, rotation_from_quat
from reco.robot import go2
from reco.robot.x5 import ARM_LOWER, ARM_UPPER, X5

Terms = list[tuple[Any, ca.SX]]
# A box around the trunk and the space that the legs sweep, open below: half length, half width, top.
_BODY = np.array([0.30, 0.16, 0.06])
_SPHERES = ((0.30, 0.0, 0.0), 0.055), ((0.085, 0.0, 0.15), 0.05)  # the head; the arm's own pedestal
BODY_RADII = {"arm_link4": 0.05, "arm_link6": 0.085, "tool": 0.05}  # of the arm around these points
_GROUND_MARGINS = {"arm_link6": 0.07, "tool": 0.025}
_CHIN_MARGIN = 0.045
_NEAR_LIMIT = 0.01  # in the limits' own units, which are radians, metres or shares of a range
_LEVER = 0.5  # m; the typical distance from a joint to the tool


def _hinge(excess: ca.SX) -> ca.SX:
    """max(excess, 0), with a derivative of exactly 0 or 1."""
    return (excess > 0) * excess


def outside(value: ca.SX, lower: Array | ca.SX, upper: Array | ca.SX) -> ca.SX:
    """How far `value` is past the nearer bound, as a share of the range; negative inside it."""
    return ca.fabs(value - (lower + upper) / 2) / (upper - lower) - 0.5


def body_distance(x: Any, y: Any, z: Any, math: Any = ca) -> Any:
    """From a point in the trunk frame to the body's box; negative inside. `math` is casadi or numpy."""
    x, y, z = math.fabs(x) - _BODY[0], math.fabs(y) - _BODY[1], z - _BODY[2]
    apart = math.sqrt(_hinge(x) ** 2 + _hinge(y) ** 2 + _hinge(z) ** 2 + 1e-12)
    return apart - _hinge(-math.fmax(math.fmax(x, y), z))


class ToolProblem:
    """An optimal control problem, one node at a time, in the form that `sqp.iteration` solves.

    A state starts with the trunk's position, yaw, pitch and roll, and ends with the six arm joints. Heights
    count from the ground under the trunk. A target starts with the tool's position and quaternion (xyzw).
    Subclasses define three CasADi functions: `transition` and `stage` of (x, u, target, parameters), and
    `terminal` of (x, target, parameters). The last two give a cost and a positive semi-definite Hessian.
    """

    NODES: ClassVar[int]
    PRESCRIBED: ClassVar[tuple[int, ...]] = ()  # states that no input moves, which are set beforehand
    transition: ca.Function
    stage: ca.Function
    terminal: ca.Function

    def __init__(self, states: int, inputs: int, targets: int, others: list[int], weights: Any) -> None:
        """The parameters are the ground's two slopes, vectors of the sizes `others`, then `weights`."""
        sizes = [2, *others, *map(np.size, vars(weights).values())]
        self._x, self._u = ca.SX.sym("x", states), ca.SX.sym("u", inputs)
        self._target, self._parameters = ca.SX.sym("target", targets), ca.SX.sym("parameters", sum(sizes))
        self._slopes, *parts = ca.vertsplit(self._parameters, np.cumsum([0, *sizes]).tolist())
        self._others = parts[: len(others)]
        self._weights = SimpleNamespace(**dict(zip(vars(weights), parts[len(others) :], strict=True)))
        self._pose = [*range(6), *range(states - 6, states)]
        self._robot = Kinematics.at(X5, self._x[self._pose])

    def _define(self, name: str, *outputs: ca.SX) -> ca.Function:
        inputs = [self._x, self._target] if name == "terminal" else [self._x, self._u, self._target]
        return ca.Function(name, [*inputs, self._parameters], list(outputs))

    def _pose_error(self) -> tuple[ca.SX, ca.SX]:
        robot, weights = self._robot, self._weights
        distance_squared = ca.sumsqr(robot.tool_pos_w - self._target[:3])
        # The squared norm of Eq. 11's residual, which needs no sign alignment in this form.
        sine_squared = (3 - ca.dot(rotation_from_quat(self._target[3:7]), robot.tool_rotation_w)) / 4
        linear, angular = robot.linear_jacobian_b, robot.angular_jacobian_b
        # Gauss-Newton leaves out the curvature that the error itself causes, and so overshoots a target
        # that is out of reach. Damping the angles by that curvature's size cures it.
        curvature = weights.position * _LEVER * ca.sqrt(distance_squared + 1e-12)
        hessian = ca.SX(*[self._x.numel() + self._u.numel()] * 2)
        hessian[self._pose, self._pose] = (
            weights.position * ca.triu2symm(ca.triu(linear.T @ linear))
            + weights.orientation / 4 * ca.triu2symm(ca.triu(angular.T @ angular))
            + curvature * ca.diagcat(ca.SX(3, 3), ca.SX.eye(9))
        )
        return (weights.position * distance_squared + weights.orientation * sine_squared) / 2, hessian

    def _joint_excess(self) -> ca.SX:
        joints, weights = self._x[self._pose[6:]], self._weights
        beyond = outside(joints, ARM_LOWER, ARM_UPPER) * (ARM_UPPER - ARM_LOWER) + weights.joint_margin
        return ca.vertcat(beyond, weights.min_elbow - joints[2])

    def _intrusions(self) -> ca.SX:
        origins = self._robot.origins_b
        intrusions = []
        for name, radius in BODY_RADII.items():
            distances = [ca.norm_2(origins[name] - ca.DM(centre)) - size for centre, size in _SPHERES]
            intrusions.append(
                radius - ca.mmin(ca.vertcat(body_distance(*ca.vertsplit(origins[name])), *distances))
            )
        intrusions += [margin - self._clearance(origins[name]) for name, margin in _GROUND_MARGINS.items()]
        intrusions.append(_CHIN_MARGIN + go2.CHIN.size[0] - self._clearance(ca.DM(go2.CHIN.pos)))
        return ca.vertcat(*intrusions)

    def _clearance(self, point_b: ca.SX) -> ca.SX:
        offset_w = self._robot.trunk_rotation_w @ point_b
        return self._x[2] + offset_w[2] - ca.dot(self._slopes, offset_w[:2])

    def _least_squares(self, terms: Terms, one_sided: bool = False) -> tuple[ca.SX, ca.SX]:
        weight = curvature = ca.vertcat(*(weight * ca.SX.ones(residual.shape) for weight, residual in terms))
        residual = ca.vertcat(*(residual for _, residual in terms))
        jacobian = ca.jacobian(residual, ca.vertcat(self._x, self._u))
        if one_sided:
            # A step that cannot see a limit coming leaps far past it, and the line search then crawls. So the
            # curvature, though not the cost, sets in before the limit.
            curvature = weight / (1 + (ca.fmin(residual, 0) / _NEAR_LIMIT) ** 2)
            residual = _hinge(residual)
        return ca.dot(weight, residual**2) / 2, jacobian.T @ (ca.diag(curvature) @ jacobian)
