"""Our measurement of each claim in data/published/claims.csv, by the stored result that it comes from."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from reco.experiments import statistics
from reco.experiments import study_summaries as studies
from reco.experiments.contact_summaries import with_exhaustive
from reco.experiments.statistics import Estimate, change, mean, share
from reco.experiments.summaries import first_seed, paired_tests

Estimates = dict[str, Estimate]
_ERRORS = "position_rmse_m", "orientation_rmse_deg"
_OTHER_MEANS = "lateral_rmse_m", "timing_rmse_m", "base_speed", "tool_jerk", "base_jerk", "leg_torque_rms"


def _controller(runs: pd.DataFrame) -> Estimates:
    reference, count = runs["reference"], runs["reference"].nunique()
    return {
        **{name: mean(runs[name], reference) for name in (*_ERRORS, *_OTHER_MEANS)},
        "progress": Estimate(*np.minimum(mean(runs["progress"], reference), 1.0)),
        "successes": share(runs["success"], count).scaled(100),
        "successes_nominal": share(runs["success"][~runs["push"]]).scaled(50),
        "successes_pushed": share(runs["success"][runs["push"]]).scaled(50),
        "falls": share(runs["fell"], count).scaled(100),
        "push": change(runs["position_rmse_m"], runs["push"], reference),
        "update_ms": mean(runs["solve_ms_p99"], reference),
    }


def _benchmark(runs: pd.DataFrame, facts: dict[str, Any]) -> Estimates:
    runs = first_seed(runs[runs["controller"] != "reco-plus"])
    each = dict(list(runs.groupby("controller")))
    found = _controller(ours := each.pop("reco"))

    def against(score: str, baseline: str, reverse: bool = False) -> Estimate:
        pair = pd.concat([ours, each[baseline]])
        return change(pair[score], (pair["controller"] == "reco") != reverse, pair["reference"])

    for name, own in each.items():
        found |= {
            f"{name}_{key.removesuffix('_rmse_m') if key in _OTHER_MEANS else key}": value
            for key, value in _controller(own).items()
        }
        found[f"{name}_ratio"] = against("position_rmse_m", name, reverse=True).scaled(1, 1)
    means = runs[runs["controller"] != "reco"].groupby("controller").mean(numeric_only=True)
    lead = ours["progress"].to_numpy() - each[means["progress"].idxmax()]["progress"]
    return found | {
        "best_baseline_position": against(_ERRORS[0], means[_ERRORS[0]].idxmin()),
        "best_baseline_orientation": against(_ERRORS[1], means[_ERRORS[1]].idxmin()),
        "progress_lead": mean(lead, ours["reference"].to_numpy()),
        # One-sided, so that a baseline which is significantly better does not count for the claim.
        "wilcoxon": Estimate(paired_tests(runs, _ERRORS, "greater")["p"].max()),
    }


def _native(runs: pd.DataFrame, facts: dict[str, Any]) -> Estimates:
    umi = runs[runs["controller"] == "umi"]
    return {
        "umi_native_position": mean(umi["position_m"]),
        "umi_native_orientation": mean(umi["orientation_deg"]),
    }


def _example_run(traces: pd.DataFrame, facts: dict[str, Any]) -> Estimates:
    scores = facts["scores"]
    ratio = max(scores["reco"][name] / scores[other][name] for name in _ERRORS for other in ("pure-mpc", "ma"))
    found = {f"example_{name}": Estimate(scores["reco"][name]) for name in _ERRORS}
    return found | {"example_ratio": Estimate(ratio), "example_umi": Estimate(scores["umi"]["progress"])}


def _training(curves: pd.DataFrame, facts: dict[str, Any]) -> Estimates:
    return {"training_hours": Estimate(facts["seconds"] / 3600)}


def _ablation(runs: pd.DataFrame, facts: dict[str, Any]) -> Estimates:
    nominal, first = runs[~runs["push"] & ~runs["identified"]], studies.first_training(runs)
    found = {"shaping_position": studies.shaping_change(studies.by_seed(nominal, "position_rmse_m"))}
    for policy in studies.POLICIES:
        for name in ("position_rmse_m", "orientation_rmse_deg"):
            found[f"identification_{policy}_{name}"] = studies.identification_change(runs, name, policy)
            for identified, part in first[first["policy"] == policy].groupby("identified"):
                found[f"{policy}_{'' if identified else 'not_'}identified_{name}"] = mean(
                    part[name], part["reference"]
                )
    full = (first["policy"] == "shaped") & first["identified"]
    for name in ("tool_jerk", "leg_torque_rms"):
        rival = min(
            (part for _, part in first[~full].groupby(["policy", "identified"])),
            key=lambda part: part[name].mean(),
        )
        pair = pd.concat([first[full], rival])
        found[f"lowest_{name}"] = change(pair[name], full[pair.index], pair["reference"])
    return found


def _prediction(errors: pd.DataFrame, facts: dict[str, Any]) -> Estimates:
    means = studies.by_seed(errors, "normalised_mse")
    return {"prediction": studies.shaping_change(means), "prediction_shaped": mean(means["shaped"])} | {
        f"prediction_{horizon:.2f}": studies.shaping_change(studies.by_seed(part, "normalised_mse"))
        for horizon, part in errors.groupby("horizon_s")
    }


def _repeatability(runs: pd.DataFrame, facts: dict[str, Any]) -> Estimates:
    residuals = studies.residuals(runs, "vx_residual")
    return {"residual_shaped": mean(residuals["moving"]["shaped"])} | {
        f"residual_{arm.replace(' ', '_')}": studies.shaping_change(means) for arm, means in residuals.items()
    }


def _ripple_prediction(errors: pd.DataFrame, facts: dict[str, Any]) -> Estimates:
    errors = errors[(errors["policy"] == "shaped") & (errors["motion"] == "commands")]
    return {"ripple_prediction": studies.ripple_change(errors, "height")} | {
        f"ripple_{term}": Estimate(*(1000 * np.sqrt(np.maximum(mean(part["height_mse"], part["run"]), 0))))
        for term, part in errors.groupby("term")
    }


def _ripple_closed_loop(runs: pd.DataFrame, facts: dict[str, Any]) -> Estimates:
    return {
        claim: studies.closed_loop_change(runs, name)
        for name, (*_, claim) in studies.CLOSED_LOOP_SCORES.items()
    }


def _selection(runs: pd.DataFrame, facts: dict[str, Any]) -> Estimates:
    found: Estimates = {}
    for mode, tasks in with_exhaustive(runs[runs["on_grid"]]).groupby("mode"):
        tasks = tasks.assign(
            objective=tasks["objective"].fillna(0), task=tasks.groupby(["fx", "fy", "fz"]).ngroup()
        )

        def versus(column: str, method: str, control: str, tasks: pd.DataFrame = tasks) -> Estimate:
            pair = tasks[tasks["method"].isin([method, control])]
            return statistics.change(pair[column].astype(float), pair["method"] == method, pair["task"])

        ctcs = tasks[tasks["method"] == "ctcs"]
        measured = {
            "certified": share(ctcs["certified"]),
            "coverage_gain": versus("certified", "ctcs", "ground"),
            "objective_gain": versus("objective", "ctcs", "ground"),
            "fixed_coverage": versus("certified", "fixed", "ground"),
            "fixed_objective": versus("objective", "fixed", "ground"),
            "objective_share": versus("objective", "ctcs", "exhaustive").scaled(1, 1),
            "same_pick": share(ctcs["agrees"][ctcs["certified_exhaustive"]]),
            "speedup": versus("select_s", "exhaustive", "ctcs").scaled(1, 1),
            "seconds": mean(ctcs["select_s"]),
        }
        found |= {f"{mode}_{name}": estimate for name, estimate in measured.items()}
    return found


def _surfaces(counts: pd.DataFrame, facts: dict[str, Any]) -> Estimates:
    found = {"feasible": Estimate(counts["feasible"].sum() / 392)}
    for mode, part in counts.groupby("mode"):
        picks, feasible = part["surface"].repeat(part["ctcs"]), part["feasible"] / part["feasible"].sum()
        found |= {
            f"{mode}_least_feasible": Estimate(feasible.min()),
            f"{mode}_most_feasible": Estimate(feasible.max()),
        }
        found[f"{mode}_rails"] = share(picks.str.startswith("rail"))
        found |= {f"{mode}_{surface}": share(picks == surface) for surface in part["surface"]}
    return found


MEASURES: dict[str, Callable[[pd.DataFrame, dict[str, Any]], Estimates]] = {
    function.__name__[1:]: function
    for function in (
        _benchmark,
        _native,
        _example_run,
        _training,
        _ablation,
        _prediction,
        _repeatability,
        _ripple_prediction,
        _ripple_closed_loop,
        _selection,
        _surfaces,
    )
}
