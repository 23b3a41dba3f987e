"""Command signals that excite the response, and the controller that plays them."""

import numpy as np
from scipy.signal import chirp

from reco.arrays import Array
from reco.policy import commands
from reco.policy.commands import POLICY_PERIOD
from reco.policy.protocol import Interface, WalkingPolicy
from reco.policy.walker import Walker
from reco.references.trajectory import Trajectory
from reco.robot.arm_servo import ArmServo
from reco.robot.interfaces import JointCommand, RobotState

KINDS = ("step", "ramp", "chirp")
_AMPLITUDE = np.array([0.5, 0.3, 0.8, 0.045, 0.22])  # the part of the bounds where the MPC mostly works


def command_signal(kind: str, duration: float, rng: np.random.Generator, interface: Interface) -> Array:
    """(samples, 5) commands at the policy's rate, with all channels moving independently."""
    time = np.arange(0.0, duration, POLICY_PERIOD)
    channels = []
    for _ in commands.CHANNELS:
        knots = np.r_[0.0, np.cumsum(rng.uniform(0.7, 2.5, int(2 * duration) + 1))]
        levels = rng.uniform(-1, 1, len(knots))
        if kind == "step":
            channels.append(levels[np.searchsorted(knots, time, side="right") - 1])
        elif kind == "ramp":
            channels.append(np.interp(time, knots, levels))
        else:
            sweep = chirp(time, 0.1, duration, rng.uniform(0.9, 1.5), phi=rng.uniform(0, 360))
            channels.append(0.4 * levels[0] + rng.uniform(0.3, 0.6) * sweep)
    share = np.ptp(interface.bounds, axis=0) / (commands.UPPER - commands.LOWER)
    return commands.feasible(share * _AMPLITUDE * np.column_stack(channels))


class Playback:
    """Plays `signal` from time 0, and swings each arm joint as a sine about where it started.

    The gait clock starts at `phase`.
    """

    def __init__(
        self, policy: WalkingPolicy, signal: Array, arm_amplitude: Array, arm_hz: Array, phase: float = 0.0
    ) -> None:
        self._policy, self._signal, self._phase = policy, signal, phase
        self._arm_amplitude, self._arm_rate = arm_amplitude, 2 * np.pi * arm_hz

    def reset(self, state: RobotState, reference: Trajectory) -> None:
        self._walker, self._arm = Walker(self._policy, state), ArmServo(state)
        self._walker.phase = self._phase

    def step(self, time: float, state: RobotState) -> JointCommand:
        playing = time >= 0
        command = playing * self._signal[np.clip(round(time / POLICY_PERIOD), 0, len(self._signal) - 1)]
        arm_vel = playing * self._arm_amplitude * self._arm_rate * np.cos(self._arm_rate * time)
        return self._walker.step(state, command, self._arm.step(state, arm_vel))

    def rest(self, state: RobotState) -> JointCommand:
        return self._walker.rest(state, self._arm.step(state, np.zeros(6)))

    def telemetry(self) -> dict[str, float]:
        return self._walker.telemetry()

    def summary(self) -> dict[str, float]:
        return {}
