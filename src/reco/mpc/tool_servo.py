"""Holds the tool steady in the world, between the planner and the arm's joint servos."""

import mujoco
import numpy as np
from scipy.linalg.lapack import dposv

from reco.arrays import Array
from reco.robot.arm_servo import ArmServo
from reco.robot.go2 import GRAVITY
from reco.robot.interfaces import FEEDBACK_DELAY, TICK, JointCommand, RobotState
from reco.robot.x5 import X5

_ARM_POS, _ARM_VEL, _TOOL = slice(19, None), slice(18, None), 0  # in MuJoCo's arrays
_METRES = np.repeat([1.0, 0.25], 3)  # per unit of position and of rotation
_WXYZ, _STILL_LEGS = np.array([3, 0, 1, 2]), np.zeros(12)
_SLOW_TIME = 0.4  # s
# For the pose's error (m), the twist's (m/s) and the target's acceleration (m/s^2).
_GAINS, _SQUARED_LIMITS = np.array([0.8, 1.0, 1.0]), np.array([0.03, 0.4, 4.0]) ** 2
_RIDGE = 0.08**2 * np.eye(6)  # keeps corrections small near a singularity
_FRICTION, _DAMPING = np.array([(joint.friction, joint.damping) for joint in X5.joints]).T
_FRICTION_SHARE, _SLIDING_SPEED = 0.8, 0.08  # rad/s
_PAYLOAD_TIME, _PAYLOADS = 1.0, (-0.3, 2.0)  # s; kg


class ToolServo(ArmServo):
    """Adds three things to the planned motion, each of which can be left out.

    `steadying` cancels the quick part of the tool's error, which is mostly the trunk's sway. The slow part
    is the planner's own choice: the target is out of reach, or something is in the way. `feed_forward`
    supplies the torque of the target's acceleration and of friction. `weighing` estimates `payload`, in kg.
    """

    def __init__(self, state: RobotState, steadying: bool, feed_forward: bool, weighing: bool) -> None:
        super().__init__(state)
        self._gains = _GAINS * (steadying, steadying, feed_forward)
        self._friction, self._damping = feed_forward * _FRICTION_SHARE * _FRICTION, feed_forward * _DAMPING
        self._weighing_rate, self.payload = weighing / _PAYLOAD_TIME, 0.0
        self._slow, self._wanted = np.zeros((2, 6)), np.zeros((3, 6))
        self._jacobian, self._tool_quat = np.zeros((6, self._model.nv)), np.zeros(4)
        self._tool_pos, self._tool_rotation = (
            self._data.site_xpos[_TOOL],
            self._data.site_xmat[_TOOL].reshape(3, 3),
        )

    def follow(
        self,
        state: RobotState,
        velocity: Array,
        pos: Array,
        quat_xyzw: Array,
        twist: Array,
        acceleration: Array,
    ) -> JointCommand:
        """The command for the planned joint speeds `velocity`, and the target's motion in the world frame."""
        model, data, jacobian, wanted = self._model, self._data, self._jacobian, self._wanted
        planned = self._advance(state, velocity)
        self._pose(state, planned + self._sag)
        mujoco.mju_subQuat(wanted[0, 3:], quat_xyzw.take(_WXYZ), self._tool_quat)
        wanted[0, 3:] = self._tool_rotation @ wanted[0, 3:]
        wanted[0, :3] = pos - self._tool_pos
        rates = np.concatenate([state.lin_vel_w, state.ang_vel_b, _STILL_LEGS, velocity])
        wanted[1], wanted[2] = twist - jacobian @ rates, acceleration
        wanted *= _METRES
        errors = wanted[:2]
        self._slow += TICK / _SLOW_TIME * (errors - self._slow)
        errors -= self._slow
        fade = (1 + (np.einsum("ij,ij->i", wanted, wanted) / _SQUARED_LIMITS) ** 2) ** -0.25
        arm = _METRES[:, None] * jacobian[:, _ARM_VEL]
        corrections = dposv(arm.T @ arm + _RIDGE, arm.T @ wanted.T * (self._gains * fade))[1].T
        shift, speed, data.qacc[_ARM_VEL] = corrections[0], velocity + corrections[1], corrections[2]

        lift = GRAVITY * jacobian[2, _ARM_VEL]  # N m per kg; an upright arm cannot weigh, hence the 4 below
        self.payload -= TICK * self._weighing_rate * (lift @ (self._kp * self._gap)) / (lift @ lift + 4.0)
        self.payload = min(max(self.payload, _PAYLOADS[0]), _PAYLOADS[1])
        mujoco.mj_rne(model, data, 1, self._torque)
        drag = self._damping * speed + self._friction * np.tanh(speed / _SLIDING_SPEED)
        return self._command(planned + shift, speed, self._torque[_ARM_VEL] + self.payload * lift + drag)

    def _pose(self, state: RobotState, joints: Array) -> None:
        """Put the model where the trunk is by now, and take the tool's orientation and Jacobian."""
        model, data = self._model, self._data
        qpos = data.qpos
        qpos[:3], qpos[3:7], qpos[_ARM_POS] = (
            state.pos_w + FEEDBACK_DELAY * state.lin_vel_w,
            state.quat_wxyz,
            joints,
        )
        mujoco.mju_quatIntegrate(qpos[3:7], state.ang_vel_b, FEEDBACK_DELAY)
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_jacSite(model, data, self._jacobian[:3], self._jacobian[3:], _TOOL)
        mujoco.mju_mat2Quat(self._tool_quat, data.site_xmat[_TOOL])
