"""CTCS's selections carried out in simulation (docs/bracing.md)."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from reco.arrays import Array
from reco.ctcs.bracing.controller import BracingController
from reco.ctcs.bracing.trial import APPROACH, Trial
from reco.ctcs.capability import fill_reserves
from reco.ctcs.diagnosis import largest_load
from reco.ctcs.library import configurations, library_for
from reco.ctcs.scene import Scene
from reco.ctcs.selection import select
from reco.ctcs.task import AXES, MODES, Task, paper_tasks
from reco.errors import RecoError
from reco.experiments.jobs import run_jobs
from reco.experiments.scoring import rms
from reco.robot.domain import Domain
from reco.robot.loop import columns, follow, log_columns, run
from reco.robot.simulator import SimulatedRobot
from reco.robot.terrain import Terrain

SOURCES = (
    "robot",
    "references/trajectory.py",
    "mpc/swing.py",
    "mpc/whole_body.py",
    "ctcs",
    "ctcs/bracing",
    "experiments/bracing.py",
)
LOADS = ((0.0, 25.0, -15.0), (0.0, 55.0, -15.0))  # N: towards the surface and down
SIZES = {"quick": (500, 1, 1), "full": (5000, 5, 6)}  # candidates a surface, trials, selections to ramp
_SPREAD = 0.3  # of training's randomisation, by which trials differ
_LOST = 0.03  # m from its target, at which the tool has given way
_RAMP_TIME, _RAMP_REACH = 5.0, 2.5  # s; times the predicted reserve


def trial_for(force: Sequence[float], mode: str, support: bool, candidates: int) -> tuple[Trial, bool, Array]:
    """The selection's trial, whether it is certified, and its reserves (axis, side) if so.

    If no pose bears the load, it takes the one that bears the most of it.
    """
    library, task = library_for(Scene(), candidates, 0, support), Task(force, mode)  # type: ignore[arg-type]
    candidate, reserves = select(library, task).candidate, np.zeros((len(task.phases), len(AXES), 2))
    if certified := candidate is not None:
        fill_reserves(
            library.lp[0],
            library.robot[0],
            library.realised([candidate])[0],
            task.phases,
            task.outputs,
            reserves,
        )
    elif most := largest_load(library, task):
        candidate = most[1]
    else:
        raise RecoError(f"No pose bears any part of {tuple(force)} N.")
    pose = library.realised([candidate])
    trial = Trial(
        library.scene, library.surfaces[pose["surface"][0]], configurations(pose)[0], mode, task.outputs[:6]
    )
    return trial, certified, reserves[0, :6]


def _robot(trial: Trial, seed: int, spread: float) -> SimulatedRobot:
    drawn = Domain.sample(np.random.default_rng(seed), spread, joints=19)
    floor = np.array(trial.scene.limits.ground_friction)
    domain = replace(drawn, payload=np.array(0.0), friction=floor, delay=Domain.nominal().delay)
    return SimulatedRobot(Terrain.flat(), domain, stage=trial, lead_in=APPROACH)


def trace(samples: pd.DataFrame, target: Array, force: Array) -> pd.DataFrame:
    """A trial's errors. Without a sensor at the wrist, the force is the one that the controller feels."""
    felt = samples[columns("wrist" if "wrist_x" in samples else "felt")].to_numpy()
    return pd.DataFrame(
        {
            "time": samples["time"].to_numpy(),
            "position_error_m": np.linalg.norm(samples[columns("tool")].to_numpy() - target, axis=1),
            "force_error": np.linalg.norm(felt - force, axis=1),
            "force": np.linalg.norm(felt, axis=1),
            "speed": samples["base_vel_x"].to_numpy(),
            "support_force": samples.get("support_force", pd.Series(np.nan, samples.index)).to_numpy(),
        }
    )


def score_trial(errors: pd.DataFrame, duration: float, speed: float, completed: bool) -> dict[str, Any]:
    """`held` says that it bore the load to the end, with the tool within 3 cm RMS."""
    loaded = errors[errors["time"].between(0, duration)]
    position = rms(loaded["position_error_m"])
    return {
        "held": bool(completed and position < _LOST),
        "force_rmse": rms(loaded["force_error"]),
        "position_rmse_m": position,
        "position_p95_m": loaded["position_error_m"].quantile(0.95),
        "speed_error": loaded["speed"].mean() - speed,
        "support_force": loaded["support_force"].mean(),
    }


def describe(trial: Trial, certified: bool) -> dict[str, Any]:
    surface = trial.surface.name if trial.surface else "none"
    load = dict(zip(("fx", "fy", "fz"), trial.wrench[:3].tolist(), strict=True))
    return {"mode": trial.mode, **load, "surface": surface, "certified": certified}


def bracing_trial(
    force: Sequence[float], mode: str, support: bool, candidates: int, seed: int
) -> dict[str, Any]:
    trial, certified, _ = trial_for(force, mode, support, candidates)
    log = run(_robot(trial, seed, _SPREAD), BracingController(trial), trial.reference(), APPROACH)
    time = log.samples["time"].to_numpy()
    errors = trace(log.samples, trial.scene.target + trial.tool_offset(time), trial.wrench[:3])
    scores = score_trial(errors, trial.duration, float(trial.travel(0.0)[1][0]), not log.fell)
    return {
        "row": describe(trial, certified) | {"trial": seed, "fell": log.fell} | scores,
        "trace": errors.to_dict("list"),
    }


def load_ramp(force: Sequence[float], candidates: int, axis: int, side: int) -> dict[str, Any]:
    """Add to a sticking selection's load along one axis, in the nominal model, until the tool gives way."""
    trial, certified, reserves = trial_for(force, "sticking", True, candidates)
    reserve = float(reserves[axis, side])
    rate = _RAMP_REACH * max(reserve, 4.0) / _RAMP_TIME
    trial = replace(trial, growth=(1 - 2 * side) * rate * np.eye(6)[axis], duration=_RAMP_TIME)
    tool, borne = [log_columns(19).index(name) for name in columns("tool")], 0.0
    for row, _ in follow(_robot(trial, 0, 0.0), BracingController(trial), trial.reference(), APPROACH):
        if row[0] > _RAMP_TIME or (row[0] >= 0 and np.linalg.norm(row[tool] - trial.scene.target) > _LOST):
            break
        borne = max(row[0], 0.0) * rate
    direction = {"axis": f"{'+-'[side]}{AXES[axis]}", "predicted": reserve, "borne": borne}
    return describe(trial, certified) | direction | {"gave_way": bool(row[0] <= _RAMP_TIME)}


def trials(
    loads: Sequence[Sequence[float]], candidates: int, count: int, workers: int = 0
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each trial, with and without support; and the traces of each mode's first braced trial."""
    cases = list(product(loads, MODES, (True, False), range(count)))
    jobs = [{"force": f, "mode": m, "support": s, "candidates": candidates, "seed": k} for f, m, s, k in cases]
    results = run_jobs(bracing_trial, jobs, SOURCES, workers)
    traces = [
        pd.DataFrame(result["trace"]).assign(mode=mode)
        for (force, mode, support, seed), result in zip(cases, results, strict=True)
        if force is loads[0] and support and seed == 0
    ]
    return pd.DataFrame([result["row"] for result in results]), pd.concat(traces)


def ramps(candidates: int, selections: int, axes: int = 6, workers: int = 0) -> pd.DataFrame:
    """Both ways along the first `axes` axes, for a seeded sample of the paper's sticking tasks to 40 N."""
    light = [
        task.force for task in paper_tasks() if task.mode == "sticking" and np.linalg.norm(task.force) < 41
    ]
    forces = [light[index] for index in np.random.default_rng(0).permutation(len(light))[:selections]]
    cases = product(forces, range(axes), (0, 1))
    jobs = [
        {"force": force, "candidates": candidates, "axis": axis, "side": side} for force, axis, side in cases
    ]
    return pd.DataFrame(run_jobs(load_ramp, jobs, SOURCES, workers))
