"""The tracking benchmark: every reference, nominal and pushed (docs/benchmark.md)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from reco.experiments import tracking
from reco.experiments.jobs import run_jobs
from reco.experiments.tracking import ControllerSpec, Run
from reco.references.benchmark import NAMES, generate
from reco.references.checks import HIGHEST_REACH
from reco.robot.terrain import Terrain

SEED = 0  # of the references and the terrain. Nothing is tuned on seeds below 100.
SOURCES = (*tracking.SOURCES, "references/benchmark.py", "references/checks.py", "experiments/benchmark.py")


def family(name: str) -> str:
    if not name.startswith("sketch"):
        return "lines and circles"
    return "in reach" if int(name[-4]) <= 2 else "out of reach"


def run_reference(spec: ControllerSpec, name: str, seed: int = SEED, push: bool = False) -> Run:
    terrain = Terrain.rolling(seed)
    return tracking.simulate(spec, tracking.anchor(generate(name, seed), terrain), terrain, push)


def benchmark_run(spec: ControllerSpec, name: str, seed: int, push: bool) -> dict[str, Any]:
    run = run_reference(spec, name, seed, push)
    too_high = np.maximum(run.reference.at(run.errors["time"].to_numpy()).pos[:, 2] - HIGHEST_REACH, 0.0)
    facts = {"seed": seed, "push": push, "family": family(name), "arc_length_m": run.reference.arc_length[-1]}
    return run.scores | facts | {"above_reach_rms_m": np.sqrt(np.mean(too_high**2))}


def run_benchmark(
    spec: ControllerSpec, names: Sequence[str] = NAMES, seeds: Sequence[int] = (SEED,), workers: int = 0
) -> pd.DataFrame:
    """One row for each seed, reference and push."""
    # Longest first, so that no core is left with a long run at the end.
    cases = sorted(
        ((seed, name) for seed in seeds for name in names), key=lambda c: -generate(c[1], c[0]).duration
    )
    jobs = [
        {"spec": spec, "name": name, "seed": seed, "push": push}
        for seed, name in cases
        for push in (False, True)
    ]
    runs = pd.DataFrame(run_jobs(benchmark_run, jobs, SOURCES, workers))
    return runs.sort_values(["seed", "reference", "push"], ignore_index=True)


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
