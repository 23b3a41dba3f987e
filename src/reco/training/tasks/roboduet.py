"""RoboDuet's task. First the legs learn alone, with the arm fixed; then both policies learn together."""

import numpy as np

from reco.arrays import Array
from reco.baselines import roboduet
from reco.baselines.roboduet import RoboDuetObserver, RoboDuetPolicy
from reco.baselines.tool import Tool, heading_pose
from reco.baselines.workspace import WanderingTarget
from reco.policy import commands
from reco.robot.interfaces import ARM_JOINTS
from reco.training.environment import Agent
from reco.training.rewards import squared
from reco.training.tasks.trotting import TrottingEnvironment, closeness

_SECOND_STAGE = 0.12


class RoboDuetEnvironment(TrottingEnvironment):
    POLICY = RoboDuetPolicy
    AGENTS = Agent(), Agent(8, discount=0.9, noise=0.35, start=_SECOND_STAGE, hidden=(128, 96))
    _observer: RoboDuetObserver

    def _prepare(self) -> None:
        self._observer, self._tool = RoboDuetObserver((self._count,)), Tool((self._count,))
        self._targets = WanderingTarget(roboduet.WORKSPACE, self._count, self._rng, (0.5, 3.0), (0.3, 1.5))
        self._arm_actions, self._tool_error = np.zeros((self._count, 8)), np.zeros((self._count, 4))
        super()._prepare()

    def _arm_angles(self) -> Array:
        return self._observer.arm_pos

    def observe(self) -> tuple[Array, ...]:
        self._next_command()
        self._target, state, observer = self._targets.advance(), self._noisy_state(), self._observer
        legs = observer.see(state, self._velocity, self._standing, self._target)
        exact = self.physics.state
        hidden = self._tool_error / 0.1, exact.joint_vel[:, ARM_JOINTS] / 1.5, self._arm_actions / 2
        arm = observer.arm_sees(state, self._height, self._target), np.hstack(hidden).astype(np.float32)
        return legs, self._privileged(3 * np.linalg.norm(self._tool_error[:, :3], axis=1)), *arm

    def _act(self, *outputs: Array) -> tuple[Array, dict[str, Array]]:
        leg_output, arm_output = outputs
        observer, attitude = self._observer, self._observer.attitude
        if self.stage.progress < _SECOND_STAGE:
            # The schedule's pitch and height serve as random commands for pitch and roll.
            arm_output = np.zeros_like(arm_output)
            arm_output[:, 6:] = self._schedule.command[:, [commands.PITCH, commands.HEIGHT]] * (2.5, 8.0)
        speed_error, yaw_error, penalties = self._trot(leg_output, observer.arm_targets(arm_output))
        state, target = self.physics.state, self._target
        tool = self._tool(heading_pose(state, self._height))
        distance, angle = tool.error_to(target)
        self._tool_error = np.c_[tool.pos - target.pos, 0.2 * angle]

        gains = {
            "velocity": 1.8 * closeness(speed_error, 0.45, 0.16),
            "yaw_rate": 0.7 * closeness(yaw_error, 0.55, 0.25),
        }
        del penalties["roll"]
        penalties["attitude"] = 12.0 * squared(state.yaw_pitch_roll[:, 1:] - attitude)
        legs = 0.12 * sum(gains.values()) * np.exp(-sum(penalties.values()))

        guide = np.interp(target.pos[:, 2], (0.1, 0.45, 0.8, 1.15), (0.3, 0.0, 0.0, -0.2))
        costs = {
            "pitch_guide": 2.0 * (observer.attitude[:, 0] - guide) ** 2 + 3.0 * observer.attitude[:, 1] ** 2,
            "attitude_limits": 0.3 * squared(np.maximum(np.abs(arm_output[:, 6:]) - 1.0, 0.0)),
            "arm_rate": 0.02 * squared(arm_output - self._arm_actions),
            "arm_speed": 0.002 * squared(state.joint_vel[:, ARM_JOINTS]),
            "collision": 5.0 * self._tool.intrusion,
        }
        self._arm_actions = arm_output
        # Both errors are shares of their ranges in the original, which makes a metre worth about 10 rad.
        miss = 7.0 * distance + 0.7 * angle
        gains["tool"] = np.exp(-miss / 3) + np.exp(-miss)
        arm = 0.25 * gains["tool"] * np.exp(-sum(costs.values()))
        errors = {"speed": speed_error, "yaw_rate": yaw_error, "position": distance, "orientation": angle}
        terms = gains | penalties | costs | {f"error_{name}": error for name, error in errors.items()}
        return np.array([legs, arm]), terms
