"""ReCo's studies of response shaping, identification and the gait-periodic term (docs/studies.md)."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from reco.errors import RecoError, require_count
from reco.experiments import benchmark, identification, playback
from reco.experiments.profiles import listed, study_sizes
from reco.experiments.tracking import ControllerSpec
from reco.identification.excitation import KINDS
from reco.identification.fit import Forecasts
from reco.identification.model import PHASE, RESPONSES, ResponseModel, Z
from reco.identification.prediction import at_horizons, phase_residual, prediction_errors
from reco.mpc.weights import WITHOUT_IDENTIFICATION
from reco.robot.loop import LOG_PERIOD

SOURCES = (*benchmark.SOURCES, *identification.SOURCES, "experiments/studies.py")
POLICIES = {"unshaped": "unshaped", "shaped": "reco"}
SPEEDS, PHASES = (0.2, 0.4, 0.6), tuple(np.pi / 2 * np.arange(4))
RIPPLE_HORIZONS = (0.10, 0.25, 0.34)  # s
_STEADY_WINDOW = (4.0, 11.0)  # s
# A quarter of a stride turns the height's main ripple, which comes once a step, upside down.
_PHASE_SHIFT = np.pi / 2


def ripple_variants(model: ResponseModel) -> dict[str, ResponseModel]:
    """The model as fitted, with no periodic term, and with that term out of phase. All else stays."""
    return {
        "with": model,
        "without": replace(model, a0=0 * model.a0, a1=0 * model.a1),
        "shifted": replace(model, beta=model.beta + _PHASE_SHIFT * np.array([1, 2])),
    }


def _steady_part(samples: pd.DataFrame) -> pd.DataFrame:
    return samples[samples["time"].between(*_STEADY_WINDOW, inclusive="left")]


class Study:
    """Each method makes one result. `seeds` are training seeds; `runs` counts command trajectories."""

    def __init__(
        self, profile: str, workers: int = 0, seeds: Any = None, references: Any = None, runs: int | None = None
    ) -> None:
        sizes, self._workers = study_sizes(profile), workers
        self._names = listed("references", references, sizes.references)
        self._runs = sizes.runs if runs is None else runs
        self._conditions = list(product(SPEEDS, PHASES[: sizes.phases]))
        require_count("runs", self._runs, least=len(KINDS))
        self._seeds = listed("seeds", seeds, sizes.seeds)
        for seed in self._seeds:
            require_count("A training seed", seed)
        self._specs = {
            (label, seed): ControllerSpec.load("reco", f"{name}-seed{seed}" if seed else name)
            for (label, name), seed in product(POLICIES.items(), self._seeds)
        }

    def digests(self) -> dict[str, Any]:
        return {"policies": {f"{label} {seed}": spec.digests() for (label, seed), spec in self._specs.items()}}

    def _each(self, first_seed_only: bool = False) -> Iterator[tuple[ControllerSpec, dict[str, Any]]]:
        for (label, seed), spec in self._specs.items():
            if seed == min(self._seeds) or not first_seed_only:
                yield spec, {"policy": label, "training_seed": seed}

    def _benchmark(self, cases: Sequence[tuple[ControllerSpec, dict[str, Any]]]) -> pd.DataFrame:
        """The first training seed runs nominal and pushed, and the others nominal only."""
        jobs, labels = [], []
        for spec, facts in cases:
            pushes = (False, True) if facts["training_seed"] == min(self._seeds) else (False,)
            jobs += (more := benchmark.jobs(spec, self._names, (benchmark.SEED,), pushes))
            labels += [facts] * len(more)
        runs = pd.DataFrame(labels).join(benchmark.run_all(jobs, self._workers))
        runs = runs.drop(
            columns=runs.filter(regex="solve_ms|real_time|route_s|floor").columns
        )  # `benchmark` reports the times
        return runs.sort_values([*labels[0], "reference", "push"], ignore_index=True)

    def ablation(self) -> pd.DataFrame:
        cases = []
        for spec, facts in self._each():
            instant = replace(spec, model=None, weights=WITHOUT_IDENTIFICATION)
            cases += [(instant, facts | {"identified": False}), (spec, facts | {"identified": True})]
        return self._benchmark(cases)

    def ripple_closed_loop(self) -> pd.DataFrame:
        spec, facts = next(case for case in self._each(True) if case[1]["policy"] == "shaped")
        variants = ripple_variants(spec.fitted)
        return self._benchmark(
            [(replace(spec, model=variants[name]), facts | {"term": name}) for name in ("with", "without")]
        )

    def _played(self, function: Any, cases: Sequence[dict[str, Any]]) -> dict[str, list[pd.DataFrame]]:
        """Every policy's runs of the same `cases`, by the policy's digest."""
        policies = [spec.policy for spec in self._specs.values()]
        jobs = [{"policy": policy, **case} for policy in policies for case in cases]
        runs = [run for run in playback.play(function, jobs, self._workers) if run is not None]
        if len(runs) < len(jobs):
            raise RecoError(
                f"The robot fell in {len(jobs) - len(runs)} of {len(jobs)} runs, so they do not pair up."
            )
        return {
            policy.digest: runs[len(cases) * at : len(cases) * (at + 1)] for at, policy in enumerate(policies)
        }

    def _held_out(self) -> dict[str, list[pd.DataFrame]]:
        """The command trajectories that follow those to which the shipped models were fitted."""
        first = identification.RUNS["full"]
        return self._played(
            playback.excitation_run, [{"seed": 0, "index": first + k} for k in range(self._runs)]
        )

    def _steady(self, arm_moves: bool) -> dict[str, list[pd.DataFrame]]:
        cases = [
            {"speed": speed, "phase": float(phase), "arm_moves": arm_moves} for speed, phase in self._conditions
        ]
        return self._played(playback.steady_run, cases)

    def prediction(self) -> pd.DataFrame:
        runs = self._held_out()
        return pd.concat(
            prediction_errors(spec.fitted, runs[spec.policy.digest]).assign(**facts)
            for spec, facts in self._each()
        )

    def prediction_example(self) -> pd.DataFrame:
        """The first held-out run, which is of steps."""
        runs = self._held_out()
        return pd.concat(
            identification.example(spec.fitted, runs[spec.policy.digest][0])
            .filter(regex="time|vx|vy|yaw_rate")
            .query("time <= 8.001")
            .assign(**facts)
            for spec, facts in self._each(True)
        )

    def _steady_windows(self, first_seed_only: bool = False) -> Iterator[tuple[pd.DataFrame, dict[str, Any]]]:
        for arm, runs in (("held", self._steady(False)), ("moving", self._steady(True))):
            for spec, facts in self._each(first_seed_only):
                for (speed, phase), run in zip(self._conditions, runs[spec.policy.digest], strict=True):
                    yield _steady_part(run), facts | {"arm": arm, "speed": speed, "initial_phase": phase}

    def repeatability(self) -> pd.DataFrame:
        rows = []
        for samples, facts in self._steady_windows():
            residuals = {
                f"{name}_residual": phase_residual(
                    samples[column].to_numpy(), samples["phase"].to_numpy()
                ).std()
                for name, column in (("vx", "base_vx"), ("height", "base_z"))
            }
            rows.append(facts | residuals | {"mean_vx": samples["base_vx"].mean()})
        return pd.DataFrame(rows)

    def repeatability_example(self) -> pd.DataFrame:
        return pd.concat(
            samples[["phase", "base_vx"]].assign(**facts)
            for samples, facts in self._steady_windows(True)
            if (facts["speed"], facts["initial_phase"]) == (SPEEDS[1], 0)
        )

    def ripple_prediction(self) -> pd.DataFrame:
        """Squared forecast errors by run: under changing commands, as in the paper, and in steady walking."""
        steady = {policy: [_steady_part(run) for run in runs] for policy, runs in self._steady(False).items()}
        rows = []
        for (motion, runs), (spec, facts) in product(
            (("commands", self._held_out()), ("steady", steady)), self._each()
        ):
            cuts = [Forecasts.cut([samples]) for samples in runs[spec.policy.digest]]
            for (term, model), (run, cut) in product(ripple_variants(spec.fitted).items(), enumerate(cuts)):
                short = cut.until(max(RIPPLE_HORIZONS))
                mse = np.mean(at_horizons(short.errors(model), RIPPLE_HORIZONS) ** 2, axis=(0, 1))
                errors = {f"{name}_mse": value for name, value in zip(RESPONSES[3:], mse[3:], strict=True)}
                rows.append(facts | {"motion": motion, "term": term, "run": run} | errors)
        return pd.DataFrame(rows)

    def ripple_example(self) -> pd.DataFrame:
        """Two strides of the shaped policy at the middle speed, and each variant's forecast of them."""
        spec, _ = next(case for case in self._each(True) if case[1]["policy"] == "shaped")
        samples = self._steady(False)[spec.policy.digest][self._conditions.index((SPEEDS[1], 0))]
        cut = Forecasts.cut([_steady_part(samples)]).until(2 / spec.fitted.gait_hz)
        variants = ripple_variants(spec.fitted).items()
        states = {"measured": cut.actual} | {
            name: model.predict(cut.start, cut.commands, LOG_PERIOD) for name, model in variants
        }
        heights = pd.DataFrame({name: np.r_[cut.start[0, Z], part[:, 0, Z]] for name, part in states.items()})
        return heights.assign(
            time=LOG_PERIOD * heights.index, phase=np.r_[cut.start[0, PHASE], cut.actual[:, 0, PHASE]]
        )
