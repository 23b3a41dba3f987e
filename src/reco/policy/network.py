"""A trained policy and its file: NumPy arrays and a JSON header, with no pickle."""

import json
import zipfile
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import expit

from reco.arrays import Array
from reco.errors import RecoError
from reco.policy import commands, gait, observation
from reco.policy.protocol import Actor, Interface
from reco.robot import go2
from reco.robot.interfaces import JOINT_NAMES, RobotState
from reco.storage import atomic_path, digest

FORMAT_VERSION = 1
_INTERFACE = Interface(
    dict(zip(commands.CHANNELS, zip(commands.LOWER, commands.UPPER, strict=True), strict=True)),
    observation.LEG_KP,
    observation.LEG_KD,
    commands.POLICY_PERIOD,
    gait.FREQUENCY,
    stands=True,
)


def contract(seen: observation.Layout, **others: Any) -> dict[str, Any]:
    """Everything that a policy's weights take for granted. It is stored with them and checked on loading."""
    return {
        "joint_names": list(JOINT_NAMES),
        "leg_gains": [observation.LEG_KP, observation.LEG_KD],
        "stance": go2.STANCE.tolist(),
        "action_scale": observation.ACTION_SCALE.tolist(),
        "period_s": commands.POLICY_PERIOD,
        **others,
        "observation": [list(term) for term in seen.sizes.items()],
    }


@dataclass(frozen=True)
class Network:
    """A SiLU network. `layers` holds (weight, bias) pairs; `training` its recipe, seed and sample count."""

    METHOD: ClassVar[str]
    CONTRACT: ClassVar[dict[str, Any]]

    layers: tuple[tuple[Array, Array], ...]
    training: dict[str, Any]

    def __call__(self, observed: Array) -> Array:
        values = observed
        for weight, bias in self.layers[:-1]:
            values = values @ weight.T + bias
            values *= expit(values)
        weight, bias = self.layers[-1]
        return values @ weight.T + bias

    @cached_property
    def digest(self) -> str:
        """Names these weights, in response models and results."""
        return digest(*(part.tobytes() for layer in self.layers for part in layer))

    def save(self, path: Path) -> None:
        header = {"format": FORMAT_VERSION, "method": self.METHOD, **self.CONTRACT, "layers": len(self.layers)}
        arrays: dict[str, Any] = {"header": json.dumps({**header, "training": self.training})}
        for index, (weight, bias) in enumerate(self.layers):
            arrays |= {f"weight{index}": weight, f"bias{index}": bias}
        with atomic_path(path) as scratch, scratch.open("wb") as file:
            np.savez(file, **arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
                header = json.loads(arrays["header"].item())
                if header["format"] != FORMAT_VERSION:
                    raise RecoError(f"{path}: format {header['format']} is unknown here. Update reco.")
                layers = tuple((arrays[f"weight{i}"], arrays[f"bias{i}"]) for i in range(header["layers"]))
                policy = cls(layers, header["training"])
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise RecoError(f"{path}: damaged, or not a policy file from `reco train` ({error}).") from error
        if (method := header.get("method", "reco")) != cls.METHOD:
            raise RecoError(f"{path}: trained for the controller {method}, not for {cls.METHOD}.")
        for key, expected in cls.CONTRACT.items():
            if header.get(key) != expected:
                raise RecoError(
                    f"{path}: trained with {key} = {header.get(key)}, but this robot has {expected}."
                )
        if not all(np.isfinite(part).all() for layer in layers for part in layer):
            raise RecoError(f"{path}: its weights are not finite. Train it again.")
        return policy


class Policy(Network):
    """ReCo's walking policy."""

    METHOD = "reco"
    CONTRACT = contract(
        observation.OBSERVATION,
        gait_hz=gait.FREQUENCY,
        reference_generator=[commands.BANDWIDTH.tolist(), commands.RATE_LIMIT.tolist()],
    )

    @property
    def interface(self) -> Interface:
        return _INTERFACE

    def start(self, state: RobotState) -> Actor:
        observer = observation.Observer(state)

        def act(state: RobotState, command: Array, phase: float, standing: bool) -> Array:
            observer.phase, mode = np.array(phase), np.array(float(standing))
            return observer.act(self(observer.observe(state, command, mode)), command, mode)

        return act
