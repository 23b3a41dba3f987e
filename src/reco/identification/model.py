"""How the policy and robot together answer commands (Eq. 6 to 8), and the file that stores it.

The equations take sequences of NumPy arrays or of CasADi symbols, so that one text serves fitting,
prediction and the MPC.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reco.arrays import Array
from reco.errors import RecoError
from reco.policy.commands import CHANNELS
from reco.policy.protocol import Interface
from reco.robot import go2
from reco.storage import atomic_path

FORMAT_VERSION = 1
# The trunk's origin in the world, ZYX angles, heading-frame velocity, body yaw rate, gait phase.
STATES = ("x", "y", "z", "yaw", "pitch", "roll", "vx", "vy", "yaw_rate", "phase")
X, Y, Z, YAW, PITCH, ROLL, VX, VY, YAW_RATE, PHASE = range(len(STATES))
STATE_COLUMNS = [*(f"base_{name}" for name in STATES[:-1]), "phase"]  # in a log
RESPONSES = (*CHANNELS, "roll")
RESPONSE_STATES = [VX, VY, YAW_RATE, Z, PITCH, ROLL]
SHAPES = {"gain": (5,), "tau": (6,), "height": (), "a0": (3, 2), "a1": (3, 2), "beta": (3, 2)}
_SPEED_EPSILON = 1e-3  # (m/s)^2; keeps the speed differentiable at rest


def base_rates(state: Sequence[Any], command: Sequence[Any], coefficients: Any, math: Any = np) -> list[Any]:
    """The time derivative of `STATES`, with z measured from the ground. `math` is numpy or casadi."""
    _, _, z, yaw, pitch, roll, vx, vy, yaw_rate, phase = state
    c = coefficients
    gain, inverse_tau, height, phase_rate, waves = c[0:5], c[5:11], c[11], c[12], c[13:37]
    ax, ay, yaw_acceleration = (
        (gain[i] * command[i] - velocity) * inverse_tau[i] for i, velocity in enumerate((vx, vy, yaw_rate))
    )
    speed = math.sqrt(vx * vx + vy * vy + _SPEED_EPSILON)
    speed_rate = (vx * ax + vy * ay) / speed
    sin, cos = math.sin(phase), math.cos(phase)
    harmonics = (sin, cos), (2 * sin * cos, cos * cos - sin * sin)

    posture_rates = []
    targets = height + gain[3] * command[3], gain[4] * command[4], 0.0
    for j, (value, target) in enumerate(zip((z, pitch, roll), targets, strict=True)):
        delta = delta_rate = 0.0
        for n, (sin_n, cos_n) in enumerate(harmonics):
            a0, a1, sin_beta, cos_beta = (waves[6 * part + 2 * j + n] for part in range(4))
            wave, slope = sin_n * cos_beta + cos_n * sin_beta, cos_n * cos_beta - sin_n * sin_beta
            amplitude = a0 + a1 * speed
            delta = delta + amplitude * wave
            delta_rate = delta_rate + a1 * speed_rate * wave + amplitude * ((n + 1) * phase_rate * slope)
        posture_rates.append((target - (value - delta)) * inverse_tau[3 + j] + delta_rate)

    sin_yaw, cos_yaw = math.sin(yaw), math.cos(yaw)
    return [
        cos_yaw * vx - sin_yaw * vy,
        sin_yaw * vx + cos_yaw * vy,
        posture_rates[0],
        (yaw_rate + math.sin(roll) * posture_rates[1]) / (math.cos(pitch) * math.cos(roll)),
        *posture_rates[1:],
        ax,
        ay,
        yaw_acceleration,
        phase_rate + 0 * phase,
    ]


def rk2(rates: Callable[[Any], Any], state: Any, dt: float) -> Any:
    """One step of the midpoint rule."""
    return state + dt * rates(state + 0.5 * dt * rates(state))


def response_path(policy_file: Path) -> Path:
    """Where a policy's response model is kept: beside it."""
    return policy_file.with_suffix(".response.json")


@dataclass(frozen=True)
class ResponseModel:
    """`gain` and `tau` (s) follow `RESPONSES`; `height` (m) is the trunk's at a zero height command.

    `a0`, `a1` and `beta` have a row for each of height, pitch and roll, and a column for each harmonic.
    `policy` is the digest of the policy that was identified.
    """

    gain: Array
    tau: Array
    height: Array
    a0: Array
    a1: Array
    beta: Array
    gait_hz: float
    policy: str = ""
    fit: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def inert(cls, interface: Interface) -> "ResponseModel":
        """What is known without identification: exact gains, and no dynamics that move the response."""
        gain, tau, flat = interface.obeys.astype(float), np.full(6, np.inf), np.zeros(SHAPES["a0"])
        return cls(gain, tau, np.array(go2.NOMINAL_HEIGHT), flat, flat, flat, interface.gait_hz)

    def coefficients(self) -> Array:
        """The parameters as `base_rates` takes them."""
        waves = np.ravel([self.a0, self.a1, np.sin(self.beta), np.cos(self.beta)])
        return np.r_[self.gain, 1 / self.tau, self.height, 2 * np.pi * self.gait_hz, waves]

    def predict(self, start: Array, commands: Array, dt: float) -> Array:
        """Open-loop states (steps, ..., 10) from `start` (..., 10) under `commands` (steps, ..., 5)."""
        coefficients, state, states = self.coefficients(), np.ascontiguousarray(start.T), []
        for command in commands:
            state = rk2(lambda at, held=command.T: np.array(base_rates(at, held, coefficients)), state, dt)  # type: ignore[misc]
            states.append(state.T)
        return np.array(states)

    def table(self) -> pd.DataFrame:
        """One row of parameters for each response. Terms that the policy lacks are left out."""
        table = pd.DataFrame(
            {"gain": [*np.where(self.gain == 0, np.nan, self.gain), np.nan], "tau_s": self.tau},
            index=pd.Index(RESPONSES, name="response"),
        )
        for name in ("a0", "a1", "beta") if self.gait_hz else ():
            table.loc[list(RESPONSES[3:]), [f"{name}_1", f"{name}_2"]] = getattr(self, name)
        return table

    def _repr_html_(self) -> str:
        return self.table().to_html(na_rep="", float_format="{:.4f}".format)

    def to_json(self) -> str:
        contents = {"format": FORMAT_VERSION, **vars(self)}
        return json.dumps(contents, indent=1, default=lambda array: array.tolist()) + "\n"

    def save(self, path: Path) -> None:
        with atomic_path(path) as scratch:
            scratch.write_text(self.to_json(), "utf-8")

    @classmethod
    def load(cls, path: Path) -> "ResponseModel":
        remedy = "Fit one with `reco identify POLICY`."
        if not path.is_file():
            raise RecoError(f"{path}: no such response model. {remedy}")
        try:
            contents = json.loads(path.read_bytes())
            if contents["format"] != FORMAT_VERSION:
                raise RecoError(f"{path}: format {contents['format']} is unknown here. Update reco.")
            arrays = {name: np.array(contents[name], float).reshape(shape) for name, shape in SHAPES.items()}
            model = cls(
                **arrays, gait_hz=float(contents["gait_hz"]), policy=contents["policy"], fit=contents["fit"]
            )
            if not ((model.tau > 0).all() and np.isfinite(model.coefficients()).all()):
                raise ValueError("parameters must be finite, and time constants positive")
        except (ValueError, KeyError, TypeError) as error:
            raise RecoError(f"{path}: damaged response model ({error}). {remedy}") from error
        return model
