"""What a walking policy must offer to be identified and planned through (docs/policies.md)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, runtime_checkable

import numpy as np

from reco.arrays import Array
from reco.errors import RecoError, require_choice, require_numbers
from reco.policy.commands import CHANNELS, LOWER, UPPER
from reco.robot.interfaces import TICK, RobotState


@dataclass(frozen=True)
class Interface:
    """How a policy is driven.

    `commands` maps each channel that it obeys to its range. `kp` (N m/rad) and `kd` (N m s/rad) are the leg
    servos' gains: one number, or twelve. It acts every `period` s. `gait_hz` is 0 if it takes no gait clock,
    and `stands` says that its clock stops when it is told to stand.
    """

    commands: Mapping[str, Sequence[float]]
    kp: float | Array
    kd: float | Array
    period: float = 0.02
    gait_hz: float = 0.0
    stands: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.commands, Mapping) or not self.commands:
            raise RecoError("commands must give a range for at least one channel, such as vx = [-1, 1].")
        for channel, bounds in self.commands.items():
            require_choice("A command", channel, CHANNELS)
            low, high = require_numbers(f"The range of {channel}", bounds, 2)
            if not (low <= 0 <= high and low < high):
                raise RecoError(f"The range of {channel} is {bounds}, but must be [low, high] around 0.")
        for name, count in (("kp", 12), ("kd", 12), ("period", 1), ("gait_hz", 1)):
            if (require_numbers(name, getattr(self, name), count, broadcast=True) < 0).any():
                raise RecoError(f"{name} must not be negative.")
        if self.ticks < 1 or not np.isclose(self.ticks * TICK, self.period):
            raise RecoError(f"period is {self.period} s, but must be a multiple of {TICK} s.")

    @property
    def ticks(self) -> int:
        return round(self.period / TICK)

    @cached_property
    def obeys(self) -> Array:
        """For each of `CHANNELS`, whether the policy takes that command."""
        return np.array([channel in self.commands for channel in CHANNELS])

    @cached_property
    def bounds(self) -> Array:
        """(2, 5): the policy's ranges, as far as they lie within the planner's. Both are 0 if it has none."""
        return np.clip(np.array([self.commands.get(name, (0.0, 0.0)) for name in CHANNELS]).T, LOWER, UPPER)


class Actor(Protocol):
    def __call__(self, state: RobotState, command: Array, phase: float, standing: bool) -> Array:
        """Twelve leg joint targets in rad, in the order of `JOINT_NAMES`. `command` follows `CHANNELS`."""


@runtime_checkable
class WalkingPolicy(Protocol):
    @property
    def interface(self) -> Interface: ...

    @property
    def digest(self) -> str:
        """A name that changes whenever the behaviour does. Response models and results carry it."""

    def start(self, state: RobotState) -> Actor:
        """A function with a fresh memory, to be called once a period from `state` on."""
