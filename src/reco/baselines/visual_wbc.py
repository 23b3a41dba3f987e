"""Visual Whole-Body Control's low level: a leg policy that sees the tool's target, and an arm under IK."""

from functools import cache

import casadi as ca
import numpy as np

from reco.arrays import Array
from reco.baselines.pursuit import PursuitController
from reco.baselines.tool import Pose, batched, heading_pose
from reco.baselines.trot import WALKING, Trot, trot_layout
from reco.baselines.workspace import Workspace
from reco.mpc.kinematics import Kinematics
from reco.policy.commands import POLICY_PERIOD
from reco.policy.network import Network, contract
from reco.policy.observation import ARM_TERMS, VECTOR, Term
from reco.references.trajectory import Trajectory
from reco.robot.interfaces import ARM_JOINTS, RobotState
from reco.robot.x5 import ARM_LOWER, ARM_UPPER, X5

FREQUENCY = 2.5  # Hz: the B1's 2 Hz, scaled to the Go2's legs
WORKSPACE = Workspace(
    (0.085, 0.0, 0.49), (0.32, -0.9, -1.2, -0.5, -0.5, -0.5), (0.76, 1.05, 1.2, 0.5, 0.5, 0.5), pointing=1.0
)
OBSERVATION = trot_layout(*ARM_TERMS, Term("target", 0.25, VECTOR))
_DAMPING = 0.05
_METRES_PER_RADIAN = 0.15
_MAX_STEP = POLICY_PERIOD * np.array([2.5, 2.5, 3.0, 4.0, 4.0, 4.0])
_LIMIT_MARGIN, _MIN_ELBOW = 0.08, 0.2
_SAG_TIME = 0.6  # s


class VisualWbcPolicy(Network):
    METHOD, CONTRACT = "visual-wbc", contract(OBSERVATION, gait_hz=FREQUENCY)


@cache
def ik_step() -> ca.Function:
    """(pose, target position, target rotation by rows) -> joint angles, one damped least-squares step on."""
    pose, pos, rotation = ca.SX.sym("pose", 12), ca.SX.sym("pos", 3), ca.SX.sym("rotation", 9)
    robot, joints = Kinematics.at(X5, pose), pose[6:]
    turn = ca.reshape(rotation, 3, 3).T @ robot.tool_rotation_w.T
    turn = ca.inv_skew(turn - turn.T) / ca.sqrt(ca.fmax(1 + ca.trace(turn), 1e-3))
    error = ca.vec(robot.trunk_rotation_w.T @ ca.horzcat(pos - robot.tool_pos_w, _METRES_PER_RADIAN * turn))
    jacobian = ca.vertcat(robot.linear_jacobian_b, _METRES_PER_RADIAN * robot.angular_jacobian_b)[:, 6:]
    # A joint that presses against its limit is held, so that the others make up for it.
    lower = np.maximum(ARM_LOWER + _LIMIT_MARGIN, [-np.inf, -np.inf, _MIN_ELBOW, -np.inf, -np.inf, -np.inf])
    upper, pull = ARM_UPPER - _LIMIT_MARGIN, jacobian.T @ error
    held = (joints <= lower) * (pull < 0) + (joints >= upper) * (pull > 0)
    # Damping that grows with the error keeps the arm from chattering at a target that it cannot reach.
    damping = _DAMPING**2 + 0.3 * ca.norm_2(error[:3]) + 0.05 * ca.norm_2(error[3:]) + 100 * held
    step = ca.ldl_solve(pull, *ca.ldl(ca.triu2symm(ca.triu(jacobian.T @ jacobian)) + ca.diag(damping)))
    step /= ca.fmax(ca.mmax(ca.fabs(step) / _MAX_STEP), 1)
    return ca.Function(
        "ik", [pose, pos, rotation], [ca.fmin(ca.fmax(joints + step, lower), upper)], {"cse": True}
    )


class VisualWbcObserver(Trot):
    def __init__(self, batch: tuple[int, ...]) -> None:
        super().__init__(OBSERVATION, batch, FREQUENCY)
        self._ik, self._sag = batched(ik_step(), batch), np.zeros((*batch, 6))
        self.arm_pos = self._sag + X5.home

    def see(self, state: RobotState, velocity: Array, standing: Array, target_h: Pose) -> Array:
        return self.observe(state, velocity, standing, target=target_h.pos - (0.45, 0.0, 0.5))

    def arm_targets(self, state: RobotState, height: Array, target_h: Pose) -> Array:
        """The IK iterates on its own angles, and the servos' sag under load is learned and added."""
        pose = heading_pose(state, height)
        self._sag += (
            POLICY_PERIOD / _SAG_TIME * (self.arm_pos - state.joint_pos[..., ARM_JOINTS]).clip(-0.05, 0.05)
        )
        self._sag, pose[..., 6:] = self._sag.clip(-0.2, 0.2), self.arm_pos
        (self.arm_pos,) = self._ik(pose, *target_h)
        return self.arm_pos + self._sag


class VisualWbcController(PursuitController):
    WORKSPACE = WORKSPACE

    def reset(self, state: RobotState, reference: Trajectory) -> None:
        super().reset(state, reference)
        self._observer = VisualWbcObserver(())

    def drive(self, state: RobotState, height: Array, velocity: Array, target_h: Pose) -> Array:
        observer = self._observer
        legs = observer.leg_targets(self._policy(observer.see(state, velocity, WALKING, target_h)), WALKING)
        return np.r_[legs, observer.arm_targets(state, height, target_h)]
