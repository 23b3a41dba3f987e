"""Identification runs across randomised domains, the fit, and its error on runs held out from it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from reco.errors import RecoError, require_count
from reco.experiments.jobs import run_jobs
from reco.identification.excitation import KINDS, Playback, command_signal
from reco.identification.fit import HORIZON_STEPS, STATE_COLUMNS, Forecasts, fit
from reco.identification.model import RESPONSE_STATES, RESPONSES, ResponseModel
from reco.policy import gait
from reco.policy.commands import CHANNELS
from reco.policy.network import Policy
from reco.references.trajectory import Trajectory
from reco.robot.domain import Domain
from reco.robot.loop import LOG_PERIOD, RUN_OUT, columns, run
from reco.robot.simulator import SimulatedRobot
from reco.robot.terrain import Terrain

SOURCES = ("robot", "references/trajectory.py", "policy", "identification", "experiments/identification.py")
RUNS = {"quick": 9, "full": 54}  # fitted; a third as many more are held out
DURATION = 20.0
_COMMAND_COLUMNS = columns("command", CHANNELS)


def excitation_run(policy: Policy, seed: int, index: int) -> dict[str, Any]:
    """One run on flat ground in its own domain. The arm moves in every other run."""
    rng = np.random.default_rng([seed, index])
    robot = SimulatedRobot(Terrain.flat(), Domain.sample(rng, rng.random()))
    signal = command_signal(KINDS[index % len(KINDS)], DURATION, rng)
    controller = Playback(policy, signal, index % 2 * rng.uniform(-0.5, 0.5, 6), rng.uniform(0.1, 0.5, 6))
    # Playback follows no tool reference; this one only sets the run's length.
    clock = Trajectory(np.array([0.0, DURATION - RUN_OUT]), np.zeros((2, 3)), np.eye(4)[[3, 3]])
    log = run(robot, controller, clock)
    return {
        "fell": log.fell,
        "samples": log.scored[["time", *STATE_COLUMNS, *_COMMAND_COLUMNS]].to_dict("list"),
    }


@dataclass(frozen=True)
class Identification:
    """`errors`: held-out RMSE by horizon, with the fitted model and with commands taken as met at once.

    `example`: one held-out run, with forecasts that restart from the measurement every second.
    """

    model: ResponseModel
    errors: pd.DataFrame
    example: pd.DataFrame

    def _repr_html_(self) -> str:
        return self.model._repr_html_()


def _held_out_errors(model: ResponseModel, forecasts: Forecasts) -> pd.DataFrame:
    commanded = np.pad(forecasts.commands, ((0, 0), (0, 0), (0, 1))) + model.height * np.eye(6)[3]
    errors = {
        "identified": forecasts.errors(model),
        "instant": commanded - forecasts.actual[..., RESPONSE_STATES],
    }
    horizon = LOG_PERIOD * np.arange(1, HORIZON_STEPS + 1)
    return pd.concat(
        pd.DataFrame(np.sqrt(np.mean(error**2, axis=1)), columns=RESPONSES).assign(
            model=name, horizon_s=horizon
        )
        for name, error in errors.items()
    )


def _example(model: ResponseModel, samples: pd.DataFrame) -> pd.DataFrame:
    forecasts = Forecasts.cut([samples], stride=HORIZON_STEPS)
    predicted = model.predict(forecasts.start, forecasts.commands, LOG_PERIOD)
    parts = {"actual": forecasts.actual, "predicted": predicted}
    level = model.height * np.eye(6)[3]
    table = np.concatenate(
        [*(states[..., RESPONSE_STATES] - level for states in parts.values()), forecasts.commands], 2
    )
    names = [*(name for part in parts for name in columns(part, RESPONSES)), *_COMMAND_COLUMNS]
    frame = pd.DataFrame(np.concatenate(table.swapaxes(0, 1)), columns=names)
    return frame.assign(time=LOG_PERIOD * (1 + frame.index))


def identify_policy(
    policy: Policy, runs: int = RUNS["full"], seed: int = 0, workers: int = 0
) -> Identification:
    require_count("runs", runs, least=len(KINDS))
    require_count("seed", seed)
    jobs = [{"policy": policy, "seed": seed, "index": index} for index in range(runs + runs // 3)]
    results = run_jobs(excitation_run, jobs, SOURCES, workers)
    falls = sum(result["fell"] for result in results)
    fitted, held_out = (
        [pd.DataFrame(result["samples"]) for result in part if not result["fell"]]
        for part in (results[:runs], results[runs:])
    )
    if falls > len(results) / 4 or not held_out:
        raise RecoError(
            f"The policy fell in {falls} of {len(results)} identification runs. Train it for longer."
        )
    facts = {"runs": len(fitted), "held_out_runs": len(held_out), "falls": falls, "seed": seed}
    model = replace(fit(Forecasts.cut(fitted), gait.FREQUENCY), policy=policy.digest, fit=facts)
    return Identification(model, _held_out_errors(model, Forecasts.cut(held_out)), _example(model, held_out[0]))
