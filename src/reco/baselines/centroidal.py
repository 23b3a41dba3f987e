"""The model-based baseline's optimal control problem: centroidal dynamics on a trot's schedule.

A state is the trunk's pose, the velocity of the centre of mass, the angular momentum about it per kilogram,
the xy of the two standing feet (front, rear) and the arm's joints. An input is those feet's forces per
kilogram, the next two footholds and the arm's speeds. A standing leg's joints follow from its foot and
the trunk.
"""

from dataclasses import dataclass
from functools import cache

import casadi as ca
import mujoco
import numpy as np

from reco.arrays import Array
from reco.baselines.wrenches import NO_ARM
from reco.mpc.costs import Terms, ToolProblem, outside
from reco.mpc.sqp import TOLERANCE, iteration, until_converged
from reco.robot import go2
from reco.robot.model import robot_spec
from reco.robot.x5 import X5

NODES, STATES, INPUTS, TARGETS = 21, 22, 16, 10
VELOCITY, MOMENTUM, FEET, ARM = slice(6, 9), slice(9, 12), slice(12, 16), slice(16, 22)
FORCES, FOOTHOLDS, SPEEDS = slice(0, 6), slice(6, 10), slice(10, 16)
# After the tool's pose, a target holds the node's duration, 1 if the feet change at its end, and the
# side of the standing front foot (1 is left).
DURATION, CHANGES, SIDE = 7, 8, 9
SOURCES = ("baselines/centroidal.py", "robot/model.py")
# The arm's moving links as point masses at these origins: each one's shares of links 1 to 6.
_LUMPS = {
    "arm_link2": (1.0, 0.5, 0.0, 0.0, 0.0, 0.0),
    "arm_link3": (0.0, 0.5, 0.22, 0.0, 0.0, 0.0),
    "arm_link4": (0.0, 0.0, 0.78, 1.0, 0.25, -0.25),
    "arm_link6": (0.0, 0.0, 0.0, 0.0, 0.75, 1.25),
}


@dataclass(frozen=True)
class CentroidalWeights:
    """Each weight w costs w e^2 / 2 per second, for an error e in SI units."""

    position: float = 2000.0
    orientation: float = 600.0
    terminal: float = 0.3  # s for which the last node's errors count
    height: float = 4000.0  # any cheaper, and it crouches under a stretched arm until it trips
    attitude: tuple[float, ...] = (100.0, 600.0)  # pitch, roll
    velocity: tuple[float, ...] = (4.0, 4.0, 20.0)
    turning: tuple[float, ...] = (3.0, 2.0, 2.0)  # the trunk's angular velocity
    stance: float = 400.0  # a standing foot's distance from under its hip
    force: tuple[float, ...] = (0.4, 0.4, 0.1)  # per kilogram, from half the weight
    arm_speed: tuple[float, ...] = (1.0, 1.0, 1.0, 0.15, 0.15, 0.15)
    posture: tuple[float, ...] = (1.0, 1.0, 1.0, 0.5, 0.8, 0.3)
    limit: float = 4000.0
    collision: float = 20000.0
    friction: float = 0.4
    top_speeds: tuple[float, ...] = (0.85, 1.3)  # m/s and rad/s
    joint_margin: float = 0.06
    min_elbow: float = 0.2
    max_arm_speed: tuple[float, ...] = (1.7, 1.7, 2.0, 3.0, 3.0, 3.0)


def hip_xy(side: ca.SX | float) -> ca.SX:
    """Where the front and the rear foot of a diagonal pair stand at rest, as columns, in the trunk frame."""
    front = ca.vertcat(go2.HIP_X, side * (go2.HIP_Y + go2.THIGH_Y))
    return ca.horzcat(front, -front)


@cache
def _rigid_part() -> tuple[float, Array, Array]:
    """Mass, first moment and inertia about the trunk's origin of all but the arm's moving links, standing."""
    spec = robot_spec(NO_ARM)
    spec.delete(spec.body(NO_ARM.links[-1].name))
    data = mujoco.MjData(model := spec.compile())
    data.qpos[7:], matrix = go2.STANCE, np.zeros((model.nv, model.nv))
    mujoco.mj_forward(model, data)
    mujoco.mj_fullM(model, data, matrix)
    return matrix[0, 0], matrix[0, 0] * data.subtree_com[1], matrix[3:6, 3:6]


class CentroidalProblem(ToolProblem):
    NODES = NODES

    def __init__(self) -> None:
        super().__init__(STATES, INPUTS, TARGETS, [], CentroidalWeights())
        self._feet = ca.reshape(self._x[FEET], 2, 2)
        self._inertia()
        pose, held = self._pose_error(), self._least_squares(self._state_terms())
        parts = pose, held, self._least_squares(self._input_terms()), self._least_squares(self._limits(), True)
        self.transition = self._define("transition", self._next_state())
        self.stage = self._define(
            "stage", *(self._target[DURATION] * sum(part) for part in zip(*parts, strict=True))
        )
        last = pose[0] + held[0], (pose[1] + held[1])[:STATES, :STATES]
        self.terminal = self._define("terminal", *(self._weights.terminal * part for part in last))

    def _inertia(self) -> None:
        """In the trunk frame: the centre of mass and its rate; per kilogram, inertia and arm momentum."""
        mass, moment, inertia = _rigid_part()
        moment_rate, momentum = ca.SX(3, 1), ca.SX(3, 1)
        for name, shares in _LUMPS.items():
            lump, point = np.dot(shares, [link.mass for link in X5.links[1:]]), self._robot.origins_b[name]
            rate = ca.jtimes(point, self._x[ARM], self._u[SPEEDS])
            mass, moment, moment_rate = mass + lump, moment + lump * point, moment_rate + lump * rate
            inertia = inertia - lump * ca.skew(point) @ ca.skew(point)
            momentum += lump * ca.cross(point, rate)
        self._com_b, self._com_rate_b = moment / mass, moment_rate / mass
        self._compliance_b = ca.inv_minor(inertia / mass + ca.skew(self._com_b) @ ca.skew(self._com_b))
        self._arm_momentum_b = momentum / mass - ca.cross(self._com_b, self._com_rate_b)

    def _spin_b(self, momentum_w: ca.SX) -> ca.SX:
        return self._compliance_b @ (self._robot.trunk_rotation_w.T @ momentum_w - self._arm_momentum_b)

    def _soles(self) -> ca.SX:
        """From the trunk to the standing feet, as columns, in the world frame."""
        offsets = self._feet - ca.repmat(self._x[:2], 1, 2)
        return ca.vertcat(offsets, self._slopes.T @ offsets - self._x[2])

    def _next_state(self) -> ca.SX:
        """Forces are constant over a node, and levers and rates are taken at its middle."""
        x, u, dt, rotation = self._x, self._u, self._target[DURATION], self._robot.trunk_rotation_w
        forces = ca.reshape(u[FORCES], 3, 2)
        acceleration = ca.sum2(forces) - ca.DM([0, 0, go2.GRAVITY])
        levers = self._soles() - ca.repmat(rotation @ self._com_b + dt / 2 * x[VELOCITY], 1, 2)
        torque = ca.sum2(ca.cross(levers, forces))
        spin = self._spin_b(x[MOMENTUM] + dt / 2 * torque)
        velocity = (
            x[VELOCITY] + dt / 2 * acceleration - rotation @ (ca.cross(spin, self._com_b) + self._com_rate_b)
        )
        pitch, roll = x[4], x[5]
        yaw_rate = (spin[1] * ca.sin(roll) + spin[2] * ca.cos(roll)) / ca.cos(pitch)
        turning = yaw_rate, spin[1] * ca.cos(roll) - spin[2] * ca.sin(roll), spin[0] + yaw_rate * ca.sin(pitch)
        rates = ca.vertcat(velocity, *turning, acceleration, torque, ca.SX(4, 1), u[SPEEDS])
        following = x + dt * rates
        following[FEET] += self._target[CHANGES] * (self._landing(u[FOOTHOLDS]) - x[FEET])
        return following

    def _landing(self, offsets: ca.SX) -> ca.SX:
        """Footholds are counted from the trunk, so that an unused pair can rest at zero."""
        return ca.repmat(self._x[:2], 2) + offsets

    def _strides(self) -> ca.SX:
        """From under each hip to its standing foot, in the heading frame."""
        cos, sin = ca.cos(self._x[3]), ca.sin(self._x[3])
        return ca.blockcat([[cos, sin], [-sin, cos]]) @ self._soles()[:2, :] - hip_xy(self._target[SIDE])

    def _state_terms(self) -> Terms:
        x, weights = self._x, self._weights
        return [
            (weights.height, x[2] - go2.NOMINAL_HEIGHT),
            (weights.attitude, x[4:6]),
            (weights.velocity, x[VELOCITY]),
            (weights.stance, ca.vec(self._strides())),
            (weights.posture, x[ARM] - ca.DM(X5.home)),
            (10.0, x[MOMENTUM]),
        ]

    def _input_terms(self) -> Terms:
        u, weights = self._u, self._weights
        return [
            (ca.repmat(weights.force, 2), u[FORCES] - ca.DM([0, 0, go2.GRAVITY / 2] * 2)),
            (1e-3, u[FOOTHOLDS]),
            (weights.arm_speed, u[SPEEDS]),
            (weights.turning, self._spin_b(self._x[MOMENTUM])),
        ]

    def _limits(self) -> Terms:
        x, u, weights = self._x, self._u, self._weights
        forces = ca.reshape(u[FORCES], 3, 2) / go2.GRAVITY
        legs = self._soles() - self._robot.trunk_rotation_w[:, :2] @ hip_xy(self._target[SIDE])
        bounds = ca.vertcat(
            self._joint_excess(),
            outside(u[SPEEDS], -weights.max_arm_speed, weights.max_arm_speed),
            (ca.sqrt(ca.sum1(forces[:2, :] ** 2) + 1e-3) - weights.friction * forces[2, :]).T,
            outside(ca.sqrt(ca.sum1(legs**2)).T, np.array(0.19), np.array(0.385)),  # the knee's range
            0.3 * outside(ca.vec(self._strides()), np.tile([-0.15, -0.1], 2), np.tile([0.15, 0.1], 2)),
            ca.fabs(x[4]) - 0.35,
            (ca.sqrt(ca.sumsqr(x[6:8]) + 1e-6) - weights.top_speeds[0]) / 2,
            (ca.fabs(self._spin_b(x[MOMENTUM])[2]) - weights.top_speeds[1]) / 4,
        )
        return [(weights.limit, bounds), (weights.collision, self._intrusions())]


def centroidal_update(iterations: int) -> ca.Function:
    """(states, inputs, targets, parameters) -> better states and inputs, and their merit."""
    solve = until_converged(iteration(CentroidalProblem()), iterations, TOLERANCE)
    return ca.Function("update", given := solve.mx_in(), solve(*given))
