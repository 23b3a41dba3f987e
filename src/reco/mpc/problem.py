"""The optimal control problem (Eq. 9 to 11), one node at a time."""

import casadi as ca
import numpy as np

from reco.arrays import Array
from reco.identification import model
from reco.identification.model import PHASE, PITCH, RESPONSE_STATES, ROLL, YAW_RATE, ResponseModel
from reco.mpc.costs import Terms, ToolProblem, outside
from reco.mpc.weights import Weights
from reco.policy import commands
from reco.policy.protocol import Interface

HORIZON, NODES = 1.0, 67
STEP = HORIZON / (NODES - 1)
STATES, INPUTS = 16, 11  # the response model's states and six arm joints; five commands and six arm speeds
TARGETS = 18  # the tool's position, quaternion (xyzw) and velocity, then the route's trunk xy and arm joints
ROUTE = slice(10, TARGETS)
ARM = slice(len(model.STATES), STATES)
POSE = [*range(6), *range(ARM.start, ARM.stop)]
_MODEL_SIZES = [37, 1, 5, 5]  # the response model, whether commands are met at once, and the commands' bounds
PARAMETERS = 2 + sum(_MODEL_SIZES) + len(Weights().vector())

# With the arm stretched out, the policy cannot meet all its bounds at once: it keeps to an ellipsoid
# with these radii, as shares of the largest commands.
_ENVELOPE = np.array([0.9, 0.5, 1.3, np.inf, 0.6]) / np.maximum(commands.UPPER, -commands.LOWER)


def parameters(response: ResponseModel | None, interface: Interface, weights: Weights) -> Array:
    """The problem's parameters, on level ground. With no `response`, commands are taken as met at once."""
    coefficients = (response or ResponseModel.inert(interface)).coefficients()
    # A command that the policy lacks has no gain, so the input cost holds it at 0 within any bounds.
    bounds = np.where(interface.obeys, interface.bounds, [commands.LOWER, commands.UPPER])
    return np.r_[0.0, 0.0, coefficients, response is None, bounds.ravel(), weights.vector()]


class Problem(ToolProblem):
    """The policy and the tuning enter only as `parameters`, so one compiled solver serves all."""

    NODES, PRESCRIBED = NODES, (PHASE,)

    def __init__(self) -> None:
        super().__init__(STATES, INPUTS, TARGETS, _MODEL_SIZES, Weights())
        self._coefficients, self._instant, self._lower, self._upper = self._others
        pose_cost, pose_hessian = self._pose_error()
        parts = (pose_cost, pose_hessian), self._velocity_error(), self._least_squares(self._regularisers())
        stage = map(sum, zip(*parts, self._least_squares(self._limits(), one_sided=True), strict=True))
        terminal = pose_cost, pose_hessian[:STATES, :STATES]
        self.transition = self._define("transition", self.advance(STEP)(self._x, self._u, self._parameters))
        self.stage = self._define("stage", *(STEP * part for part in stage))
        self.terminal = self._define("terminal", *(self._weights.terminal * part for part in terminal))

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

    def _velocity_error(self) -> tuple[ca.SX, ca.SX]:
        robot, weight, pose_rates = self._robot, self._weights.velocity, self._rates(self._x)[POSE]
        error_b = robot.linear_jacobian_b @ pose_rates - robot.trunk_rotation_w.T @ self._target[7:10]
        jacobian = robot.linear_jacobian_b @ ca.jacobian(pose_rates, ca.vertcat(self._x, self._u))
        return weight / 2 * ca.sumsqr(error_b), weight * jacobian.T @ jacobian

    def _regularisers(self) -> Terms:
        """(weight, residual) pairs: the input cost, and the paper's base and posture terms."""
        x, u, weights = self._x, self._u, self._weights
        return [
            (ca.vertcat(weights.command, weights.arm_speed), u),
            (weights.discrepancy, self._discrepancy()),
            (weights.attitude, x[[PITCH, ROLL, YAW_RATE]]),
            (ca.vertcat(weights.route, weights.route, weights.posture), self._off_route()),
        ]

    def _limits(self) -> Terms:
        """(weight, excess) pairs; an excess is negative while its soft limit holds."""
        u, weights = self._u, self._weights
        bounds = ca.vertcat(
            self._joint_excess(),
            outside(u[:5], self._lower, self._upper),
            outside(u[5:], -weights.max_arm_speed, weights.max_arm_speed),
            ca.vertcat(*commands.posture_excess(u[3], u[4])) / (commands.UPPER - commands.LOWER)[3],
            (ca.sqrt(ca.sumsqr(u[:5] * (1 / _ENVELOPE) / ca.fmax(self._upper, -self._lower)) + 1e-12) - 1) / 2,
        )
        astray = ca.fabs(self._off_route()[2:]) - weights.corridor_width
        return [
            (weights.limit, bounds),
            (weights.collision, self._intrusions()),
            (weights.corridor, astray),
        ]
