"""Runs a policy on one robot."""

import numpy as np

from reco.arrays import Array
from reco.policy import commands, gait
from reco.policy.network import Policy
from reco.policy.observation import LEG_KD, LEG_KP, Observer
from reco.robot.interfaces import TICK, JointCommand, RobotState

_TICKS_PER_ACTION = round(commands.POLICY_PERIOD / TICK)
_ZEROS, _KP, _KD = np.zeros(12), np.full(12, LEG_KP), np.full(12, LEG_KD)
_COMMAND_COLUMNS = [f"command_{channel}" for channel in commands.CHANNELS]


class Walker:
    """Trots whatever the command, zero included, unless told to stand. Call `step` once a tick."""

    def __init__(self, policy: Policy, state: RobotState) -> None:
        self._policy, self._observer = policy, Observer(state)
        self._ticks, self._command = 0, np.zeros(5)
        self.phase = 0.0  # of the gait, at the coming tick

    def step(
        self, state: RobotState, command: Array, arm: JointCommand, standing: bool = False
    ) -> JointCommand:
        """The command for all joints: the legs' own, joined with `arm`."""
        if self._ticks % _TICKS_PER_ACTION == 0:
            observer, mode = self._observer, np.array(float(standing))
            self._command = commands.feasible(command)
            self._command[:3] *= 1 - mode
            self.phase = self._action_phase = float(observer.phase)
            output = self._policy(observer.observe(state, self._command, mode))
            self._leg_pos = observer.act(output, self._command, mode)
        self._ticks += 1
        self.phase += 0.0 if standing else 2 * np.pi * gait.FREQUENCY * TICK
        legs = self._leg_pos, _ZEROS, _ZEROS, _KP, _KD
        arms = arm.pos, arm.vel, arm.torque, arm.kp, arm.kd
        return JointCommand(*map(np.concatenate, zip(legs, arms, strict=True)))

    def telemetry(self) -> dict[str, float]:
        """The gait phase and the command at the newest action."""
        return {"phase": self._action_phase, **dict(zip(_COMMAND_COLUMNS, self._command.tolist(), strict=True))}
