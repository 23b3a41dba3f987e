"""Whole-body inverse dynamics as one weighted QP, for any set of point contacts."""

from collections.abc import Sequence
from typing import NamedTuple

import daqp
import mujoco
import numpy as np

from reco.arrays import Array
from reco.robot import go2
from reco.robot.interfaces import RobotState

_EQUALITY, _UNBOUNDED = 5, 1e30  # in DAQP's terms
_ACCELERATION_WEIGHT = 1e-5
_FORCE_WEIGHTS = np.array([1e-4, 4e-4, 4e-4])  # normal, then along the surface
_TO_CENTRE = np.array([0.0, 0.0, go2.FOOT_RADIUS])
FLOOR_AXES = np.eye(3)[[2, 0, 1]]


def spring(error: Array, rate_error: Array, frequency: float | Array) -> Array:
    """The acceleration of a critically damped spring."""
    return frequency * (frequency * error + 2 * rate_error)


class Goal(NamedTuple):
    """Asks that `jacobian @ qacc` be `acceleration`, at `weight` per squared unit of each row's error."""

    jacobian: Array
    acceleration: Array
    weight: float | Array


class Contact(NamedTuple):
    """A point that pushes on the world. The rows of `axes` are the normal, into the robot, and two tangents.

    A `sliding` contact moves along its first tangent, with `friction` fully against it. `preferred` is the
    normal force to take where there is a choice. How the point moves is for a `Goal` to say.
    """

    jacobian: Array
    axes: Array
    friction: float
    most: float
    least: float = 0.0
    preferred: float = 0.0
    sliding: bool = False


class Solution(NamedTuple):
    torque: Array
    acceleration: Array
    forces: Array  # (contacts, 3), along each one's axes


class WholeBody:
    """A controller's own model of the robot. Call `update`, build goals and contacts, then `solve`."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self.model, self.data = model, mujoco.MjData(model)
        self.mass_matrix, self.bias = np.zeros((model.nv, model.nv)), np.zeros(model.nv)
        self._max_torque = model.actuator_forcerange[:, 1]
        self._feet = [model.geom(f"{leg}_foot").id for leg in go2.LEGS]

    @property
    def feet_w(self) -> Array:
        """(4, 3): the feet's centres."""
        return self.data.geom_xpos[self._feet]

    def update(self, state: RobotState, ahead: float = 0.0) -> None:
        """Put the model where the robot will be `ahead` seconds after `state`."""
        model, data = self.model, self.data
        state.to_mujoco(data)
        mujoco.mj_integratePos(model, data.qpos, data.qvel, ahead)
        for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_makeM, mujoco.mj_comVel):
            stage(model, data)
        mujoco.mj_rne(model, data, 0, self.bias)
        mujoco.mj_fullM(model, data, self.mass_matrix)

    def jacobian(self, body: int, point_w: Array) -> Array:
        """(6, nv): of the velocity of the point of `body` that is at `point_w`, then of its rotation."""
        jacobian = np.empty((6, self.model.nv))
        mujoco.mj_jac(self.model, self.data, jacobian[:3], jacobian[3:], point_w, body)
        return jacobian

    def planted(self, leg: int) -> Goal:
        """Keep a foot's sole still. The goal's Jacobian is also that of the foot's `Contact`."""
        geom = self._feet[leg]
        jacobian = self.jacobian(self.model.geom_bodyid[geom], self.data.geom_xpos[geom] - _TO_CENTRE)[:3]
        return Goal(jacobian, -20.0 * jacobian @ self.data.qvel, 100.0)

    def swinging(self, leg: int, path: tuple[Array, Array, Array], frequency: float, weight: float) -> Goal:
        """Make a foot's centre follow `path`: its position, velocity and acceleration."""
        geom, (pos, vel, acceleration) = self._feet[leg], path
        centre = self.data.geom_xpos[geom]
        jacobian = self.jacobian(self.model.geom_bodyid[geom], centre)[:3]
        return Goal(
            jacobian, acceleration + spring(pos - centre, vel - jacobian @ self.data.qvel, frequency), weight
        )

    def solve(self, goals: Sequence[Goal], contacts: Sequence[Contact], applied: Array) -> Solution | None:
        """The torques that best meet `goals` under the generalised force `applied`; None if there are none."""
        dofs, count = self.model.nv, len(contacts)
        rows = np.vstack([goal.jacobian for goal in goals])
        weights = np.concatenate([np.full(len(goal.jacobian), goal.weight) for goal in goals])
        diagonal = np.concatenate([np.full(dofs, _ACCELERATION_WEIGHT), *[_FORCE_WEIGHTS] * count])
        hessian, gradient = np.diag(diagonal), np.zeros(len(diagonal))
        hessian[:dofs, :dofs] += rows.T @ (weights[:, None] * rows)
        gradient[:dofs] = -rows.T @ (weights * np.concatenate([goal.acceleration for goal in goals]))

        # The unknowns are the accelerations, then the forces. The first rows give the generalised forces.
        matrix, bias = np.zeros((dofs + 5 * count, len(diagonal))), self.bias - applied
        lower, upper, sense = np.zeros(len(matrix)), np.zeros(len(matrix)), np.zeros(len(matrix), np.intc)
        matrix[:dofs, :dofs], sense[:6] = self.mass_matrix, _EQUALITY
        lower[:dofs], upper[:dofs] = -bias, -bias
        lower[6:dofs] -= self._max_torque
        upper[6:dofs] += self._max_torque
        for index, contact in enumerate(contacts):
            force, row = slice(dofs + 3 * index, dofs + 3 * index + 3), dofs + 5 * index
            matrix[:dofs, force] = -(contact.axes @ contact.jacobian).T
            gradient[force.start] = -_FORCE_WEIGHTS[0] * contact.preferred
            lower[row], upper[row] = contact.least, contact.most
            if contact.sliding:
                matrix[row : row + 3, force] = (1, 0, 0), (contact.friction, 1, 0), (0, 0, 1)
                sense[row + 1 : row + 3] = _EQUALITY
                lower[row + 3 : row + 5], upper[row + 3 : row + 5] = -_UNBOUNDED, _UNBOUNDED
            else:
                mu = contact.friction / np.sqrt(2)  # the pyramid inside the cone
                matrix[row : row + 5, force] = (1, 0, 0), (mu, 1, 0), (mu, -1, 0), (mu, 0, 1), (mu, 0, -1)
                upper[row + 1 : row + 5] = _UNBOUNDED
        unknowns, _, status, _ = daqp.solve(hessian, gradient, matrix, upper, lower, sense)
        if status < 1:
            return None
        return Solution(matrix[6:dofs] @ unknowns + bias[6:], unknowns[:dofs], unknowns[dofs:].reshape(-1, 3))
