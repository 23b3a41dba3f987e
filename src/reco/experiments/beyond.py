"""What each of `reco-plus`'s additions gives, and how both controllers bear conditions beyond the paper's."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from reco.experiments import benchmark
from reco.experiments.jobs import run_jobs
from reco.experiments.tracking import ControllerSpec
from reco.mpc.options import Options
from reco.robot.domain import Domain

SOURCES = (*benchmark.SOURCES, "experiments/beyond.py")
# Four of each family, among its shortest.
REFERENCES = (
    *("sketch_g0_t5", "sketch_g1_t5", "sketch_g2_t4", "sketch_g2_t5"),
    *("sketch_g3_t3", "sketch_g3_t4", "sketch_g3_t5", "sketch_g5_t3"),
    *("line_4", "line_5", "circle_1", "circle_2"),
)
# The first of each is the benchmark's own.
CONDITIONS = {
    "payload (kg)": (0.0, 0.75, 1.5),
    "friction": (0.8, 0.5, 0.3),
    "feedback delay (ms)": (10.0, 20.0, 30.0),
    "push along +x (N)": (0.0, 160.0, 320.0),
    "push along -x (N)": (0.0, 160.0),
    "push along +y (N)": (0.0, 160.0),
}
_SCORES = (
    "reference",
    "position_rmse_m",
    "orientation_rmse_deg",
    "success",
    "fell",
    "tool_jerk",
    "leg_torque_rms",
)


def stressed_run(spec: ControllerSpec, name: str, seed: int, changes: dict[str, float]) -> dict[str, Any]:
    payload, friction, delay, ahead, back, left = (
        changes.get(key, usual) for key, (usual, *_) in CONDITIONS.items()
    )
    domain = replace(
        Domain.nominal(), payload=np.array(payload), friction=np.array(friction), delay=np.array(delay / 1e3)
    )
    scores = benchmark.run_reference(spec, name, seed, (ahead - back, left, 0.0), domain=domain).scores
    return {key: scores[key] for key in _SCORES}


def _runs(
    cases: Sequence[tuple[ControllerSpec, dict[str, float], dict[str, Any]]],
    names: Sequence[str],
    seed: int,
    workers: int,
) -> pd.DataFrame:
    pairs = list(product(cases, names))
    jobs = [
        {"spec": spec, "name": name, "seed": seed, "changes": changes} for (spec, changes, _), name in pairs
    ]
    labels = pd.DataFrame([label for (*_, label), _ in pairs])
    return labels.join(pd.DataFrame(run_jobs(stressed_run, jobs, SOURCES, workers)))


def _without(spec: ControllerSpec, idea: str) -> ControllerSpec:
    return replace(spec, options=replace(spec.options, **{idea: False}))  # type: ignore[arg-type]


def ideas(names: Sequence[str] = REFERENCES, seed: int = benchmark.SEED, workers: int = 0) -> pd.DataFrame:
    """Nominal runs of `reco-plus`, of it with each addition left out, and of `reco`."""
    plus, paper = ControllerSpec.load("reco-plus"), ControllerSpec.load("reco")
    variants = {
        "reco-plus": plus,
        "without the route, as on a stream": plus.streamed(),
        "without steadying": _without(plus, "steadying"),
        "without feed-forward": _without(plus, "feed_forward"),
        "with reco's weights and limits": replace(
            plus, weights=paper.weights, options=replace(plus.options, ceiling=Options.ceiling)
        ),
        "reco": paper,
    }
    return _runs([(spec, {}, {"variant": label}) for label, spec in variants.items()], names, seed, workers)


def robustness(
    names: Sequence[str] = REFERENCES,
    seed: int = benchmark.SEED,
    workers: int = 0,
    factors: Sequence[str] = tuple(CONDITIONS),
) -> pd.DataFrame:
    """Both controllers with one condition changed at a time. The largest payload is also run unweighed."""
    specs = {name: ControllerSpec.load(name) for name in ("reco", "reco-plus")}
    cases: list[tuple[ControllerSpec, dict[str, float], dict[str, Any]]] = []
    for (controller, spec), factor in product(specs.items(), factors):
        for value in CONDITIONS[factor]:
            changes = {} if value == CONDITIONS[factor][0] else {factor: value}
            cases.append((spec, changes, {"controller": controller, "factor": factor, "value": value}))
    if (factor := "payload (kg)") in factors:
        label = {
            "controller": "reco-plus without weighing",
            "factor": factor,
            "value": (value := CONDITIONS[factor][-1]),
        }
        cases.append((_without(specs["reco-plus"], "weighing"), {factor: value}, label))
    return _runs(cases, names, seed, workers)
