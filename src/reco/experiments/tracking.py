"""One scored run in simulation: the same for the benchmark and for a user's file."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reco.errors import require_choice
from reco.experiments.scoring import score, tracking_errors
from reco.identification.model import ResponseModel, response_path
from reco.mpc.controller import RecoController
from reco.mpc.weights import Weights
from reco.policy.commands import CHANNELS
from reco.policy.network import Policy, policy_path
from reco.references.trajectory import Trajectory
from reco.robot.interfaces import Controller
from reco.robot.loop import LEAD_IN, LOG_PERIOD, Log, columns, run
from reco.robot.simulator import Push, SimulatedRobot
from reco.robot.terrain import Terrain
from reco.storage import digest

CONTROLLERS = ("reco",)
SOURCES = (
    "robot",
    "references/trajectory.py",
    "policy",
    "identification/model.py",
    "mpc",
    "experiments/scoring.py",
    "experiments/tracking.py",
)
_PUSH_TIME = 0.1
_LEAD_IN_SPEED = 0.35  # m/s


@dataclass(frozen=True)
class ControllerSpec:
    """All that it takes to build a controller, in another process too."""

    name: str
    policy: Policy
    model: ResponseModel
    weights: Weights

    @classmethod
    def load(cls, name: str = "reco", policy: str | Path | None = None) -> "ControllerSpec":
        """The controller `name` with its shipped policy, or with another that has been identified."""
        require_choice("controller", name, CONTROLLERS)
        path = policy_path(policy or name)
        network = Policy.load(path)
        return cls(name, network, ResponseModel.load(response_path(path), network), Weights())

    def build(self) -> Controller:
        return RecoController(self.policy, self.model, self.weights)

    def digests(self) -> dict[str, str]:
        return {"policy": self.policy.digest, "response_model": digest(self.model.coefficients().tobytes())}


@dataclass(frozen=True)
class Run:
    """`reference` is as anchored; `errors` has a row for each scored sample of `log`."""

    reference: Trajectory
    log: Log
    errors: pd.DataFrame
    scores: dict[str, Any]

    def trace(self) -> pd.DataFrame:
        """What a run's figure shows, as one table."""
        samples = self.log.scored.reset_index(drop=True)
        trace = samples[[*columns("tool"), *columns("base", "xy"), *columns("command", CHANNELS)]].copy()
        trace[columns("target")] = self.reference.at(samples["time"].to_numpy()).pos
        return self.errors.join(trace)


def anchor(reference: Trajectory, terrain: Terrain, offset: tuple[float, ...] = (0.0, 0.0, 0.0)) -> Trajectory:
    """`reference`, started at the tool of a robot that stands on `terrain`, then moved by `offset`."""
    start = SimulatedRobot(terrain).measure()
    anchored = reference.anchored(start.tool_pos_w, start.tool_quat_xyzw)
    return replace(anchored, pos=anchored.pos + offset)


def lead_in_for(reference: Trajectory, terrain: Terrain) -> float:
    """The benchmark's lead-in, lengthened for a reference that starts far from the tool."""
    distance = np.linalg.norm(reference.pos[0] - SimulatedRobot(terrain).measure().tool_pos_w)
    return max(LEAD_IN, LOG_PERIOD * float(np.ceil(distance / _LEAD_IN_SPEED / LOG_PERIOD)))


def simulate(
    spec: ControllerSpec,
    reference: Trajectory,
    terrain: Terrain,
    push: bool = False,
    lead_in: float = LEAD_IN,
    on_sample: Callable[[], object] = lambda: None,
) -> Run:
    """Follow an anchored `reference` and score the result."""
    robot = SimulatedRobot(terrain, push=Push(lead_in + _PUSH_TIME) if push else None)
    controller = spec.build()
    started = time.perf_counter()
    log = run(robot, controller, reference, lead_in, on_sample)
    speed = len(log.samples) * LOG_PERIOD / (time.perf_counter() - started)
    errors = tracking_errors(log, reference)
    scores = {"reference": reference.name, "controller": spec.name, **score(log, errors)}
    return Run(reference, log, errors, scores | {"duration_s": reference.duration, "real_time_factor": speed})
