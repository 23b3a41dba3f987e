"""Turns arm joint velocities into targets for the arm's joint servos."""

from collections import deque

import mujoco
import numpy as np

from reco.arrays import Array
from reco.robot.interfaces import ARM_JOINTS, FEEDBACK_DELAY, TICK, JointCommand, RobotState
from reco.robot.model import robot_spec
from reco.robot.x5 import ARM_LOWER, ARM_UPPER, X5

_MAX_LEAD = 0.2  # rad by which the target may run ahead of a blocked joint
_SAG_TIME = 1.0  # s over which the gap between target and measurement is averaged


class ArmServo:
    """Integrates velocities into a target of its own, and holds the arm's weight by feed-forward.

    Restarting from the measured angles at every step would let friction and load bleed the motion away.
    """

    def __init__(self, state: RobotState) -> None:
        # From the target at the time of the newest feedback to the present one.
        self._targets = deque([state.joint_pos[ARM_JOINTS]], maxlen=1 + round(FEEDBACK_DELAY / TICK))
        self._sent = self._targets.copy()
        self._sag = np.zeros(len(X5.joints))
        self._model = robot_spec(X5).compile()
        self._data = mujoco.MjData(self._model)
        self._torque, self._kp, self._kd = np.zeros(self._model.nv), np.array(X5.kp), np.array(X5.kd)

    @property
    def steady_angles(self) -> Array:
        """The measured angles without the servos' own swing: the target then, plus the mean gap to it.

        The outstretched arm rings near 2 Hz. A planner that takes it for rigid would drive that ringing.
        """
        return self._targets[0] + self._sag

    def step(self, state: RobotState, velocity: Array) -> JointCommand:
        return self._command(self._advance(state, velocity), velocity, self.holding_torque(state))

    def unloaded(self, state: RobotState, velocity: Array) -> JointCommand:
        """As `step`, for a caller that works out the torque itself."""
        return self._command(self._advance(state, velocity), velocity, np.zeros(len(velocity)))

    def _advance(self, state: RobotState, velocity: Array) -> Array:
        measured = state.joint_pos[ARM_JOINTS]
        self._gap = measured - self._sent[0]
        self._sag += TICK / _SAG_TIME * (self._gap - self._sag)
        lower, upper = np.maximum(ARM_LOWER, measured - _MAX_LEAD), np.minimum(ARM_UPPER, measured + _MAX_LEAD)
        self._targets.append(
            target := np.minimum(np.maximum(self._targets[-1] + TICK * velocity, lower), upper)
        )
        return target

    def _command(self, target: Array, velocity: Array, torque: Array) -> JointCommand:
        self._sent.append(target := np.minimum(np.maximum(target, ARM_LOWER), ARM_UPPER))
        return JointCommand(target, velocity, torque, self._kp, self._kd)

    def holding_torque(self, state: RobotState) -> Array:
        model, data = self._model, self._data
        data.qpos[3:7], data.qpos[7:] = state.quat_wxyz, state.joint_pos
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_rne(model, data, 0, self._torque)
        return self._torque[6:][ARM_JOINTS].copy()
