"""Runs a policy on one robot, and keeps its gait clock."""

import numpy as np

from reco.arrays import Array
from reco.errors import RecoError
from reco.policy import commands
from reco.policy.protocol import WalkingPolicy
from reco.robot.interfaces import ARM_JOINTS, LEG_JOINTS, TICK, JointCommand, RobotState

_COMMAND_COLUMNS = [f"command_{channel}" for channel in commands.CHANNELS]


class Walker:
    """Walks whatever the command, zero included, unless told to stand. Call `step` once a tick."""

    def __init__(self, policy: WalkingPolicy, state: RobotState) -> None:
        self._interface, self._act = policy.interface, policy.start(state)
        self._joints = np.zeros((5, len(state.joint_pos)))  # a JointCommand's fields
        self._joints[3, LEG_JOINTS], self._joints[4, LEG_JOINTS] = self._interface.kp, self._interface.kd
        self._ticks, self._command = 0, np.zeros(5)
        self.phase = 0.0  # of the gait, at the coming tick

    def step(
        self, state: RobotState, command: Array, arm: JointCommand, standing: bool = False
    ) -> JointCommand:
        """The command for all joints: the legs' own, joined with `arm`."""
        interface = self._interface
        if self._ticks % interface.ticks == 0:
            self._command = commands.feasible(command).clip(*interface.bounds)
            self._command[:3] *= not standing
            leg_pos = np.array(self._act(state, self._command.copy(), self.phase, standing), float)
            if leg_pos.shape != (12,) or not np.isfinite(leg_pos).all():
                raise RecoError(f"The policy must give 12 finite joint targets, but gave {leg_pos}.")
            self._joints[0, LEG_JOINTS] = leg_pos
        self._ticks += 1
        self._last_phase = self.phase
        if not (standing and interface.stands):
            self.phase = (self.phase + 2 * np.pi * interface.gait_hz * TICK) % (2 * np.pi)
        joints = self._joints.copy()
        joints[:, ARM_JOINTS] = arm.pos, arm.vel, arm.torque, arm.kp, arm.kd
        return JointCommand(joints[0], joints[1], joints[2], joints[3], joints[4])

    def rest(self, state: RobotState, arm: JointCommand) -> JointCommand:
        """Stand, and let the posture return to the usual one."""
        return self.step(state, 0.97 * self._command, arm, standing=True)

    def telemetry(self) -> dict[str, float]:
        """The gait phase at the newest tick, and the command in force."""
        return {"phase": self._last_phase, **dict(zip(_COMMAND_COLUMNS, self._command.tolist(), strict=True))}
