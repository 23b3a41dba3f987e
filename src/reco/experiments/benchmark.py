"""The tracking benchmark: every reference, nominal and pushed (docs/benchmark.md)."""

from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import butter, sosfiltfilt

from reco.arrays import Array
from reco.baselines.spec import BaselineSpec
from reco.experiments import reach, tracking
from reco.experiments.jobs import run_jobs
from reco.experiments.placing import anchor
from reco.experiments.scoring import rms
from reco.experiments.tracking import Run, Spec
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
WITH_BASELINES = (*SOURCES, "baselines")


def family(name: str) -> str:
    if not name.startswith("sketch"):
        return "lines and circles"
    return "in reach" if int(name[-4]) <= 2 else "out of reach"


def run_reference(
    spec: Spec, name: str, seed: int = SEED, push: bool | Sequence[float] = False, **conditions: Any
) -> Run:
    terrain = Terrain.rolling(seed)
    return tracking.simulate(spec, anchor(generate(name, seed), terrain), terrain, push, **conditions)


def benchmark_run(spec: Spec, name: str, seed: int, push: bool) -> dict[str, Any]:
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
    spec: Spec, names: Sequence[str], seeds: Sequence[int], pushes: Sequence[bool] = (False, True)
) -> list[dict[str, Any]]:
    # Longest first, so that no core is left with a long run at the end.
    cases = sorted(product(names, seeds), key=lambda case: -_duration(*case))
    return [{"spec": spec, "name": name, "seed": seed, "push": push} for name, seed in cases for push in pushes]


@cache
def _duration(name: str, seed: int) -> float:
    return generate(name, seed).duration


def run_all(
    listed: Sequence[dict[str, Any]], workers: int = 0, sources: Sequence[str] = SOURCES
) -> pd.DataFrame:
    return pd.DataFrame(run_jobs(benchmark_run, listed, sources, workers))


def run_benchmark(
    specs: Sequence[Spec],
    names: Sequence[str] = NAMES,
    seeds: Sequence[int] = (SEED,),
    workers: int = 0,
    baseline_seeds: Sequence[int] | None = None,
) -> pd.DataFrame:
    """One row for each controller, seed, reference and push. Baselines may be given seeds of their own."""
    tables = []
    for spec in specs:
        if isinstance(spec, BaselineSpec):
            table = run_all(jobs(spec, names, baseline_seeds or seeds), workers, WITH_BASELINES)
        else:
            table = run_all(jobs(spec, names, seeds), workers)
        samples = getattr(spec.policy, "training", {}).get("samples", np.nan)
        tables.append(table.assign(training_samples=samples).sort_values(["seed", "reference", "push"]))
    return pd.concat(tables, ignore_index=True)


def traced_run(spec: Spec, name: str, push: bool) -> dict[str, Any]:
    run = run_reference(spec, name, push=push)
    scores = run.scores | {"arc_length_m": run.reference.arc_length[-1]}
    return {"scores": scores, "trace": run.trace().assign(controller=spec.name).to_dict("list")}


def traces(
    specs: Sequence[Spec], name: str, push: bool, workers: int = 0
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Every controller's samples on one reference, and each one's scores."""
    runs = run_jobs(
        traced_run, [{"spec": spec, "name": name, "push": push} for spec in specs], WITH_BASELINES, workers
    )
    table = pd.concat([pd.DataFrame(run["trace"]) for run in runs], ignore_index=True)
    return table, {run["scores"]["controller"]: run["scores"] for run in runs}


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
