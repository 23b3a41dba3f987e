"""The TOML file that declares what an ONNX policy sees and what its outputs mean (docs/policies.md)."""

import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from reco.arrays import Array
from reco.errors import RecoError, require_choice, require_count, require_number, require_numbers
from reco.policy import gait
from reco.policy.commands import CHANNELS
from reco.policy.protocol import Interface
from reco.robot.interfaces import HOME, JOINT_NAMES, LEG_JOINTS, RobotState

FORMAT_VERSION = 1
_MAX_HISTORY = 1000
_REQUIRED = (
    "format",
    "joints",
    "default_angles",
    "action_scale",
    "kp",
    "kd",
    "period",
    "commands",
    "observation",
)
_OPTIONAL = ("gait_hz", "history", "newest_first", "clip_observation", "clip_action")
# Each term's own keys, besides `term`, `scale` and `history`.
_TERMS = {
    "linear_velocity": (),
    "angular_velocity": (),
    "gravity": (),
    "roll_pitch": (),
    "height": (),
    "commands": ("channels",),
    "joint_positions": ("joints", "default_angles"),
    "joint_velocities": ("joints",),
    "last_action": (),
    "clock": ("offsets",),
    "constant": ("values",),
}


class Moment(NamedTuple):
    state: RobotState
    command: Array
    phase: float
    last_action: Array


@dataclass(frozen=True)
class Term:
    name: str
    read: Callable[[Moment], Array]
    scale: Array
    history: int


def _check_keys(table: Any, required: tuple[str, ...], optional: tuple[str, ...]) -> None:
    for key in table:
        require_choice("A key", key, (*required, *optional))
    if missing := [key for key in required if key not in table]:
        raise RecoError(f"{', '.join(missing)} must be given.")


def _indices(label: str, names: Any, known: tuple[str, ...]) -> list[int]:
    if not isinstance(names, list) or not names:
        raise RecoError(f"{label} is {names!r}, but must be a list of names.")
    for name in names:
        require_choice(f"One of {label}", name, known)
    return [known.index(name) for name in names]


def _history(table: dict[str, Any]) -> int:
    require_count("history", frames := table.get("history", 1), least=1)
    if frames > _MAX_HISTORY:
        raise RecoError(f"history is {frames}; the limit is {_MAX_HISTORY}.")
    return frames


class Layout:
    """`joints` indexes `JOINT_NAMES` in the order of the network's actions, as do the other arrays."""

    def __init__(self, text: str) -> None:
        try:
            table = tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            raise RecoError(f"not TOML ({error}).") from error
        if table.get("format", FORMAT_VERSION) != FORMAT_VERSION:
            raise RecoError(f"format {table['format']!r} is unknown here. Update reco.")
        _check_keys(table, _REQUIRED, _OPTIONAL)
        self.joints = _indices("joints", table["joints"], JOINT_NAMES[LEG_JOINTS])
        if sorted(self.joints) != list(range(12)):
            raise RecoError("joints must name each of the 12 leg joints once, in the order of the actions.")
        self.default_angles, self.action_scale, kp, kd = (
            require_numbers(key, table[key], 12, broadcast=True)
            for key in ("default_angles", "action_scale", "kp", "kd")
        )
        ours = np.argsort(self.joints)
        self.interface = Interface(
            table["commands"], kp[ours], kd[ours], table["period"], table.get("gait_hz", 0)
        )
        self.history, self.newest_first = _history(table), table.get("newest_first", False)
        if not isinstance(self.newest_first, bool):
            raise RecoError("newest_first must be true or false.")
        self.clip_observation, self.clip_action = (
            require_number(key, table.get(key, 100.0), positive=True)
            for key in ("clip_observation", "clip_action")
        )
        entries = table["observation"]
        if not (entries and isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries)):
            raise RecoError('observation must be a list of tables, such as { term = "gravity" }.')
        self.terms = [self._term(entry) for entry in entries]

    def _term(self, entry: dict[str, Any]) -> Term:
        require_choice("term", name := entry.get("term", ""), _TERMS)
        _check_keys(entry, ("term",), ("scale", "history", *_TERMS[name]))
        read, size = self._reader(name, entry)
        scale = require_numbers(f"The scale of {name}", entry.get("scale", 1.0), size, broadcast=True)
        return Term(name, read, scale, _history(entry))

    def _reader(self, name: str, entry: dict[str, Any]) -> tuple[Callable[[Moment], Array], int]:
        joints = _indices("joints", entry["joints"], JOINT_NAMES) if "joints" in entry else self.joints
        match name:
            case "linear_velocity":
                return lambda now: _velocity_b(now.state), 3
            case "angular_velocity":
                return lambda now: now.state.ang_vel_b, 3
            case "gravity":
                return lambda now: -now.state.up_b, 3
            case "roll_pitch":
                return lambda now: now.state.yaw_pitch_roll[:0:-1], 2
            case "height":
                return lambda now: np.atleast_1d(gait.height_above_feet(now.state.sole_depths)), 1
            case "commands":
                obeyed = list(self.interface.commands)
                channels = _indices("channels", entry.get("channels", obeyed), CHANNELS)
                return lambda now: now.command[channels], len(channels)
            case "joint_positions":
                rest = HOME.copy()
                rest[self.joints] = self.default_angles
                zero = entry.get("default_angles", rest[joints])
                zero = require_numbers("default_angles", zero, len(joints), broadcast=True)
                return lambda now: now.state.joint_pos[joints] - zero, len(joints)
            case "joint_velocities":
                return lambda now: now.state.joint_vel[joints], len(joints)
            case "last_action":
                return lambda now: now.last_action, 12
            case "clock":
                if not self.interface.gait_hz:
                    raise RecoError("the clock term needs gait_hz.")
                offsets = 2 * np.pi * require_numbers("offsets", entry.get("offsets", [0.0, 0.25]))
                return lambda now: np.sin(now.phase + offsets), len(offsets)
            case _:
                values = require_numbers("values", entry.get("values"))
                return lambda now: values, len(values)

    @property
    def size(self) -> int:
        return self.history * sum(term.history * len(term.scale) for term in self.terms)

    def __str__(self) -> str:
        parts = " + ".join(f"{term.name} {term.history * len(term.scale)}" for term in self.terms)
        return parts if self.history == 1 else f"{self.history} x ({parts})"


def _velocity_b(state: RobotState) -> Array:
    return Rotation.from_quat(state.quat_wxyz, scalar_first=True).apply(state.lin_vel_w, inverse=True)
