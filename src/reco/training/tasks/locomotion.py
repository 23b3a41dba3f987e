"""ReCo's task: follow five commands as the reference generator does, while the arm moves at random."""

import numpy as np

from reco.arrays import Array
from reco.policy import commands, gait
from reco.policy.network import Policy
from reco.policy.observation import CHANNEL, FEET, VECTOR, Layout, Observer, Term
from reco.robot import go2
from reco.training import rewards
from reco.training.environment import Environment
from reco.training.motions import ArmMotion, CommandSchedule
from reco.training.recipe import GROUP_SIZE
from reco.training.shaping import RECOVERY_TIME, SIGMA, ResponseShaping

PRIVILEGED = Layout(
    Term("clearance", 0.03, *FEET),
    Term("ground", 0.02, *FEET),
    Term("error", 2 * SIGMA, CHANNEL),
    Term("com_shift", 0.03, VECTOR),
    Term("scalars", np.array([1.5, 0.7, 0.3, 0.005, RECOVERY_TIME, 1.0]), (1,) * 6),
)


class LocomotionEnvironment(Environment):
    POLICY = Policy

    def _prepare(self) -> None:
        groups = self._count // GROUP_SIZE
        self.shaping = ResponseShaping(self._count)
        self._schedule = CommandSchedule(groups, self._rng)
        self._arm = ArmMotion(self.shaping.is_nominal, self._rng)
        self._observer = Observer(self.physics.state)
        self._observer.phase = np.repeat(self._rng.uniform(0, 2 * np.pi, groups), GROUP_SIZE)

    def learned(self) -> dict[str, Array]:
        return {"gait_means": self.shaping.gait.means, "gait_visits": self.shaping.gait.visits}

    def _arm_angles(self) -> Array:
        return self._arm.pos

    def _restart(self, which: Array) -> None:
        self._observer.reset(which, self.physics.state)
        self.shaping.disturb(which)

    def _response(self) -> Array:
        return commands.response(self.physics.state, self._height - go2.NOMINAL_HEIGHT)

    def observe(self) -> tuple[Array, ...]:
        observer, reach = self._observer, self.stage.randomisation
        self._schedule.advance(0.4 + 0.6 * reach)
        self._arm.advance(reach)
        self._command = np.repeat(self._schedule.command, GROUP_SIZE, axis=0)
        self._standing = np.repeat(self._schedule.standing, GROUP_SIZE)
        error = self._response() - observer.reference
        privileged = PRIVILEGED.pack(observer.mirrored, error=error, **self._hidden(self.shaping.recovery))
        return observer.observe(self._noisy_state(), self._command, self._standing), privileged

    def _act(self, *outputs: Array) -> tuple[Array, dict[str, Array]]:
        physics, observer = self.physics, self._observer
        self.shaping.disturb(self._pushed)
        leg_pos = observer.act(outputs[0], self._command, self._standing)
        self._move(np.c_[leg_pos, self._arm.pos], observer.last_action, self._arm.vel)

        response = self._response()
        shaping = self.shaping.score(
            response, observer.reference, observer.reference_rate, self._command, observer.phase, self._standing
        )
        swing = gait.swing(observer.phase, self._standing)
        reward, terms = rewards.reward(
            response - self._command,
            shaping,
            rewards.gait_penalties(physics, swing, self._foot_vel_w, self._clearance),
            rewards.effort_penalties(physics, self._actions, observer.reference_rate),
            self.stage,
        )
        errors = np.abs(response - observer.reference).T
        return reward, terms | {
            f"error_{name}": error for name, error in zip(commands.CHANNELS, errors, strict=True)
        }
