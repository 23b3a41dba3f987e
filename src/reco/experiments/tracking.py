"""One scored run in simulation: the same for the benchmark and for a user's file."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reco.baselines.spec import BASELINES, BaselineSpec
from reco.errors import RecoError, require_choice
from reco.experiments.scoring import score, tracking_errors
from reco.identification.model import ResponseModel, response_path
from reco.mpc.controller import RecoController
from reco.mpc.options import PLUS_OPTIONS, Options
from reco.mpc.stream import Streamed
from reco.mpc.weights import PLUS_WEIGHTS, Weights
from reco.policy.commands import CHANNELS
from reco.policy.loading import PolicySource, load_policy, policy_path
from reco.policy.protocol import WalkingPolicy
from reco.references.trajectory import Trajectory
from reco.robot import go2
from reco.robot.domain import Domain
from reco.robot.interfaces import Controller
from reco.robot.loop import LEAD_IN, LOG_PERIOD, Log, columns, run
from reco.robot.simulator import Push, SimulatedRobot
from reco.robot.terrain import Terrain
from reco.storage import digest

CONTROLLERS = {"reco": (Weights(), Options()), "reco-plus": (PLUS_WEIGHTS, PLUS_OPTIONS)}
NAMES = (*CONTROLLERS, *BASELINES)
SOURCES = (
    "robot",
    "references/trajectory.py",
    "policy",
    "identification/model.py",
    "mpc",
    "experiments/scoring.py",
    "experiments/tracking.py",
)
_PUSH_TIME, _PUSH_FORCE = 0.1, (80.0, 0.0, 0.0)
_LEAD_IN_SPEED = 0.35  # m/s


@dataclass(frozen=True)
class ControllerSpec:
    """All that it takes to build a controller, in another process too.

    With no `model`, the planner takes commands as met exactly and at once.
    """

    name: str
    policy: WalkingPolicy
    model: ResponseModel | None
    weights: Weights
    options: Options

    @classmethod
    def load(
        cls,
        name: str = "reco",
        policy: PolicySource | None = None,
        model: str | Path | ResponseModel | None = None,
    ) -> "ControllerSpec":
        """The controller `name` with the shipped policy, or another. A model is sought beside its policy."""
        require_choice("controller", name, CONTROLLERS)
        walking = load_policy(policy := "reco" if policy is None else policy)
        if model is None:
            if not isinstance(policy, str | Path):
                raise RecoError("A policy given as an object needs model=reco.identify(policy).model.")
            model = response_path(policy_path(policy))
        if not isinstance(model, ResponseModel):
            model = ResponseModel.load(Path(model))
        if model.policy != walking.digest:
            raise RecoError(
                f"The response model was fitted to policy {model.policy}, not to this one, {walking.digest}. "
                "Fit one with `reco identify POLICY`."
            )
        return cls(name, walking, model, *CONTROLLERS[name])

    @property
    def fitted(self) -> ResponseModel:
        assert self.model is not None
        return self.model

    def streamed(self) -> "ControllerSpec":
        """The same controller for a reference that is not known in advance."""
        return replace(self, options=replace(self.options, route=False))

    def build(self) -> RecoController:
        return RecoController(self.policy, self.model, self.weights, self.options)

    def digests(self) -> dict[str, str]:
        model = digest(self.model.coefficients().tobytes()) if self.model else "none"
        return {"policy": self.policy.digest, "response_model": model}


Spec = ControllerSpec | BaselineSpec


def load_controller(
    name: str, policy: PolicySource | None = None, model: str | Path | ResponseModel | None = None
) -> Spec:
    """Any controller by name, with its shipped policy or another."""
    require_choice("controller", name, NAMES)
    if name in CONTROLLERS:
        return ControllerSpec.load(name, policy, model)
    if model is not None:
        raise RecoError(f"{name} plans through no response model, so it takes none.")
    return BaselineSpec.load(name, policy)


@dataclass(frozen=True)
class Run:
    """`reference` is as anchored; `errors` has a row for each scored sample of `log`."""

    reference: Trajectory
    terrain: Terrain
    log: Log
    errors: pd.DataFrame
    scores: dict[str, Any]

    def trace(self) -> pd.DataFrame:
        """What a run's figure shows, as one table."""
        samples = self.log.scored.reset_index(drop=True)
        trace = samples[[*columns("tool"), *columns("base", "xy"), *columns("command", CHANNELS)]].copy()
        height = samples["base_z"] - samples["ground_height"] - go2.NOMINAL_HEIGHT
        response = samples[columns("base", CHANNELS[:3])], height, samples["base_pitch"]
        trace[columns("response", CHANNELS)] = np.column_stack(response)
        trace[columns("target")] = self.reference.at(samples["time"].to_numpy()).pos
        return self.errors.join(trace)


def lead_in_for(reference: Trajectory, terrain: Terrain) -> float:
    """The benchmark's lead-in, lengthened for a reference that starts far from the tool."""
    distance = np.linalg.norm(reference.pos[0] - SimulatedRobot(terrain).measure().tool_pos_w)
    return max(LEAD_IN, LOG_PERIOD * float(np.ceil(distance / _LEAD_IN_SPEED / LOG_PERIOD)))


def simulate(
    spec: Spec,
    reference: Trajectory,
    terrain: Terrain,
    push: bool | Sequence[float] = False,
    lead_in: float = LEAD_IN,
    on_sample: Callable[[], object] = lambda: None,
    jitter: float = 0.0,
    stream: bool = False,
    domain: Domain | None = None,
) -> Run:
    """Follow a placed `reference` and score the result. Progress ignores its wiggles below `jitter` m.

    `push` is True for the benchmark's, or a force in N. With `stream`, the controller sees one second ahead.
    """
    force = _PUSH_FORCE if push is True else push
    robot = SimulatedRobot(terrain, domain, Push(lead_in + _PUSH_TIME, tuple(force)) if force else None)
    controller: Controller = Streamed(spec.streamed().build()) if stream else spec.build()
    started = time.perf_counter()
    log = run(robot, controller, reference, lead_in, on_sample)
    speed = len(log.samples) * LOG_PERIOD / (time.perf_counter() - started)
    errors = tracking_errors(log, reference, jitter)
    scores = {"reference": reference.name, "controller": spec.name, **score(log, errors)}
    return Run(
        reference, terrain, log, errors, scores | {"duration_s": reference.duration, "real_time_factor": speed}
    )
