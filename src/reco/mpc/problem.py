"""The optimal control problem (Eq. 9 to 11), one node at a time."""

from types import SimpleNamespace
from typing import Any

import casadi as ca
import numpy as np

from reco.arrays import Array
from reco.identification import model
from reco.identification.model import PITCH, RESPONSE_STATES, ROLL, YAW_RATE, ResponseModel, Z
from reco.mpc.kinematics import Kinematics, rotation_from_quat
from reco.mpc.weights import Weights
from reco.policy import commands
from reco.policy.protocol import Interface
from reco.robot import go2
from reco.robot.x5 import X5

HORIZON, NODES = 1.0, 67
STEP = HORIZON / (NODES - 1)
STATES, INPUTS = 16, 11  # the response model's states and six arm joints; five commands and six arm speeds
TARGETS = 18  # the tool's position, quaternion (xyzw) and velocity, then the route's trunk xy and arm joints
ROUTE = slice(10, TARGETS)
ARM = slice(len(model.STATES), STATES)
POSE = [*range(6), *range(ARM.start, ARM.stop)]
# The ground's slopes, the response model, whether commands are met at once, the commands' bounds, the weights.
_PARAMETER_SIZES = [2, 37, 1, 5, 5, *map(np.size, vars(Weights()).values())]
PARAMETERS = sum(_PARAMETER_SIZES)

_JOINT_LOWER, _JOINT_UPPER = np.array([joint.limits for joint in X5.joints]).T
# With the arm stretched out, the policy cannot meet all its bounds at once: it keeps to an ellipsoid
# with these radii, as shares of the largest commands.
_ENVELOPE = np.array([0.9, 0.5, 1.3, np.inf, 0.6]) / np.maximum(commands.UPPER, -commands.LOWER)
# A box around the trunk and the space that the legs sweep, open below: half length, half width, top.
_BODY = np.array([0.30, 0.16, 0.06])
_SPHERES = ((0.30, 0.0, 0.0), 0.055), ((0.085, 0.0, 0.15), 0.05)  # the head; the arm's own pedestal
BODY_RADII = {"arm_link4": 0.05, "arm_link6": 0.085, "tool": 0.05}  # of the arm around these points
_GROUND_MARGINS = {"arm_link6": 0.07, "tool": 0.025}
_CHIN_MARGIN = 0.045
_NEAR_LIMIT = 0.01  # in the limits' own units, which are radians, metres or shares of a range
_LEVER = 0.5  # m; the typical distance from a joint to the tool


def parameters(response: ResponseModel | None, interface: Interface, weights: Weights) -> Array:
    """The problem's parameters, on level ground. With no `response`, commands are taken as met at once."""
    coefficients = (response or ResponseModel.inert(interface)).coefficients()
    # A command that the policy lacks has no gain, so the input cost holds it at 0 within any bounds.
    bounds = np.where(interface.obeys, interface.bounds, [commands.LOWER, commands.UPPER])
    return np.r_[0.0, 0.0, coefficients, response is None, bounds.ravel(), weights.vector()]


def _hinge(excess: ca.SX) -> ca.SX:
    """max(excess, 0), with a derivative of exactly 0 or 1."""
    return (excess > 0) * excess


def _outside(value: ca.SX, lower: Array | ca.SX, upper: Array | ca.SX) -> ca.SX:
    """How far `value` is past the nearer bound, as a share of the range; negative inside it."""
    return ca.fabs(value - (lower + upper) / 2) / (upper - lower) - 0.5


def body_distance(x: Any, y: Any, z: Any, math: Any = ca) -> Any:
    """From a point in the trunk frame to the body's box; negative inside. `math` is casadi or numpy."""
    x, y, z = math.fabs(x) - _BODY[0], math.fabs(y) - _BODY[1], z - _BODY[2]
    outside = math.sqrt(_hinge(x) ** 2 + _hinge(y) ** 2 + _hinge(z) ** 2 + 1e-12)
    return outside - _hinge(-math.fmax(math.fmax(x, y), z))


class Problem:
    """CasADi functions of a state `x`, an input `u`, a target and the parameters.

    `advance(dt)` integrates the dynamics. `stage` and `terminal` return a cost and a positive
    semi-definite estimate of its Hessian. Heights count from the ground under the trunk.
    All that depends on the policy or the tuning is among the `parameters`, so one compiled solver serves all.
    """

    def __init__(self) -> None:
        self._x, self._u = x, u = ca.SX.sym("x", STATES), ca.SX.sym("u", INPUTS)
        self._target, self._parameters = ca.SX.sym("target", TARGETS), ca.SX.sym("parameters", PARAMETERS)
        self._slopes, self._coefficients, self._instant, self._lower, self._upper, *weights = ca.vertsplit(
            self._parameters, np.cumsum([0, *_PARAMETER_SIZES]).tolist()
        )
        self._weights = SimpleNamespace(**dict(zip(vars(Weights()), weights, strict=True)))
        self._robot = Kinematics.at(X5, x[POSE])

        pose_cost, pose_hessian = self._pose_error()
        parts = (pose_cost, pose_hessian), self._velocity_error(), self._least_squares(self._regularisers())
        stage = map(sum, zip(*parts, self._least_squares(self._limits(), one_sided=True), strict=True))
        terminal = pose_cost, pose_hessian[:STATES, :STATES]
        self.stage = ca.Function(
            "stage", [x, u, self._target, self._parameters], [STEP * part for part in stage]
        )
        self.terminal = ca.Function(
            "terminal",
            [x, self._target, self._parameters],
            [self._weights.terminal * part for part in terminal],
        )

    def advance(self, dt: float) -> ca.Function:
        """One step. If commands are taken as met at once, the response is at them by the next node."""
        following = model.rk2(self._rates, self._x, dt)
        if dt >= STEP:
            following[RESPONSE_STATES[:5]] += self._instant * self._discrepancy()
        return ca.Function("advance", [self._x, self._u, self._parameters], [following])

    def _discrepancy(self) -> ca.SX:
        """From each response to where its command would settle it."""
        gain, height = self._coefficients[:5], self._coefficients[11]
        return gain * self._u[:5] + ca.vertcat(0, 0, 0, height, 0) - self._x[RESPONSE_STATES[:5]]

    def _off_route(self) -> ca.SX:
        return ca.vertcat(self._x[:2], self._x[ARM]) - self._target[ROUTE]

    def _rates(self, x: ca.SX) -> ca.SX:
        base = ca.vertsplit(x[: ARM.start])
        rates = model.base_rates(base, ca.vertsplit(self._u[:5]), self._coefficients, ca)
        return ca.vertcat(*rates, self._u[5:])

    def _pose_error(self) -> tuple[ca.SX, ca.SX]:
        robot, weights = self._robot, self._weights
        distance_squared = ca.sumsqr(robot.tool_pos_w - self._target[:3])
        # The squared norm of Eq. 11's residual, which needs no sign alignment in this form.
        sine_squared = (3 - ca.dot(rotation_from_quat(self._target[3:7]), robot.tool_rotation_w)) / 4
        linear, angular = robot.linear_jacobian_b, robot.angular_jacobian_b
        # Gauss-Newton leaves out the curvature that the error itself causes, and so overshoots a target
        # that is out of reach. Damping the angles by that curvature's size cures it.
        curvature = weights.position * _LEVER * ca.sqrt(distance_squared + 1e-12)
        hessian = ca.SX(STATES + INPUTS, STATES + INPUTS)
        hessian[POSE, POSE] = (
            weights.position * ca.triu2symm(ca.triu(linear.T @ linear))
            + weights.orientation / 4 * ca.triu2symm(ca.triu(angular.T @ angular))
            + curvature * ca.diagcat(ca.SX(3, 3), ca.SX.eye(9))
        )
        return (weights.position * distance_squared + weights.orientation * sine_squared) / 2, hessian

    def _velocity_error(self) -> tuple[ca.SX, ca.SX]:
        robot, weight, pose_rates = self._robot, self._weights.velocity, self._rates(self._x)[POSE]
        error_b = robot.linear_jacobian_b @ pose_rates - robot.trunk_rotation_w.T @ self._target[7:10]
        jacobian = robot.linear_jacobian_b @ ca.jacobian(pose_rates, ca.vertcat(self._x, self._u))
        return weight / 2 * ca.sumsqr(error_b), weight * jacobian.T @ jacobian

    def _regularisers(self) -> list[tuple[ca.SX, ca.SX]]:
        """(weight, residual) pairs: the input cost, and the paper's base and posture terms."""
        x, u, weights = self._x, self._u, self._weights
        return [
            (ca.vertcat(weights.command, weights.arm_speed), u),
            (weights.discrepancy, self._discrepancy()),
            (weights.attitude, x[[PITCH, ROLL, YAW_RATE]]),
            (ca.vertcat(weights.route, weights.route, weights.posture), self._off_route()),
        ]

    def _limits(self) -> list[tuple[ca.SX, ca.SX]]:
        """(weight, excess) pairs; an excess is negative while its soft limit holds."""
        x, u, weights, origins = self._x, self._u, self._weights, self._robot.origins_b
        bounds = ca.vertcat(
            _outside(x[ARM], _JOINT_LOWER, _JOINT_UPPER) * (_JOINT_UPPER - _JOINT_LOWER) + weights.joint_margin,
            weights.min_elbow - x[ARM][2],
            _outside(u[:5], self._lower, self._upper),
            _outside(u[5:], -weights.max_arm_speed, weights.max_arm_speed),
            ca.vertcat(*commands.posture_excess(u[3], u[4])) / (commands.UPPER - commands.LOWER)[3],
            (ca.sqrt(ca.sumsqr(u[:5] * (1 / _ENVELOPE) / ca.fmax(self._upper, -self._lower)) + 1e-12) - 1) / 2,
        )
        intrusions = []
        for name, radius in BODY_RADII.items():
            distances = [ca.norm_2(origins[name] - ca.DM(centre)) - size for centre, size in _SPHERES]
            intrusions.append(
                radius - ca.mmin(ca.vertcat(body_distance(*ca.vertsplit(origins[name])), *distances))
            )
        intrusions += [margin - self._clearance(origins[name]) for name, margin in _GROUND_MARGINS.items()]
        intrusions.append(_CHIN_MARGIN + go2.CHIN.size[0] - self._clearance(ca.DM(go2.CHIN.pos)))
        astray = ca.fabs(self._off_route()[2:]) - weights.corridor_width
        return [
            (weights.limit, bounds),
            (weights.collision, ca.vertcat(*intrusions)),
            (weights.corridor, astray),
        ]

    def _clearance(self, point_b: ca.SX) -> ca.SX:
        offset_w = self._robot.trunk_rotation_w @ point_b
        return self._x[Z] + offset_w[2] - ca.dot(self._slopes, offset_w[:2])

    def _least_squares(self, terms: list[tuple[ca.SX, ca.SX]], one_sided: bool = False) -> tuple[ca.SX, ca.SX]:
        weight = curvature = ca.vertcat(*(weight * ca.SX.ones(residual.shape) for weight, residual in terms))
        residual = ca.vertcat(*(residual for _, residual in terms))
        jacobian = ca.jacobian(residual, ca.vertcat(self._x, self._u))
        if one_sided:
            # A step that cannot see a limit coming leaps far past it, and the line search then crawls. So the
            # curvature, though not the cost, sets in before the limit.
            curvature = weight / (1 + (ca.fmin(residual, 0) / _NEAR_LIMIT) ** 2)
            residual = _hinge(residual)
        return ca.dot(weight, residual**2) / 2, jacobian.T @ (ca.diag(curvature) @ jacobian)
