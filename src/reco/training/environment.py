"""The locomotion task, in NumPy: physics, commands, disturbances, observations and reward."""

from dataclasses import dataclass

import numpy as np

from reco.arrays import Array
from reco.policy import commands, gait
from reco.policy.commands import POLICY_PERIOD
from reco.policy.observation import CHANNEL, FEET, VECTOR, Layout, Observer, Term
from reco.robot import go2
from reco.robot.interfaces import RobotState
from reco.training import rewards
from reco.training.motions import ArmMotion, CommandSchedule
from reco.training.physics import Physics
from reco.training.recipe import GROUP_SIZE, Recipe, Stage
from reco.training.shaping import RECOVERY_TIME, SIGMA, ResponseShaping

_EPISODE_STEPS = 1000
_REDRAW_STEPS = 400  # between new domains
_PUSH_INTERVAL = 5.0  # s, on average
_PUSH_TWIST = np.array([0.7, 0.7, 0.1, 0.6, 0.6, 0.6])
_MAX_RELIEF = 1.4  # times the benchmark's terrain
# Standard deviations, in the order of RobotState's fields.
_NOISE = (0.0, 0.003, 0.02, 0.05, 0.004, 0.3, 0.2)

_PRIVILEGED = Layout(
    Term("clearance", 0.03, *FEET),
    Term("ground", 0.02, *FEET),
    Term("error", 2 * SIGMA, CHANNEL),
    Term("com_shift", 0.03, VECTOR),
    Term("scalars", np.array([1.5, 0.7, 0.3, 0.005, RECOVERY_TIME, 1.0]), (1,) * 6),
)


@dataclass(frozen=True)
class Transition:
    reward: Array
    fell: Array
    timed_out: Array
    terms: dict[str, Array]


class LocomotionEnvironment:
    def __init__(self, recipe: Recipe, threads: int, rng: np.random.Generator, progress: float = 0.0) -> None:
        count = recipe.simulations
        self._rng, self._steps = rng, 0
        self.stage = Stage.at(progress, recipe.shaping)
        self.shaping = ResponseShaping(count)
        self._randomised = ~self.shaping.is_nominal
        self._schedule = CommandSchedule(count // GROUP_SIZE, rng)
        self._arm = ArmMotion(self.shaping.is_nominal, rng)
        self.physics = Physics(count, threads, rng)
        self.physics.reset(np.arange(count), self._arm.pos, np.zeros(count))
        self._observer = Observer(self.physics.state)
        self._observer.phase = np.repeat(rng.uniform(0, 2 * np.pi, count // GROUP_SIZE), GROUP_SIZE)
        self._age = np.repeat(rng.integers(_EPISODE_STEPS, size=count // GROUP_SIZE), GROUP_SIZE)
        self._actions = np.zeros((3, count, 12))
        self._reset(np.arange(count))

    def _reset(self, which: Array) -> None:
        relief = self._rng.uniform(-_MAX_RELIEF, _MAX_RELIEF, len(which))
        spread = self._randomised[which] * self.stage.randomisation
        self.physics.reset(which, self._arm.pos[which], relief * spread)
        self._observer.reset(which, self.physics.state)
        self._actions[:, which] = 0.0
        self.shaping.disturb(which)

    def _response(self) -> Array:
        state = self.physics.state
        return commands.response(
            state, state.pos_w[:, 2] - self.physics.ground.mean(axis=1) - go2.NOMINAL_HEIGHT
        )

    def observe(self) -> tuple[Array, Array]:
        """Move the commands on, and return what the actor sees and what the critic sees besides."""
        physics, domain, reach = self.physics, self.physics.domain, self.stage.randomisation
        self._schedule.advance(0.4 + 0.6 * reach)
        self._arm.advance(reach)
        self._command = np.repeat(self._schedule.command, GROUP_SIZE, axis=0)
        self._standing = np.repeat(self._schedule.standing, GROUP_SIZE)
        exact = [getattr(physics.state, name) for name in RobotState.__dataclass_fields__]
        noisy = RobotState(
            *(
                value + (np.sqrt(12) * noise) * (self._rng.random(value.shape, np.float32) - 0.5)
                for value, noise in zip(exact, _NOISE, strict=True)
            )
        )
        scalars = [domain.added_mass, domain.payload, domain.friction - 0.8, domain.delay - 0.01]
        privileged = _PRIVILEGED.pack(
            self._observer.mirrored,
            clearance=physics.clearance,
            ground=physics.ground - physics.ground.mean(axis=1, keepdims=True),
            error=self._response() - self._observer.reference,
            com_shift=domain.com_shift,
            scalars=np.column_stack([*scalars, self.shaping.recovery, self._randomised]),
        )
        return self._observer.observe(noisy, self._command, self._standing), privileged

    def step(self, output: Array) -> Transition:
        """Apply the actor's answer to the last observation. Fallen and finished simulations restart."""
        physics, observer = self.physics, self._observer
        self._disturb()
        leg_pos = observer.act(output, self._command, self._standing)
        self._actions = np.stack([*self._actions[1:], observer.last_action])
        feet_before = physics.feet_w
        physics.step(np.c_[leg_pos, self._arm.pos], np.c_[np.zeros_like(leg_pos), self._arm.vel])

        response, clearance = self._response(), rewards.body_clearance(physics)
        shaping = self.shaping.score(
            response, observer.reference, observer.reference_rate, self._command, observer.phase, self._standing
        )
        swing = gait.swing(observer.phase, self._standing)
        reward, terms = rewards.reward(
            response - self._command,
            shaping,
            rewards.gait_penalties(physics, swing, (physics.feet_w - feet_before) / POLICY_PERIOD, clearance),
            rewards.effort_penalties(physics, self._actions, observer.reference_rate),
            self.stage,
        )
        upright = (clearance[:, :2].min(axis=1) > 0) & (physics.state.up_b[:, 2] > 0.6)
        fell = ~(upright & (response[:, commands.HEIGHT] > 0.13 - go2.NOMINAL_HEIGHT))
        errors = np.abs(response - observer.reference).T
        terms |= {f"error_{name}": error for name, error in zip(commands.CHANNELS, errors, strict=True)}

        self._age = (self._age + 1) % _EPISODE_STEPS
        timed_out = (self._age == 0) & ~fell
        if (ended := np.flatnonzero(fell | timed_out)).size:
            self._reset(ended)
        return Transition(np.where(fell, -rewards.FALL_PENALTY, reward), fell, timed_out, terms)

    def _disturb(self) -> None:
        if self._steps % _REDRAW_STEPS == 0:
            self.physics.randomise(self._randomised * self.stage.randomisation)
        self._steps += 1
        due = self._rng.random(len(self._randomised)) < POLICY_PERIOD / _PUSH_INTERVAL
        pushed = np.flatnonzero(due & self._randomised)
        twist = self._rng.uniform(-1, 1, (len(pushed), 6)) * _PUSH_TWIST
        self.physics.push(pushed, self.stage.disturbance * twist)
        self.shaping.disturb(pushed)
