"""What every training task shares: physics, randomisation, pushes, sensor noise and episodes."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from reco.arrays import Array
from reco.policy.commands import POLICY_PERIOD
from reco.policy.network import Network
from reco.robot.description import Arm
from reco.robot.interfaces import RobotState
from reco.robot.x5 import X5
from reco.training import rewards
from reco.training.physics import Physics
from reco.training.recipe import GROUP_SIZE, Recipe, Stage

_REDRAW_STEPS = 400  # between new domains
_PUSH_INTERVAL = 5.0  # s, on average
_PUSH_TWIST = np.array([0.7, 0.7, 0.1, 0.6, 0.6, 0.6])
_MAX_RELIEF = 1.4  # times the benchmark's terrain
# Standard deviations, in the order of RobotState's fields.
_NOISE = (0.0, 0.003, 0.02, 0.05, 0.004, 0.3, 0.2)


@dataclass(frozen=True)
class Agent:
    """One network to train. It starts learning once the share `start` of the budget is spent."""

    actions: int = 12
    discount: float = 0.98
    noise: float = 0.5
    start: float = 0.0
    hidden: tuple[int, ...] | None = None  # the recipe's, if None


@dataclass(frozen=True)
class Transition:
    reward: Array  # (count,), or a row for each agent
    fell: Array
    timed_out: Array
    terms: dict[str, Array]


class Environment(ABC):
    """Simulations come in groups, whose first member keeps the nominal dynamics and is never pushed."""

    POLICY: ClassVar[type[Network]]
    AGENTS: ClassVar[tuple[Agent, ...]] = (Agent(),)
    ARM: ClassVar[Arm] = X5
    EPISODE_STEPS: ClassVar[int] = 1000

    def __init__(self, recipe: Recipe, threads: int, rng: np.random.Generator, progress: float = 0.0) -> None:
        self._count = count = recipe.simulations
        self._rng, self._steps, self._randomised = rng, 0, np.arange(count) % GROUP_SIZE != 0
        self.stage = Stage.at(progress, recipe.shaping)
        self.physics = Physics(count, threads, rng, self.ARM)
        self.physics.reset(np.arange(count), np.tile(self.ARM.home, (count, 1)), np.zeros(count))
        self._actions = np.zeros((3, count, 12))  # the legs' last three
        self._prepare()
        self._age = np.repeat(rng.integers(self.EPISODE_STEPS, size=count // GROUP_SIZE), GROUP_SIZE)
        self._reset(np.arange(count))

    @abstractmethod
    def _prepare(self) -> None:
        """Build the task's own parts."""

    @abstractmethod
    def observe(self) -> tuple[Array, ...]:
        """Move the commands on. For each agent in turn: what its actor sees, then its critic's extras."""

    @abstractmethod
    def _act(self, *outputs: Array) -> tuple[Array, dict[str, Array]]:
        """Call `_move` with the joint targets that the outputs mean. Returns the reward and its terms."""

    @abstractmethod
    def _restart(self, which: Array) -> None:
        """Forget the past of the simulations `which`, which have just been stood up anew."""

    def _arm_angles(self) -> Array:
        """Where each arm should start if its simulation restarted now."""
        return np.tile(self.ARM.home, (self._count, 1))

    def learned(self) -> dict[str, Array]:
        """Arrays that the task learns as it goes. A checkpoint stores them and fills them in again."""
        return {}

    def step(self, *outputs: Array) -> Transition:
        """Apply the actors' answers to the last observation. Fallen and finished simulations restart."""
        self._disturb()
        reward, terms = self._act(*outputs)
        upright = (self._clearance[:, :2].min(axis=1) > 0) & (self.physics.state.up_b[:, 2] > 0.6)
        fell = ~(upright & (self._height > 0.13))
        self._age = (self._age + 1) % self.EPISODE_STEPS
        timed_out = (self._age == 0) & ~fell
        if (ended := np.flatnonzero(fell | timed_out)).size:
            self._reset(ended)
        return Transition(np.where(fell, -rewards.FALL_PENALTY, reward), fell, timed_out, terms)

    def _move(self, joint_pos: Array, leg_action: Array, arm_vel: Array | float = 0.0) -> None:
        physics, joint_vel = self.physics, np.zeros_like(joint_pos)
        self._actions, feet_before = np.stack([*self._actions[1:], leg_action]), physics.feet_w
        joint_vel[:, 12:] = arm_vel
        physics.step(joint_pos, joint_vel)
        self._foot_vel_w = (physics.feet_w - feet_before) / POLICY_PERIOD
        self._clearance = rewards.body_clearance(physics)

    @property
    def _height(self) -> Array:
        return self.physics.state.pos_w[:, 2] - self.physics.ground.mean(axis=1)

    def _noisy_state(self) -> RobotState:
        exact = [getattr(self.physics.state, name) for name in RobotState.__dataclass_fields__]
        return RobotState(
            *(
                value + (np.sqrt(12) * noise) * (self._rng.random(value.shape, np.float32) - 0.5)
                for value, noise in zip(exact, _NOISE, strict=True)
            )
        )

    def _hidden(self, last_scalar: Array) -> dict[str, Array]:
        """The ground and the domain, for a critic."""
        physics, domain = self.physics, self.physics.domain
        scalars = [domain.added_mass, domain.payload, domain.friction - 0.8, domain.delay - 0.01]
        return {
            "clearance": physics.clearance,
            "ground": physics.ground - physics.ground.mean(axis=1, keepdims=True),
            "com_shift": domain.com_shift,
            "scalars": np.column_stack([*scalars, last_scalar, self._randomised]),
        }

    def _reset(self, which: Array) -> None:
        relief = self._rng.uniform(-_MAX_RELIEF, _MAX_RELIEF, len(which))
        spread = self._randomised[which] * self.stage.randomisation
        self.physics.reset(which, self._arm_angles()[which], relief * spread)
        self._actions[:, which] = 0.0
        self._restart(which)

    def _disturb(self) -> None:
        if self._steps % _REDRAW_STEPS == 0:
            self.physics.randomise(self._randomised * self.stage.randomisation)
        self._steps += 1
        due = self._rng.random(self._count) < POLICY_PERIOD / _PUSH_INTERVAL
        self._pushed = np.flatnonzero(due & self._randomised)
        twist = self._rng.uniform(-1, 1, (len(self._pushed), 6)) * _PUSH_TWIST
        self.physics.push(self._pushed, self.stage.disturbance * twist)
