"""Runs on flat ground that play given commands to a policy, with no planner."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from reco.arrays import Array
from reco.experiments.jobs import run_jobs
from reco.identification.excitation import KINDS, Playback, command_signal
from reco.identification.model import STATE_COLUMNS
from reco.policy.commands import CHANNELS
from reco.policy.protocol import WalkingPolicy
from reco.references.trajectory import Trajectory
from reco.robot.domain import Domain
from reco.robot.loop import RUN_OUT, columns, run
from reco.robot.simulator import SimulatedRobot
from reco.robot.terrain import Terrain

SOURCES = (
    "robot",
    "references/trajectory.py",
    "policy",
    "identification/excitation.py",
    "experiments/playback.py",
)
DURATION, STEADY_DURATION = 20.0, 11.0
# Six joints, each a whole number of cycles in 7 s and none in step with the gait.
_ARM_AMPLITUDE, _ARM_HZ = np.full(6, 0.35), np.array([3, 4, 5, 4, 5, 6]) / 7


def clock(duration: float) -> Trajectory:
    """Playback follows no tool reference; this one only sets the run's length."""
    return Trajectory(np.array([0.0, duration - RUN_OUT]), np.zeros((2, 3)), np.eye(4)[[3, 3]])


def _play(controller: Playback, domain: Domain, duration: float) -> dict[str, Any]:
    log = run(SimulatedRobot(Terrain.flat(), domain), controller, clock(duration))
    kept: list[str] = ["time", *STATE_COLUMNS, *columns("command", CHANNELS)]
    return {"fell": log.fell, "samples": log.scored[kept].to_dict("list")}


def excitation_run(policy: WalkingPolicy, seed: int, index: int) -> dict[str, Any]:
    """Steps, ramps or chirps in a domain of the run's own. The arm moves in every other run."""
    rng = np.random.default_rng([seed, index])
    domain = Domain.sample(rng, rng.random())
    signal = command_signal(KINDS[index % len(KINDS)], DURATION, rng, policy.interface)
    arm: tuple[Array, Array] = index % 2 * rng.uniform(-0.5, 0.5, 6), rng.uniform(0.1, 0.5, 6)
    return _play(Playback(policy, signal, *arm), domain, DURATION)


def steady_run(policy: WalkingPolicy, speed: float, phase: float, arm_moves: bool) -> dict[str, Any]:
    """Forwards at one speed in the nominal domain, from the gait phase `phase`."""
    controller = Playback(policy, speed * np.eye(1, len(CHANNELS)), arm_moves * _ARM_AMPLITUDE, _ARM_HZ, phase)
    return _play(controller, Domain.nominal(), STEADY_DURATION)


def play(function: Any, jobs: Iterable[dict[str, Any]], workers: int = 0) -> list[pd.DataFrame | None]:
    """The samples of each of `function`'s runs; None where the robot fell."""
    results = run_jobs(function, list(jobs), SOURCES, workers)
    return [None if result["fell"] else pd.DataFrame(result["samples"]) for result in results]
