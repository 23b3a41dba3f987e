"""The tracking benchmark: every reference, nominal and pushed (docs/benchmark.md)."""

from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import butter, sosfiltfilt

from reco.arrays import Array
from reco.experiments import reach, tracking
from reco.experiments.jobs import run_jobs
from reco.experiments.placing import anchor
from reco.experiments.scoring import rms
from reco.experiments.tracking import ControllerSpec, Run
from reco.references.benchmark import NAMES, generate
from reco.robot.loop import LOG_PERIOD
from reco.robot.terrain import Terrain

SEED = 0  # of the references and the terrain. Nothing is tuned on seeds below 100.
SOURCES = (
    *tracking.SOURCES,
    "references/benchmark.py",
    "experiments/placing.py",
    "experiments/reach.py",
    "experiments/benchmark.py",
)


def family(name: str) -> str:
    if not name.startswith("sketch"):
        return "lines and circles"
    return "in reach" if int(name[-4]) <= 2 else "out of reach"


def run_reference(
    spec: ControllerSpec, name: str, seed: int = SEED, push: bool | Sequence[float] = False, **conditions: Any
) -> Run:
    terrain = Terrain.rolling(seed)
    return tracking.simulate(spec, anchor(generate(name, seed), terrain), terrain, push, **conditions)


def benchmark_run(spec: ControllerSpec, name: str, seed: int, push: bool) -> dict[str, Any]:
    run = run_reference(spec, name, seed, push)
    wanted = run.reference.at(run.errors["time"].to_numpy()).pos[:, 2]
    facts = {"seed": seed, "push": push, "family": family(name), "arc_length_m": run.reference.arc_length[-1]}
    return (
        run.scores
        | facts
        | {
            **reach.floor(run.reference, run.terrain),
            "vertical_band_rms_m": trot_band_rms(run.log.scored["tool_z"].to_numpy() - wanted),
        }
    )


def trot_band_rms(error: Array) -> float:
    """The RMS of a 50 Hz signal between 1.5 and 8 Hz, where the trot shakes the tool."""
    band = butter(4, (1.5, 8.0), "bandpass", fs=1 / LOG_PERIOD, output="sos")
    return rms(sosfiltfilt(band, error)) if len(error) > 1 / LOG_PERIOD else np.nan


def jobs(
    spec: ControllerSpec, names: Sequence[str], seeds: Sequence[int], pushes: Sequence[bool] = (False, True)
) -> list[dict[str, Any]]:
    # Longest first, so that no core is left with a long run at the end.
    cases = sorted(product(names, seeds), key=lambda case: -_duration(*case))
    return [{"spec": spec, "name": name, "seed": seed, "push": push} for name, seed in cases for push in pushes]


@cache
def _duration(name: str, seed: int) -> float:
    return generate(name, seed).duration


def run_all(listed: Sequence[dict[str, Any]], workers: int = 0) -> pd.DataFrame:
    return pd.DataFrame(run_jobs(benchmark_run, listed, SOURCES, workers))


def run_benchmark(
    specs: Sequence[ControllerSpec],
    names: Sequence[str] = NAMES,
    seeds: Sequence[int] = (SEED,),
    workers: int = 0,
) -> pd.DataFrame:
    """One row for each controller, seed, reference and push."""
    return run_all([job for spec in specs for job in jobs(spec, names, seeds)], workers).sort_values(
        ["controller", "seed", "reference", "push"], ignore_index=True
    )


def reference_paths(names: Sequence[str] = NAMES, seed: int = SEED, points: int = 120) -> pd.DataFrame:
    """The references as drawn, evenly spaced along their arcs, for the gallery."""
    frames = []
    for name in names:
        reference = generate(name, seed)
        path = reference.at_arc(np.linspace(0, reference.arc_length[-1], points))
        frame = pd.DataFrame(path.pos, columns=["x", "y", "z"])
        frames.append(frame.assign(reference=name, duration_s=reference.duration, arc_m=path.time))
    return pd.concat(frames, ignore_index=True)


def closest_reference(arc_length: float, duration: float, seed: int = SEED) -> str:
    """The reference nearest to a length in m and a duration in s, whatever its score."""
    references = [generate(name, seed) for name in NAMES]
    sizes = np.array([(reference.arc_length[-1], reference.duration) for reference in references])
    return NAMES[int(np.linalg.norm(np.log(sizes / (arc_length, duration)), axis=1).argmin())]
